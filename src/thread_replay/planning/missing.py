"""Plan what is missing: set the runs that are wanted against those that an earlier batch holds.

A first batch holds nothing yet. A retry wants the same runs, and takes over those that are done. An extension wants
others, and takes over all that have ended. The new batch gets copies, so that either batch can be deleted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from anyio import to_thread

from thread_replay.api.previews import PlanRequest, ReplayRequest
from thread_replay.engine.estimates import corrected
from thread_replay.errors import Refusal
from thread_replay.planning.mode import Mode
from thread_replay.planning.planner import Planner, counted
from thread_replay.records.base import new_id
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.tasks import Task
from thread_replay.records.trials import purposes_of
from thread_replay.records.usage import Estimate
from thread_replay.storage.batch import Batch

_RESCORING = {"extend", "margin", "test", "cap_usd", "again"}
"""With only these, no model is called, not even for runs that cheapest first left out."""


@dataclass(frozen=True)
class Wanted:
    """A whole experiment, whatever part of it has been made before."""

    mode: str
    title: str
    tasks: list[Task]
    runs: list[RunSpec]
    estimate: Callable[[RunSpec], Estimate]
    renew: Callable[[list[Task], Planner], list[Task]]
    """See `Mode`."""


async def earlier_batch(prefix: str, planner: Planner) -> Batch:
    """A batch that was retried has been superseded: starting from it would pay for that retry's work again."""
    record = planner.store.find_batch(prefix or " ")  # an empty id must not mean the latest
    while (later := planner.store.retry_of(record.id)) and later.state != "running":
        record = later
    if record.mode == "rehearsal":
        raise Refusal(f"Batch {record.id} is a rehearsal, which has no results.", "Start or rehearse a preview's key.")
    if record.state == "running":
        raise Refusal(f"Batch {record.id} is still running.", "Let it end, or stop it, before building on it.")
    return await to_thread.run_sync(Batch.read, record, planner.store.folder)


async def plan_retry(request: ReplayRequest, earlier: Batch, mode: Mode, planner: Planner) -> Plan:
    if other := request.model_dump(exclude_defaults=True).keys() - {"retry", "cap_usd", "again"}:
        cause = f"A retry keeps its batch's settings, so {', '.join(sorted(other))} cannot be given."
        raise Refusal(cause, "Remove it. To add to a batch or rescore it, use `extend`.")
    old = earlier.plan
    if old.open_ended:
        raise Refusal(f"Batch {earlier.id} is a {old.mode}, which cannot be retried.", "Preview a new one.")
    if earlier.record.state == "complete" or all(run.state == "done" for run in earlier.runs.values()):
        raise Refusal(f"Batch {earlier.id} has nothing to retry.", "Compare it.")
    if all(spec.is_imported for spec, run in earlier.each() if run.state != "done"):
        cause = f"The unfinished runs of batch {earlier.id} are Harbor's trials, which cannot be made here."
        raise Refusal(cause, "Resume the job on Harbor, and import it again.")
    title = f"Retry of {old.title.removeprefix('Retry of ')}"
    wanted = Wanted(old.mode, title, old.tasks, old.runs, lambda s: corrected(s.estimate, planner.rates), mode.renew)
    new = await plan_missing(wanted, earlier, request, planner, retry=True)
    new.likely_usd = None
    new.caveats = list(dict.fromkeys(old.caveats + new.caveats))
    return old.model_copy(update={name: getattr(new, name) for name in (*new.model_fields_set, "follow_ups")})


async def plan_missing(
    wanted: Wanted, earlier: Batch | None, request: PlanRequest, planner: Planner, *, retry: bool = False
) -> Plan:
    rescore = not retry and request.model_dump(exclude_defaults=True).keys() <= _RESCORING
    runs = taken_over(wanted.runs, wanted.tasks, earlier, retry=retry, rescore=rescore) if earlier else wanted.runs
    if {task.id for task in wanted.tasks} - {spec.task for spec in runs}:
        raise Refusal("Harbor's contenders cannot run new tasks here.", "Add a local model too, or export anew.")
    missing = [spec for spec in runs if not earlier or spec.id not in earlier.runs]
    for label in dict.fromkeys(model.label for spec in missing for model in spec.models):
        await planner.choose(label)  # is it still offered, priced and logged in?
    for spec in missing:
        spec.estimate = wanted.estimate(spec)
    plan = planner.plan(wanted.mode, wanted.title, request, wanted.tasks, missing)
    if earlier:
        reopened = {spec.task for spec in missing} & earlier.tasks.keys()
        renewed = await to_thread.run_sync(wanted.renew, [task for task in plan.tasks if task.id in reopened], planner)
        plan.tasks = list({task.id: task for task in (*plan.tasks, *renewed)}.values())
        plan.runs, plan.inherited = runs, [spec.id for spec in runs if spec.id in earlier.runs]
        plan.retry_of, plan.extends = (earlier.id, None) if retry else (None, earlier.id)
        _note_earlier_prices(plan, earlier, planner)
        plan.summary = list(_summary(plan, earlier))
        plan.caveats += await _version_caveats(plan, earlier, planner) + price_caveats(plan)
    return plan


