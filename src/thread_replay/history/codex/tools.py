"""Codex's tool calls as actions.

Events say what happened. Older rollouts keep only the model's calls and their output, so those are the fallback.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from thread_replay.history.actions import Action, Command, Edit, Use, commits_in
from thread_replay.history.codex.patches import edits_in, hunks
from thread_replay.history.codex.rows import Content, Line
from thread_replay.history.lines import moment, part

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec")
_EXIT_CODE = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(-?\d{1,9})')
_IMPORTED_CALL = re.compile(r"\[external_agent_tool_call: (\w+)\]\n(?:.*?\n)??(file|command): (.*)\n\[/", re.DOTALL)


class Change(Struct):
    type: str = ""
    content: str | None = None
    unified_diff: str = ""
    move_path: str | None = None


class Invocation(Struct):
    server: str = ""


class Record(Struct):
    """An event, its item, or a response item."""

    type: str = ""
    item: "Record | None" = None
    status: str | None = None
    success: bool = True
    changes: dict[str, Change] = {}
    command: str | list[str] = ""
    cwd: str | None = None
    exit_code: int | None = None
    aggregated_output: str | None = None
    started_at_ms: Annotated[int, msgspec.Meta(ge=0, le=3 * 10**13)] | None = None
    server: str = ""
    invocation: Invocation | None = None
    role: str = ""
    content: list[Content] | None = None
    call_id: str | None = None
    name: str = ""
    input: str = ""
    arguments: msgspec.Raw = msgspec.Raw(b'""')
    output: str | list[Content] = ""


class Arguments(Struct):
    cmd: str = ""
    command: str | list[str] = ""
    workdir: str | None = None
    input: str = ""


_RECORD = msgspec.json.Decoder(Record)
_ARGUMENTS = msgspec.json.Decoder(Arguments)
_STRING = msgspec.json.Decoder(str)
Timed = tuple[datetime | None, Record]


def decoded(lines: Sequence[Line]) -> list[Timed]:
    return [(moment(line.timestamp), record) for line in lines if (record := part(line.payload, _RECORD))]


def actions_in(records: Sequence[Timed], cwd: str) -> list[Action]:
    told = [action for at, record in records for action in _from_event(record, cwd, at)]
    kinds = {type(action) for action in told} - {Use}
    return told + [action for action in _from_calls(records, cwd) if type(action) not in kinds]


def images_in(records: Sequence[Timed]) -> list[str]:
    """The images as the model got them. The files that the prompt names were often temporary."""
    sent = (content for _, record in records if record.role == "user" for content in record.content or [])
    return [content.image_url for content in sent if content.image_url]


def imported_action(message: str, cwd: str, at: datetime | None) -> Action | None:
    """An import keeps shell commands and the names of edited files."""
    call = _IMPORTED_CALL.match(message)
    if call and call[1] in ("Edit", "MultiEdit", "Write", "NotebookEdit"):
        return Edit(at, posixpath.join(cwd, call[3]))
    return Command(at, call[3], cwd) if call and call[1] == "Bash" else None


def _from_event(event: Record, cwd: str, at: datetime | None) -> Iterator[Action]:
    item = event.item or event
    match item.type:
        case "FileChange" | "patch_apply_end" if item.success and item.status in (None, "completed"):
            yield from (_edit(path, change, cwd, at) for path, change in item.changes.items())
        case "CommandExecution" | "exec_command_end" if item.status != "declined":
            text, folder = _script(item.command), item.cwd or cwd
            folder = unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder
            began_at = datetime.fromtimestamp(event.started_at_ms / 1000, UTC) if event.started_at_ms else None
            commits = commits_in(text, item.aggregated_output or "")
            yield Command(at, text, folder, began_at, item.exit_code == 0, commits)
        case "McpToolCall" | "mcp_tool_call_end":
            yield Use(at, "mcp", item.invocation.server if item.invocation else item.server)
        case "WebSearch" | "web_search_end" | "web_search_call":
            yield Use(at, "web")
        case "UserMessage" | "message" if item.role in ("", "user"):
            for content in item.content or []:
                if named := re.match(r"<skill>\s*<name>(.*?)</name>", content.text):
                    yield Use(at, "skill", named[1])
                elif content.type == "skill":
                    yield Use(at, "skill", content.name)


def _edit(path: str, change: Change, cwd: str, at: datetime | None) -> Edit:
    edit = Edit(at, posixpath.join(cwd, path))
    if change.type == "add":
        edit.after = change.content
    elif change.type == "delete":
        edit.deleted, edit.before = True, change.content
    else:
        edit.replacements = hunks(change.unified_diff.partition("\n\nMoved to: ")[0])
        edit.moved_to = change.move_path and posixpath.join(cwd, change.move_path)
    return edit


def _from_calls(records: Sequence[Timed], cwd: str) -> Iterator[Action]:
    calls = {record.call_id: (at, record) for at, record in records if record.name and record.call_id}
    for at, result in records:
        if not result.type.endswith("_call_output") or result.call_id not in calls:
            continue
        began_at, call = calls[result.call_id]
        output = result.output if isinstance(result.output, str) else "\n".join(c.text for c in result.output)
        given = part(part(call.arguments, _STRING) or "{}", _ARGUMENTS) or Arguments()
        text, folder = given.cmd or _script(given.command), posixpath.join(cwd, given.workdir or "")
        if call.name == "apply_patch" or (call.name in _SHELLS and "*** Begin Patch" in text):
            if "Success. Updated" in output:
                yield from edits_in(call.input or given.input or text, folder, at)
        elif call.name in _SHELLS:
            code = _EXIT_CODE.search(output)
            commits = commits_in(text, output.replace('{"output":"', "").replace("\\n", "\n"))
            yield Command(at, text, folder, began_at, bool(code and code[1] == "0"), commits)
        elif call.name.startswith("mcp__"):
            yield Use(at, "mcp", call.name.split("__")[1])
        elif call.name == "request_user_input":
            yield Use(at, "question")


def _script(command: str | list[str]) -> str:
    match command:
        case str():
            return command
        case [_, "-lc" | "-c", script] | ["apply_patch", script]:
            return script
    return shlex.join(command)
