"""How a batch ends: in good order, or after its controller died."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from anyio import to_thread

from thread_replay.engine.limits import Meter
from thread_replay.engine.scheduler import Hooks
from thread_replay.engine.states import Progress, move, natural_end
from thread_replay.engine.workspaces import keep_patch
from thread_replay.errors import Refusal
from thread_replay.records.base import now
from thread_replay.records.runs import BatchState
from thread_replay.storage.batch import Batch
from thread_replay.storage.store import Store
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.processes import end_strays, sweep

log = logging.getLogger(__name__)


async def end_batch(store: Store, batch: Batch, hooks: Hooks, state: BatchState) -> None:
    """Let the mode finish, write the reports and remove the workspaces. Only then is the batch seen to end."""
    ended = batch.record.model_copy(update={"state": state, "ended_at": now()})
    as_ended = batch.with_record(ended)
    with _errors_reported(as_ended):
        ended.state = await hooks.finish(as_ended)
    with _errors_reported(as_ended):
        await hooks.write_reports(as_ended)
    with _errors_reported(as_ended):
        await to_thread.run_sync(batch.slots.release, batch.work_folder)
    batch.record = ended
    try:
        store.save_batch(ended)
    except (OSError, Refusal) as error:  # recovery derives the same ending from the run files later
        log.error("Saving batch %s failed: %s", batch.id, error)


@contextmanager
def _errors_reported(batch: Batch) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.error("Finishing batch %s failed", batch.id, exc_info=error)
        batch.report(f"The batch could not be wound up in full: {error}")


async def recover(store: Store, batch: Batch, hooks: Hooks) -> None:
    """End a batch that its controller left open. Nothing restarts: only the user decides to pay again."""
    interrupted = await to_thread.run_sync(_interrupt_open_runs, batch)
    if interrupted or batch.plan.open_ended:
        batch.report(f"The controller stopped during this batch. Finished runs are intact.{batch.retry_hint}")
        await end_batch(store, batch, hooks, "interrupted")
    else:
        await end_batch(store, batch, hooks, natural_end(batch.each()))


def _interrupt_open_runs(batch: Batch) -> bool:
    open_runs = [(spec, run) for spec, run in batch.each() if not run.ended]
    for process in (process for _, run in open_runs for process in run.processes):
        sweep(process)
    end_strays(batch.work_folder)
    for spec, run in open_runs:
        try:
            if spec.role == "work" and run.unsettled and (workspace := Workspace.find(batch.work_folder / run.id)):
                keep_patch(batch, run, workspace)
        except (OSError, Refusal, GitError) as error:
            run.notes.append(f"The partial patch could not be kept: {error}")
        for part, record in zip(spec.parts, run.parts, strict=False):
            Meter(batch, part, record).final_charge(cut_short=True)
        when = "during this run" if run.started_at else "before this run started"
        move(run, Progress("interrupted", f"The controller stopped {when}."))
        batch.save(run)
    return any(run.state == "interrupted" for run in batch.runs.values())
