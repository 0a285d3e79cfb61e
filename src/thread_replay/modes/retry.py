"""Plan what a batch left undone. The new batch takes over the finished runs, so that its comparison is whole."""

from anyio import to_thread

from thread_replay.api.previews import ReplayRequest
from thread_replay.costs.estimates import corrected
from thread_replay.engine.batch import Batch
from thread_replay.errors import Refusal
from thread_replay.modes import mode_named
from thread_replay.modes.planner import Planner
from thread_replay.records.base import new_id
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import Run

_THE_MODELS_OWN = ("timeout", "context", "model")
"""A retry must not hide these failures, or failing the hard tasks would look cheap."""


async def plan_retry(request: ReplayRequest, planner: Planner) -> Plan:
    if other := request.model_dump(exclude_defaults=True).keys() - {"retry", "cap_usd", "again"}:
        raise Refusal(
            f"A retry keeps its batch's settings, so {', '.join(sorted(other))} cannot be given.", "Remove it."
        )
    batch = await _latest_attempt(request, planner)
    new_ids = {run: new_id() for run in _undone(batch)}
    if not new_ids or batch.record.state == "complete":
        raise Refusal(f"Batch {batch.id} has nothing to retry.", "Compare it.")
    runs = [
        await _again(spec, batch.runs[spec.id], new_ids, planner) if spec.id in new_ids else spec
        for spec in batch.plan.runs
    ]
    redone = [spec for spec in runs if spec.id in new_ids.values()]
    open_tasks = [batch.tasks[name] for name in dict.fromkeys(spec.task for spec in redone)]
    renewed = await to_thread.run_sync(mode_named(batch.plan.mode).renew, open_tasks, planner)
    tasks = list((batch.tasks | {task.id: task for task in renewed}).values())
    title = f"Retry of {batch.plan.title.removeprefix('Retry of ')}"
    priced = planner.plan(batch.plan.mode, title, request, tasks, redone)
    fresh = {name: getattr(priced, name) for name in ("title", "accounts", "cap_usd", "run_seconds", "allowance_share")}
    kept = [spec.id for spec in runs if spec.id in batch.runs]
    note = f"{len(kept)} finished run(s) and check(s) of batch {batch.id} are kept, and not paid for again."
    changes = {"tasks": tasks, "runs": runs, "retry_of": batch.id, "inherited": kept, "summary": [note]}
    return batch.plan.model_copy(update=fresh | changes | {"prices": batch.plan.prices | priced.prices})


async def _latest_attempt(request: ReplayRequest, planner: Planner) -> Batch:
    """A batch that was retried has been superseded: starting from it would pay for that retry's work again."""
    record = planner.store.find_batch(request.retry)
    while (later := planner.store.retry_of(record.id)) and later.state != "running":
        record = later
    if record.state == "running":
        raise Refusal(f"Batch {record.id} is still running.", "Let it end, or stop it, before retrying.")
    batch = await to_thread.run_sync(Batch.read, record, planner.store.folder)
    if batch.plan.open_ended:
        raise Refusal(f"Batch {batch.id} is a {batch.plan.mode}, which cannot be retried.", "Preview a new one.")
    return batch


def _undone(batch: Batch) -> list[str]:
    """Runs that are not done, and those that worked from their results."""
    undone: dict[str, None] = {}
    for spec, run in batch.each():
        if run.state != "done" or any(other in undone for other in spec.after):
            undone[spec.id] = None
    return list(undone)


async def _again(spec: RunSpec, run: Run, new_ids: dict[str, str], planner: Planner) -> RunSpec:
    estimate = spec.estimate
    if spec.model:
        await planner.choose(spec.model.label)  # is it still offered, priced and logged in?
        estimate = corrected(estimate, planner.rates)
    after = [new_ids.get(other, other) for other in spec.after]
    failed_before = [*spec.failed_before, *([run.spend.charged_usd] if run.failure in _THE_MODELS_OWN else [])]
    changes = {"id": new_ids[spec.id], "after": after, "estimate": estimate, "failed_before": failed_before}
    return spec.model_copy(update=changes)
