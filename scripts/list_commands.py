"""Print the manual's page of commands and tools. After a change to one of them:

python scripts/list_commands.py > docs/commands.md
"""

from collections.abc import Iterator
from typing import Any

import typer.main

from thread_replay.api import OPERATIONS
from thread_replay.cli import app

OPENING = """\
# Commands and tools

`scripts/list_commands.py` writes this page from the code. A tool's arguments are its command's options, with `_` for
`-`. A word in capitals may also be given as an option, such as `--batch`. [Conventions](reference.md#conventions)
explains `--json`, `BATCH`, `--limit` and `--cursor`.
"""
SHARED = {"as_json", "batch", "limit", "cursor"}


def section(name: str, command: Any) -> Iterator[str]:
    operation = OPERATIONS.get(name)
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    names = [parameter.name.removeprefix("positional_").upper() for parameter in arguments]
    yield f"\n## {' '.join([name, *names])}\n"
    tool = ""
    if operation and operation.tool:
        tool = f" Tool: `{operation.tool}`{', with approval' if operation.effect == 'needs_approval' else ''}."
    yield " ".join(command.help.split()) + tool
    shared = SHARED if operation or name == "watch" else {"as_json"}
    shown = [each for each in command.params if not each.hidden and each.name.removeprefix("positional_") not in shared]
    if shown:
        yield ""
    yield from map(item, shown)


def item(parameter: Any) -> str:
    name = parameter.name.removeprefix("positional_")
    spellings = [name] if parameter.param_type_name == "argument" else list(parameter.opts)
    if "_" in name and f"--{name.replace('_', '-')}" in spellings:
        spellings.append(name)
    text = (parameter.help or "").removesuffix(" Repeat it, or use commas.").strip()
    return f"- {', '.join(f'`{spelling}`' for spelling in spellings)}{f': {text}' if text else ''}"


def main() -> None:
    print(OPENING, end="")
    for name, command in typer.main.get_command(app).commands.items():  # type: ignore[attr-defined]
        print(*section(name, command), sep="\n")


if __name__ == "__main__":
    main()
