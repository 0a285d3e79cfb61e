"""One running batch in the queue: which of its runs may start, and when it must end."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio

from thread_replay.agents.protocol import Allowance, Event
from thread_replay.costs import budget
from thread_replay.engine.batch import Batch
from thread_replay.engine.context import BatchContext
from thread_replay.engine.job import Job
from thread_replay.engine.states import Progress, move
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import BatchState, Run, RunState
from thread_replay.records.usage import dollars


@dataclass(frozen=True)
class Hooks:
    """All that the engine knows of a mode."""

    perform: Callable[[Job], Awaitable[None]]
    finish: Callable[[Batch], Awaitable[BatchState]]
    """Called when no run is open, also after a crash, while the work folder exists. Returns the batch's last state."""
    write_reports: Callable[[Batch], Awaitable[None]]


class BatchScheduler:
    def __init__(self, context: BatchContext, hooks: Hooks) -> None:
        self.context = context
        self.batch = context.batch
        self.hooks = hooks
        self.jobs: dict[str, Job] = {}
        self.waiting = {spec.id: spec for spec in self.batch.plan.own_runs}
        self.unsaved: list[Run] = []
        """Runs that ended without starting. Saving a thousand at once would delay stopping the active ones."""
        self.closed = False
        self.finishing = anyio.Event()
        self.end_state: BatchState | None = None

    @property
    def is_over(self) -> bool:
        return not self.jobs and not self.waiting and (self.closed or not self.batch.plan.open_ended)

    def next_run(self) -> RunSpec | None:
        """The first run that is ready and fits. Paid runs keep their order, so a capped batch holds whole tasks."""
        spending = [job.meter.active for job in self.jobs.values() if job.meter.spending]
        held_up: RunSpec | None = None
        reserved = 0.0  # for earlier runs that are not ready yet, such as a task's reviews
        for spec in self.waiting.values():
            if held_up and spec.model:
                continue
            if not all(self.batch.runs[other].ended for other in spec.after):
                reserved += spec.estimate.usd
                continue
            unspent = max(spec.estimate.usd - self.batch.runs[spec.id].spend.charged_usd, 0)
            if not spec.model or budget.fits(
                unspent + reserved, self.batch.spent_usd, spending, self.batch.plan.cap_usd
            ):
                return spec
            if not spending and not reserved:
                self._close_on_cap(f"The next run is estimated at {dollars(unspent)}, which does not fit under")
                return self.next_run()
            held_up = spec
        return None

    def enforce_cap(self) -> None:
        spending = [job for job in self.jobs.values() if job.meter.spending and not job.scope.cancel_called]
        if budget.exhausted(self.batch.spent_usd, [job.meter.active for job in spending], self.batch.plan.cap_usd):
            self._close_on_cap("Spend, with what is held back for requests in flight, reached")
            for job in spending:
                job.stop("Stopped at the cap.")

    def enforce_allowance(self, event: Event) -> None:
        share = self.batch.plan.allowance_share
        if isinstance(event, Allowance) and event.used >= share and any(s.model for s in self.waiting.values()):
            problem = f"{event.used:.0%} of the subscription's allowance is used, and no run starts past {share:.0%}."
            self.close("capped", f"{problem} Retry when it resets, or raise allowance_share.", "the allowance ran low")

    def close(self, end_state: BatchState, problem: str | None, because: str, *, paid_only: bool = True) -> None:
        """Start no more runs. Those that call no model may go on, so that finished results still get their tests."""
        self.closed = True
        if self.end_state is None:
            self.end_state = end_state
            if problem:
                self.batch.report(problem)
        for spec in [spec for spec in self.waiting.values() if spec.model or not paid_only]:
            self.withdraw(spec.id, "skipped", f"Not started: {because}.")

    def abort(self, end_state: BatchState, problem: str | None, because: str) -> None:
        self.close(end_state, problem, because, paid_only=False)
        for job in self.jobs.values():
            job.stop(f"Stopped: {because}.")

    def withdraw(self, run_id: str, state: RunState, why: str) -> None:
        del self.waiting[run_id]
        move(self.batch.runs[run_id], Progress(state, why))
        self.unsaved.append(self.batch.runs[run_id])
        self.batch.announce()

    def _close_on_cap(self, what: str) -> None:
        problem = f"{what} the cap of {dollars(self.batch.plan.cap_usd)}.{self.batch.retry_hint}"
        self.close("capped", problem, "the cap was reached")
