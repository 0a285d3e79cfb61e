"""The long poll: a tab says what it has seen, and is answered when there is more."""

from collections.abc import Awaitable, Callable

import anyio

from thread_replay.controller.service import Service
from thread_replay.records.base import Record, digest

POLL_SECONDS = 20
RECHECK_SECONDS = 1
"""How often to look again, since nothing signals that a batch was started or deleted."""


class Seen(Record):
    """What a tab last drew, as version marks. A mark that has changed since means there is more to draw."""

    batch: str | None = None
    changes: str = ""
    """Any change in the batch, down to a run's activity."""
    news: str = ""
    """A run of the batch ended. Without a batch: any batch began, ended or was deleted."""
    deleted: bool = False


async def next_change(service: Service, seen: Seen) -> Seen:
    async def changed() -> None:
        while _current(service, seen.batch) == seen:
            scheduler = service.queue.schedulers.get(seen.batch or "")
            with anyio.move_on_after(RECHECK_SECONDS):
                await (scheduler.batch.changes if scheduler else service.queue.batch_ended).wait()

    with anyio.move_on_after(POLL_SECONDS):
        await _first_of(changed, service.leaving.wait)
    return _current(service, seen.batch)


def _current(service: Service, batch: str | None) -> Seen:
    if scheduler := service.queue.schedulers.get(batch or ""):
        return Seen(batch=batch, changes=str(scheduler.batch.changes.count), news=str(scheduler.batch.news.count))
    records = [each for each in service.store.index.batches.values() if batch in (None, each.retry_of)]
    mark = digest([(each.id, each.state) for each in records])
    spending = "" if batch else sum(each.batch.changes.count for each in service.queue.schedulers.values())
    return Seen(batch=batch, changes=f"{mark} {spending}", news=mark, deleted=is_deleted(service, batch))


def is_deleted(service: Service, batch: str | None) -> bool:
    if not batch or batch in service.queue.schedulers:
        return False
    return not any(name.startswith(batch) for name in service.store.index.batches)


async def _first_of(*waits: Callable[[], Awaitable[None]]) -> None:
    async def wait_for(wait: Callable[[], Awaitable[None]]) -> None:
        await wait()
        tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        for wait in waits:
            tasks.start_soon(wait_for, wait)
