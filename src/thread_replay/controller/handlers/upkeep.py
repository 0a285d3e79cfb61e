"""Deleting batches, reclaiming space, and leaving."""

from anyio import to_thread

from thread_replay.api.base import Request, Result
from thread_replay.api.upkeep import DeleteRequest, Reclaimed
from thread_replay.controller.modes import MODES
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.storage.housekeeping import leftovers, remove, traces_of, unused_inputs
from thread_replay.workspace.slots import Slots


async def delete(service: Service, caller: Caller, request: DeleteRequest) -> Reclaimed:
    async with service.starting:
        record = service.store.find_batch(request.batch)
        if record.id in service.queue.schedulers:
            raise Refusal(f"Batch {record.id} is running.", "Stop it first.")
        if record.id in service.merging:
            raise Refusal(f"Team {record.id} is in the middle of a merge.", "Delete it when the merge is over.")
        store = service.store
        tryouts = [name for name, mode in MODES.items() if mode.is_tryout]
        records, keys = await to_thread.run_sync(traces_of, record, store, tryouts)
        files = [store.folder / place / each.id for each in records for place in ("batches", "work")]
        # The files go first, which makes room for the new index.
        freed = await to_thread.run_sync(remove, [*files, *map(store.preview_path, keys)])
        store.forget(records, keys)
        freed += await to_thread.run_sync(lambda: remove(unused_inputs(store.folder, "pulls")))
        await to_thread.run_sync(Slots.of(store.folder).tidy)
    exports = store.folder / "exports"
    kept = f" Exports for Harbor stay in {exports}, for their import." if any(exports.glob("*")) else ""
    return Reclaimed(freed_bytes=freed, next_step=f"Batch {record.id} is deleted.{kept}")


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
