"""Exporting a batch's tasks for Harbor, and importing its trials."""

from anyio import to_thread

from thread_replay.api.exports import Exported, ExportRequest
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.harbor.exporting.folder import export_folder
from thread_replay.records.caller import Caller


async def export_tasks(service: Service, caller: Caller, request: ExportRequest) -> Exported:
    if not request.output:
        raise Refusal("An export for Harbor is a folder.", "Name a new one as `output`.")
    batch, target = await service.batch(request.batch), caller.path(request.output)
    folder = await to_thread.run_sync(export_folder, batch, target, caller)
    next_step = "The folder holds your code and prompts. No cap reaches Harbor: use a provider key that has a limit."
    return Exported(batch=batch.id, format="harbor", path=target, harbor=folder, next_step=next_step)
