"""The views of batches that were started.

They do not call the status operation. A tab acts as the Codex thread that opened it, so that call would mark a team's
new messages as read by its leader.
"""

from collections import Counter
from dataclasses import dataclass

from anyio import to_thread

from thread_replay.api.batches import BATCHES
from thread_replay.controller.handlers.batches import status_of
from thread_replay.controller.handlers.results import kept_on
from thread_replay.engine.states import natural_end
from thread_replay.page.visits import View, Visit, frame, unless_deleted
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.replay.design import Options
from thread_replay.replay.rehearsal import passed_over
from thread_replay.reports import registry as reports
from thread_replay.reports.replay import standing, tasks_begun, worth_keeping
from thread_replay.reports.spending import Spent, in_all, spent_by
from thread_replay.storage.batch import Batch


@dataclass(frozen=True)
class Progress:
    """How far a batch's runs of one role have come."""

    states: Counter[str]
    """Counts of the runs that were needed, so that a complete batch has done all of its total."""
    unneeded: int


def progress_of(runs: list[tuple[RunSpec, Run]], role: str) -> Progress:
    chosen = [(spec, run) for spec, run in runs if spec.role == role]
    needed = [run for spec, run in chosen if run.state != "skipped" or natural_end([(spec, run)]) != "complete"]
    return Progress(Counter(run.state for run in needed), len(chosen) - len(needed))


async def latest(visit: Visit) -> str:
    return visit.render("latest", batches=(await visit.call(BATCHES)).batches)


async def batch_list(visit: Visit) -> str:
    batches = (await visit.call(BATCHES)).batches
    spent: dict[str, Spent | None] = {
        name: Spent.of(each.batch) for name, each in visit.service.queue.schedulers.items()
    }
    for record in (each for each in batches if each.state != "running"):
        spent[record.id] = await to_thread.run_sync(spent_by, record, visit.service.store)
    retries = {each.retry_of: each for each in batches}
    awaiting = [key for key, _ in visit.service.awaiting_approval.values()]
    return visit.render("batch-list", batches=batches, spent=spent, retries=retries, awaiting=awaiting)


def _view_with_heading(template: str) -> View:
    """A view that begins with the batch's title, state and totals."""

    async def view(visit: Visit) -> str:
        batch = await visit.service.batch(visit.slot.batch)
        return visit.render(
            template,
            status=status_of(batch, limit=1),
            record=batch.record,
            retry=visit.service.store.retry_of(batch.id) if batch.ended else None,
            total=await to_thread.run_sync(in_all, batch) if batch.plan.builds_on else None,
            stops_early=_stops_early(batch),
            all_runs=progress_of(list(batch.each()), "work"),
            **_progress(batch),
        )

    return view


async def retry(visit: Visit) -> str:
    record = visit.service.store.find_batch(visit.slot.batch)
    return visit.render("retry", record=record, retry=visit.service.store.retry_of(record.id))


async def extend(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    is_drawn = _stops_early(batch) and Options.of(batch.plan).sampling
    return visit.render("extend", record=batch.record, stops_early=_stops_early(batch), is_drawn=is_drawn)


def _stops_early(batch: Batch) -> bool:
    return batch.plan.mode == "replay" and Options.of(batch.plan).stops_early


def _progress(batch: Batch) -> dict[str, Progress]:
    counted = batch.counted()
    return {"runs": progress_of(counted, "work"), "reviews": progress_of(counted, "review")}


async def steering(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    return visit.render("steering", team=status_of(batch, limit=1).team, ended=batch.ended)


async def grid(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    status, progress = status_of(batch), _progress(batch)
    if stops_early := _stops_early(batch):
        begun = {task.id for task in tasks_begun(batch)}
        status.runs = [run for run in status.runs if run.task in begun]
    values = {"status": status, "stops_early": stops_early, "passed_over": passed_over(batch), **progress}
    return await to_thread.run_sync(lambda: visit.render("grid", **values))


async def race(visit: Visit) -> str:
    return await to_thread.run_sync(standing, await visit.service.batch(visit.slot.batch))


async def overview(visit: Visit) -> str:
    return await to_thread.run_sync(reports.overview, await visit.service.batch(visit.slot.batch))


async def detail(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    task = batch.find_task(visit.slot.task or "")
    results = await to_thread.run_sync(worth_keeping, batch, task) if batch.plan.mode == "replay" else []
    begun = {each.id for each in tasks_begun(batch)} if _stops_early(batch) else batch.tasks.keys()
    return visit.render(
        "detail",
        report=await to_thread.run_sync(reports.detail, batch, task),
        mode=batch.plan.mode,
        tasks=[each for each in batch.tasks if each in begun or each == task],
        task=task,
        results=results,
        kept={run.id: await to_thread.run_sync(kept_on, visit.service, batch, run.id) for run in results},
    )


_OF_A_BATCH: dict[str, View] = {
    **{name: _view_with_heading(name) for name in ("heading", "runs", "results", "task")},
    **{view.__name__: view for view in (retry, extend, grid, race, overview, detail, steering)},
}
VIEWS: dict[str, View] = {
    **{name: frame(name) for name in ("batches", "reply", "way-back")},
    "latest": latest,
    "batch-list": batch_list,
    **{name: unless_deleted(view) for name, view in _OF_A_BATCH.items()},
}
