"""The one queue: at most eight active runs, over all batches and all kinds of run."""

import logging
import os
from functools import partial

import anyio
from anyio import to_thread
from anyio.abc import TaskGroup

from thread_replay.agents.protocol import Allowance, Event
from thread_replay.costs.estimates import with_sample
from thread_replay.engine.ballast import is_disk_full
from thread_replay.engine.batch import Batch, Pulse
from thread_replay.engine.endings import end_batch
from thread_replay.engine.job import Job
from thread_replay.engine.lane import Hooks, Lane, outcome
from thread_replay.engine.site import Site
from thread_replay.engine.store import Store
from thread_replay.engine.wakefulness import awake
from thread_replay.errors import FailureKind, Refusal, RunFailed
from thread_replay.records.base import now
from thread_replay.records.caller import Caller
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.settings import Settings
from thread_replay.workspace.git import GitError

CONCURRENCY = 8
_FATAL: dict[FailureKind | None, str] = {  # every later run would fail in the same way
    "login": "The provider rejected the login. Log in again, then retry the batch.",
    "quota": "The account's quota is used up. Retry the batch when it resets.",
    "disk": "The state folder cannot be written. Free some space or fix its permissions, then retry the batch.",
}
log = logging.getLogger(__name__)


class Queue:
    def __init__(self, store: Store, tasks: TaskGroup) -> None:
        self.lanes: dict[str, Lane] = {}
        self.batch_ended = Pulse()
        self._store = store
        self._tasks = tasks
        self.cores = anyio.CapacityLimiter(min(max((os.cpu_count() or 1) // 2, 1), CONCURRENCY // 2))

    def submit(self, batch: Batch, hooks: Hooks, caller: Caller, settings: Settings) -> None:
        lane = self.lanes[batch.id] = Lane(Site(batch, caller, settings, self.cores), hooks)
        lane.site.enqueue = partial(self.enqueue, lane)
        self._tasks.start_soon(self._see_through, lane)
        self.advance()

    def enqueue(self, lane: Lane, spec: RunSpec) -> None:
        """Give an open-ended batch a new run, or queue one that has ended again."""
        if lane.closed:
            raise Refusal(f"Batch {lane.batch.id} is ending and starts no more runs.", "Preview a new one.")
        batch = lane.batch
        batch.describe(spec)
        batch.specs[spec.id] = lane.waiting[spec.id] = spec
        run = batch.runs.setdefault(spec.id, Run(id=spec.id))
        run.state, run.failure, run.error, run.ended_at = "pending", None, None, None
        batch.save(run)
        self.advance()

    def stop(self, lane: Lane, run: str | None = None, because: str = "the user stopped it") -> None:
        if run is None:
            lane.batch.record.stop_reason = lane.batch.record.stop_reason or because
            lane.abort("stopped", None, because)
        elif run in lane.jobs:
            lane.jobs[run].stop(f"Stopped: {because}.")
        elif run in lane.waiting:
            lane.withdraw(run, "stopped", f"Stopped before it started: {because}.")
        self.advance()

    def advance(self) -> None:
        """Fill the free slots, favouring the batch with the fewest, and wind up batches that are over."""
        while sum(len(lane.jobs) for lane in self.lanes.values()) < CONCURRENCY:
            for lane in sorted(self.lanes.values(), key=lambda lane: len(lane.jobs)):
                if spec := lane.next_run():
                    self._start(lane, spec)
                    break
            else:
                break
        for lane in self.lanes.values():
            if lane.is_over:
                lane.closed = True
                lane.finishing.set()

    def _start(self, lane: Lane, spec: RunSpec) -> None:
        del lane.waiting[spec.id]
        job = lane.jobs[spec.id] = Job(lane.site, spec, partial(self._on_cost, lane))
        job.run.state, job.run.started_at = "running", job.run.started_at or now()
        self._tasks.start_soon(self._make, lane, job)

    def _on_cost(self, lane: Lane, event: Event | None) -> None:
        if isinstance(event, Allowance):
            lane.enforce_allowance(event.used)
        lane.enforce_cap()

    async def _make(self, lane: Lane, job: Job) -> None:
        run = job.run
        try:
            with job.scope:
                lane.batch.describe(job.spec)
                lane.batch.save(run)
                await lane.hooks.perform(job)
            if job.scope.cancelled_caught:
                run.state = "stopped"
            elif run.state == "running":
                run.state, run.error = "done", None
        except Exception as error:
            failure = _as_failure(error)
            run.state, run.failure, run.error = "failed", failure.kind, str(failure)
        run.ended_at, run.activity, run.processes = now(), None, []
        del lane.jobs[run.id]
        self._record(lane, job)
        if run.failure in _FATAL:
            lane.abort("partial", f"{_FATAL[run.failure]} ({run.error})", f"a {run.failure} failure ended the batch")
        elif lane.batch.ballast.spent_on and not lane.closed:
            lane.abort("partial", f"{_FATAL['disk']} ({lane.batch.ballast.spent_on})", "the disk is full")
        lane.batch.announce()
        self.advance()

    def _record(self, lane: Lane, job: Job) -> None:
        estimate, cost = job.spec.estimate, job.run.spend.known_usd
        try:
            lane.batch.save(job.run)
            if job.run.state == "done" and estimate.rate and estimate.units and cost:
                with self._store.editing() as ledger:
                    ledger.rates[estimate.rate] = with_sample(ledger.rates.get(estimate.rate), estimate.units, cost)
        except OSError as error:
            lane.unsaved.append(job.run)
            lane.abort("partial", f"{_FATAL['disk']} ({error})", "the state folder cannot be written")
        except Refusal as refusal:
            lane.batch.report(str(refusal))

    async def _see_through(self, lane: Lane) -> None:
        batch = lane.batch
        async with awake(lane.site.caller):
            await lane.finishing.wait()
        try:
            await to_thread.run_sync(batch.save, *lane.unsaved)
        except OSError as error:
            batch.report(f"{_FATAL['disk']} ({error})")
        natural = outcome(batch)
        verdict = lane.verdict if natural != "complete" or batch.plan.open_ended or lane.unsaved else None
        await end_batch(self._store, batch, lane.hooks, verdict or natural)
        del self.lanes[batch.id]
        batch.announce()
        self.batch_ended.beat()


def _as_failure(error: Exception) -> RunFailed:
    match error:
        case RunFailed():
            return error
        case ExceptionGroup():
            return _as_failure(error.exceptions[0])
        case GitError() | OSError():
            unwritable = is_disk_full(error) or "Read-only file system" in str(error)
            return RunFailed("disk" if unwritable else "workspace", str(error))
        case Refusal():
            return RunFailed("agent", str(error))
        case _:
            log.error("A run crashed", exc_info=error)
            return RunFailed("internal", f"A fault in Thread Replay ({error!r}); controller.log has the details.")
