"""Plan what is missing: set the runs that are wanted against those that earlier batches hold.

A first batch holds nothing yet. An extension wants more runs, and takes over all that have ended. A retry is an
extension that wants the same runs, and makes again those that a fault of ours or the provider's cut off. What any other
batch of the family has settled is taken over too. The new batch gets copies, so that any of them can be deleted.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from anyio import to_thread

from thread_replay.api.previews import PlanRequest, ReplayRequest
from thread_replay.engine.estimates import corrected
from thread_replay.errors import Refusal
from thread_replay.planning.mode import Mode
from thread_replay.planning.planner import Planner
from thread_replay.records.base import new_id
from thread_replay.records.notices import Notice
from thread_replay.records.plans import TRIAL, BuildsOn, Plan, RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.records.usage import Estimate
from thread_replay.records.variants import Variant
from thread_replay.records.wording import counted
from thread_replay.records.work import Assessment, Trial, purposes_of, task_facts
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
    variants: dict[str, Variant]


async def earlier_batch(prefix: str, planner: Planner) -> Batch:
    """The batch to build on: the named one or its latest retry, whose work would otherwise be paid for again."""
    record = planner.store.find_batch(prefix or " ")  # an empty id must not mean the latest
    while (later := planner.store.retry_of(record.id)) and later.state != "running":
        record = later
    if record.state == "running":
        raise Refusal(f"Batch {record.id} is still running.", "Let it end, or stop it, before building on it.")
    return await to_thread.run_sync(Batch.read, record, planner.store.folder)


async def plan_retry(request: ReplayRequest, earlier: Batch, mode: Mode, planner: Planner) -> Plan:
    """Plan the same runs again, paying only for those that a retry could mend. Refuse if there are none."""
    if other := request.model_dump(exclude_defaults=True).keys() - {"retry", "cap_usd", "again"}:
        cause = f"A retry keeps its batch's settings, so {', '.join(sorted(other))} cannot be given."
        raise Refusal(cause, "Remove it. To add to a batch or rescore it, use `extend`.")
    old = earlier.plan
    if old.open_ended or mode.is_tryout:
        raise Refusal(f"Batch {earlier.id} is a {old.mode}, which cannot be retried.", "Preview a new one.")
    open_runs = [spec for spec, run in earlier.each() if not is_settled(spec, run) and not run.unneeded]
    if earlier.record.state == "complete" or not open_runs:
        lost = sum(run.counts_as_lost for _, run in earlier.each(role="work"))
        why = f": {counted(lost, 'run')} failed by the model's own fault, which stands" if lost else ""
        raise Refusal(f"Batch {earlier.id} has nothing to retry{why}.", "Compare it.")
    if all(spec.is_imported for spec in open_runs):
        cause = f"The unfinished runs of batch {earlier.id} are Harbor's trials, which cannot be made here."
        raise Refusal(cause, "Resume the job on Harbor, and import it again.")
    title = f"Retry of {old.title.removeprefix('Retry of ')}"
    wanted = Wanted(
        old.mode, title, old.tasks, old.runs, lambda s: corrected(s.estimate, planner.rates), mode.renew, old.variants
    )
    plan = await plan_missing(wanted, earlier, request, planner, retry=True)
    caveats = {notice.text: notice for notice in old.briefing.caveats + plan.briefing.caveats}
    plan.briefing.caveats, plan.briefing.receives = list(caveats.values()), old.briefing.receives
    kept = ("skipped_tasks", "variants", "details", "sources", "recent_spend")
    return plan.model_copy(update={name: getattr(old, name) for name in kept})


def is_settled(spec: RunSpec, run: Run) -> bool:
    """Whether a run's result is final, so that no retry makes it again. A contender's own failure is final."""
    return run.state == "done" or (spec.kind == TRIAL and run.counts_as_lost)


async def plan_missing(
    wanted: Wanted, earlier: Batch | None, request: PlanRequest, planner: Planner, *, retry: bool = False
) -> Plan:
    """Make the plan: take over the wanted runs that `earlier` and its family hold, and price the others."""
    rescore = not retry and request.model_dump(exclude_defaults=True).keys() <= _RESCORING
    family = [earlier] if earlier else []
    if earlier and not request.again:
        family += await to_thread.run_sync(_ended_relatives, earlier, planner)
    runs = taken_over(wanted, family, retry=retry, rescore=rescore) if family else wanted.runs
    if {task.id for task in wanted.tasks} - {spec.task for spec in runs}:
        raise Refusal("Harbor's contenders cannot run new tasks here.", "Add a local model too, or export anew.")
    holders = {run: batch for batch in reversed(family) for run in batch.runs}
    missing = [spec for spec in runs if spec.id not in holders]
    for label in dict.fromkeys(model.label for spec in missing for model in spec.models):
        await planner.choose(label)  # is it still offered, priced and logged in?
    for spec in missing:
        spec.estimate = wanted.estimate(spec)
    plan = planner.plan(wanted.mode, wanted.title, request, wanted.tasks, missing)
    if earlier:
        reopened = {spec.task for spec in missing} & earlier.tasks.keys()
        renewed = await to_thread.run_sync(wanted.renew, [task for task in plan.tasks if task.id in reopened], planner)
        plan.tasks = list({task.id: task for task in (*plan.tasks, *renewed)}.values())
        plan.runs, plan.inherited = runs, [spec.id for spec in runs if spec.id in holders]
        plan.builds_on = BuildsOn(batch=earlier.id, kind="retry" if retry else _kind_of_extension(plan, earlier))
        kept = [(spec, holders[spec.id].runs[spec.id]) for spec in plan.work if spec.id in holders]
        _note_earlier_prices(plan, holders, planner)
        plan.briefing.summary = list(_summary(kept, earlier))
        plan.briefing.caveats += await _version_caveats(plan, kept, planner) + price_caveats(plan)
    return plan


def _ended_relatives(batch: Batch, planner: Planner) -> list[Batch]:
    """The other batches of this one's family that have ended."""
    records = planner.store.family_of(batch.id)[1:]
    return [Batch.read(record, planner.store.folder) for record in records if record.state != "running"]


