"""The fields of Claude Code's rows that we read. What only a detailed reading needs stays raw."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec
from msgspec import Raw, Struct

from thread_replay.agents.transcripts.lines import NULL, Count, part
from thread_replay.agents.transcripts.threads import Counts
from thread_replay.records.tokens import STANDARD_TIER, Tokens


class CacheWrites(Struct, gc=False):
    ephemeral_5m_input_tokens: Count = 0
    ephemeral_1h_input_tokens: Count = 0


class Usage(Struct, gc=False):
    input_tokens: Count | None = 0
    cache_read_input_tokens: Count | None = 0
    cache_creation_input_tokens: Count | None = 0
    cache_creation: CacheWrites | None = None
    output_tokens: Count | None = 0
    iterations: list[Iteration] | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None

    def counts(self) -> Counts:
        short, long = self.cache_creation_input_tokens or 0, 0
        if writes := self.cache_creation:
            long = writes.ephemeral_1h_input_tokens
            short = max(short - long, writes.ephemeral_5m_input_tokens)
        return self.input_tokens or 0, self.cache_read_input_tokens or 0, short, long, self.output_tokens or 0

    def tier(self) -> str:
        if self.speed == "fast":
            return "fast"
        return "us-only" if self.inference_geo == "us" else self.service_tier or STANDARD_TIER


class Iteration(Usage, gc=False):
    type: str = ""
    model: str | None = None


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str | None = None
    name: str = ""
    tool_use_id: str | None = None
    is_error: bool | None = False
    input: Raw = NULL
    content: Raw = NULL
    source: Raw = NULL
    thinking: Raw = NULL
    title: str | None = None

    @property
    def result_text(self) -> str:
        return "\n".join(Message(content=part(self.content, _CONTENT)).texts)


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None

    @property
    def blocks(self) -> list[Block]:
        return [Block("text", self.content)] if isinstance(self.content, str) else self.content or []

    @property
    def texts(self) -> list[str]:
        return [block.text for block in self.blocks if block.type == "text"]


class Origin(Struct, gc=False):
    kind: str = "human"


class Context(Struct, rename="camel"):
    git_status: str = ""


class FileText(Struct, rename="camel"):
    file_path: str = ""
    content: str | None = None
    start_line: int = 1
    num_lines: int = 0
    total_lines: int = -1


class AttachedFile(Struct):
    file: FileText


class Attachment(Struct, rename="camel"):
    type: str = ""
    prompt: str | list[Block] = ""
    command_mode: str = ""
    origin: Origin | None = None
    context: Context | None = None
    filename: str = ""
    uri: str = ""
    line_start: int = 0
    line_end: int = 0
    content: Raw = NULL
    hook_name: str = ""

    @property
    def text(self) -> str:
        """The selected lines, or the text of the attached file."""
        content = part(self.content, _ATTACHED)
        return content.file.content or "" if isinstance(content, AttachedFile) else content or ""


class ModelUsage(Struct, rename="camel"):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    long_writes: Count = msgspec.field(default=0, name="cacheCreationEphemeral1hInputTokens")

    def tokens(self) -> Tokens:
        short = max(self.cache_creation_input_tokens - self.long_writes, 0)
        return Tokens(self.input_tokens, self.cache_read_input_tokens, short, self.long_writes, self.output_tokens)


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = False
    is_meta: bool | None = False
    is_compact_summary: bool | None = False
    origin: Origin | None = None
    prompt_source: str | None = None
    subtype: str | None = None
    permission_decision: Raw = NULL
    request_id: str | None = None
    agent_id: str | None = None
    effort: str | int | None = None
    message: Message | None = None
    attachment: Raw = NULL
    data: Raw = NULL
    tool_use_result: Raw = NULL
    operation: str | None = None
    content: Raw = NULL
    custom_title: str | None = None
    total_cost: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = msgspec.field(default=None, name="totalCostUSD")
    model_usage: dict[str, ModelUsage] | None = None
    has_unknown_model_cost: bool = False

    @property
    def blocks(self) -> list[Block]:
        """The content of a user or assistant row. Other rows, such as `api-request-blob`, only repeat theirs."""
        return self.message.blocks if self.message and self.type in ("user", "assistant") else []

    @property
    def queued_text(self) -> str:
        return "\n".join(Message(content=part(self.content, _CONTENT)).texts)

    @property
    def is_from_the_person(self) -> bool:
        """Whether the person wrote this user row. Claude Code marks its own, though older versions miss some."""
        is_human = self.origin is None or self.origin.kind == "human"
        return is_human and not (self.is_meta or self.is_compact_summary or self.prompt_source == "system")

    def attached(self) -> Attachment | None:
        return part(self.attachment, _ATTACHMENT) if self.type == "attachment" else None

    def progress(self) -> Progress:
        """Decode a progress row.

        Its `message` is a subagent's row, which is all that is left when the subagent's file is gone.
        """
        progress = part(self.data, _PROGRESS) or Progress()
        if row := progress.message:
            row.is_sidechain, row.agent_id = True, progress.agent_id
            row.cwd, row.timestamp = row.cwd or self.cwd, row.timestamp or self.timestamp
        return progress


class Progress(Struct, rename="camel", gc=False):
    agent_id: str | None = None
    message: Row | None = None
    hook_name: str = ""
    command: str = ""
    elapsed_time_seconds: float | None = None


class Node(Struct, gc=False):
    """What is kept of a row of the main conversation. Only a row that may hold the person's words is kept whole."""

    kind: Literal["call", "answer", "result", "user", "attachment", "progress", "other"]
    uuid: str
    parent: str | None
    timestamp: str | None
    place: tuple[str | None, str | None] = (None, None)
    """The folder and the branch."""
    response: str | None = None
    text: str = ""
    """An answer's text, or the words typed on refusing a call or answering a question."""
    row: Row | None = None


ROW = msgspec.json.Decoder(Row)
_ATTACHMENT = msgspec.json.Decoder(Attachment)
_ATTACHED: msgspec.json.Decoder[str | AttachedFile] = msgspec.json.Decoder(str | AttachedFile)
_CONTENT: msgspec.json.Decoder[str | list[Block]] = msgspec.json.Decoder(str | list[Block])
_PROGRESS = msgspec.json.Decoder(Progress)
