"""A plan: the runs that a request needs, priced."""

from datetime import date, timedelta
from typing import Literal

from pydantic import Field, JsonValue

from thread_replay.records.base import Record, Stored, new_id
from thread_replay.records.models import Account, Contender, ModelChoice
from thread_replay.records.notices import Action, Notice, Rank
from thread_replay.records.tasks import FollowUps, Task
from thread_replay.records.usage import Estimate, Price
from thread_replay.records.variants import Variant

Role = Literal["work", "tests", "review", "rehearsal"]
Strategy = Literal["all", "cheapest_first"]
MONTH = timedelta(days=30)
TRIAL = "task"
"""The kind of run in which a contender does a task."""


class Simulator(Record):
    """The simulated user of one run."""

    model: ModelChoice
    estimate: Estimate


class RunSpec(Record):
    """One run to make. The engine reads all of it but `kind` and `details`, which belong to the mode."""

    id: str = Field(default_factory=new_id)
    kind: str
    role: Role = Field("work", description="Only work counts towards a batch's runs.")
    task: str
    label: str = Field("", description="What the run is for, where its task and model do not say.")
    model: ModelChoice | None = Field(None, description="None for a run that calls no model.")
    variant: str | None = Field(None, description="The name of one of the plan's variants.")
    estimate: Estimate = Field(default_factory=Estimate)
    simulator: Simulator | None = None
    after: list[str] = Field(default_factory=list, description="Runs that must end first, in whatever state.")
    details: dict[str, JsonValue] = Field(default_factory=dict, description="Covered by the key: no run ids.")
    failed_before: list[float] = Field(
        default_factory=list, description="What each earlier try was charged, where its failure was the model's own."
    )
    earlier_price: Price | None = Field(None, description="What an inherited run was charged at, if not the plan's.")

    @property
    def models(self) -> list[ModelChoice]:
        """The models that it calls: its own, and its simulated user's."""
        return [model for model in (self.model, self.simulator and self.simulator.model) if model]

    @property
    def estimate_usd(self) -> float:
        """Its expected cost, with its simulated user's."""
        return self.estimate.usd + (self.simulator.estimate.usd if self.simulator else 0)

    @property
    def parts(self) -> list["RunSpec"]:
        """Itself, and each model that helps it, as they are charged apart. `Run.parts` has the same order."""
        return [self, self.as_simulator()] if self.simulator else [self]

    def as_simulator(self) -> "RunSpec":
        """Its simulated user's side of it, for metering. It is never queued."""
        assert self.simulator
        return RunSpec(id=self.id, kind="simulator", task=self.task, **dict(self.simulator))

    @property
    def is_imported(self) -> bool:
        """Whether Harbor made it, so that only Harbor can make it again."""
        return bool(self.model and self.model.harbor_agent)

    @property
    def contender(self) -> Contender | None:
        return Contender(model=self.model, variant=self.variant) if self.model else None


class RecentSpend(Record):
    """What the person's own recent work cost, and how much of it a plan's tasks stand for."""

    until: date
    total_usd: float
    alike_usd: float = Field(description="On the work that the tasks stand for.")
    lower_bound: bool
    days: int = MONTH.days
    sampled: bool = Field(False, description="The tasks are single turns, drawn at random from that work.")
    whole_threads: bool = Field(True, description="Picked tasks are whole threads, and stand for others like them.")
    spare_tasks: int | None = Field(None, description="How many more tasks the history could give, at most.")

    @property
    def share(self) -> float | None:
        """The part of the spend that the tasks stand for. None where nothing was spent."""
        return self.alike_usd / self.total_usd if self.total_usd else None

    @property
    def monthly_usd(self) -> float:
        """A month's spend on such work. A shorter period is not scaled up."""
        return self.alike_usd * min(MONTH.days / self.days, 1)


class FollowUpAdvice(Record):
    chosen: FollowUps
    proposed: FollowUps
    reason: str
    estimates_usd: dict[FollowUps, float] = Field(description="Of the whole batch, under each mode.")


class Briefing(Record):
    """What a preview tells the person. No key covers it, since it decides nothing."""

    caveats: list[Notice] = Field(default_factory=list)
    summary: list[str] = Field(default_factory=list, description="What else the preview should say.")
    receives: str = "the prompts, and whatever the agent reads in its copy of the repository"
    follow_ups: FollowUpAdvice | None = None
    shared_runs: int = 0
    likely_usd: float | None = Field(None, description="Where some of the runs may turn out not to be needed.")
    minutes: float | None = None
    allowance_shares: dict[str, float] = Field(default_factory=dict, description="By agent, where it is known.")


class BuildsOn(Record):
    """The earlier batch that a plan builds on, and how."""

    batch: str
    kind: Literal["retry", "addition", "rescore"]


class Plan(Stored):
    """The priced runs behind a key, with their tasks and limits."""

    mode: str
    title: str
    tasks: list[Task]
    skipped_tasks: list[Task] = Field(default_factory=list)
    runs: list[RunSpec] = Field(description="In the order they should start.")
    prices: dict[str, Price]
    variants: dict[str, Variant] = Field(default_factory=dict)
    accounts: list[Account]
    cap_usd: float
    run_seconds: float
    task_seconds: dict[str, float] = Field(default_factory=dict, description="Longer limits for these tasks' work.")
    allowance_share: float
    open_ended: bool = Field(False, description="The batch outlives its runs, until it is told to end.")
    briefing: Briefing = Field(default_factory=Briefing)
    recent_spend: RecentSpend | None = None
    details: dict[str, JsonValue] = Field(default_factory=dict, description="The mode's own. Covered by the key.")
    sources: dict[str, str] = Field(default_factory=dict, description="Digests of other inputs, by their names.")
    builds_on: BuildsOn | None = None
    inherited: list[str] = Field(default_factory=list, description="Runs taken over from that batch's family.")

    def warn(self, code: str, text: str, *, rank: Rank = "verdict", action: Action | None = None) -> None:
        """Add a caveat to the preview."""
        self.briefing.caveats.append(Notice(code=code, text=text, rank=rank, action=action))

    @property
    def own_runs(self) -> list[RunSpec]:
        """The runs that this plan makes and pays for."""
        inherited = set(self.inherited)
        return [spec for spec in self.runs if spec.id not in inherited]

    @property
    def estimate_usd(self) -> float:
        return sum(spec.estimate_usd for spec in self.own_runs)

    @property
    def historical_usd(self) -> float | None:
        """What its tasks cost at the time, as far as that is known."""
        return sum(task.reference.cost_usd or 0 for task in self.tasks if task.reference) or None

    @property
    def work(self) -> list[RunSpec]:
        return [spec for spec in self.runs if spec.role == "work"]

    def allowance_used(self, account: Account) -> float | None:
        """The fullest of an account's windows that this plan's models draw on."""
        models = [model for spec in self.own_runs for model in spec.models]
        return account.allowance_used_by({model.name for model in models if model.agent == account.agent})

    def seconds_for(self, spec: RunSpec) -> float:
        """A run's time limit."""
        return self.task_seconds.get(spec.task, self.run_seconds) if spec.role == "work" else self.run_seconds
