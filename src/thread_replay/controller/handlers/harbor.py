"""Exporting a batch's tasks for Harbor, and importing its trials."""

from collections import Counter

import anyio
from anyio import to_thread

from thread_replay.api.exports import Exported, ExportRequest
from thread_replay.api.harbor import Imported, ImportRequest
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.harbor.exporting.folder import export_folder
from thread_replay.harbor.importing.batches import key_of, lay_out
from thread_replay.harbor.importing.job_folder import read_job
from thread_replay.records.caller import Caller

_importing = anyio.Lock()  # two imports of one job must make one batch


async def export_tasks(service: Service, caller: Caller, request: ExportRequest) -> Exported:
    if not request.output:
        raise Refusal("An export for Harbor is a folder.", "Name a new one as `output`.")
    batch, target = await service.batch(request.batch), caller.path(request.output)
    folder = await to_thread.run_sync(export_folder, batch, target, caller)
    next_step = "The folder holds your code and prompts. No cap reaches Harbor: use a provider key that has a limit."
    return Exported(batch=batch.id, format="harbor", path=target, harbor=folder, next_step=next_step)


async def import_job(service: Service, caller: Caller, request: ImportRequest) -> Imported:
    store = service.store
    job = await to_thread.run_sync(read_job, caller.path(request.job_folder), store.folder)
    async with _importing:
        if earlier := store.batch_of(key_of(job)):
            batch = await service.batch(earlier.id)
        else:
            batch = await to_thread.run_sync(lay_out, job, store.folder, service.prices(caller), caller)
            store.save_batch(batch.record)
    runs = batch.runs.values()
    return Imported(
        batch=batch.id,
        state=batch.record.state,
        already_imported=earlier is not None,
        counts=Counter(run.state for run in runs),
        imported_usd=sum(run.spend.reported_usd for run in runs) or None,
        unpriced_trials=sum(run.agent_seconds is not None and run.spend.known_usd is None for run in runs),
        next_step=f"To test and review the results, run `thread-replay preview --extend {batch.id}`.",
    )
