"""Saving a batch's results where the user asks, exporting its tasks for Harbor, and importing Harbor's trials."""

from collections import Counter
from pathlib import Path
from typing import get_args

import anyio
from anyio import to_thread

from thread_replay.api.exports import Exported, ExportRequest, Format, ending_of
from thread_replay.api.harbor import Imported, ImportRequest
from thread_replay.controller.reports import write_report
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.harbor.exporting.folder import export_folder
from thread_replay.harbor.importing.batches import key_of, write_batch
from thread_replay.harbor.importing.job_folder import read_job
from thread_replay.records.caller import Caller

_importing = anyio.Lock()  # two imports of one job must make one batch


async def export(service: Service, caller: Caller, request: ExportRequest) -> Exported:
    if request.format == "harbor":
        return await _export_for_harbor(service, caller, request)
    batch = await service.batch(request.batch)
    target = caller.path(request.output) if request.output else None
    kind = request.format or _format_of(target)
    path = await write_report(batch, kind)
    if target:
        if target.is_dir():
            target /= f"thread-replay-{batch.id}.{ending_of(kind)}"
        await to_thread.run_sync(_copy, path, target, request.overwrite)
    next_step = "It holds prompts and code. Read it before passing it on: only credentials of known shapes are masked."
    if kind == "markdown":
        next_step = "Paste it where you like. It holds no prompts or code."
    text = path.read_text(encoding="utf-8") if kind == "markdown" and not target else None
    return Exported(batch=batch.id, format=kind, path=target or path, text=text, next_step=next_step)


def _format_of(target: Path | None) -> Format:
    ending = target.suffix.lower()[1:] if target and not target.is_dir() else ""
    formats: dict[str, Format] = {
        "": "html",
        "htm": "html",
        "md": "markdown",
        **{name: name for name in get_args(Format)},
    }
    if ending not in formats:
        raise Refusal(
            f"There is no export format for files ending in .{ending}.", "Give `format`: html, json, csv or markdown."
        )
    return formats[ending]


def _copy(source: Path, target: Path, overwrite: bool) -> None:
    data = source.read_bytes()
    try:
        with target.open("wb" if overwrite else "xb") as file:
            file.write(data)
    except FileExistsError as error:
        raise Refusal(f"{target} exists.", "Choose another name, or set `overwrite`.") from error
    except OSError as error:
        raise Refusal(f"Cannot write {target}: {error.strerror}.", f"Choose another place, or use {source}.") from error


async def _export_for_harbor(service: Service, caller: Caller, request: ExportRequest) -> Exported:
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
            batch = await to_thread.run_sync(write_batch, job, store.folder, service.prices(caller), caller)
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
