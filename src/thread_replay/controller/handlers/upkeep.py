"""Deleting batches, reclaiming space, and leaving."""

from anyio import to_thread

from thread_replay.api.base import Request, Result
from thread_replay.api.upkeep import DeleteRequest, Reclaimed
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.storage.housekeeping import leftovers, remove


async def delete(service: Service, caller: Caller, request: DeleteRequest) -> Reclaimed:
    async with service.starting:
        record = service.store.find_batch(request.batch)
        if record.id in service.queue.schedulers:
            raise Refusal(f"Batch {record.id} is running.", "Stop it first.")
        if record.id in service.merging:
            raise Refusal(f"Team {record.id} is in the middle of a merge.", "Delete it when the merge is over.")
        service.store.forget_batch(record)
        freed = await to_thread.run_sync(remove, [service.store.folder / "batches" / record.id])
    return Reclaimed(freed_bytes=freed, next_step=f"Batch {record.id} is deleted.")


async def clean(service: Service, caller: Caller, request: Request) -> Reclaimed:
    async with service.starting:
        batches = service.store.index.batches
        running = [batch.id for batch in batches.values() if batch.state == "running"] + service.merging
        freed = await to_thread.run_sync(lambda: remove(leftovers(service.store.folder, batches, running)))
    return Reclaimed(freed_bytes=freed, next_step="Patches, logs and reports stay until you delete their batch.")


async def quit_when_idle(service: Service, caller: Caller, request: Request) -> Result:
    if service.queue.schedulers or service.merging or service.starting.locked():
        raise Refusal("A batch is running.", "Stop it first, or let it finish: the controller then leaves by itself.")
    service.leaving.set()
    return Result(next_step="The controller has ended. The next command starts a new one.")
