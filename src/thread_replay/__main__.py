"""The `thread-replay` command."""

import sys
from io import TextIOWrapper

from thread_replay.starting import start_early


def main() -> None:
    if sys.argv[1:] == ["mcp"]:  # the two entry points share no libraries, so each imports only its own
        from thread_replay.mcp_server import serve

        serve()
        return
    if sys.argv[1:2] in (["threads"], ["decide"]) and "--help" not in sys.argv:  # the usual first commands
        start_early()
    from thread_replay.cli import app

    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that lack a character
    app(prog_name="thread-replay")


if __name__ == "__main__":
    main()
