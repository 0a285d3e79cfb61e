"""Turn Claude Code's tool calls into actions, and find its waits between them. A call counts once its result is in."""

import posixpath
from dataclasses import dataclass
from sys import intern

import msgspec
from msgspec import Struct

from thread_replay.agents.claude.reader.rows import Block, FileText, Row
from thread_replay.agents.claude.reader.typed import words_in_result
from thread_replay.agents.transcripts.actions import Action, Command, Edit, Read, Replacement, Use, commits_in
from thread_replay.agents.transcripts.lines import moment, part
from thread_replay.agents.transcripts.threads import LONGEST_SILENCE, Wait, epoch

SHELL_TIMEOUT = 120
SLACK = 10
"""The seconds that hooks, and starting and ending a command, may add."""
LONGEST_RESPONSE = 3 * LONGEST_SILENCE
_ASK_THE_PERSON = ("AskUserQuestion", "ExitPlanMode", "EnterPlanMode")
_INSTANT = ("Edit", "MultiEdit", "Write", "NotebookEdit", "Read", "Glob", "Grep", "Skill", "TodoWrite")
_WAIT_FOR_WORK = ("Task", "Agent", "TaskOutput", "Monitor", "Workflow")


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
    query: str = ""
    plan: str = ""
    timeout: float | str | None = None
    task_id: str = ""
    bash_id: str = ""


class ToolStats(Struct, rename="camel"):
    edit_file_count: int = 0


