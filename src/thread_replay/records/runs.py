"""What became of runs and batches."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue, computed_field

from thread_replay.errors import THE_MODELS_OWN, FailureKind
from thread_replay.records.base import Record, Stored, now
from thread_replay.records.plans import BuildsOn, RunSpec
from thread_replay.records.tasks import Task
from thread_replay.records.usage import Price, Rate, Spend
from thread_replay.records.variants import Variant

RunState = Literal["pending", "running", "done", "failed", "unknown", "stopped", "skipped", "interrupted"]
BatchState = Literal["running", "complete", "partial", "stopped", "capped", "interrupted"]
Purpose = Literal["request", "correction", "answer"]


class Process(Record):
    """A process that a run started. A pid can be reused, so its start time is kept too."""

    pid: int
    started: float


class SentPrompt(Record):
    """One of the person's prompts, beside what the agent got for it."""

    original: str | None = Field(description="Null for an answer to the agent's own question.")
    sent: str | None = Field(description="Null where nothing was sent.")
    purpose: Purpose = "request"
    note: str = Field("", description="Why nothing was sent, or that a wording was rejected.")


class Run(Stored):
    """What became of one run, as stored in run.json."""

    id: str
    state: RunState = "pending"
    failure: FailureKind | None = None
    error: str | None = Field(None, description="Why the run is not done.")
    unneeded: bool = Field(False, description="It was skipped since the batch had its answer without it.")
    started_at: datetime | None = None
    ended_at: datetime | None = None
    agent_version: str | None = None
    agent_seconds: float | None = None
    unsettled: bool = Field(False, description="A prompt was sent, and its final charge is not yet in `spend`.")
    spend: Spend = Field(default_factory=Spend)
    activity: str | None = None
    active_at: datetime | None = None
    reply: str | None = None
    earlier_replies: list[str] = Field(default_factory=list, description="The replies before `reply`, in order.")
    files: list[str] = Field(default_factory=list)
    tree: str | None = Field(None, description="The git tree of the result. Set once patch.diff is written.")
    ignored_files: list[str] = Field(default_factory=list, description="New files that .gitignore kept out.")
    saw_decrypted: bool = Field(False, description="Its workspace had all encrypted files as plain text.")
    notes: list[str] = Field(default_factory=list)
    uses: dict[str, int] = Field(default_factory=dict, description="Of each skill and MCP server of its variant.")
    prompts: list[SentPrompt] = Field(default_factory=list, description="Kept only where a simulated user took part.")
    ended_after: int | None = Field(None, description="How many of its task's prompts it got to, if not to all.")
    simulator: "Run | None" = Field(None, description="The simulated user's own spend and time.")
    processes: list[Process] = Field(default_factory=list)

    @property
    def cost_usd(self) -> float | None:
        """The cost that it reported. Zero only for a run that ended without sending a prompt."""
        return self.spend.known_usd if not self.ended or self.spend.requests or self.spend.assumed_usd else 0

    @property
    def parts(self) -> list["Run"]:
        """Its own record, and that of each model that has helped it."""
        return [self, self.simulator] if self.simulator else [self]

    @property
    def spends(self) -> list[Spend]:
        """All that it adds to its batch's spend."""
        return [part.spend for part in self.parts]

    @property
    def charged_usd(self) -> float:
        return sum(spend.charged_usd for spend in self.spends)

    @property
    def corrections(self) -> int | None:
        """How many corrections it needed. None without a simulated user, as all follow-ups are then sent anyway."""
        return sum(prompt.purpose == "correction" for prompt in self.prompts) if self.prompts else None

    @property
    def counts_as_lost(self) -> bool:
        """Whether it failed by its model's own fault."""
        return self.failure in THE_MODELS_OWN or (self.state == "failed" and self.failure is None)

    @property
    def is_worth_a_retry(self) -> bool:
        """Whether it was needed, and ended without a result through no fault of its model."""
        return self.ended and self.state != "done" and not (self.counts_as_lost or self.unneeded)

    @property
    def ended(self) -> bool:
        return self.state not in ("pending", "running")


class RunDescription(Stored):
    """spec.json: all that is needed to make the run again, and no secrets."""

    spec: RunSpec
    task: Task
    price: Price | None
    run_seconds: float
    variant: Variant | None = None


class BatchRecord(Record):
    id: str
    key: str
    work: str | None = Field(None, description="The same for batches that do the same work.")
    mode: str
    title: str
    cap_usd: float
    state: BatchState = "running"
    started_at: datetime = Field(default_factory=now)
    ended_at: datetime | None = None
    repos: list[Path] = Field(default_factory=list)
    leader: str | None = Field(None, description="The Codex thread that started it.")
    stop_reason: str | None = None
    builds_on: BuildsOn | None = None
    origin: str | None = Field(None, description="The first batch of its family, which may have been deleted since.")
    problems: list[str] = Field(default_factory=list)

    @property
    def family(self) -> str:
        """A batch, and all that retry or extend it or each other."""
        return self.origin or self.id

    @computed_field  # type: ignore[prop-decorator]
    @property
    def retry_of(self) -> str | None:
        return self.builds_on.batch if self.builds_on and self.builds_on.kind == "retry" else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def extends(self) -> str | None:
        return self.builds_on.batch if self.builds_on and self.builds_on.kind != "retry" else None


class PreviewRecord(Record):
    """What `start` needs to plan again: the request, and where it was made."""

    key: str
    mode: str
    request: dict[str, JsonValue]
    folder: Path
    setup: dict[str, str] = Field(default_factory=dict)
    moved: dict[str, str] = Field(default_factory=dict)
    made_at: datetime = Field(default_factory=now)


class StateIndex(Stored):
    """The previews, batches and measured rates, as stored in replay.json."""

    previews: dict[str, PreviewRecord] = Field(default_factory=dict)
    batches: dict[str, BatchRecord] = Field(default_factory=dict)
    rates: dict[str, Rate] = Field(default_factory=dict)
