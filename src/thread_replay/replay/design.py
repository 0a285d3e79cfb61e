"""What a replay compares, and how it is scored: as a request says, on top of the batch that it extends."""

from dataclasses import dataclass
from itertools import combinations

from anyio import to_thread
from pydantic import Field

from thread_replay.api.previews import ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner, refuse_too_many
from thread_replay.records.base import Record, digest
from thread_replay.records.models import Contender, ModelChoice
from thread_replay.records.outcomes import known_reference
from thread_replay.records.plans import TRIAL, Plan, RecentSpend, RunSpec, Strategy
from thread_replay.records.tasks import FollowUps, Task
from thread_replay.records.usage import Price
from thread_replay.records.work import trials_of
from thread_replay.replay.follow_ups.planning import as_in_earlier_batch, choose_simulator
from thread_replay.replay.new_work import named_commits
from thread_replay.replay.rehearsal import REHEARSAL
from thread_replay.replay.reviews import choose_reviewer, contends, with_planted_pairs
from thread_replay.replay.sources import choose_tests, earlier_tasks, find_tasks, is_new, leave_out, require_baselines
from thread_replay.replay.variants.planning import choose_contenders
from thread_replay.rewind.tasks import Rewound
from thread_replay.scoring.outputs import BLIND_REVIEW, KNOWN_ANSWER
from thread_replay.storage.batch import Batch

NEIGHBOURS = 2


class Sampling(Record):
    """What a decision draws its turns from."""

    used: str = Field(description="The model that did most of the spend.")
    repo: str | None = None
    since: str | None = None


class Options(Record):
    """How a replay is run and judged. They are stored as its plan's `details`."""

    margin: float
    reviewer: ModelChoice | None = None
    test: str | None = Field(None, description="The command that was given for every task.")
    follow_ups: FollowUps = "verbatim"
    simulator: ModelChoice | None = None
    strategy: Strategy = "all"
    usual: list[str] = Field(default_factory=list, description="The contenders that are what the person uses.")
    dearer: list[str] = Field(default_factory=list, description="The contenders that are tested for being better.")
    historical_prices: dict[str, Price] = Field(default_factory=dict, description="Of the models that held the tasks.")
    other_reviewer: str | None = Field(None, description="The model to suggest if the reviewer will not do.")
    sampling: Sampling | None = Field(None, description="Set where `decide` chose all of the tasks.")

    @classmethod
    def of(cls, plan: Plan) -> "Options":
        return cls.model_validate(plan.details)

    @property
    def control(self) -> str | None:
        """The label of the contender that is what the person uses, if the batch runs it."""
        return next(iter(self.usual), None)

    @property
    def stops_early(self) -> bool:
        return self.strategy == "cheapest_first"


@dataclass(frozen=True)
class Design:
    """A whole experiment, before it is priced: who does which tasks, how often, and how they are judged."""

    contenders: list[Contender]
    found: list[Rewound]
    repeats: int
    options: Options
    blocked: list[Task]
    untested: list[Task]
    """The new tasks for which no test command could be found."""
    scope: RecentSpend | None = None
    """The spend that a decision's tasks stand for."""
    is_cut_short: bool = False
    """A decision would have more tasks, had there been time to rewind them."""

    @property
    def tasks(self) -> list[Task]:
        return [each.task for each in self.found]

    @property
    def challengers(self) -> list[Contender]:
        """The contenders without the control."""
        return [each for each in self.contenders if each.label not in self.options.usual]

    def runs(self) -> list[RunSpec]:
        """List every run, without estimates. They go task by task, so a batch cut short holds whole comparisons."""
        runs = [spec for each in self.found for _ in range(self.repeats) for spec in self._round(each)]
        rehearsed = self.tasks if self.options.sampling and self.options.stops_early else []
        rehearsals = [RunSpec(kind=REHEARSAL, role="rehearsal", task=task.id) for task in rehearsed]
        return rehearsals + with_planted_pairs(runs, self.tasks)

    def _round(self, found: Rewound) -> list[RunSpec]:
        """The runs of one repeat: each contender, its tests, and its review against the reference or the others."""
        task, reviewer = found.task, None if found.task.is_kept_out else self.options.reviewer
        work = [
            RunSpec(
                kind=TRIAL,
                task=task.id,
                model=each.model,
                variant=each.variant,
                details={"control": each.model.model == found.original_model and not each.variant},
            )
            for each in self.contenders
        ]
        tests = [RunSpec(kind="tests", role="tests", task=task.id, after=[spec.id]) for spec in work if task.test]
        groups = [(index,) for index in range(len(work))] if known_reference(task) else review_pairs(len(work))
        if self.options.sampling:  # a decision's control only measures the cost
            groups = [each for each in groups if self.contenders[each[0]] in self.challengers]
        inputs = [[runs[index].id for runs in (work, tests) if runs for index in group] for group in groups if reviewer]
        reviews = [RunSpec(kind=BLIND_REVIEW, role="review", task=task.id, model=reviewer, after=i) for i in inputs]
        return [*work, *tests, *reviews]


def review_pairs(count: int) -> list[tuple[int, ...]]:
    """Which results to review against each other: all pairs for up to five models, otherwise four opponents each."""
    return [(a, b) for a, b in combinations(range(count), 2) if min(b - a, count - (b - a)) <= NEIGHBOURS]


