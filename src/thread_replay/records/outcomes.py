"""All that is known about one result of a replay. `scoring` gathers it from files, and `verdict` adds it up."""

from dataclasses import dataclass, field
from typing import Literal

from thread_replay.records.models import Contender
from thread_replay.records.runs import Run, RunState
from thread_replay.records.tasks import Task

Passed = Literal["passed", "failed"] | None
Verdict = Literal["win", "tie", "loss"]
Side = Literal["A", "B"]
Settled = Literal["same patch", "empty patch"] | None


@dataclass(frozen=True)
class Tested:
    suite: Passed = None
    reference_tests: Passed = None
    """The reference's own new tests, which a correct result may fail by using other names."""
    weakened: list[str] = field(default_factory=list)
    """Signs that the result deleted or weakened tests."""
    note: str | None = None
    output: str = ""
    reference_tests_output: str = ""
    obstructed: bool = False
    """See `Suite`."""


@dataclass(frozen=True)
class TaskTests:
    """What a task's results are measured against."""

    baseline: Tested = field(default_factory=Tested)
    reference: Tested = field(default_factory=Tested)
    reference_test_files: list[str] = field(default_factory=list)
    """The reference's new or changed tests, where they fail on the baseline and pass on the reference."""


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
    shown_as: list[Side] = field(default_factory=list)
    """For each order, what the reasons call this result."""
    error: str | None = None
    state: RunState = "done"
    """The review's own."""
    obstructed: bool = False
    """It ended by a fault that is no model's."""
    id: str = ""
    """The review's run."""
    vote: Verdict | None = None
    """The person's own, on the same pair."""
    own: bool = False
    """The reviewer is the model that made this result."""


@dataclass(frozen=True)
class Outcome:
    """A trial with its evidence."""

    task: Task
    contender: Contender
    run: Run
    repeat: int = 1
    tests: Tested = field(default_factory=Tested)
    reviews: list[Judged] = field(default_factory=list)
    control: bool = False
    """Whether this is a fresh run of the model that held the thread."""
    failed_before: list[float] = field(default_factory=list)
    """See `RunSpec`."""
    own_reference: Tested | None = None
    """For a run that ended early, the tests on the reference up to there."""
    settled: Settled = None
