"""The `thread-replay` command."""

import sys
from io import TextIOWrapper


def main() -> None:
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
