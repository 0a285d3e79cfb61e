"""Tell Claude Code's failures apart."""

from thread_replay.agents.claude.wire import Result
from thread_replay.errors import FailureKind, RunFailed

_BY_NAME: dict[str | None, FailureKind] = {
    "authentication_failed": "login",
    "oauth_org_not_allowed": "login",
    "cloud_credential_error": "login",
    "verification_required": "login",
    "account_on_hold": "quota",
    "billing_error": "quota",
    "rate_limit": "rate_limit",
}
_OVERFLOWS = ("prompt_too_long", "blocking_limit", "rapid_refill_breaker")


def failure(result: Result, name: str | None, *, allowance_spent: bool) -> RunFailed:
    """`name` is the error on the turn's last message. A spent allowance is reported as a rate limit."""
    message = result.result or " ".join(result.errors) or "Claude Code ended the turn early and gave no reason."
    if result.terminal_reason in _OVERFLOWS:
        return RunFailed("context", message)
    if result.api_error_status == 402 or (name == "rate_limit" and allowance_spent):
        return RunFailed("quota", message)
    if name == "server_error" and result.api_error_status is None and "mid-response" not in message:
        return RunFailed("network", message)
    return RunFailed(_BY_NAME.get(name, "model"), message)
