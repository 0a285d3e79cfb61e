"""The views of batches that were started.

They do not call the status operation. A tab acts as the Codex thread that opened it, so that call would mark a team's
new messages as read by its leader.
"""

from anyio import to_thread

from thread_replay.api.batches import BATCHES
from thread_replay.controller.handlers.batches import status_of
from thread_replay.controller.page.visits import View, Visit, frame
from thread_replay.web import reports


def _listing(template: str) -> View:
    async def view(visit: Visit) -> str:
        return visit.render(template, batches=(await visit.call(BATCHES)).batches)

    return view


def _headed(template: str) -> View:
    """A view that begins with the batch's title, state and totals."""

    async def view(visit: Visit) -> str:
        batch = await visit.service.batch(visit.slot.batch)
        return visit.render(template, status=status_of(batch, limit=1), record=batch.record)

    return view


async def grid(visit: Visit) -> str:
    status = status_of(await visit.service.batch(visit.slot.batch))
    return await to_thread.run_sync(lambda: visit.render("grid", status=status))


async def overview(visit: Visit) -> str:
    return await to_thread.run_sync(reports.overview, await visit.service.batch(visit.slot.batch))


async def detail(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    task = batch.find_task(visit.slot.task or "")
    work = batch.each(role="work", task=task)
    return visit.render(
        "detail",
        report=await to_thread.run_sync(reports.detail, batch, task),
        mode=batch.plan.mode,
        tasks=list(batch.tasks),
        task=task,
        results=[(spec, run) for spec, run in work if batch.plan.mode == "replay" and run.ended and run.files],
    )


VIEWS: dict[str, View] = {
    "batches": frame("batches"),
    **{name: _listing(name) for name in ("pick", "latest", "batch-list")},
    **{name: _headed(name) for name in ("heading", "runs", "results", "task")},
    **{view.__name__: view for view in (grid, overview, detail)},
}
