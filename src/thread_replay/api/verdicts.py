"""What a replay batch says about each model. Quality is the share of tasks won minus the share lost, from −1 to 1."""

from typing import Any, Literal

from pydantic import Field, field_serializer

from thread_replay.records.base import Record
from thread_replay.records.models import Contender, label_of
from thread_replay.records.notices import Action, Notice

Finding = Literal["better", "worse"] | None
State = Literal["open", "good_enough", "saves_nothing", "dropped", "unjudged"]
POINTS_SENT = 10


def _is_none(value: object) -> bool:
    return value is None  # tool replies have little room


class Figure(Record):
    """A value with its 95% interval, and how many threads it rests on."""

    value: float
    low: float | None
    high: float | None
    threads: int
    values: list[float] | None = Field(
        None, exclude_if=_is_none, description="Each thread's own, where two are too few for an interval."
    )


class Contest(Record):
    """Quality against one opponent. Wins, ties and losses count tasks, after averaging their repeats."""

    wins: int = 0
    ties: int = 0
    losses: int = 0
    quality: Figure | None = None
    p_value: float | None = Field(None, description="Two-sided, valid at any look, Holm-corrected over the batch.")
    finding: Finding = Field(None, description="Set only where the difference is beyond chance.")


class PairedCosts(Record):
    """Two sums over the same tasks. In a model's `at_least`, the historical one is only a lower bound."""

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


class Progress(Record):
    """How the evidence on a model has built up, task by task."""

    state: State
    path: list[float] = Field(description="At −1 it is dropped, and at 1 good enough. As JSON, ten even steps at most.")
    follows: State | None = Field(
        None, exclude_if=_is_none, description="How the model before it ended: in a batch that stops early, why it ran."
    )

    @field_serializer("path", when_used="json")
    def _thinned(self, path: list[float]) -> list[float]:
        points = min(len(path), POINTS_SENT)
        return [path[len(path) * (point + 1) // points - 1] for point in range(points)]


class ModelTotals(Contest, Named):
    control: bool = Field(description="It is the model that held some of these threads.")
    planned: int
    done: int
    failed: int = Field(description="By a fault of its own.")
    unknown: int = Field(0, description="Runs that a fault of the setup, sandbox, account or network ended.")
    failed_before: int = Field(0, description="Failures of its own that a retry made again.")
    cut_short: str | None = Field(None, exclude_if=_is_none, description="Why some or all of its runs were not needed.")
    progress: Progress | None = Field(None, exclude_if=_is_none)
    paired: int = Field(description="The tasks in the two sums. A task's repeats are averaged.")
    historical_usd: float | None
    replay_usd: float | None
    at_least: PairedCosts | None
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
    def was_tried(self) -> bool:
        return not self.cut_short or bool(self.done or self.failed or self.unknown)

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


class ReviewAudit(Record):
    """How far the reviewer can be believed."""

    order_agreement: float | None = Field(description="The share of real pairs on which both orders agreed.")
    planted: int = Field(description="The pairs with a known answer that it judged.")
    planted_right: int = Field(description="In both orders.")
    planted_split: int = Field(description="Right in one order only.")
    planned: int = Field(description="The planted pairs, judged or not.")
    trusted: bool | None = Field(description="Null where too few were judged to tell.")
    votes: int = Field(description="The user's own blind votes.")
    votes_agreed: int

    @property
    def is_believed(self) -> bool:
        """Whether its ballots may support a claim. The rule allows for as many errors as the known answers show."""
        return self.planted > 0 and self.trusted is not False

    @property
    def summary(self) -> str:
        state = {True: "passed its audit", False: "failed its audit", None: "has not been audited"}[self.trusted]
        parts = [f"The reviewer {state}."]
        if self.planted:
            split = f", and on {self.planted_split} more in one order only" * bool(self.planted_split)
            parts.append(f"It was right on {self.planted_right} of {self.planted} pairs with a known answer{split}.")
        if self.order_agreement is not None:
            parts.append(f"Its two orders agreed on {self.order_agreement:.0%} of the real pairs.")
        if self.votes:
            parts.append(f"It agreed with {self.votes_agreed} of your {self.votes} blind votes.")
        return " ".join(parts)


class Saving(Record):
    share: float = Field(description="Of what the same tasks cost before, from 0 to 1.")
    low: float = Field(description="The ends of the share's 95% interval.")
    high: float
    basis: Literal["control", "price"] = Field(
        description="Against a fresh run of what the user uses, or the smaller of history's and price's."
    )
    monthly_usd: float | None = Field(description="On the user's recent work that is like these tasks.")
    at_least: bool = Field(description="Some historical costs are lower bounds, so the saving is one too.")
    covers: float | None = Field(description="The share of recent spend that `monthly_usd` is about.")
    subscription: bool = Field(description="It saves allowance, and the dollars are API-equivalent.")
    summary: str


class Better(Named):
    """A model that saves nothing, but is shown to do better work."""

    extra_cost: float | None = Field(description="As a share of today's cost: 0.5 is half as much again.")
    summary: str = Field("", exclude=True)


class Extension(Record):
    """What would probably settle an undecided batch: a preview with `extend`, and this many new tasks."""

    extend: str
    threads: int
    usd: float | None


class Slice(Record):
    """One model on one part of the work. It describes, and tests nothing."""

    by: Literal["kind", "size", "repository"]
    group: str
    model: str
    tasks: int
    wins: int
    ties: int
    losses: int
    failed: int
    cost_ratio: float | None = Field(description="Its cost on these tasks, as a multiple of the historical one.")


class Recommendation(Record):
    action: Literal["switch", "keep", "undecided"] = "undecided"
    model: str | None = Field(None, description="Null unless the action is `switch`.")
    effort: str | None = None
    variant: str | None = None
    code: str = Field(description="Names the grounds.")
    reason: str = Field(description="The whole answer, in words.")
    headline: str = Field("", exclude=True, description="With `grounds`, the two parts of `reason`, for a report.")
    grounds: str = Field("", exclude=True)
    scope: str = Field(description="The work that it holds for.")
    saving: Saving | None = None
    better: Better | None = None
    remedy: Action | None = Field(None, exclude_if=_is_none, description="What to set in the preview that goes on.")
    to_settle: Extension | None = None
    leader: str | None = Field(None, description="The model that is ahead on quality, which may be chance.")
    margin: float
    caveats: list[str] = Field(default_factory=list, description="What to know before trusting it.")
    notices: list[Notice] = Field(default_factory=list, exclude=True, description="The caveats, as records.")

    @property
    def label(self) -> str | None:
        """The contender to switch to."""
        return label_of(self.model, self.effort, self.variant) if self.model and self.effort else None


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2f}×" if ratio >= 0.1 else f"{ratio:.2g}×"


def margin_in_words(margin: float) -> str:
    """A loss in quality as a count of tasks, such as "one more task in five"."""
    names = dict(enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 2))
    among = round(1 / margin)
    if among > 1 and abs(among * margin - 1) < 0.011:
        return f"one more task in {names.get(among, among)}"
    return f"{100 * margin:g} more tasks in 100"


def points(quality: float) -> str:
    return f"{round(quality * 100):+}%".replace("-", "−").replace("+0%", "0%")
