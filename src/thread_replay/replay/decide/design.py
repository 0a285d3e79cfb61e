"""Design a decision: the models, the reviewer and the turns, from the history alone."""

from dataclasses import replace
from functools import cache

from anyio import to_thread

from thread_replay.api.previews import ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.history.spending import Candidate
from thread_replay.planning.planner import Planner
from thread_replay.records.models import Contender
from thread_replay.records.plans import Plan, RecentSpend
from thread_replay.records.tasks import grouped_caveats
from thread_replay.replay.decide.draw import REWOUND, Draw, TaskCounts, draw_tasks
from thread_replay.replay.decide.lineup import CHEAPER, choose_lineup, task_usd
from thread_replay.replay.decide.period import USE_COMMITS, Period, find_period
from thread_replay.replay.design import Design, Options, Sampling, extended_design
from thread_replay.replay.reviews import choose_reviewer
from thread_replay.replay.sources import choose_tests, renew, require_baselines
from thread_replay.rewind.tasks import Rewound
from thread_replay.storage.batch import Batch
from thread_replay.verdict.forecasts import fewest_tasks, likely_tasks

SPARE, MOST_TASKS = 2, 250
"""A decision plans this many times the tasks that it likely needs, up to the most. It pays only for those it runs."""
_ARGUMENTS = {"decide", "models", "repo", "since", "cap_usd", "margin", "reviewer", "test", "again", "extend"}


async def decision_design(request: ReplayRequest, earlier: Batch | None, planner: Planner) -> Design:
    """Design a new decision, or more turns for an earlier one."""
    if other := request.model_dump(exclude_defaults=True).keys() - _ARGUMENTS:
        cause = (
            f"`decide` chooses the tasks itself, so {', '.join(f'`{name}`' for name in sorted(other))} cannot be given."
        )
        raise Refusal(cause, "Leave out one or the other.")
    return await (_more_turns(request, earlier, planner) if earlier else _first_design(request, planner))


async def _first_design(request: ReplayRequest, planner: Planner) -> Design:
    period = await to_thread.run_sync(find_period, request.since, request.repo, planner)
    if not period.spending.by_model:
        raise Refusal("Your transcripts do not say which model did the work.", f"Instead, {USE_COMMITS}.")
    lineup = await choose_lineup(request.models, period.spending.by_model[0], planner)
    # The control's results are never reviewed, so it may review where no other model can.
    reviewer = await choose_reviewer(request, planner, lineup.models)
    reviewer = reviewer or await choose_reviewer(request, planner, lineup.contenders)
    options = Options(
        margin=request.margin or planner.settings.margin,
        reviewer=reviewer,
        test=request.test,
        strategy="cheapest_first",
        usual=[lineup.control.label] if lineup.control else [],
        dearer=lineup.dearer,
        sampling=Sampling(used=lineup.used.model, repo=request.repo, since=request.since),
    )
    draw = await to_thread.run_sync(_draw, period, options, len(lineup.contenders), [], planner)
    untested = await to_thread.run_sync(choose_tests, draw.found, request.test, planner)
    contenders = [Contender(model=model) for model in lineup.models]
    return Design(contenders, draw.found, 1, options, draw.unfit, untested, _scope(period, draw), draw.is_cut_short)


async def _more_turns(request: ReplayRequest, earlier: Batch, planner: Planner) -> Design:
    """Go on with an earlier decision, on the next turns of the same order."""
    options = Options.of(earlier.plan) if earlier.plan.mode == "replay" else None
    if not (options and options.sampling):
        raise Refusal(f"Batch {earlier.id} was not made by `decide`.", "Add `turns` to it, or leave out `extend`.")
    since, repo = request.since or options.sampling.since, request.repo or options.sampling.repo
    period = await to_thread.run_sync(find_period, since, repo, planner)
    options.margin = request.margin or options.margin
    models = len({spec.contender for spec in earlier.plan.work}) - bool(options.usual)
    held = [task.id for task in (*earlier.plan.tasks, *earlier.plan.skipped_tasks)]
    draw = await to_thread.run_sync(_draw, period, options, models, held, planner)
    design = await extended_design(request, earlier, planner, draw.found)
    scope = earlier.plan.recent_spend and earlier.plan.recent_spend.model_copy(update={"spare_tasks": draw.spare})
    return replace(design, blocked=design.blocked + draw.unfit, scope=scope, is_cut_short=draw.is_cut_short)


def _draw(period: Period, options: Options, models: int, held: list[str], planner: Planner) -> Draw:
    """Draw the turns to run, beyond those that are `held`. Refuse if there is none."""
    if planner.previewed:
        return Draw(_as_previewed(planner.previewed, held, planner))
    assert options.sampling
    today = task_usd(options.sampling.used, planner) or 0
    price_of = cache(lambda model: task_usd(model, planner))

    def is_comparable(turn: Candidate) -> bool:
        usd = price_of(turn.model) if turn.model else None
        return usd is None or usd >= CHEAPER * today

    likely = likely_tasks(options.margin, models)
    goal = TaskCounts(fewest_tasks(options.margin, models), min(likely, MOST_TASKS), min(SPARE * likely, MOST_TASKS))
    draw = draw_tasks(period, goal, is_comparable, set(held), planner)
    if not draw.found:
        why = "".join(f" {group.line}" for group in grouped_caveats(draw.unfit)[:2] if group.rank == "unfit")
        cause = f"None of your {'other ' if held else ''}turns that edited files can be replayed fairly.{why}"
        raise Refusal(cause, f"Instead, {USE_COMMITS}.")
    return draw


def _as_previewed(plan: Plan, held: list[str], planner: Planner) -> list[Rewound]:
    """The tasks that were previewed, with today's setup. Drawing again would let new work spoil the key."""
    REWOUND.clear()
    tasks = [task for task in plan.tasks if task.id not in held]
    require_baselines(tasks)
    originals = {spec.task: spec.model.model for spec in plan.work if spec.model and spec.details.get("control")}
    return [Rewound(task, [], original_model=originals.get(task.id)) for task in renew(tasks, planner)]


def _scope(period: Period, draw: Draw) -> RecentSpend:
    """The period's spend, and the part of it that the drawn turns stand for."""
    total = period.spending.usd or 0
    return RecentSpend(
        until=period.end.date(),
        days=period.days,
        total_usd=total,
        alike_usd=min(draw.covered_usd, total),
        lower_bound=period.spending.is_lower_bound,
        sampled=True,
        spare_tasks=draw.spare,
    )
