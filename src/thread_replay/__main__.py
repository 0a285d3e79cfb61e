"""The `thread-replay` command."""

import sys
from io import TextIOWrapper

from thread_replay.starting import lasting_imports


def main() -> None:
    if sys.argv[1:] == ["mcp"]:  # Codex is waiting, so skip the CLI's imports
        with lasting_imports():
            from thread_replay.mcp_server import serve
        serve()
    else:
        with lasting_imports():
            from thread_replay.cli import app
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that lack a character
        app(prog_name="thread-replay")


if __name__ == "__main__":
    main()
