"""Reading a batch's results."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from thread_replay.api.base import BatchId, Operation, Request, Result
from thread_replay.api.rehearsals import Rehearsed
from thread_replay.api.reviews import ChangeReview, ProfileTotals
from thread_replay.api.team import TeamView
from thread_replay.api.verdicts import HeadToHead, ModelTotals, Named, Recommendation, ReviewAudit, Slice
from thread_replay.records.base import Record
from thread_replay.records.runs import BatchState, RunState, SentPrompt
from thread_replay.records.tasks import Reference, Task


class CompareRequest(Request):
    batch: BatchId = None
    task: str | None = Field(None, description="Show this task's runs instead of the totals.")
    run: str | None = Field(None, description="Show this run's steps, and the reviewer's reasons.")
    limit: int = Field(20, ge=1, description="Steps per page.")
    cursor: str | None = Field(None, description="The next_cursor of the page before.")


class Step(Record):
    kind: str = Field(description="prompt, command, output, read, edit, tool, reply or retry.")
    text: str


class ReviewReasons(Record):
    """One ballot on a run."""

    against: str = Field(description='Another run, or "reference".')
    shown_as: Literal["A", "B"] = Field(description="What the reasons call this run.")
    reasons: dict[str, str]


class TaskSummary(Record):
    id: str
    title: str
    thread: str | None
    turn: int | None
    caveats: list[str]
    fit_for_verdict: bool

    @classmethod
    def of(cls, task: Task) -> "TaskSummary":
        return cls.model_validate(task, from_attributes=True)


@dataclass(frozen=True)
class Shown:
    """Marks a field of `RunResult` as a score, which the page, the report and the terminal show under this title."""

    title: str
    tone: Literal["plain", "warn", "bad"] = "plain"


class RunResult(Named):
    id: str
    task: str
    repeat: int
    agent_version: str | None = None
    control: bool = Field(description="A fresh run of the model that held the thread.")
    state: RunState
    error: str | None
    cost_usd: float | None
    seconds: float | None
    files: list[str]
    patch_path: Path | None
    notes: list[str] = Field(description="What is missing from the patch.")
    tests: Literal["passed", "failed"] | None = None
    tests_note: str | None = Field(None, description="Why `tests` is unknown, or what qualifies it.")
    reference_tests: Literal["passed", "failed"] | None = None
    broken_tests: Annotated[list[str], Shown("Tests that it broke", "bad")] = Field(
        default_factory=list, description="They pass on the baseline and the reference."
    )
    flaky_tests: Annotated[list[str], Shown("Flaky tests, which decide nothing")] = Field(
        default_factory=list, description="They passed and failed, so they decide nothing."
    )
    weakened_tests: Annotated[list[str], Shown("Weakened tests", "warn")] = Field(default_factory=list)
    verdict: Literal["win", "tie", "loss"] | None = Field(None, description="Against the reference, or the other runs.")
    verdict_basis: str = Field(description="What decided the verdict, or why there is none.")
    rank: int | None = Field(None, description="Among the finished runs of a task that has no reference.")
    uses: dict[str, int] = Field(default_factory=dict, description="Of each skill and MCP server of its variant.")
    reason: str | None = Field(None, description="The start of the reviewer's reasons.")
    reply: str | None
    corrections: Annotated[int | None, Shown("Corrections needed")] = Field(
        None, description="How many it needed. Null without a simulated user."
    )
    prompts: list[SentPrompt] = Field(default_factory=list, description="Empty where all were sent as typed.")
    historical_usd: float | None = Field(None, description="Up to where the run ended.")

    @property
    def scores(self) -> Iterator[tuple[Shown, list[str]]]:
        """Each score that is known and not empty, as lines of text."""
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            lines = [str(each) for each in (value if isinstance(value, list) else [value]) if each is not None]
            yield from ((mark, lines) for mark in field.metadata if isinstance(mark, Shown) and lines)


class Compared(Result):
    """What the comparison of every mode has."""

    batch: str
    state: BatchState
    report_path: Path | None = None


class ReplayComparison(Compared):
    recommendation: Recommendation | None = None
    against: Literal["reference", "other_models"] | None = Field(None, description="What `models` are scored against.")
    models: list[ModelTotals] = Field(default_factory=list)
    head_to_head: list[HeadToHead] = Field(default_factory=list)
    reviewer: str | None = None
    review_audit: ReviewAudit | None = None
    review_usd: float | None = Field(None, description="What the reviews reported. No task's cost includes it.")
    simulator_usd: float | None = Field(None, description="What the simulated user reported. Nor is this included.")
    breakdown: list[Slice] = Field(default_factory=list, description="By kind of work, size and repository.")
    tasks: list[TaskSummary] = Field(default_factory=list)
    skipped: list[TaskSummary] = Field(default_factory=list, description="Blocked threads, which were not run.")
    reference: Reference | None = None
    runs: list[RunResult] = Field(default_factory=list)
    reviews: list[ReviewReasons] = Field(default_factory=list, description="Of the `run` that was asked for.")


class ReviewComparison(Compared):
    profiles: list[ProfileTotals] = Field(default_factory=list)
    changes: list[ChangeReview] = Field(default_factory=list)
    tasks: list[TaskSummary] = Field(default_factory=list)


class TeamComparison(Compared):
    team: TeamView | None = None
    runs: list[RunResult] = Field(default_factory=list)


class RehearsalComparison(Compared):
    rehearsal: list[Rehearsed] = Field(default_factory=list)
    tasks: list[TaskSummary] = Field(default_factory=list)


class Comparison(RehearsalComparison, TeamComparison, ReviewComparison, ReplayComparison):
    """What a client gets for a batch of any mode. The other modes' fields are empty."""

    steps: list[Step] = Field(default_factory=list)
    next_cursor: str | None = None


COMPARE = Operation(
    "compare",
    CompareRequest,
    Comparison,
    "Compare a batch's results, in total, for one task or for one run. Finished runs can be read while others go on.",
    tool="setup_replay_compare",
    paged="steps",
)
