"""The fields of Codex's rollout lines that we read."""

from typing import Annotated, Any

import msgspec
from msgspec import Raw, Struct

from thread_replay.agents.transcripts.lines import NULL, Count
from thread_replay.agents.transcripts.threads import Counts

Seconds = Annotated[float, msgspec.Meta(ge=0, le=3e10)]


class Line(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    ordinal: int | None = None
    payload: Raw = NULL


class GitInfo(Struct):
    commit_hash: str | None = None
    branch: str | None = None


class HistoryBase(Struct):
    end_ordinal_exclusive: int


class Meta(Struct):
    id: str
    timestamp: str = ""
    cwd: str | None = None
    originator: str | None = None
    source: Any = None
    git: GitInfo | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    history_base: HistoryBase | None = None

    @property
    def parent(self) -> str | None:
        """The thread that started this subagent. Older versions name it only inside `source`."""
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return self.parent_thread_id or parent
        return self.parent_thread_id

    @property
    def is_subagent(self) -> bool:
        return bool(self.parent) or (
            isinstance(self.source, dict) and bool({"subagent", "internal"} & self.source.keys())
        )


class Usage(Struct, gc=False):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0

    def counts(self) -> Counts:
        """Return the counts with the cache's reads and writes taken out of the input, where OpenAI includes them."""
        read, written = self.cached_input_tokens, self.cache_write_input_tokens
        return max(self.input_tokens - read - written, 0), read, written, 0, self.output_tokens


class UsageInfo(Struct, gc=False):
    total_token_usage: Usage
    last_token_usage: Usage


class Content(Struct, gc=False):
    type: str = ""
    text: str = ""
    name: str = ""
    path: str = ""
    image_url: str = ""


class ReviewTarget(Struct):
    instructions: str = ""


class Item(Struct, gc=False):
    type: str = ""
    content: list[Content] = []
    target: ReviewTarget | None = None
    user_facing_hint: str | None = None


class Goal(Struct):
    objective: str = ""
    created_at: float | None = msgspec.field(default=None, name="createdAt")


class Settings(Struct):
    service_tier: str | None = None


class Window(Struct, gc=False):
    used_percent: Annotated[float, msgspec.Meta(ge=0, le=1000)]
    window_minutes: Annotated[int, msgspec.Meta(gt=0, le=10**7)]
    resets_at: Seconds


class RateLimits(Struct, gc=False):
    limit_id: str | None = None
    plan_type: str | None = None
    primary: Window | None = None
    secondary: Window | None = None

    @property
    def longest(self) -> Window | None:
        """The longest window of the allowance that models share. A model with its own has another `limit_id`."""
        windows = filter(None, [self.primary, self.secondary] if self.limit_id in (None, "codex") else [])
        return max(windows, key=lambda window: window.window_minutes, default=None)


class Payload(Struct, gc=False):
    """What listing needs of every kind of line but `response_item`."""

    type: str = ""
    turn_id: str | None = None
    response_id: str | None = None
    model: str | None = None
    effort: str | None = None
    rate_limits: Raw = NULL
    cwd: str | None = None
    message: str = ""
    last_agent_message: str | None = None
    images: list[str] | None = None
    local_images: list[str] | None = None
    started_at: Seconds | None = None
    num_turns: Count = 0
    usage: Usage | None = None
    info: UsageInfo | None = None
    item: Item | None = None
    goal: Goal | None = None
    thread_settings: Settings | None = None
    service_tier: str | None = None
    target: ReviewTarget | None = None
    user_facing_hint: str | None = None


class Change(Struct):
    type: str = ""
    content: str | None = None
    unified_diff: str = ""
    move_path: str | None = None


class Invocation(Struct):
    server: str = ""
    tool: str = ""
    arguments: Raw = NULL


class McpResult(Struct):
    """What an MCP tool returned. The legacy format wraps it in `Ok`."""

    content: list[Content] = []
    ok: "McpResult | None" = msgspec.field(default=None, name="Ok")


class WebAction(Struct):
    query: str | None = None
    url: str | None = None


class Record(Struct):
    """What a detailed reading needs of an event, of its item, or of a response item."""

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
    tool: str = ""
    invocation: Invocation | None = None
    result: Raw = NULL
    query: str | None = None
    text: str = ""
    role: str = ""
    content: list[Content] | None = None
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    source: Any = None
    action: Raw = NULL
    input: str = ""
    arguments: Raw = Raw(b'""')
    output: str | list[Content] = ""

    @property
    def output_text(self) -> str:
        return self.output if isinstance(self.output, str) else "\n".join(each.text for each in self.output)


LINE = msgspec.json.Decoder(Line)
META = msgspec.json.Decoder(Meta)
PAYLOAD = msgspec.json.Decoder(Payload)
RATE_LIMITS = msgspec.json.Decoder(RateLimits)
MCP_RESULT = msgspec.json.Decoder(McpResult)
WEB_ACTION = msgspec.json.Decoder(WebAction)
RECORD = msgspec.json.Decoder(Record)
