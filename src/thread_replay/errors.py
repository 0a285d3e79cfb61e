"""The two ways things go wrong: a request is refused, or a run fails."""

from typing import Literal

FailureKind = Literal[
    "login",  # the provider rejected the credentials
    "quota",  # the plan or the account has nothing left
    "rate_limit",
    "timeout",  # the run passed its time limit
    "model",  # unknown model, server error, broken stream, or an answer that cannot be used
    "context",  # the conversation outgrew the context window
    "network",
    "agent",  # the agent program crashed or would not start
    "workspace",
    "setup",
    "sandbox",  # it did not start, or did not hold
    "rerouted",  # the provider answered with another model
    "variant",  # it would not have reached the model
    "simulator",  # the simulated user failed
    "disk",
    "internal",
]
THE_MODELS_OWN: tuple[FailureKind, ...] = ("timeout", "context", "model")
"""Only these count against a model."""
NO_FAIR_CHANCE: tuple[FailureKind, ...] = ("setup", "sandbox", "rerouted", "simulator")
"""A run that ends with one of these is unknown, not failed."""


class Refusal(Exception):
    """A request that will not be served. Nothing was started and nothing was lost."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


class RunFailed(Exception):
    """Ends one run. The queue stores it on the run as data."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(message)
        self.kind: FailureKind = kind
