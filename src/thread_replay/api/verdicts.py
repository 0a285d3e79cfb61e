"""What a replay batch says about each model. Quality is the share of threads won minus the share lost, from −1 to 1."""

from typing import Any, Literal

from pydantic import Field

from thread_replay.records.base import Record
from thread_replay.records.models import Contender, label_of

Finding = Literal["better", "worse"] | None


class Figure(Record):
    """A value with its 95% interval, and how many threads it rests on."""

    value: float
    low: float | None
    high: float | None
    threads: int


class Contest(Record):
    """Quality against one opponent. Wins, ties and losses count tasks, after averaging their repeats."""

    wins: int = 0
    ties: int = 0
    losses: int = 0
    quality: Figure | None = None
    p_value: float | None = Field(None, description="Two-sided, Holm-corrected over the batch's comparisons.")
    finding: Finding = Field(None, description="Set only where the difference is beyond chance.")


class AtLeast(Record):
    """Pairs whose historical cost is only a lower bound."""

    paired: int
    historical_usd: float
    replay_usd: float


class Named(Record):
    model: str
    effort: str
    variant: str | None = None

    @property
    def label(self) -> str:
        return label_of(self.model, self.effort, self.variant)


def named(contender: Contender) -> dict[str, Any]:
    """The fields of `Named`."""
    return {"model": contender.model.model, "effort": contender.model.effort, "variant": contender.variant}


class Use(Record):
    """How often a variant's skill or MCP server was used, in the runs that finished."""

    name: str
    runs: int
    calls: int


class ModelTotals(Contest, Named):
    control: bool = Field(description="It is the model that held some of these threads.")
    planned: int
    done: int
    failed: int = Field(description="By a fault of its own.")
    unknown: int = Field(0, description="Runs that a fault of the setup, sandbox, account or network ended.")
    failed_before: int = Field(0, description="Failures of its own that a retry made again.")
    paired: int = Field(description="The tasks in the two sums. A task's repeats are averaged.")
    historical_usd: float | None
    replay_usd: float | None
    at_least: AtLeast | None
    excluded: dict[str, int] = Field(description="Runs left out of the two sums, by reason.")
    loss_bound: float | None = Field(None, description="The loss not ruled out, with failed runs counted as lost.")
    pass_rate: Figure | None
    cost_ratio: Figure | None = Field(description="The typical cost, as a multiple of the historical one.")
    time_ratio: Figure | None
    task_usd: Figure | None = Field(description="The typical cost of a task, among those that every model finished.")
    task_seconds: Figure | None
    corrections: int | None = Field(None, description="Over its finished runs. Null without a simulated user.")
    uses: list[Use] = Field(default_factory=list)

    @property
    def failure_rate(self) -> float | None:
        """Runs that were stopped, skipped or interrupted say nothing about a model."""
        failed = self.failed + self.failed_before
        return failed / (self.done + failed) if self.done + failed else None


class Pairing(Record):
    model: str
    against: str


class HeadToHead(Contest, Pairing):
    """Two models, on the tasks that both finished."""

    tasks: int
    failure_rates: tuple[float | None, float | None] = Field(description="Of `model`, and of `against`.")
    cost_ratio: Figure | None


class Recommendation(Record):
    model: str | None = None
    effort: str | None = None
    variant: str | None = None
    reason: str
    leader: str | None = Field(None, description="The model that is ahead on quality, which may be chance.")
    margin: float
    caveats: list[str] = Field(default_factory=list, description="What to know before trusting it.")


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2f}×" if ratio >= 0.1 else f"{ratio:.2g}×"


def points(quality: float) -> str:
    return f"{round(quality * 100):+}%".replace("-", "−").replace("+0%", "0%")
