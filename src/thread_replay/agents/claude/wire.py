"""The parts of Claude Code's stream-json messages that we read."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue
from pydantic.alias_generators import to_camel

from thread_replay.records.tokens import Tokens

_FAMILIES = {"opus", "sonnet", "haiku"}
_SHARED_WINDOWS = ("", "five_hour", "seven_day", "overage")


class Wire(BaseModel):
    """A message whose fields may be in snake case or in camel case, as the protocol mixes them."""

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
    allow_read: list[str] = Field(default_factory=list)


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


class ModelWindow(Window):
    display_name: str = ""


class ExtraUsage(Wire):
    is_enabled: bool = False


class PlanLimits(Wire):
    """How much of a subscription's allowances is used, in percent."""

    five_hour: Window | None = None
    seven_day: Window | None = None
    seven_day_opus: Window | None = None
    seven_day_sonnet: Window | None = None
    model_scoped: list[ModelWindow] | None = None
    extra_usage: ExtraUsage | None = None

    @property
    def used(self) -> float | None:
        return _share(_fullest([self.five_hour, self.seven_day]))

    def used_by(self, model: str) -> float | None:
        """The share used of the fullest window that is only for this model or its family."""
        windows: list[tuple[str, Window | None]] = [("opus", self.seven_day_opus), ("sonnet", self.seven_day_sonnet)]
        windows += [(window.display_name, window) for window in self.model_scoped or []]
        return _share(_fullest([window for name, window in windows if _words(name) and _words(name) <= _words(model)]))


class UsageReport(Wire):
    session: Totals
    rate_limits: PlanLimits | None = None


class RateLimit(Window):
    """The allowance that a response reports. Its shares go from 0 to 1."""

    status: str
    rate_limit_type: str = ""
    is_using_overage: bool = False
    unified_windows: dict[str, Window] = Field(default_factory=dict)

    @property
    def is_spent(self) -> bool:
        return self.status == "rejected" and not self.is_using_overage

    def family_of(self, model: str) -> str | None:
        """The family of models that the window in force is for. None if all models share it."""
        return _family(self.rate_limit_type, model)

    def used_by(self, model: str) -> dict[str | None, float]:
        """The fullest window of each allowance that the model draws on, by the family that it is for."""
        used: dict[str | None, float] = {}
        windows: list[tuple[str, Window]] = [(self.rate_limit_type, self), *self.unified_windows.items()]
        for name, window in windows:
            family = _family(name, model)
            if window.utilization is not None and (family is None or family in model):
                used[family] = max(window.utilization, used.get(family, 0))
        return used


class Block(Wire):
    type: str
    text: str = ""
    name: str = ""
    is_error: bool | None = None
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


class ToolCall(Wire):
    tool_name: str = ""
    tool_response: JsonValue = None


class Hook(Wire):
    """A point at which Claude Code waits for its host."""

    hook_event_name: str
    tool_calls: list[ToolCall] = Field(default_factory=list)
    stop_hook_active: bool = False

    @property
    def has_answer(self) -> bool:
        """A structured answer was accepted, which ends the turn."""
        accepted = ToolCall(tool_name="StructuredOutput", tool_response="Structured output provided successfully")
        return accepted in self.tool_calls


def plain(model: str) -> str:
    """An id without the suffix that selects a context window, such as `[1m]`."""
    return model.partition("[")[0]


def _family(window: str, model: str) -> str | None:
    """The family that a window is for. A window that we do not know is taken to be the model's alone."""
    return None if window in _SHARED_WINDOWS else min(_words(window) & _FAMILIES, default=model)


def _fullest(windows: list[Window | None]) -> float | None:
    return max((each.utilization for each in windows if each and each.utilization is not None), default=None)


def _share(percent: float | None) -> float | None:
    return None if percent is None else percent / 100


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", name.lower()))
