"""The parts of Claude Code's stream-json messages that we read."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue
from pydantic.alias_generators import to_camel

from thread_replay.records.usage import Tokens


class Wire(BaseModel):
    """The protocol mixes snake case and camel case, so either is read."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, defer_build=True)


class Model(Wire):
    value: str
    resolved_model: str | None = None
    supported_effort_levels: list[str] = Field(default_factory=list)


class Account(Wire):
    api_provider: str = "firstParty"
    api_key_source: str = "none"
    token_source: str = "none"
    subscription_type: str | None = None


class Initialized(Wire):
    claude_code_version: str = "unknown"
    account: Account
    models: list[Model]


class ServersSet(Wire):
    errors: dict[str, str] = Field(default_factory=dict)


class McpTool(Wire):
    server_name: str


class ContextPart(Wire):
    name: str
    tokens: int


class ContextUsage(Wire):
    categories: list[ContextPart]
    mcp_tools: list[McpTool] = Field(default_factory=list)

    @property
    def system_prompt_tokens(self) -> int:
        return sum(part.tokens for part in self.categories if part.name == "System prompt")


class Filesystem(Wire):
    disabled: bool = False
    deny_read: list[str] = Field(default_factory=list)


class Sandbox(Wire):
    enabled: bool = False
    fail_if_unavailable: bool = False
    allow_unsandboxed_commands: bool = True
    excluded_commands: list[str] = Field(default_factory=list)
    filesystem: Filesystem = Field(default_factory=Filesystem)


class Effective(Wire):
    sandbox: Sandbox = Field(default_factory=Sandbox)


class Applied(Wire):
    model: str
    effort: str | None = None


class Settings(Wire):
    effective: Effective
    applied: Applied


class CacheCreation(Wire):
    ephemeral_1h_input_tokens: int = 0


class Usage(Wire):
    """One request's counts. The last event of a stream repeats only those that changed."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: CacheCreation | None = None

    @property
    def tokens(self) -> Tokens:
        return self._tokens(self.cache_creation.ephemeral_1h_input_tokens if self.cache_creation else 0)

    def _tokens(self, long_writes: int) -> Tokens:
        return Tokens(
            input=self.input_tokens or 0,
            cache_read=self.cache_read_input_tokens or 0,
            cache_write_5m=max((self.cache_creation_input_tokens or 0) - long_writes, 0),
            cache_write_1h=long_writes,
            output=self.output_tokens or 0,
        )


class ModelTotal(Usage):
    long_writes: int = Field(0, alias="cacheCreationEphemeral1hInputTokens")

    @property
    def tokens(self) -> Tokens:
        return self._tokens(self.long_writes)


class Totals(Wire):
    model_usage: dict[str, ModelTotal] = Field(default_factory=dict)


class Window(Wire):
    utilization: float | None = None


class PlanLimits(Wire):
    """In percent."""

    five_hour: Window | None = None
    seven_day: Window | None = None


class UsageReport(Wire):
    session: Totals
    rate_limits: PlanLimits | None = None

    @property
    def used(self) -> float | None:
        limits = self.rate_limits or PlanLimits()
        percent = _fullest([limits.five_hour, limits.seven_day])
        return None if percent is None else percent / 100


class RateLimit(Window):
    """From 0 to 1."""

    status: str
    is_using_overage: bool = False
    unified_windows: dict[str, Window] = Field(default_factory=dict)

    @property
    def used(self) -> float | None:
        return _fullest([self, *self.unified_windows.values()])


class Block(Wire):
    type: str
    text: str = ""
    name: str = ""
    input: dict[str, Any] = Field(default_factory=dict)
    content: "str | list[Block] | None" = None

    @property
    def output(self) -> str:
        return self.content if isinstance(self.content, str) else "\n".join(part.text for part in self.content or [])


class Said(Wire):
    content: str | list[Block] = ""
    usage: Usage = Field(default_factory=Usage)

    @property
    def blocks(self) -> list[Block]:
        return [] if isinstance(self.content, str) else self.content


class StreamEvent(Wire):
    type: str
    message: Said = Field(default_factory=Said)
    usage: Usage = Field(default_factory=Usage)


class Result(Totals):
    is_error: bool
    result: str = ""
    errors: list[str] = Field(default_factory=list)
    structured_output: JsonValue = None
    api_error_status: int | None = None
    terminal_reason: str | None = None


class Question(Wire):
    """What Claude Code asks of its host. Only `can_use_tool` names a tool."""

    tool_name: str = ""
    input: dict[str, Any] = Field(default_factory=dict)


def plain(model: str) -> str:
    """An id without the suffix that selects a context window, such as `[1m]`."""
    return model.partition("[")[0]


def _fullest(windows: list[Window | None]) -> float | None:
    return max((each.utilization for each in windows if each and each.utilization is not None), default=None)
