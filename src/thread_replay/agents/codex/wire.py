"""The parts of the app-server protocol that we read. Each class is named as in Codex's own schema."""

from typing import Any

from pydantic import ConfigDict, Field, JsonValue
from pydantic.alias_generators import to_camel

from thread_replay.records.base import Record
from thread_replay.records.tokens import Tokens

# The connection, or a websocket's handshake, failed before any request was made.
_NEVER_SENT = (
    *("error sending request", "Connection refused", "failed to lookup address", "Proxy connection failed"),
    *("tls handshake", "invalid peer certificate", "Handshake not finished", "HTTP version must be", "httparse error"),
    *("URL error", "Sec-WebSocket", '"Upgrade: websocket"', '"Connection: upgrade"'),
)


class Wire(Record):
    model_config = ConfigDict(alias_generator=to_camel)


class InitializeResponse(Wire):
    user_agent: str


class ReasoningEffortOption(Wire):
    reasoning_effort: str


class Model(Wire):
    model: str
    is_default: bool
    default_reasoning_effort: str
    supported_reasoning_efforts: list[ReasoningEffortOption]


class ModelListResponse(Wire):
    data: list[Model]
    next_cursor: str | None = None


class Account(Wire):
    type: str


class GetAccountResponse(Wire):
    account: Account | None = None
    requires_openai_auth: bool


class RateLimitWindow(Wire):
    used_percent: float


class CreditsSnapshot(Wire):
    has_credits: bool
    unlimited: bool
    balance: str | None = None


class SpendControlLimitSnapshot(Wire):
    remaining_percent: float


class RateLimitSnapshot(Wire):
    """One bucket of a subscription's allowance."""

    limit_id: str | None = None
    limit_name: str | None = None
    normal_model_slug: str | None = None
    primary: RateLimitWindow | None = None
    secondary: RateLimitWindow | None = None
    credits: CreditsSnapshot | None = None
    individual_limit: SpendControlLimitSnapshot | None = None

    @property
    def used(self) -> float | None:
        percents = [window.used_percent for window in (self.primary, self.secondary) if window]
        percents += [100 - self.individual_limit.remaining_percent] if self.individual_limit else []
        return max(percents) / 100 if percents else None

    @property
    def is_shared(self) -> bool:
        return self.limit_id in (None, "codex")

    def is_named_after(self, model: str) -> bool:
        names = (self.limit_name, (self.limit_id or "").removeprefix("codex_"))
        return not self.is_shared and _letters(model) in (_letters(name) for name in names if name)

    def is_for(self, model: str) -> bool:
        return self.is_named_after(model) or (not self.is_shared and self.normal_model_slug == model)


class GetAccountRateLimitsResponse(Wire):
    rate_limits: RateLimitSnapshot
    rate_limits_by_limit_id: dict[str, RateLimitSnapshot] | None = None

    @property
    def buckets(self) -> list[RateLimitSnapshot]:
        by_id = self.rate_limits_by_limit_id or {}
        return [*(each.model_copy(update={"limit_id": name}) for name, each in by_id.items()), self.rate_limits]


class AccountRateLimitsUpdatedNotification(Wire):
    rate_limits: RateLimitSnapshot


class ConfigReadResponse(Wire):
    config: dict[str, Any]

    @property
    def provider(self) -> tuple[str, dict[str, Any]]:
        name = self.config.get("model_provider") or "openai"
        return name, (self.config.get("model_providers") or {}).get(name) or {}

    @property
    def features_on(self) -> list[str]:
        features = self.config.get("features") or {}
        return [name for name, on in features.items() if on is True or (isinstance(on, dict) and on.get("enabled"))]

    def denies_a_path(self, profile: str) -> bool:
        rules = ((self.config.get("permissions") or {}).get(profile) or {}).get("filesystem") or {}
        return any(access == "deny" and path != ":root" for path, access in rules.items())

    @property
    def mcp_servers(self) -> list[str]:
        return list(self.config.get("mcp_servers") or {})


class Thread(Wire):
    id: str


class ActivePermissionProfile(Wire):
    id: str


class ThreadStartResponse(Wire):
    thread: Thread
    active_permission_profile: ActivePermissionProfile | None = None


class ConfigRequirements(Wire):
    allowed_permission_profiles: dict[str, bool] | list[str] | None = None


class ConfigRequirementsReadResponse(Wire):
    requirements: ConfigRequirements | None = None

    def allows(self, profile: str) -> bool:
        allowed = self.requirements.allowed_permission_profiles if self.requirements else None
        return allowed is None or (allowed.get(profile, False) if isinstance(allowed, dict) else profile in allowed)


class ModelReroutedNotification(Wire):
    from_model: str
    to_model: str


class DynamicToolCallParams(Wire):
    tool: str
    arguments: JsonValue = None


class TurnError(Wire):
    message: str
    codex_error_info: JsonValue = None
    additional_details: str | None = None

    @property
    def broke_a_stream(self) -> bool:
        """True if a request was sent and then cut off. Codex calls every retry a disconnected stream."""
        details = self.additional_details or ""
        never_sent = any(words in details for words in _NEVER_SENT)
        return details.startswith("stream disconnected") and not never_sent


class Turn(Wire):
    id: str
    status: str
    error: TurnError | None = None


class TurnStartResponse(Wire):
    turn: Turn


class TurnStartedNotification(Wire):
    turn: Turn


class TurnCompletedNotification(Wire):
    turn: Turn


class ErrorNotification(Wire):
    error: TurnError
    will_retry: bool


class TokenUsageBreakdown(Wire):
    input_tokens: int
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int

    @property
    def tokens(self) -> Tokens:
        return Tokens.from_inclusive(
            self.input_tokens, self.cached_input_tokens, self.cache_write_input_tokens, self.output_tokens
        )


class RawResponseCompletedNotification(Wire):
    usage: TokenUsageBreakdown | None = None


class ThreadTokenUsage(Wire):
    total: TokenUsageBreakdown
    last: TokenUsageBreakdown


class ThreadTokenUsageUpdatedNotification(Wire):
    token_usage: ThreadTokenUsage


class FileUpdateChange(Wire):
    path: str


class ThreadItem(Wire):
    type: str
    text: str | None = None
    phase: str | None = None
    command: str | None = None
    aggregated_output: str | None = None
    server: str | None = None
    tool: str | None = None
    changes: list[FileUpdateChange] = Field(default_factory=list)


class McpServerStatus(Wire):
    name: str
    tools: dict[str, object]


class ListMcpServerStatusResponse(Wire):
    data: list[McpServerStatus]


class SkillMetadata(Wire):
    path: str


class SkillsListEntry(Wire):
    skills: list[SkillMetadata]


class SkillsListResponse(Wire):
    data: list[SkillsListEntry]


class ItemStartedNotification(Wire):
    item: ThreadItem


class ItemCompletedNotification(Wire):
    item: ThreadItem


class CommandExecResponse(Wire):
    exit_code: int
    stdout: str
    stderr: str


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
