"""Read a thread's rows in one pass, keeping little of each, so that a huge transcript fits in memory."""

import re
from collections.abc import Iterable
from sys import getsizeof

from thread_replay.agents.claude.reader.rows import Block, Message, Node, Row
from thread_replay.agents.claude.reader.tools import Tools
from thread_replay.agents.claude.reader.typed import Queue, words_in_result
from thread_replay.agents.claude.reader.usage import Requests
from thread_replay.agents.transcripts.actions import writes_files
from thread_replay.agents.transcripts.lines import NULL, Damage

Stamp = tuple[str | None, str | None]
"""A row's id and time. The id tells whether a fork copied the row from its parent."""
ROW_BYTES, PROMPT_BYTES = 600, 4_000
"""About how much memory a row takes on average, and how much more a prompt does beside its text."""
_EDITING_TOOLS = {"Edit", "MultiEdit", "Write", "NotebookEdit", "mcp__acp__Edit", "mcp__acp__Write"}
_AGENTS_OWN_FILE = re.compile(rb'"file_path": ?"[^"]*/\.claude/(?:plans|projects)/')
_MAY_REFORMAT = re.compile(r"Stop|PostToolUse:\w*(?:Edit|Write)")
_KEPT_ATTACHMENTS = re.compile(
    rb'"type": ?"(?:queued_command|session_context|\w+_in_ide|mcp_resource|file|pdf_reference)"'
)


