"""All that is known about one result of a replay. `scoring` gathers it from files, and `verdict` adds it up."""

from dataclasses import dataclass, field
from typing import Literal

from thread_replay.records.models import Contender
from thread_replay.records.runs import Run, RunState
from thread_replay.records.tasks import Reference, Task

Passed = Literal["passed", "failed"] | None
"""None where a suite has not run, or could not."""
Verdict = Literal["win", "tie", "loss"]
Side = Literal["A", "B"]
PatchRuling = Literal["same patch", "empty patch"] | None


def known_reference(task: Task) -> Reference | None:
    """The reference, where there is a patch or an answer to set results against."""
    reference = task.reference
    if reference is None or reference.basis == "unknown" or (reference.basis == "reply" and not reference.reply):
        return None
    return reference


@dataclass(frozen=True)
class Tested:
    """What the test command showed on one tree."""

    suite: Passed = None
    reference_tests: Passed = None
    """The reference's own new tests, which a correct result may fail by using other names."""
    weakened: list[str] = field(default_factory=list)
    """Signs that the result deleted or weakened tests."""
    note: str | None = None
    output: str = ""
    reference_tests_output: str = ""
    obstructed: bool = False
    """It is unknown by a fault of its surroundings, and not of the code."""
    broken: list[str] = field(default_factory=list)
    """Tests that pass on the baseline and the reference, and that failed on this result twice."""
    flaky: list[str] = field(default_factory=list)
    """Tests that both passed and failed on one tree. They decide nothing."""
    faults: frozenset[str] = frozenset()
    """The tests that count against it beside another result: those it broke, and those it left failing."""
    lead: int | None = None
    """1, 0 or -1 against the reference, test by test. None where only exit codes are known."""

    @property
    def earns_tie(self) -> bool:
        """Whether it ties without a review. Doing nothing passes the old tests too, so it needs the reference's."""
        return self.suite == self.reference_tests == "passed" and not self.weakened

    def beats(self, other: "Tested") -> bool:
        """Whether the tests show this to be the better one. Weakened tests win nothing."""
        if self.weakened or not (self.suite and other.suite):
            return False
        ours, theirs = self.faults.difference(other.flaky), other.faults.difference(self.flaky)
        if ours != theirs:
            return ours < theirs
        return (self.suite, other.suite) == ("passed", "failed") and other.faults.isdisjoint(self.flaky)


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
    decided_by_patch: PatchRuling = None
    """Set where its patch alone ties or loses, so that it needs no review."""

    @property
    def is_lost(self) -> bool:
        """Whether its model failed by a fault of its own. A first try counts, even if it was made again."""
        return self.run.counts_as_lost or bool(self.failed_before)

    @property
    def usd(self) -> float | None:
        """What the trial cost its model, failed tries included. None if that is unknown, or it had no fair chance."""
        if self.is_lost:
            return self.run.spend.charged_usd + sum(self.failed_before)
        return self.run.spend.known_usd if self.run.state == "done" else None

    def lead_by_tests(self, other: "Outcome") -> int:
        """1 or -1 where the tests decide between two results, else 0. Changing nothing wins nothing."""
        won = bool(self.run.files) and self.tests.beats(other.tests)
        lost = bool(other.run.files) and other.tests.beats(self.tests)
        return won - lost

    def lead_by_tests_over_reference(self, known: TaskTests) -> int:
        """1 or -1 where the tests decide against the reference, else 0. Weakened tests win nothing."""
        if self.tests.lead is not None:
            return min(self.tests.lead, 0) if self.tests.weakened else self.tests.lead
        reference = self.own_reference or known.reference
        if self.task.reference and self.task.reference.files and reference.beats(self.tests):
            return -1
        # A reference may fail on purpose. Any idle edit beats it then, unless the baseline failed too.
        return int(bool(self.run.files) and self.tests.beats(reference) and known.baseline.suite == "failed")
