"""The `thread-replay` command."""

import sys
from io import TextIOWrapper

from thread_replay.starting import building_to_last, give_controller_a_head_start

_NEED_NO_CONTROLLER = {"--help", "--version", "demo", "quit"}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["mcp"]:  # Codex is waiting, so skip the CLI's imports
        with building_to_last():
            from thread_replay.mcp_server import serve
        serve()
        return
    if _NEED_NO_CONTROLLER.isdisjoint(arguments):
        give_controller_a_head_start()
    with building_to_last():
        from thread_replay.cli import app
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that lack a character
    app(prog_name="thread-replay")


if __name__ == "__main__":
    main()
