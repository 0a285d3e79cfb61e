"""Tell Codex's failures apart."""

import json

from thread_replay.agents.codex.wire import TurnError
from thread_replay.errors import FailureKind, RunFailed

_BY_NAME: dict[str, FailureKind] = {
    "unauthorized": "login",
    "usageLimitExceeded": "quota",
    "rateLimitExceeded": "rate_limit",
    "contextWindowExceeded": "context",
    "sandboxError": "sandbox",
}
_BY_STATUS: dict[int | None, FailureKind] = {401: "login", 402: "quota", 429: "rate_limit", None: "network"}


def failure(error: TurnError | None) -> RunFailed:
    if error is None:
        return RunFailed("agent", "Codex ended the turn early and gave no reason.")
    message = _unwrapped(error.message)
    match error.codex_error_info:
        case str(name):
            return RunFailed(_BY_NAME.get(name, "model"), message)
        case dict(named):
            details = next(iter(named.values()), None)
            status = details.get("httpStatusCode") if isinstance(details, dict) else 0
            return RunFailed(_BY_STATUS.get(status if isinstance(status, int) else None, "model"), message)
        case _:
            return RunFailed("model", message)


def _unwrapped(message: str) -> str:
    """Codex passes some of a provider's errors on as their whole JSON body."""
    try:
        return str(json.loads(message)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        return message
