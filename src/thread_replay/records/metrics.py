"""metrics.json, for outside observers. It holds numbers and fixed labels only: no prompt, path, title or error text."""

from typing import Literal

from pydantic import Field

from thread_replay.errors import FailureKind
from thread_replay.records.base import Record, Stored
from thread_replay.records.runs import BatchState, RunState
from thread_replay.records.tokens import Tokens


class Attempt(Record):
    model: str
    effort: str
    variant: str | None = None
    attempt: int = Field(description="Counts this model's runs in the group, from 1.")
    state: RunState
    failure: FailureKind | None
    started_at: float | None = Field(description="Unix time.")
    ended_at: float | None
    agent_seconds: float | None
    cost_usd: float | None
    assumed_usd: float
    requests: int
    tokens: Tokens
    files_changed: int
    tests: Literal["passed", "failed"] | None
    verdict: Literal["win", "tie", "loss"] | None


class Metrics(Stored):
    """One model group: the runs of the batch's first task."""

    format: int = Field(1, description="Its own, since other programs read it.")
    mode: str
    state: BatchState
    groups: int = Field(description="How many groups the batch has. The reports hold them all.")
    historical_usd: float | None
    historical_basis: str
    attempts: list[Attempt]
