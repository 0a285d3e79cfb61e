"""The views of batches that were started."""

from anyio import to_thread

from thread_replay.api.batches import BATCHES, STATUS
from thread_replay.controller.page.visits import View, Visit, frame
from thread_replay.web import reports


def _listing(template: str) -> View:
    async def view(visit: Visit) -> str:
        return visit.render(template, batches=(await visit.call(BATCHES)).batches)

    return view


async def heading(visit: Visit) -> str:
    status = await visit.call(STATUS, batch=visit.slot.batch, limit=1)
    return visit.render("heading", status=status, record=visit.service.store.find_batch(status.batch))


async def grid(visit: Visit) -> str:
    return visit.render("grid", status=await visit.call(STATUS, batch=visit.slot.batch))


async def overview(visit: Visit) -> str:
    return await to_thread.run_sync(reports.overview, await visit.service.batch(visit.slot.batch))


async def detail(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    task = batch.find_task(visit.slot.task or "")
    return visit.render(
        "detail",
        report=await to_thread.run_sync(reports.detail, batch, task),
        tasks=list(batch.tasks),
        task=task,
        results=[(spec, run) for spec, run in batch.each(role="work", task=task) if run.ended and run.files],
    )


VIEWS: dict[str, View] = {
    **{name: frame(name) for name in ("batches", "runs", "results", "task")},
    **{name: _listing(name) for name in ("batch-list", "running")},
    **{view.__name__: view for view in (heading, grid, overview, detail)},
}
