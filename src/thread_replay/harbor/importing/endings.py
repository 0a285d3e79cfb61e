"""How a trial ended, and whose fault that was. A reward says nothing of it: a trial that timed out can still earn 1."""

from thread_replay.engine.states import Progress, failed
from thread_replay.errors import FailureKind
from thread_replay.harbor.importing.formats import ExceptionInfo, TrialResult
from thread_replay.secrets import masked

SHOWN_CHARACTERS = 300
_KINDS: dict[FailureKind, tuple[str, ...]] = {
    "timeout": ("AgentTimeoutError",),
    "context": ("ContextWindowExceededError", "ContextLengthExceededError"),
    "model": ("OutputTokenExceededError", "OutputLengthExceededError", "AgentSafetyRefusalError"),
    "login": ("AgentAuthenticationError", "AuthenticationError", "PermissionDeniedError"),
    "quota": ("ApiUsageLimitError",),
    "rate_limit": ("ApiRateLimitError", "RateLimitError"),
    "provider": ("ApiInternalServerError", "ApiOverloadedError", "ContentPolicyViolationError"),
    "network": ("NetworkConnectionError", "ApiConnectionError", "ApiConnectionClosedError", "ApiResponseStalledError"),
    "agent": ("NonZeroAgentExitCodeError", "UnknownApiError", "ApiError", "ModelNotFoundError"),
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names}
_OF_THE_VERIFIER = (
    *("VerifierTimeoutError", "VerifierOutputParseError", "RewardFileNotFoundError", "RewardFileEmptyError"),
    *("AddTestsDirError", "DownloadVerifierDirError"),
)


def ending_of(result: TrialResult, turns: int, *, model_answered: bool) -> Progress:
    """The first exception decides, since Harbor goes on to the next turn after one. An unknown one is Harbor's.

    One of the verifier's leaves the agent's work whole, and our own tests do not need Harbor's.
    """
    raised = (phase.exception_info for phase in result.phases if phase.exception_info)
    if exception := next((each for each in raised if each.exception_type not in _OF_THE_VERIFIER), None):
        return _ended_by(exception, model_answered)
    if (made := sum(phase.agent_execution is not None for phase in result.phases)) < turns:
        return harbors_fault(f"Harbor ran {made} of its {turns} turns.")
    return Progress("done")


def harbors_fault(why: str) -> Progress:
    return Progress("unknown", why, "sandbox")


def _ended_by(exception: ExceptionInfo, model_answered: bool) -> Progress:
    name, said = exception.exception_type, " ".join(masked(exception.exception_message).split())[-SHOWN_CHARACTERS:]
    kind = _KIND_OF.get(name, "sandbox")
    if name == "CancelledError":
        return Progress("stopped", "Stopped: Harbor was told to end.")
    if kind == "agent" and "budget" in said.lower():
        return Progress("stopped", "Stopped at the agent's own budget.")
    if kind == "agent" and "ran out of room in the model's context window" in said:  # Codex's, unknown to Harbor
        kind = "context"
    if kind == "timeout" and not model_answered:  # Codex goes on trying a provider that it cannot reach
        return failed("network", f"On Harbor, the model never answered. {said}")
    return failed(kind, f"On Harbor, {name[:100]}: {said}")