def taken_over(
    wanted: list[RunSpec], tasks: list[Task], earlier: Batch, *, retry: bool, rescore: bool = False
) -> list[RunSpec]:
    """`wanted`, with an earlier run in place of each that it can stand in for. The others get new ids.

    Harbor's trials cannot be made here. Those that the batch has stay as they ended, and the others are dropped.
    """
    held = {purpose: run for run, purpose in purposes_of(earlier.plan.runs, earlier.plan.tasks).items()}
    purposes, placed = purposes_of(wanted, tasks), dict[str, RunSpec]()
    for spec in wanted:
        if (spec.is_imported and purposes[spec.id] not in held) or not all(run in placed for run in spec.after):
            continue
        inputs = [placed[run] for run in spec.after]
        changes: dict[str, object] = {"after": [each.id for each in inputs]}
        old = earlier.runs.get(held.get(purposes[spec.id], ""))
        outdated = any(each.role == "work" and each.id not in earlier.runs for each in inputs)
        decided_anew = not rescore and (spec.role == "decision" or (old and old.unneeded))
        stands = old and (old.state == "done" if retry and not spec.is_imported else old.ended)
        if old and stands and not outdated and not decided_anew:
            placed[spec.id] = earlier.specs[old.id].model_copy(update=changes)
            continue
        if old and old.counts_as_lost:  # a retry must not hide it, or failing the hard tasks would look cheap
            changes["failed_before"] = [*spec.failed_before, old.spend.charged_usd]
        placed[spec.id] = spec.model_copy(update=changes | {"id": new_id(), "earlier_price": None})
    return list(placed.values())


def price_caveats(plan: Plan) -> list[str]:
    models = dict.fromkeys(spec.model.model for spec in plan.work if spec.model and spec.earlier_price)
    return [
        f"This comparison mixes prices: the price of {model} has changed since its earlier runs, which keep the cost "
        "that they had then."
        for model in models
    ]


def _note_earlier_prices(plan: Plan, earlier: Batch, planner: Planner) -> None:
    """Only new work brings today's prices into a comparison: a rescore keeps its batch's own."""
    inherited, new_work = set(plan.inherited), any(spec.role == "work" for spec in plan.own_runs)
    for spec in plan.runs:
        if spec.model and spec.id in inherited and not spec.is_imported:
            listed = earlier.plan.prices[spec.model.model]
            today = planner.prices.get(spec.model.name) if new_work else None
            current, paid = plan.prices.setdefault(spec.model.model, today or listed), spec.earlier_price or listed
            spec.earlier_price = paid if paid != current and earlier.runs[spec.id].spend.requests else None


async def _version_caveats(plan: Plan, earlier: Batch, planner: Planner) -> list[str]:
    caveats = []
    for agent in dict.fromkeys(spec.model.agent for spec in plan.own_runs if spec.model and spec.role == "work"):
        kept = [run for s, run in earlier.each(role="work") if s.model and s.model.agent == agent and not s.is_imported]
        today = (await planner.agent(agent)).version
        if others := {run.agent_version for run in kept if run.state == "done"} - {today}:
            before = ", ".join(sorted(version or "a version that was not recorded" for version in others))
            caveats.append(f"This comparison mixes versions of {agent}: earlier runs used {before}; new ones, {today}.")
    return caveats


def _summary(plan: Plan, earlier: Batch) -> Iterator[str]:
    inherited = set(plan.inherited)
    kept = [(spec, run) for spec, run in earlier.each(role="work") if spec.id in inherited]
    states = [run.state for spec, run in kept if run.state == "done" or not spec.is_imported]
    yield (
        f"{counted(states.count('done'), 'finished run')} of batch {earlier.id}, with the tests and reviews that "
        "still apply, will be kept and not paid for again."
    )
    if unfinished := len(states) - states.count("done"):
        yield f"{counted(unfinished, 'run')} of that batch did not finish, and will stay so until you retry this one."
