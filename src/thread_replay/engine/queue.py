"""The one queue: at most eight active runs, over all batches and all kinds of run."""

import logging
import os

import anyio
from anyio import to_thread
from anyio.abc import TaskGroup

from thread_replay.engine import budget
from thread_replay.engine.context import BatchContext
from thread_replay.engine.endings import end_batch
from thread_replay.engine.estimates import with_sample
from thread_replay.engine.job import Job
from thread_replay.engine.keep_awake import keep_awake
from thread_replay.engine.scheduler import CONCURRENCY, BatchScheduler, Hooks
from thread_replay.engine.states import Progress, failed, move, natural_end
from thread_replay.errors import FailureKind, Refusal, RunFailed
from thread_replay.records.caller import Caller
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.usage import dollars
from thread_replay.settings import Settings
from thread_replay.storage.batch import Batch, ChangeSignal
from thread_replay.storage.disk_reserve import is_disk_full
from thread_replay.storage.store import Store
from thread_replay.workspace.git.commands import GitError

_FATAL: dict[FailureKind | None, str] = {  # every later run would fail in the same way
    "variant": "A variant is not active, so no model was called. Correct it, then preview again.",
    "disk": "The state folder cannot be written. Free some space or fix its permissions, then retry the batch.",
}
log = logging.getLogger(__name__)


