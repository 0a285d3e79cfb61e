"""Writing a batch's reports and metrics into its folder."""

import logging
from pathlib import Path

from anyio import to_thread

from thread_replay.api.comparisons import CompareRequest, Comparison
from thread_replay.api.exports import Format, ending_of
from thread_replay.controller.modes import mode_named
from thread_replay.errors import Refusal
from thread_replay.records.metrics import Attempt, Metrics
from thread_replay.records.work import trials_of
from thread_replay.reports.exports import as_csv, as_html, as_json, as_markdown
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import write_bytes, write_record

ALWAYS_WRITTEN: tuple[Format, ...] = ("html", "json", "csv")
log = logging.getLogger(__name__)


async def write_reports(batch: Batch) -> None:
    """Write an ended batch's metrics and reports. If recovery ends it a second time, the first metrics stand."""
    if not (path := batch.folder / "metrics.json").exists():
        await to_thread.run_sync(write_record, path, await _metrics(batch))
    for kind in ALWAYS_WRITTEN:
        await write_report(batch, kind)
    if _report_path(batch, "html", ended=False).exists():  # someone may have it open, and reload
        final = await to_thread.run_sync(_report_path(batch, "html", ended=True).read_bytes)
        await to_thread.run_sync(write_bytes, _report_path(batch, "html", ended=False), final)


async def write_report(batch: Batch, kind: Format) -> Path:
    batch = batch.with_record(batch.record)  # the batch may end meanwhile
    if kind in ("json", "markdown"):
        comparison = await comparison_of(batch, CompareRequest())
        text = await to_thread.run_sync(as_json if kind == "json" else as_markdown, batch, comparison)
    else:
        text = await to_thread.run_sync(as_html if kind == "html" else as_csv, batch)
    path = _report_path(batch, kind, ended=batch.ended)
    await to_thread.run_sync(write_bytes, path, text.encode(errors="replace"))
    return path


async def comparison_of(batch: Batch, request: CompareRequest) -> Comparison:
    """The comparison of the batch's own mode, in the shape that all modes share."""
    return Comparison(**dict(await mode_named(batch.plan.mode).compare(batch, request)))


async def compare_with_report(batch: Batch, request: CompareRequest) -> Comparison:
    comparison = await comparison_of(batch, request)
    path = _report_path(batch, "html", ended=batch.ended)
    try:
        comparison.report_path = path if batch.ended and path.exists() else await write_report(batch, "html")
    except (OSError, Refusal) as error:  # a full disk must not hide results that were paid for
        log.warning("The report of batch %s could not be written: %s", batch.id, error)
        comparison.next_step = f"The report could not be written ({error}). {comparison.next_step}"
    return comparison


def _report_path(batch: Batch, kind: Format, *, ended: bool) -> Path:
    """Where a report goes. One of a running batch has its own name, so that it cannot replace the final report."""
    return batch.folder / f"{'report' if ended else 'report-so-far'}.{ending_of(kind)}"


async def _metrics(batch: Batch) -> Metrics:
    first = batch.plan.tasks[0]
    results = {result.id: result for result in (await comparison_of(batch, CompareRequest(task=first.id))).runs}
    attempts, trials = [], trials_of(batch.specs.values())
    for spec, run in batch.each(role="work", task=first.id):
        if spec.model is None:
            continue
        result = results.get(run.id)
        attempt = Attempt(
            model=spec.model.model,
            effort=spec.model.effort,
            variant=spec.variant,
            attempt=trials[spec.id].repeat,
            state=run.state,
            failure=run.failure,
            started_at=run.started_at.timestamp() if run.started_at else None,
            ended_at=run.ended_at.timestamp() if run.ended_at else None,
            agent_seconds=run.agent_seconds,
            cost_usd=run.spend.known_usd,
            assumed_usd=run.spend.assumed_usd,
            requests=run.spend.requests,
            tokens=run.spend.tokens,
            files_changed=len(run.files),
            tests=result.tests if result else None,
            verdict=result.verdict if result else None,
        )
        attempts.append(attempt)
    return Metrics(
        mode=batch.plan.mode,
        state=batch.record.state,
        groups=len(batch.tasks),
        historical_usd=first.reference.cost_usd if first.reference else None,
        historical_basis=first.reference.cost_basis if first.reference else "unknown",
        attempts=attempts,
    )
