"""Reviewing pull requests under an old and a new review profile."""

from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from thread_replay.api.base import Operation, Request, Result
from thread_replay.api.previews import PlanRequest, Preview
from thread_replay.records.base import Record
from thread_replay.records.runs import RunState

Side = Literal["old", "new"]
Severity = Literal["critical", "high", "medium", "low", "unrated"]
Standing = Literal["kept", "doubted", "killed", "unvalidated"]
SIDES: tuple[Side, ...] = get_args(Side)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class ReviewRequest(PlanRequest):
    changes: list[int | str] = Field(description="Pull request numbers, or BASE..HEAD ranges.")
    new: str = Field(description='The profile to try: a TOML file, or "default".')
    old: str | None = Field(None, description="The profile to compare it with. Default: the built-in one.")
    repo: str | None = Field(None, description="The checkout. Default: the current one.")
    remote: str | None = Field(None, description="The remote with the pull requests. Default: upstream, or origin.")


class Sighting(Record):
    """A finding as one profile reported it."""

    lenses: list[str]
    severity: Severity
    claim: str | None = Field(description="This side's own words, where they differ from the finding's.")
    verdict: Standing | None = Field(description="None where the profile has no validator.")
    reason: str | None = Field(description="Why the validator doubted or killed it.")


class Finding(Record):
    path: str
    lines: tuple[int, int]
    severity: Severity
    claim: str
    old: Sighting | None
    new: Sighting | None

    @property
    def place(self) -> str:
        first, last = self.lines
        return f"{self.path}:{first}" if first == last else f"{self.path}:{first}-{last}"

    @property
    def sightings(self) -> dict[Side, Sighting]:
        return {side: seen for side, seen in zip(SIDES, (self.old, self.new), strict=True) if seen}


class Completeness(Record):
    """Whether a side had lenses, all of them finished, and its validator judged all that they found."""

    old: bool
    new: bool


class ReviewCost(Record):
    """`old` and `new` are what each profile would cost alone, so each includes `shared`."""

    old: float | None
    new: float | None
    shared: float | None


class ReviewRun(Record):
    id: str
    label: str
    model: str
    state: RunState
    cost_usd: float | None
    findings: int | None = Field(description="How many it reported or judged.")
    dropped: list[str] = Field(description="The claims that were dropped for lacking a location.")
    outside_reads: list[str]


class ChangeReview(Record):
    id: str
    title: str
    complete: Completeness
    not_reviewed: list[Side] = Field(
        default_factory=list, description="Profiles whose lens failed, or with none for it."
    )
    cost: ReviewCost
    dropped: dict[Side, int] = Field(description="Findings that were dropped for lacking a location.")
    notes: list[str]
    both: list[Finding]
    old_only: list[Finding]
    new_only: list[Finding]
    not_compared: list[Finding] = Field(default_factory=list, description="Where the other side did not look.")
    killed: list[Finding] = Field(description="Findings that survive on neither side.")
    diff_path: Path
    runs: list[ReviewRun] = Field(description="Listed when one change is asked for.")

    @property
    def groups(self) -> dict[str, list[Finding]]:
        compared = {"New only": self.new_only, "Old only": self.old_only, "Both": self.both}
        return compared | {"Not compared": self.not_compared, "Killed": self.killed}


class ProfileTotals(Record):
    side: Side
    name: str
    complete: int = Field(description="Changes that it reviewed in full.")
    changes: int = Field(description="Those that it reviews, and that its findings are counted on.")
    not_reviewed: int = Field(0, description="The others: a lens failed, or none applies.")
    findings: dict[Severity, int]
    only: int = Field(description="Findings that the other side lacks, on changes that the other reviewed in full.")
    doubted: int
    killed: int
    cost_usd: float | None


class ProfileText(Result):
    text: str


REVIEW_PREVIEW = Operation(
    "review-preview",
    ReviewRequest,
    Preview,
    "Price a review of pull requests under an old and a new review profile, and get the key that starts it. "
    "Calls no model and spends nothing.",
    tool="setup_review_preview",
    effect="harmless",
)
REVIEW_PROFILE = Operation(
    "review-profile", Request, ProfileText, "Print the default review profile, to copy and edit."
)
