"""Codex's tool calls as actions.

Where a rollout has an event for each command or edit, those are used. Otherwise `calls` works them out from the model's
calls and their output.
"""

import posixpath
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import unquote

from thread_replay.agents.codex.reader.calls import Calls, command_line
from thread_replay.agents.codex.reader.rows import MCP_RESULT, WEB_ACTION, Change, McpResult, Record, WebAction
from thread_replay.agents.transcripts.actions import Action, Command, Edit, Use, commits_in, hunks
from thread_replay.agents.transcripts.lines import part
from thread_replay.agents.transcripts.wrappers import output_of

_IMPORTED_CALL = re.compile(r"\[external_agent_tool_call: (\w+)\]\n(?:.*?\n)??(file|command): (.*)\n\[/", re.DOTALL)


class Tools:
    """Collects one step's actions and images. Give it the step's records in order."""

    def __init__(self) -> None:
        self.calls = Calls()
        self.images: list[str] = []
        """The images as the model got them. The files that the prompt names were often temporary."""
        self._from_events: list[Action] = []
        self._covered: set[object] = set()

    def take(self, record: Record, at: datetime | None, cwd: str) -> None:
        self.calls.take(record, at)
        if record.role == "user":
            self.images += (content.image_url for content in record.content or [] if content.image_url)
        for action in _from_event(record, cwd, at):
            self._from_events.append(action)
            # The person's own commands have events even in rollouts where the agent's have none.
            if (not isinstance(action, Use) or action.kind == "mcp") and not _is_persons_command(record):
                self._covered.add(_kind(action))

    def actions(self, cwd: str) -> list[Action]:
        return self._from_events + [action for action in self.calls.actions(cwd) if _kind(action) not in self._covered]


def _is_persons_command(record: Record) -> bool:
    return (record.item or record).source in ("user_shell", "userShell", "UserShell")


def _kind(action: Action) -> object:
    """Return the kind of event that would tell of this action, even if its call could not be read."""
    if isinstance(action, Use) and action.kind == "unread":
        return Edit if action.name == "apply_patch" else Command
    return action.kind if isinstance(action, Use) else type(action)


def imported_action(message: str, cwd: str, at: datetime | None) -> Action | None:
    """A Claude Code call in a thread that Codex imported. Only commands and the names of edited files survive."""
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
            text, folder = command_line(item.command), item.cwd or cwd
            folder = unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder
            began_at = datetime.fromtimestamp(event.started_at_ms / 1000, UTC) if event.started_at_ms else None
            output = item.aggregated_output or ""
            yield Command(at, text, folder, began_at, item.exit_code == 0, commits_in(text, output), output)
        case "McpToolCall" | "mcp_tool_call_end":
            call, result = item.invocation or item, part(item.result, MCP_RESULT) or McpResult()
            output = "\n".join(content.text for content in (result.ok or result).content if content.text)
            yield Use(at, "mcp", call.server, bytes(call.arguments).decode(errors="replace"), output, call.tool)
        case "Plan":
            yield Use(at, "plan", output=item.text)
        case "WebSearch" | "web_search_end" | "web_search_call":
            action = part(item.action, WEB_ACTION) or WebAction()
            yield Use(at, "web", subject=action.url or action.query or item.query or "")
        case "UserMessage" | "message" if item.role in ("", "user"):
            for content in item.content or []:
                if named := re.match(r"<skill>\s*<name>(.*?)</name>", content.text):
                    yield Use(at, "skill", named[1], output=content.text)
                elif content.type == "skill":
                    yield Use(at, "skill", content.name)
                elif typed := re.match(r"<user_shell_command>\s*<command>(.*?)</command>", content.text, re.DOTALL):
                    printed = content.text.partition("<result>")[2].rpartition("</result>")[0].strip()
                    for name, text in output_of(typed[1], printed).items():
                        yield Use(at, "supplied", name, output=text)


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
