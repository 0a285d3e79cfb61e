"""All that is known about each result of a replay batch, gathered from its run, its tests and its reviews."""

from dataclasses import dataclass, field
from typing import Literal

from thread_replay.engine.batch import Batch
from thread_replay.records.models import ModelChoice
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task

Passed = Literal["passed", "failed"] | None
"""None where a suite has not run, or could not."""
Verdict = Literal["win", "tie", "loss"]


@dataclass(frozen=True)
class Tested:
    suite: Passed = None
    reference_tests: Passed = None
    """The reference's own new tests, which a correct result may fail by using other names."""
    weakened: list[str] = field(default_factory=list)
    """Signs that the result deleted or weakened tests."""
    note: str | None = None
    output: str = ""


@dataclass(frozen=True)
class Judged:
    """One blind review of a pair, in both orders, from this result's side."""

    against: str | None
    """The other run's id, or None for the reference."""
    verdict: Verdict | None
    """None while it is pending, and when it failed."""
    orders_disagreed: bool = False
    reasons: list[dict[str, str]] = field(default_factory=list)
    """For each order, a short reason by criterion."""
    shown_as: list[Literal["A", "B"]] = field(default_factory=list)
    """For each order, what the reasons call this result."""
    error: str | None = None


@dataclass(frozen=True)
class Outcome:
    task: Task
    model: ModelChoice
    run: Run
    tests: Tested = field(default_factory=Tested)
    reviews: list[Judged] = field(default_factory=list)


def outcomes(batch: Batch) -> list[Outcome]:
    """One for each work run, in the plan's order. It reads files, so keep it off the event loop."""
    return [Outcome(batch.tasks[spec.task], spec.model, run) for spec, run in batch.each(role="work") if spec.model]
