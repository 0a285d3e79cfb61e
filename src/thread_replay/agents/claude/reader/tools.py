"""Claude Code's tool calls as actions. A call counts once its result is in."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from thread_replay.agents.claude.reader.rows import Block, Row
from thread_replay.agents.claude.reader.typed import words_in_result
from thread_replay.agents.transcripts.actions import Action, Command, Edit, Read, Replacement, Use, commits_in
from thread_replay.agents.transcripts.lines import moment, part


class Input(Struct):
    file_path: str = ""
    notebook_path: str = ""
    content: str | None = None
    old_string: str | None = None
    new_string: str = ""
    replace_all: bool | str = False
    edits: list["Input"] = []
    command: str = ""
    skill: str = ""
    url: str = ""
    subagent_type: str = ""


class FileText(Struct, rename="camel"):
    file_path: str = ""
    content: str | None = None
    start_line: int = 1
    num_lines: int = 0
    total_lines: int = -1


class Outcome(Struct, rename="camel"):
    """A row's `toolUseResult`, which subagents' rows may lack.

    It outranks the call's input, because the person can change an edit before allowing it.
    """

    type: str = ""
    file_path: str = ""
    original_file: str | None = None
    original_file_contents: str | None = None
    old_string: str | None = None
    new_string: str = ""
    replace_all: bool = False
    content: str | None = None
    file: FileText | None = None
    stdout: str = ""
    plan_was_edited: bool = False
    user_modified: bool = False
    notebook_before: str | None = msgspec.field(default=None, name="original_file")
    notebook_after: str | None = msgspec.field(default=None, name="updated_file")


_EDITOR_TOOLS = "mcp__acp__"  # editors such as Zed serve Claude Code's own tools under this prefix
_SHELLS = ("Bash", "PowerShell", "Monitor")
_INPUT = msgspec.json.Decoder(Input)
_OUTCOME = msgspec.json.Decoder(Outcome)


@dataclass(frozen=True)
class Call:
    name: str
    given: Input
    row: Row
    arguments: msgspec.Raw | bytes = b""


def actions_in(rows: Sequence[Row]) -> Iterator[Action]:
    calls = {
        block.id: Call(block.name.removeprefix(_EDITOR_TOOLS), part(block.input, _INPUT) or Input(), row, block.input)
        for row in rows
        for block in row.blocks
        if block.type == "tool_use"
    }
    results: dict[str | None, tuple[Block, Row]] = {}
    for row in rows:
        for block in row.blocks:
            if block.type == "tool_result":
                results.setdefault(block.tool_use_id or row.uuid, (block, row))
    yield from (Use(moment(call.row.timestamp), "plan") for call in calls.values() if call.name == "ExitPlanMode")
    injected = {row.parent_uuid: row.message for row in rows if row.is_meta and row.message}
    for name, (block, row) in results.items():
        if action := _action(calls.get(name) or Call("", Input(), row), block, row):
            if isinstance(action, Use) and action.kind == "skill" and (instructions := injected.get(row.uuid)):
                action.output = "\n".join(instructions.texts)
            yield action
            if isinstance(action, Edit) and (part(row.tool_use_result, _OUTCOME) or Outcome()).user_modified:
                yield Use(action.at, "supplied", f"their changes to the agent's edit of {action.path}")


def _action(call: Call, result: Block, row: Row) -> Action | None:
    at, outcome = moment(row.timestamp), part(row.tool_use_result, _OUTCOME) or Outcome()
    if row.is_sidechain and result.is_error and words_in_result(result, row, None):
        return Use(at, "supplied", "what they typed to a subagent")
    if call.name == "ExitPlanMode" and (outcome.plan_was_edited or "Plan (edited by user)" in result.result_text):
        return Use(at, "supplied", "their edits to the plan")
    if call.name == "REPL":
        return Use(at, "unread", call.name)
    if call.name in _SHELLS:
        text, printed = call.given.command, outcome.stdout or result.result_text
        if result.is_error and printed.startswith(("The user doesn't want", "Permission ", "<tool_use_error>")):
            return None  # it never ran
        began_at = moment(call.row.timestamp)
        return Command(at, text, call.row.cwd, began_at, not result.is_error, commits_in(text, printed), printed)
    if result.is_error:
        return None
    if (file := outcome.file) and file.content is not None:
        whole = file.start_line <= 1 and file.num_lines == file.total_lines
        return Read(at, _absolute(file.file_path, row), file.content, whole)
    if call.name in ("Edit", "MultiEdit", "Write", "NotebookEdit") or (not call.name and outcome.file_path):
        return _edit(call, outcome, result, row)
    if call.name.startswith("mcp__") and not call.name.startswith("mcp__ide__"):
        return Use(
            at, "mcp", call.name.split("__")[1], bytes(call.arguments).decode(errors="replace"), result.result_text
        )
    if call.name in ("Skill", "SlashCommand"):
        return Use(at, "skill", call.given.skill or call.given.command)
    if call.name in ("Task", "Agent"):
        return None if call.given.subagent_type in ("Explore", "Plan") else Use(at, "subagent")  # those only read
    if call.name in ("WebFetch", "WebSearch"):
        return Use(at, "web", subject=call.given.url, output=result.result_text)
    return Use(at, "question") if call.name == "AskUserQuestion" else None


def _edit(call: Call, outcome: Outcome, result: Block, row: Row) -> Edit:
    given = call.given
    edit = Edit(moment(row.timestamp), _absolute(outcome.file_path or given.file_path or given.notebook_path, row))
    originals = (outcome.original_file, outcome.original_file_contents, outcome.notebook_before)
    edit.before = next((text for text in originals if text is not None), None)
    if outcome.old_string is not None:
        edit.replacements = [Replacement(outcome.old_string, outcome.new_string, outcome.replace_all)]
    elif call.name in ("Edit", "MultiEdit"):
        edit.replacements = [
            Replacement(each.old_string, each.new_string, each.replace_all in (True, "true"))
            for each in given.edits or [given]
            if each.old_string is not None
        ]
    else:
        written = (outcome.content, given.content, outcome.notebook_after)
        edit.after = next((text for text in written if text is not None), None)
    from_nothing = bool(edit.replacements) and not edit.replacements[0].old and not edit.before
    if from_nothing or outcome.type == "create" or result.result_text.startswith("File created successfully"):
        edit.created, edit.before = True, None
    return edit


def _absolute(path: str, row: Row) -> str:
    return posixpath.join(row.cwd or "", path)