class Session:
    """What one thread's files hold. Give it the main file first, and then its subagents'."""

    def __init__(self, name: str, *, details: bool) -> None:
        self.id, self.damage = name, Damage()
        self.nodes: dict[str, Node] = {}
        self.subagent_rows: set[str] = set()
        self.requests, self.queue = Requests(), Queue()
        self.tools = Tools() if details else None
        self.edits: list[Stamp] = []
        self.compactions: list[Stamp] = []
        self.delegations: list[Stamp] = []
        self.hooks: list[Stamp] = []
        self.totals: list[Row] = []
        self.title: str | None = None
        self.first_named: str | None = None
        """The thread that its first row names."""
        self._questions: dict[str | None, Block] = {}
        self._latest: str | None = None
        self._latest_text: Node | None = None

    def read(self, rows: Iterable[Row], *, is_subagent: bool) -> None:
        """Take in one file. Listing a history spends its time in this loop, so the usual rows are dealt with here."""
        nodes, damage, tools, questions = self.nodes, self.damage, self.tools, self._questions
        place: tuple[str | None, str | None] = (None, None)
        for row in rows:
            uuid, message = row.uuid, row.message
            if is_subagent or row.is_sidechain:
                if uuid not in nodes:  # a side question's file repeats its parent's rows under new request ids
                    self._subagent_row(row, uuid)
                continue
            if tools:
                tools.take(row, uuid)
            if row.cwd != place[0] or row.git_branch != place[1]:
                place = row.cwd, row.git_branch
            node = Node("other", uuid or "", row.parent_uuid or row.logical_parent_uuid, row.timestamp, place)
            if message is None:
                self._other_row(row, node)
            elif row.type == "assistant":
                if message.model != "<synthetic>":
                    node.kind = "call" if self._response(row, message, uuid) else "answer"
                    node.response, self._latest = message.id, uuid
                    if tools:
                        self._keep_reply(message, node)
            elif row.type == "user":
                node.kind, self._latest = "result", uuid
                only = content[0] if type(content := message.content) is list and len(content) == 1 else None
                if not (only and only.type == "tool_result") or only.is_error or only.tool_use_id in questions:
                    self._user_row(row, message, node)
            if uuid and uuid not in nodes:  # a row can be written twice
                if not nodes:
                    self.first_named = row.session_id
                nodes[uuid] = node
            damage.held += ROW_BYTES

    def _subagent_row(self, row: Row, uuid: str | None) -> None:
        row.is_sidechain = True
        self.subagent_rows.add(uuid or "")
        self.damage.held += ROW_BYTES
        if self.tools:
            self.tools.take(row, uuid)
        if row.type == "assistant" and row.message:
            self._response(row, row.message, uuid)
        elif row.is_compact_summary:
            self.compactions.append((uuid, row.timestamp))

    def _response(self, row: Row, message: Message, uuid: str | None) -> bool:
        """Take in the request and the calls of an assistant's row, and return whether it holds a call."""
        written, has_call = 0, False
        for block in message.content if type(message.content) is list else message.blocks:
            written += len(block.text) + len(block.input) + len(block.thinking)
            if block.type != "tool_use":
                continue
            has_call, name = True, block.name
            if name == "Bash":
                if writes_files(bytes(block.input)):
                    self.edits.append((uuid, row.timestamp))
            elif name in _EDITING_TOOLS:
                if not _AGENTS_OWN_FILE.search(memoryview(block.input), 0, 500):
                    self.edits.append((uuid, row.timestamp))
            elif name in ("Task", "Agent"):
                self.delegations.append((uuid, row.timestamp))
            elif name == "AskUserQuestion":
                self._questions[block.id] = Block(input=block.input.copy())
        self.requests.take(row, message, uuid, written)
        return has_call

    def _keep_reply(self, message: Message, node: Node) -> None:
        if text := "\n".join(message.texts):
            if earlier := self._latest_text:  # only the last text before the next message is a reply
                self.damage.held -= getsizeof(earlier.text)
                earlier.text = ""
            node.text, self._latest_text = text, node
            self.damage.held += getsizeof(text)

    def _user_row(self, row: Row, message: Message, node: Node) -> None:
        blocks = message.blocks
        if results := [block for block in blocks if block.type == "tool_result"]:
            typed = (words_in_result(result, row, self._questions.get(result.tool_use_id)) for result in results)
            node.text = "\n".join(filter(None, dict.fromkeys(typed)))
            if not (node.text or message.texts):
                return
        elif row.is_compact_summary:
            self.compactions.append((row.uuid, row.timestamp))
        node.kind = "result" if results else "user"
        kept = [block for block in blocks if block.type != "tool_result"]
        for block in kept:
            block.source = block.source.copy() if self.tools and block.type == "image" else NULL
            block.input = block.content = block.thinking = NULL
            self.damage.held += getsizeof(block.text)
        message.content = kept
        self._keep(row, node)

    def _other_row(self, row: Row, node: Node) -> None:
        if row.type == "progress":
            node.kind, progress = "progress", row.progress()
            if progress.message:
                self._subagent_row(progress.message, row.uuid)
            elif progress.command != "callback":  # that is Claude Code's own
                self._hook(progress.hook_name, row)
            if self.tools and progress.elapsed_time_seconds:
                self.tools.waits.note_running(progress.elapsed_time_seconds)
        elif row.type == "attachment":
            if _KEPT_ATTACHMENTS.search(memoryview(row.attachment)):
                node.kind = "attachment"
                self._keep(row, node)
            elif self.tools and (attachment := row.attached()):
                self._hook(attachment.hook_name, row)
        elif row.type == "queue-operation":
            self.damage.held += len(row.content)
            self.queue.take(row, self._latest)
            self._latest_text = None
        elif row.type == "cost-state":
            self.totals.append(_detached(row))
        elif row.subtype == "stop_hook_summary":
            self._hook("Stop", row)
        self.title = row.custom_title or self.title

    def _hook(self, name: str, row: Row) -> None:
        if _MAY_REFORMAT.match(name):
            self.hooks.append((row.uuid, row.timestamp))

    def _keep(self, row: Row, node: Node) -> None:
        node.row, self._latest_text = _detached(row), None
        self.damage.held += PROMPT_BYTES + len(row.attachment)


def _detached(row: Row) -> Row:
    """Let go of the block of the file that the row's raw fields point into."""
    row.attachment = row.attachment.copy()
    row.data = row.tool_use_result = row.content = row.permission_decision = NULL
    return row
