"""The `thread-replay` command."""

import gc
import sys
from io import TextIOWrapper


def main() -> None:
    gc.set_threshold(50_000)  # as in the controller; at the default of 700, collecting takes a sixth of a start
    if sys.argv[1:] == ["mcp"]:  # the two entry points share no libraries, so each imports only its own
        from thread_replay.mcp_server import serve

        serve()
        return
    from thread_replay.cli import app

    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that lack a character
    app(prog_name="thread-replay")


if __name__ == "__main__":
    main()
