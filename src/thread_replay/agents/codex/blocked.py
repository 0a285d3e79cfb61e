"""Commands that Codex does not announce.

A command that the sandbox blocks within its first moments gets no `commandExecution` item, although it ran and the
model saw its output. Only the raw tool call and its result show it.
"""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from thread_replay.agents.protocol import Activity

_CMD = re.compile(r"""\bcmd["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1""")  # in JSON or JavaScript
_OUTPUT = re.compile(r'"output":"((?:\\.|[^"\\])*)"')
_DENIED = re.compile("permission denied|operation not permitted|read-only file system|sandbox", re.IGNORECASE)


class BlockedCommands:
    def __init__(self) -> None:
        self._asked: dict[str, list[str]] = {}
        self._announced: list[str] = []

    def announced(self, command_line: str) -> None:
        """Note a command that Codex did announce. The model's own words are the last of the shell's arguments."""
        with suppress(ValueError):
            self._announced += shlex.split(command_line)[-1:]

    def revealed_by(self, item: dict[str, Any]) -> Iterator[Activity]:
        """What a raw response item shows to have run unannounced."""
        kind, call = item.get("type", ""), item.get("call_id", "")
        if kind.endswith("_call"):
            source = item.get("input") or item.get("arguments") or ""
            self._asked[call] = [_unescaped(text) for _, text in _CMD.findall(str(source))]
        elif kind.endswith("_call_output"):
            missing = [command for command in self._asked.pop(call, []) if not self._take(command)]
            if missing and _DENIED.search(output := _text(item.get("output"))):
                yield from (Activity("command", command) for command in missing)
                yield Activity("output", output)

    def _take(self, command: str) -> bool:
        found = command in self._announced
        if found:
            self._announced.remove(command)
        return found


def _text(output: object) -> str:
    """The output in a tool's result. In code mode, each command's result is a JSON object."""
    text = "\n".join(part.get("text", "") for part in output) if isinstance(output, list) else str(output)
    return "\n".join(map(_unescaped, _OUTPUT.findall(text))) or text


def _unescaped(literal: str) -> str:
    try:
        return str(json.loads(f'"{literal}"', strict=False))
    except ValueError:
        return literal
