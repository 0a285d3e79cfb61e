"""Saving a batch's results where the user asks."""

from pathlib import Path
from typing import get_args

from anyio import to_thread

from thread_replay.api.exports import Exported, ExportRequest, Format, ending_of
from thread_replay.controller.handlers.harbor import export_tasks
from thread_replay.controller.reports import write_report
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller


async def export(service: Service, caller: Caller, request: ExportRequest) -> Exported:
    if request.format == "harbor":
        return await export_tasks(service, caller, request)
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
