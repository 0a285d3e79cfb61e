"""What test runs and reviews leave in their run folders, and how a batch's runs refer to each other."""

from pydantic import Field

from thread_replay.records.base import Record, Stored
from thread_replay.records.outcomes import Passed, Verdict
from thread_replay.records.plans import RunSpec
from thread_replay.scoring.judge.ballots import Ballot
from thread_replay.storage.batch import Batch

TESTS_FILE, BALLOTS_FILE, VOTES_FILE = "tests.json", "ballots.json", "votes.json"
REFERENCE = "reference"
BLIND_REVIEW = "blind_review"
"""The kind of review that judges real results."""
KNOWN_ANSWER = "known_answer"
"""The kind of review whose right answer is known: A on the first ballot, and B on the second."""


class Suite(Record):
    """What the test command showed on one tree."""

    result: Passed = None
    note: str | None = Field(None, description="Why the result is unknown, or what qualifies it.")
    remedy: str | None = None
    obstructed: bool = Field(False, description="It is unknown by a fault of its surroundings, and not of the code.")
    output: str = ""
    failed: list[str] = Field(default_factory=list, description="For the reference's tests: which fail, if known.")


class ByName(Record):
    """What comparing a result with the baseline and the reference test by test showed. Each list is of names."""

    lead: int = Field(0, description="1 or -1 where the tests decide against the reference.")
    broken: list[str] = Field(default_factory=list, description="They pass on both of the others, and not on it.")
    flaky: list[str] = Field(default_factory=list, description="They both passed and failed on one tree.")
    faults: list[str] = Field(default_factory=list, description="It broke them, or left them failing.")
    reference_broke: list[str] = Field(default_factory=list, description="They pass until the reference's change.")


class SuiteResults(Stored):
    """tests.json: one result's tests, with the baseline's and the reference's to read them by."""

    result: Suite
    baseline: Suite
    reference: Suite | None = None
    reference_tests: Suite | None = Field(None, description="The reference's tests on this result's code.")
    reference_test_files: list[str] = Field(default_factory=list)
    by_name: ByName | None = Field(None, description="None where the command's tests could not be read.")
    weakened: list[str] = Field(default_factory=list, description="What running the baseline's own tests showed.")

    @property
    def reference_broke_tests(self) -> bool:
        if self.by_name and self.by_name.reference_broke:
            return True
        return self.baseline.result == "passed" and self.reference is not None and self.reference.result == "failed"


class Reviewed(Stored):
    """ballots.json. The first result that the review comes after is A on the first ballot, and B on the second."""

    ballots: tuple[Ballot, Ballot]


class Votes(Stored):
    """votes.json: the person's own blind votes on a result. It is kept with the result, so it outlasts a reviewer."""

    against: dict[str, Verdict] = Field(default_factory=dict, description='By the other run\'s id, or "reference".')


def subjects(batch: Batch, spec: RunSpec) -> list[str]:
    """The work runs that a test run or review is about. A review of just one sets it against the reference."""
    return [run for run in spec.after if batch.specs[run].role == "work"]
