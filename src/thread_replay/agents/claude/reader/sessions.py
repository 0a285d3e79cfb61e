"""Read a thread's rows in one pass, keeping little of each, so that a huge transcript fits in memory."""

import re
from collections.abc import Iterable
from sys import getsizeof

from thread_replay.agents.claude.reader.rows import Block, Message, Node, Row
from thread_replay.agents.claude.reader.tools import Tools
from thread_replay.agents.claude.reader.typed import Queue, words_in_result
from thread_replay.agents.claude.reader.usage import Requests
from thread_replay.agents.transcripts.actions import WRITES_FILES
from thread_replay.agents.transcripts.lines import NULL, Damage

Stamp = tuple[str | None, str | None]
"""A row's id and time. The id tells whether a fork copied the row from its parent."""
ROW_BYTES, ANSWER_BYTES, PROMPT_BYTES = 300, 600, 4_000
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
        self._place: tuple[str | None, str | None] = (None, None)
        self._latest: str | None = None
        self._latest_text: Node | None = None

    def read(self, rows: Iterable[Row], *, is_subagent: bool) -> None:
        nodes, damage, tools = self.nodes, self.damage, self.tools
        for row in rows:
            uuid = row.uuid
            if uuid in nodes:  # written twice, or copied into a side question's file under new request ids
                if row.type == "assistant" and not (is_subagent or row.is_sidechain):
                    self.requests.take(row, uuid)
                continue
            damage.held += ROW_BYTES
            if is_subagent or row.is_sidechain:
                self._subagent_row(row, uuid)
                continue
            if tools:
                tools.take(row, uuid)
            place = self._place
            if row.cwd != place[0] or row.git_branch != place[1]:
                place = self._place = row.cwd, row.git_branch
            node = Node("other", uuid or "", row.parent_uuid or row.logical_parent_uuid, row.timestamp, place)
            if not (message := row.message):
                self._other_row(row, node)
            elif row.type == "assistant":
                self._assistant_row(row, message, node)
                self._latest = uuid
            elif row.type == "user":
                self._user_row(row, message, node)
                self._latest = uuid
            if uuid:
                if not nodes:
                    self.first_named = row.session_id
                nodes[uuid] = node

    def _subagent_row(self, row: Row, uuid: str | None) -> None:
        row.is_sidechain = True
        self.subagent_rows.add(uuid or "")
        if self.tools:
            self.tools.take(row, uuid)
        if row.type == "assistant" and row.message:
            self.damage.held += ANSWER_BYTES
            self.requests.take(row, uuid)
            for block in row.message.blocks:
                self._call(block, (uuid, row.timestamp))
        elif row.is_compact_summary:
            self.compactions.append((uuid, row.timestamp))

    def _assistant_row(self, row: Row, message: Message, node: Node) -> None:
        if message.model == "<synthetic>":
            return
        self.damage.held += ANSWER_BYTES
        self.requests.take(row, row.uuid)
        node.kind, node.response = "answer", message.id
        for block in message.blocks:
            if block.type == "tool_use":
                node.kind = "call"
                self._call(block, (row.uuid, row.timestamp))
        if self.tools and (text := "\n".join(message.texts)):
            if earlier := self._latest_text:  # only the last text before the next message is a reply
                self.damage.held -= getsizeof(earlier.text)
                earlier.text = ""
            node.text, self._latest_text = text, node
            self.damage.held += getsizeof(text)

    def _call(self, block: Block, stamp: Stamp) -> None:
        name = block.name
        if name == "Bash":
            if WRITES_FILES.search(memoryview(block.input)):
                self.edits.append(stamp)
        elif name in _EDITING_TOOLS:
            if not _AGENTS_OWN_FILE.search(memoryview(block.input), 0, 500):
                self.edits.append(stamp)
        elif name in ("Task", "Agent"):
            self.delegations.append(stamp)
        elif name == "AskUserQuestion":
            self._questions[block.id] = Block(input=block.input.copy())

    def _user_row(self, row: Row, message: Message, node: Node) -> None:
        blocks = message.blocks
        node.kind = "result"
        if len(blocks) == 1:
            only = blocks[0]
            if only.type == "tool_result" and not only.is_error and only.tool_use_id not in self._questions:
                return  # plain tool output, as most rows are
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