async def new_design(request: ReplayRequest, planner: Planner) -> Design:
    """The design of a first batch whose tasks and models the request names."""
    contenders = await choose_contenders(request, {}, planner)
    reviewer = await choose_reviewer(request, planner, [each.model for each in contenders])
    simulator = await choose_simulator(request, planner, [each.model for each in contenders])
    await _refuse_too_large(request, 0, len(contenders) * request.repeats, reviewer, request.test, planner)
    found, blocked = leave_out(await find_tasks(request, planner), request)
    untested = await to_thread.run_sync(choose_tests, found, request.test, planner)
    options = Options(margin=request.margin or planner.settings.margin, reviewer=reviewer, test=request.test)
    options.follow_ups, options.simulator = request.follow_ups or "verbatim", simulator
    options.strategy = request.strategy or "all"
    return Design(contenders, _in_order(found, options), request.repeats, options, blocked, untested)


async def extended_design(
    request: ReplayRequest, earlier: Batch, planner: Planner, drawn: list[Rewound] | None = None
) -> Design:
    """An earlier batch's design with what a request adds, and the turns that `decide` drew. Nothing is in twice."""
    if earlier.plan.mode != "replay":
        raise Refusal(f"Batch {earlier.id} is a {earlier.plan.mode}, and only a replay can be extended.", "Start anew.")
    if retry := planner.store.retry_of(earlier.id):  # `earlier_batch` has passed over those that have ended
        cause = f"Batch {earlier.id} is being retried as {retry.id}, which is still running."
        raise Refusal(cause, "Let it end, so that its results are kept and not paid for again.")
    old, trials = Options.of(earlier.plan), trials_of(earlier.plan.runs).values()
    request = await as_in_earlier_batch(request, old.follow_ups, old.simulator, planner)
    had = list(dict.fromkeys(trial.contender for trial in trials if trial.contender))
    named = await choose_contenders(request, earlier.plan.variants, planner)
    contenders = list(dict.fromkeys(had + named))
    repeats = max(trial.repeat for trial in trials)
    if 1 < request.repeats < repeats:
        raise Refusal(f"Batch {earlier.id} has {repeats} repeats, and none can be taken away.", "Leave out `repeats`.")
    options = old.model_copy(update=request.model_dump(include={"margin", "test", "strategy"}, exclude_none=True))
    if request.reviewer is not None:
        options.reviewer = await choose_reviewer(request, planner, [each.model for each in contenders])
    elif old.reviewer and contends(old.reviewer, (each.model for each in named if each not in had)):
        options.reviewer = await choose_reviewer(request, planner, [each.model for each in contenders]) or old.reviewer

    kept = earlier_tasks(earlier)
    trials_a_task = len(contenders) * max(request.repeats, repeats)
    await _refuse_too_large(request, len(kept), trials_a_task, options.reviewer, options.test, planner)
    named_tasks = drawn or await find_tasks(request, planner, optional=True)
    added, blocked = leave_out([each for each in named_tasks if is_new(each.task, earlier.plan.tasks)], request)
    if added and not drawn:  # picked tasks make it no random draw
        options.sampling = None
    untested = await to_thread.run_sync(choose_tests, added, options.test, planner)
    if request.test is not None:
        for each in kept:
            each.task.test = None
        await to_thread.run_sync(choose_tests, kept, request.test, planner)

    changes = {
        "more models": contenders != had,
        "more threads": bool(added),
        "more repeats": request.repeats > repeats,
        "another reviewer": options.reviewer != old.reviewer,
        "another test command": any(each.task.test != earlier.tasks[each.task.id].test for each in kept),
        "another margin": options.margin != old.margin,
    }
    lacks_audit = request.reviewer and options.reviewer and not any(s.kind == KNOWN_ANSWER for s in earlier.plan.runs)
    goes_on = request.strategy and (request.strategy != old.strategy or any(r.unneeded for r in earlier.runs.values()))
    is_unscored = all(spec.is_imported for spec in earlier.plan.runs)  # an import brings no tests or reviews
    scores_at_last = is_unscored and (options.reviewer or any(each.task.test for each in kept))
    if not (any(changes.values()) or scores_at_last or lacks_audit or goes_on):
        remedy = "Give new `models`, `threads` or `turns`, or another `reviewer`, `test` or `margin`. Or use `retry`."
        raise Refusal(f"That adds nothing to batch {earlier.id}.", remedy)
    if is_unscored or any(made for name, made in changes.items() if name not in ("more threads", "another margin")):
        await to_thread.run_sync(require_baselines, earlier.plan.tasks)
    seen = {task.id for task in (*blocked, *(each.task for each in added))}
    blocked += [task for task in earlier.plan.skipped_tasks if task.id not in seen]
    found, scope = kept + (added if drawn else _in_order(added, options)), earlier.plan.recent_spend
    repeats = max(request.repeats, repeats)
    return Design(contenders, found, repeats, options, blocked, untested, scope if options.sampling else None)


async def _refuse_too_large(
    request: ReplayRequest, held: int, trials: int, reviewer: ModelChoice | None, test: str | None, planner: Planner
) -> None:
    """Refuse too many runs before any task is rewound. `held` counts the tasks kept, and `trials` those on each."""
    commits = await to_thread.run_sync(named_commits, request, planner) if request.commits else []
    tasks = held + len(request.threads) + len(request.turns) + len(commits) + len(request.split_after)
    is_tested = (test or "").strip().lower() != "none"
    refuse_too_many(tasks * (trials * (1 + is_tested + bool(reviewer)) + bool(reviewer)))


def _in_order(found: list[Rewound], options: Options) -> list[Rewound]:
    """Shuffle the tasks by their ids if the batch stops early, since a model may be dropped on its first ones."""
    shuffled = sorted(found, key=lambda each: digest(each.task.id))
    return shuffled if options.stops_early else found