class Queue:
    def __init__(self, store: Store, tasks: TaskGroup) -> None:
        self.schedulers: dict[str, BatchScheduler] = {}
        self.batch_ended = ChangeSignal()
        self._store = store
        self._tasks = tasks
        self.cores = anyio.CapacityLimiter(min(max((os.cpu_count() or 1) // 2, 1), CONCURRENCY // 2))

    def submit(self, batch: Batch, hooks: Hooks, caller: Caller, settings: Settings) -> None:
        scheduler = self.schedulers[batch.id] = BatchScheduler(BatchContext(batch, caller, settings, self.cores), hooks)
        self._tasks.start_soon(self._end_when_over, scheduler)
        self.advance()

    def enqueue(self, scheduler: BatchScheduler, spec: RunSpec) -> None:
        """Give an open-ended batch a new run, or queue one that has ended again."""
        if scheduler.closed:
            raise Refusal(f"Batch {scheduler.batch.id} is ending and starts no more runs.", "Preview a new one.")
        batch = scheduler.batch
        batch.describe(spec)
        batch.specs[spec.id] = scheduler.waiting[spec.id] = spec
        if (run := batch.runs.setdefault(spec.id, Run(id=spec.id))).ended:
            move(run, Progress("pending"))
        batch.save(run)
        self.advance()

    def stop(self, scheduler: BatchScheduler, run: str | None = None, because: str = "the user stopped it") -> None:
        if run is None:
            scheduler.batch.record.stop_reason = scheduler.batch.record.stop_reason or because
            scheduler.abort("stopped", None, because)
        elif run in scheduler.jobs:
            scheduler.jobs[run].stop(f"Stopped: {because}.")
        elif run in scheduler.waiting:
            scheduler.withdraw(run, "stopped", f"Stopped before it started: {because}.")
        self.advance()

    def advance(self) -> None:
        """Fill the free slots, favouring the batch with the fewest, and wind up batches that are over."""
        for scheduler in self.schedulers.values():
            scheduler.resume_paused()
        while sum(len(scheduler.jobs) for scheduler in self.schedulers.values()) < CONCURRENCY:
            for scheduler in sorted(self.schedulers.values(), key=lambda scheduler: len(scheduler.jobs)):
                if spec := scheduler.next_run():
                    self._start(scheduler, spec)
                    break
            else:
                break
        for scheduler in self.schedulers.values():
            if scheduler.is_over:
                scheduler.closed = True
                scheduler.finishing.set()
            elif scheduler.awaits_selection and not scheduler.asking:
                scheduler.asking = True
                self._tasks.start_soon(self._select, scheduler)

    async def _select(self, scheduler: BatchScheduler) -> None:
        await scheduler.select()
        scheduler.asking = False
        self.advance()

    def _start(self, scheduler: BatchScheduler, spec: RunSpec) -> None:
        job = Job(scheduler.context, spec, scheduler.enforce_cap, self.advance, scheduler.enforce_account_limit)
        if spec.model:
            job.limit.grant(scheduler.limit_for(spec) or 0)
        del scheduler.waiting[spec.id]
        scheduler.jobs[spec.id] = job
        move(job.run, Progress("running"))
        self._tasks.start_soon(self._perform, scheduler, job)

    async def _perform(self, scheduler: BatchScheduler, job: Job) -> None:
        batch, run = scheduler.batch, job.run
        try:
            with job.scope, job.limit.stalls_uncounted():
                batch.describe(job.spec)
                batch.save(run)
                async with scheduler.context.bases.held_by(job.spec):
                    await scheduler.hooks.perform(job)
            move(run, _stopped(job) if job.scope.cancelled_caught else job.ending)
        except Exception as error:
            failure = _as_failure(error)
            move(run, failed(failure.kind, str(failure)))
            job.on_account_limit(job.spec, failure)
        del scheduler.jobs[run.id]
        scheduler.outdated = True
        self._record(scheduler, job)
        if fatal := _FATAL.get(run.failure):
            scheduler.abort("partial", f"{fatal} ({run.error})", f"a {run.failure} failure ended the batch")
        elif batch.disk_reserve.spent_on and not scheduler.closed:
            scheduler.abort("partial", f"{_FATAL['disk']} ({batch.disk_reserve.spent_on})", "the disk is full")
        batch.announce()
        self.advance()

    def _record(self, scheduler: BatchScheduler, job: Job) -> None:
        estimate, cost = job.spec.estimate, job.run.spend.known_usd
        try:
            scheduler.batch.save(job.run)
            if job.run.state == "done" and estimate.rate and estimate.units and cost:
                with self._store.editing() as index:
                    index.rates[estimate.rate] = with_sample(index.rates.get(estimate.rate), estimate.units, cost)
        except OSError as error:
            scheduler.unsaved.append(job.run)
            scheduler.abort("partial", f"{_FATAL['disk']} ({error})", "the state folder cannot be written")
        except Refusal as refusal:
            scheduler.batch.report(str(refusal))

    async def _end_when_over(self, scheduler: BatchScheduler) -> None:
        batch = scheduler.batch
        async with keep_awake(scheduler.context.caller):
            await scheduler.finishing.wait()
        try:
            await to_thread.run_sync(batch.save, *scheduler.unsaved)
        except OSError as error:
            batch.report(f"{_FATAL['disk']} ({error})")
        natural = natural_end(batch.each())
        end_state = scheduler.end_state if natural != "complete" or batch.plan.open_ended else None
        await end_batch(self._store, batch, scheduler.hooks, end_state or natural)
        del self.schedulers[batch.id]
        batch.announce()
        self.batch_ended.notify()


def _stopped(job: Job) -> Progress:
    """How a stopped run ends: as its model's own failure if it had run away, and otherwise as nobody's."""
    spec, spend = job.spec, job.run.spend
    if spec.role != "work" or job.batch.plan.open_ended or not budget.ran_away(spend, spec.estimate.usd):
        return Progress("stopped", job.stop_reason)
    spent = f"It had spent {dollars(spend.reported_usd)} without finishing, against an estimate of"
    return Progress("stopped", f"{job.stop_reason} {spent} {dollars(spec.estimate.usd)}.", "runaway")


def _as_failure(error: Exception) -> RunFailed:
    match error:
        case RunFailed():
            return error
        case ExceptionGroup():
            return _as_failure(error.exceptions[0])
        case PermissionError():
            return RunFailed("setup", str(error))
        case GitError() | OSError():
            unwritable = is_disk_full(error) or "Read-only file system" in str(error)
            return RunFailed("disk" if unwritable else "workspace", str(error))
        case Refusal():
            return RunFailed("agent", str(error))
        case _:
            log.error("A run crashed", exc_info=error)
            return RunFailed("internal", f"A fault in Thread Replay ({error!r}); controller.log has the details.")