class ToolResult(Struct, rename="camel"):
    """The details of a call's result: a row's `toolUseResult`, which subagents' rows may lack.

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
    stderr: str = ""
    background_task_id: str = ""
    duration_ms: float | None = None
    duration_seconds: float | None = None
    tool_stats: ToolStats | None = None
    plan_was_edited: bool = False
    user_modified: bool = False
    notebook_before: str | None = msgspec.field(default=None, name="original_file")
    notebook_after: str | None = msgspec.field(default=None, name="updated_file")


_EDITOR_TOOLS = "mcp__acp__"  # editors such as Zed serve Claude Code's own tools under this prefix
_SHELLS = ("Bash", "PowerShell", "Monitor")
_INPUT = msgspec.json.Decoder(Input)
_TOOL_RESULT = msgspec.json.Decoder(ToolResult)


@dataclass(frozen=True)
class Call:
    name: str
    given: Input
    cwd: str | None = None
    timestamp: str | None = None
    arguments: str = ""
    """As JSON, for an MCP tool."""


class Tools:
    """Pairs calls with their results. Give it every row in order, each with the id of the row that holds it."""

    def __init__(self) -> None:
        self.actions: list[tuple[str | None, Action]] = []
        self.waits = Waits()
        self._calls: dict[str | None, Call] = {}
        self._answered: set[str | None] = set()
        self._skills: dict[str | None, Use] = {}
        self._in_background: dict[str, Command] = {}

    def take(self, row: Row, uuid: str | None) -> None:
        for block in row.blocks:
            if block.type == "tool_use" and block.id not in self._answered and block.id not in self._calls:
                name, given = block.name.removeprefix(_EDITOR_TOOLS), part(block.input, _INPUT) or Input()
                arguments = bytes(block.input).decode(errors="replace") if name.startswith("mcp__") else ""
                self._calls[block.id] = Call(name, given, row.cwd and intern(row.cwd), row.timestamp, arguments)
                if name == "ExitPlanMode":
                    self.actions.append((uuid, Use(moment(row.timestamp), "plan", output=given.plan)))
            elif block.type == "tool_result" and (key := block.tool_use_id or row.uuid) not in self._answered:
                self._answered.add(key)
                self._result(self._calls.pop(key, Call("", Input(), row.cwd, row.timestamp)), block, row, uuid)
            elif block.type == "text" and row.is_meta and (skill := self._skills.get(row.parent_uuid)):
                skill.output = f"{skill.output}\n{block.text}" if skill.output else block.text
            elif block.type == "text" and row.type == "user" and row.is_from_the_person and not row.is_sidechain:
                self._in_background.clear()  # what they print from here on is news to a later turn
        if row.blocks:
            self.waits.note_message(row)

    def _result(self, call: Call, result: Block, row: Row, uuid: str | None) -> None:
        outcome = part(row.tool_use_result, _TOOL_RESULT) or ToolResult()
        took = outcome.duration_ms / 1000 if outcome.duration_ms is not None else outcome.duration_seconds
        self.waits.note_result(row, call.name, call.given.timeout, took)
        if command := self._in_background.get(call.given.task_id or call.given.bash_id):
            command.output += f"\n{result.result_text}"
        if not (action := _action(call, outcome, result, row)):
            return
        self.actions.append((uuid, action))
        if isinstance(action, Use) and action.kind == "skill":
            self._skills[row.uuid] = action
        elif isinstance(action, Command) and outcome.background_task_id:
            self._in_background[outcome.background_task_id] = action
        elif isinstance(action, Edit) and outcome.user_modified:
            self.actions.append(
                (uuid, Use(action.at, "supplied", f"their changes to the agent's edit of {action.path}"))
            )


def _action(call: Call, outcome: ToolResult, result: Block, row: Row) -> Action | None:
    """Return what a finished call did, or None if it failed or has no bearing on a replay."""
    at = moment(row.timestamp)
    if row.is_sidechain and result.is_error and (typed := words_in_result(result, row, None)):
        return Use(at, "supplied", "what they typed to a subagent", output=typed)
    if call.name == "ExitPlanMode" and (outcome.plan_was_edited or "Plan (edited by user)" in result.result_text):
        return Use(at, "supplied", "their edits to the plan", output=result.result_text)
    if call.name == "REPL":
        return Use(at, "unread", call.name)
    if call.name in _SHELLS:
        text, printed = call.given.command, outcome.stdout or result.result_text or outcome.stderr
        if result.is_error and printed.startswith(("The user doesn't want", "Permission ", "<tool_use_error>")):
            return None  # it never ran
        began_at = moment(call.timestamp)
        return Command(at, text, call.cwd, began_at, not result.is_error, commits_in(text, printed), printed)
    if result.is_error:
        return None
    if (file := outcome.file) and file.content is not None:
        whole = file.start_line <= 1 and file.num_lines == file.total_lines
        return Read(at, _absolute(file.file_path, row), file.content, whole)
    if call.name in ("Edit", "MultiEdit", "Write", "NotebookEdit") or (not call.name and outcome.file_path):
        return _edit(call, outcome, result, row)
    if call.name.startswith("mcp__") and not call.name.startswith("mcp__ide__"):
        server, _, tool = call.name.removeprefix("mcp__").partition("__")
        return Use(at, "mcp", server, call.arguments, result.result_text, tool)
    if call.name in ("Skill", "SlashCommand"):
        return Use(at, "skill", call.given.skill or call.given.command)
    if call.name in ("Task", "Agent"):
        has_edited = outcome.tool_stats and outcome.tool_stats.edit_file_count
        only_reads = call.given.subagent_type in ("Explore", "Plan")
        return None if only_reads else Use(at, "lost_edits" if has_edited else "subagent")
    if call.name in ("WebFetch", "WebSearch"):
        return Use(at, "web", subject=call.given.url or call.given.query, output=result.result_text)
    return Use(at, "question", output=result.result_text) if call.name == "AskUserQuestion" else None


def _edit(call: Call, outcome: ToolResult, result: Block, row: Row) -> Edit:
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


class Waits:
    """Finds when Claude Code was idle. It records no permission prompt, so a wait shows only as an unexplained gap."""

    def __init__(self) -> None:
        self.found: list[Wait] = []
        self._latest: dict[str | None, float] = {}
        """When the main agent and each subagent last wrote a message."""
        self._running_for: float | None = None

    def note_running(self, seconds: float) -> None:
        """Note how long the current command has run, which some versions report every few seconds."""
        self._running_for = seconds

    def note_result(self, row: Row, tool: str, timeout_ms: float | str | None, took: float | None) -> None:
        """Count the gap before a result as a wait, as far as the tool's own work does not explain it."""
        start, end = self._gap(row)
        if tool in _ASK_THE_PERSON:
            self.found.append((start, end))
            return
        if tool in _WAIT_FOR_WORK or b'"config"' in bytes(row.permission_decision):  # a rule allowed it
            return
        longest: float = SLACK if tool in _INSTANT else LONGEST_SILENCE
        if tool in ("Bash", "PowerShell"):
            took, self._running_for = self._running_for, None
            longest = SLACK + (timeout_ms / 1000 if isinstance(timeout_ms, float) else SHELL_TIMEOUT)
        if end - start > (longest if took is None else took + SLACK):
            self.found.append((start, end - (took or 0)))

    def note_message(self, row: Row) -> None:
        """Count a long gap before a message as a wait: the machine slept, or the agent had ended and was woken."""
        start, end = self._gap(row)
        longest = LONGEST_RESPONSE if row.type == "assistant" else LONGEST_SILENCE
        if end - start > longest and row.blocks[0].type != "tool_result" and not row.is_sidechain:
            self.found.append((start, end))

    def _gap(self, row: Row) -> Wait:
        agent, end = row.agent_id or ("" if row.is_sidechain else None), epoch(moment(row.timestamp))
        start, self._latest[agent] = self._latest.get(agent) or end, end
        return start, end
