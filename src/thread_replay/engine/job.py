"""A run in progress. A mode builds the run's life from it, with `workspaces` and `conversations`."""

from collections.abc import Callable

import anyio

from thread_replay.agents.protocol import Allowance, Event, Lost, Observer, Overage, Prompted, Spawned, Used
from thread_replay.engine.context import BatchContext
from thread_replay.engine.events import activity_of, log_event
from thread_replay.engine.limits import Meter, RunLimit
from thread_replay.engine.states import Progress
from thread_replay.errors import RunFailed
from thread_replay.records.base import Stored, now
from thread_replay.records.plans import RunSpec
from thread_replay.storage.files import write_record
from thread_replay.workspace.processes import identify

SHOWN_CHARACTERS = 160
AccountNews = Allowance | Overage | RunFailed
"""What a run may learn about the limits of the account that pays for it."""


class Job:
    def __init__(
        self,
        context: BatchContext,
        spec: RunSpec,
        on_charge: Callable[[float], None],
        on_pause: Callable[[], None],
        on_account_limit: Callable[[RunSpec, AccountNews], None],
    ) -> None:
        self.context, self.batch, self.caller, self.spec = context, context.batch, context.caller, spec
        self.run = self.batch.runs[spec.id]
        self.task = self.batch.task_of(spec)
        self.folder = self.batch.run_folder(spec.id)
        self.meter = Meter(self.batch, spec, self.run, on_charge)
        self.limit = RunLimit(self.batch, spec, on_pause)
        self.on_account_limit = on_account_limit
        self.watchers: list[Observer] = [self.meter.count]
        self.scope = anyio.CancelScope()
        self.stop_reason: str | None = None
        self.ending = Progress("done")
        """How the run ends if its mode returns."""

    def stop(self, why: str) -> None:
        self.stop_reason = self.stop_reason or why
        self.scope.cancel()

    def skip(self, why: str) -> None:
        """End the run as skipped when the mode returns, because there was nothing to do."""
        self.ending = Progress("skipped", why)

    def save_output(self, name: str, record: Stored) -> None:
        self.batch.disk_reserve.write(lambda: write_record(self.folder / name, record))

    def show(self, activity: str) -> None:
        self.run.activity, self.run.active_at = " ".join(activity[:1000].split())[:SHOWN_CHARACTERS], now()
        self.batch.changes.notify()

    def observe(self, event: Event) -> None:
        if isinstance(event, Spawned):
            self.run.processes += filter(None, [identify(event.pid)])
        if isinstance(event, Allowance | Overage):
            self.on_account_limit(self.spec, event)
        if activity := activity_of(event):
            self.show(activity)
        for watcher in self.watchers:
            watcher(event)
        self.batch.disk_reserve.write(lambda: log_event(self.folder, event))
        if isinstance(event, Spawned | Prompted | Used | Lost):  # what recovery from a crash needs
            self.batch.save(self.run)
            self.batch.changes.notify()