def _kind_of_extension(plan: Plan, earlier: Batch) -> Literal["addition", "rescore"]:
    return "rescore" if all(spec.id in earlier.runs for spec in plan.work) else "addition"


def taken_over(wanted: Wanted, family: Sequence[Batch], *, retry: bool, rescore: bool = False) -> list[RunSpec]:
    """The wanted runs, with an earlier run in place of each that it can stand in for. The others get new ids.

    `family` starts with the batch that is built on. Harbor's trials cannot be made here: those that the batch has stay
    as they ended, and the others are dropped.
    """
    held, purposes = _held_runs(wanted, family), purposes_of(wanted.runs, wanted.tasks)
    placed: dict[str, RunSpec] = {}
    for spec in wanted.runs:
        candidates = held[purposes[spec.id]]
        if (spec.is_imported and not candidates) or not all(run in placed for run in spec.after):
            continue
        after = [placed[run].id for run in spec.after]
        trials = {placed[run].id for run in spec.after if placed[run].role == "work"}
        about_these = [(old, run) for old, run in candidates if trials <= set(old.after)]
        made_anew = not rescore and spec.role == "rehearsal"  # it is free, and the setup may have been mended
        stand_ins = [old for old, run in about_these if is_settled(old, run) and not made_anew]
        if not retry or spec.is_imported:  # what did not finish stays so, unless it was only left out as needless
            own = [(old, run) for old, run in about_these if old.id in family[0].runs and not made_anew]
            stand_ins += [old for old, run in own if run.ended and (rescore or not run.unneeded)]
        if stand_ins:
            placed[spec.id] = stand_ins[0].model_copy(update={"after": after})
        else:
            placed[spec.id] = spec.model_copy(update={"after": after, "id": new_id(), "earlier_price": None})
    return list(placed.values())


def _held_runs(wanted: Wanted, family: Sequence[Batch]) -> defaultdict[Trial | Assessment, list[tuple[RunSpec, Run]]]:
    """The family's runs by their purpose. Two branches of it may each have their own task or variant of one name."""
    facts = {task.id: task_facts(task) for task in wanted.tasks}
    held = defaultdict(list)
    for batch in family:
        alike = {task.id for task in batch.plan.tasks if batch is family[0] or facts.get(task.id) == task_facts(task)}
        for run, purpose in purposes_of(batch.plan.runs, batch.plan.tasks).items():
            spec = batch.specs[run]
            variants = [each.variants.get(spec.variant or "") for each in (batch.plan, wanted)]
            if spec.task in alike and (batch is family[0] or variants[0] == variants[1]):
                held[purpose].append((spec, batch.runs[run]))
    return held


def price_caveats(plan: Plan) -> list[Notice]:
    """A notice for each model whose price has changed since its earlier runs."""
    models = dict.fromkeys(spec.model.model for spec in plan.work if spec.model and spec.earlier_price)
    return [
        Notice(
            code="mixed_prices",
            text=f"This comparison mixes prices: the price of {model} has changed since its earlier runs, which keep "
            "the cost that they had then.",
        )
        for model in models
    ]


def _note_earlier_prices(plan: Plan, holders: dict[str, Batch], planner: Planner) -> None:
    """Mark the runs that were charged at another price than the plan's. A rescore keeps its batch's prices."""
    new_work = any(spec.role == "work" for spec in plan.own_runs)
    for spec in plan.runs:
        if spec.model and (holder := holders.get(spec.id)) and not spec.is_imported:
            listed = holder.plan.prices[spec.model.model]
            today = planner.prices.get(spec.model.name) if new_work else None
            current, paid = plan.prices.setdefault(spec.model.model, today or listed), spec.earlier_price or listed
            spec.earlier_price = paid if paid != current and holder.runs[spec.id].spend.requests else None


async def _version_caveats(plan: Plan, kept: list[tuple[RunSpec, Run]], planner: Planner) -> list[Notice]:
    caveats = []
    for agent in dict.fromkeys(spec.model.agent for spec in plan.own_runs if spec.model and spec.role == "work"):
        runs = [run for spec, run in kept if spec.model and spec.model.agent == agent and not spec.is_imported]
        today = (await planner.agent(agent)).version
        if others := {run.agent_version for run in runs if run.state == "done"} - {today}:
            before = ", ".join(sorted(version or "a version that was not recorded" for version in others))
            text = f"This comparison mixes versions of {agent}: earlier runs used {before}; new ones, {today}."
            caveats.append(Notice(code="mixed_versions", text=text))
    return caveats


def _summary(kept: list[tuple[RunSpec, Run]], earlier: Batch) -> Iterator[str]:
    done = sum(run.state == "done" for _, run in kept)
    yield (
        f"{counted(done, 'finished run')} of batch {earlier.id}, with the tests and reviews that still apply, will be "
        "kept and not paid for again."
    )
    if unfinished := sum(not (is_settled(spec, run) or spec.is_imported or run.unneeded) for spec, run in kept):
        yield f"{counted(unfinished, 'run')} of that batch did not finish, and will stay so until you retry this one."
