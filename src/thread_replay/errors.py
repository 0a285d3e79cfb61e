"""The two ways things go wrong: a request is refused, or a run fails."""

from typing import Literal

FailureKind = Literal[
    "timeout",  # the run passed its time limit
    "context",  # the conversation outgrew the context window
    "model",  # it gave an answer that cannot be used
    "runaway",  # it was stopped, unfinished, far beyond its estimate
    "login",  # the provider rejected the credentials
    "quota",  # a usage or spend limit is reached
    "unavailable",  # the account may not use this model
    "rate_limit",
    "provider",  # a server error, a content filter, or any error that we do not know
    "network",
    "machine",  # it slept during the run
    "agent",  # the agent program crashed, was killed or would not start
    "workspace",
    "setup",
    "sandbox",  # it did not start, or did not hold
    "rerouted",  # the provider answered with another model
    "variant",  # it would not have reached the model
    "simulator",  # the simulated user failed
    "disk",
    "internal",
]
THE_MODELS_OWN: tuple[FailureKind, ...] = ("timeout", "context", "model", "runaway")
"""Only these count against a model. Any other failure leaves its run unknown, and is worth a retry."""


class Refusal(Exception):
    """A request that will not be served. Nothing was started and nothing was lost."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


class NotInstalled(Refusal):
    """An agent's program was not found. For an optional agent, this alone is no fault."""


class RunFailed(Exception):
    """Ends one run. The queue stores it on the run as data."""

    def __init__(self, kind: FailureKind, message: str, *, family: str | None = None) -> None:
        super().__init__(message)
        self.kind: FailureKind = kind
        self.family = family
        """The model or family of models that the provider turned away, if it was not the whole account."""
