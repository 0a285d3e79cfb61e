"""The views of batches that were started.

They do not call the status operation. A tab acts as the Codex thread that opened it, so that call would mark a team's
new messages as read by its leader.
"""

from anyio import to_thread

from thread_replay.api.batches import BATCHES
from thread_replay.controller.handlers.batches import status_of
from thread_replay.page.progress import Progress, progress_of
from thread_replay.page.spending import in_all, spent_by
from thread_replay.page.visits import View, Visit, frame, unless_deleted
from thread_replay.reports import registry as reports
from thread_replay.reports.replay import worth_keeping
from thread_replay.storage.batch import Batch


def _listing(template: str) -> View:
    async def view(visit: Visit) -> str:
        return visit.render(template, batches=(await visit.call(BATCHES)).batches)

    return view


async def batch_list(visit: Visit) -> str:
    batches = (await visit.call(BATCHES)).batches
    spent = {record.id: await spent_by(visit.service, record) for record in batches}
    retries = {each.retry_of: each for each in batches}
    awaiting = [key for key, _ in visit.service.awaiting_approval.values()]
    return visit.render("batch-list", batches=batches, spent=spent, retries=retries, awaiting=awaiting)


def _headed(template: str) -> View:
    """A view that begins with the batch's title, state and totals."""

    async def view(visit: Visit) -> str:
        batch = await visit.service.batch(visit.slot.batch)
        return visit.render(
            template,
            status=status_of(batch, limit=1),
            record=batch.record,
            retry=visit.service.store.retry_of(batch.id) if batch.ended else None,
            total=await in_all(visit.service, batch.record) if batch.plan.builds_on else None,
            all_runs=progress_of(list(batch.each()), "work"),
            **_progress(batch),
        )

    return view


def _building_on(template: str) -> View:
    async def view(visit: Visit) -> str:
        record = visit.service.store.find_batch(visit.slot.batch)
        return visit.render(template, record=record, retry=visit.service.store.retry_of(record.id))

    return view


def _progress(batch: Batch) -> dict[str, Progress]:
    counted = batch.counted()
    return {"runs": progress_of(counted, "work"), "reviews": progress_of(counted, "review")}


async def steering(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    return visit.render("steering", team=status_of(batch, limit=1).team, ended=batch.ended)


async def grid(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    status, progress = status_of(batch), _progress(batch)
    return await to_thread.run_sync(lambda: visit.render("grid", status=status, **progress))


async def overview(visit: Visit) -> str:
    return await to_thread.run_sync(reports.overview, await visit.service.batch(visit.slot.batch))


async def detail(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    task = batch.find_task(visit.slot.task or "")
    return visit.render(
        "detail",
        report=await to_thread.run_sync(reports.detail, batch, task),
        mode=batch.plan.mode,
        tasks=list(batch.tasks),
        task=task,
        results=await to_thread.run_sync(worth_keeping, batch, task) if batch.plan.mode == "replay" else [],
    )


_OF_A_BATCH: dict[str, View] = {
    **{name: _headed(name) for name in ("heading", "runs", "results", "task")},
    **{name: _building_on(name) for name in ("retry", "extend")},
    **{view.__name__: view for view in (grid, overview, detail, steering)},
}
VIEWS: dict[str, View] = {
    **{name: frame(name) for name in ("batches", "reply", "way-back")},
    **{name: _listing(name) for name in ("pick", "latest")},
    "batch-list": batch_list,
    **{name: unless_deleted(view) for name, view in _OF_A_BATCH.items()},
}
