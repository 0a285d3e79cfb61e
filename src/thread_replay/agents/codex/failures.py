"""Tell Codex's failures apart. An error that is not listed here is the provider's, never the model's."""

import json
import re

from thread_replay.agents.codex.wire import TurnError
from thread_replay.errors import FailureKind, RunFailed

_BY_NAME: dict[str, FailureKind] = {
    "unauthorized": "login",
    "usageLimitExceeded": "quota",
    "apiKeySpendLimitExceeded": "quota",
    "projectSpendLimitExceeded": "quota",
    "organizationSpendLimitExceeded": "quota",
    "rateLimitExceeded": "rate_limit",
    "modelNotFound": "unavailable",
    "contextWindowExceeded": "context",
    "sandboxError": "sandbox",
}
_BY_STATUS: dict[object, FailureKind] = {
    None: "network",
    401: "login",
    402: "quota",
    403: "unavailable",
    404: "unavailable",
    429: "rate_limit",
}
# Codex calls all of these `other`.
_BY_WORDS: dict[str, FailureKind] = {
    "is not supported when using Codex": "unavailable",
    "model_not_found": "unavailable",
    "context_length_exceeded": "context",
    "maximum context length": "context",  # vLLM and OpenRouter
    "exceeds the available context size": "context",  # llama.cpp
    "prompt is too long": "context",  # Anthropic's models behind a gateway
    "exceed context limit": "context",
    "Input is too long": "context",  # Bedrock
    "exceeds the maximum number of tokens": "context",  # Gemini
    "exceeds the context window": "context",
    "reason: max_output_tokens": "model",
    "reason: content_filter": "provider",
    "stream disconnected": "network",
}
# Gateways send these with a status that means something else.
_SPEND_LIMIT = re.compile(r"(?i)API usage limits|credit balance|budget has been exceeded|billing hard limit|key limit")
_ONE_MODELS_LIMIT = "usage limit for "


def failure(error: TurnError | None, model: str) -> RunFailed:
    """The failure of a turn on `model` that did not complete."""
    if error is None:
        return RunFailed("agent", "Codex ended the turn early and gave no reason.")
    kind = _kind(error)
    is_for_one_model = kind == "unavailable" or (kind == "quota" and _ONE_MODELS_LIMIT in error.message)
    return RunFailed(kind, _unwrapped(error.message), family=model if is_for_one_model else None)


def _kind(error: TurnError) -> FailureKind:
    if _SPEND_LIMIT.search(error.message):
        return "quota"
    match error.codex_error_info:
        case str(name) if name in _BY_NAME:
            return _BY_NAME[name]
        case dict(named):
            details = next(iter(named.values()), None)
            if isinstance(details, dict) and (status := details.get("httpStatusCode", 0)) in _BY_STATUS:
                return _BY_STATUS[status]
    return next((kind for words, kind in _BY_WORDS.items() if words in error.message), "provider")


def _unwrapped(message: str) -> str:
    """The message inside a provider's error, which Codex may pass on as its whole JSON body."""
    try:
        body = json.loads(message)
        return str(body.get("detail") or body["error"]["message"])
    except (ValueError, LookupError, TypeError, AttributeError):
        return message
