"""Tell Claude Code's failures apart. An error that is not listed here is the provider's, never the model's."""

import re

from thread_replay.agents.claude.wire import RateLimit, Result
from thread_replay.errors import FailureKind, RunFailed

_BY_NAME: dict[str | None, FailureKind] = {
    "authentication_failed": "login",
    "oauth_org_not_allowed": "login",
    "cloud_credential_error": "login",
    "verification_required": "login",
    "account_on_hold": "quota",
    "billing_error": "quota",
    "rate_limit": "rate_limit",
    "model_not_found": "unavailable",
    "max_output_tokens": "model",
}
_BY_STATUS: dict[int | None, FailureKind] = {402: "quota", 403: "unavailable", 404: "unavailable"}
_OVERFLOWS = ("prompt_too_long", "blocking_limit", "rapid_refill_breaker")
_UNUSABLE_ANSWERS = ("structured_output_retry_exhausted", "malformed_tool_use_exhausted")
_SPEND_LIMIT = re.compile(
    r"(?i)API usage limits|(spend|billing hard|key) limit|budget has been exceeded|exceeded your current quota"
)


def failure(result: Result, name: str | None, limit: RateLimit | None, model: str) -> RunFailed:
    """The failure of a turn on `model`, from its result, its last message's error and the latest allowance report."""
    message = result.result or " ".join(result.errors) or "Claude Code ended the turn early and gave no reason."
    if name == "rate_limit" and limit and limit.is_spent:
        return RunFailed("quota", message, family=limit.family_of(model))
    kind = _kind(result, name, message)
    return RunFailed(kind, message, family=model if kind == "unavailable" else None)


def _kind(result: Result, name: str | None, message: str) -> FailureKind:
    if result.terminal_reason in _OVERFLOWS:
        return "context"
    if result.terminal_reason in _UNUSABLE_ANSWERS:
        return "model"
    if _SPEND_LIMIT.search(message):
        return "quota"
    if name == "server_error" and result.api_error_status is None:
        return "network"
    return _BY_STATUS.get(result.api_error_status) or _BY_NAME.get(name, "provider")
