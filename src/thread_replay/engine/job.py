"""A run in progress. A mode's performer builds a run's life from the pieces here."""

import json
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import anyio

from thread_replay.agents import AGENTS
from thread_replay.agents.protocol import Activity, Allowance, Assignment, Event, Lost, Prompted, Session, Spawned, Used
from thread_replay.costs import budget
from thread_replay.engine.context import BatchContext
from thread_replay.errors import RunFailed
from thread_replay.records.base import Stored, now
from thread_replay.records.files import write_record
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.workspace.processes import identify
from thread_replay.workspace.seal import Seal
from thread_replay.workspace.slots import SLOT_PATTERN

S = TypeVar("S", bound=Session)
LOGGED_CHARACTERS = 20_000
SHOWN_CHARACTERS = 160
_NOISE = re.compile(rf"^\S*sh -l?c |/\S*{SLOT_PATTERN}/open/work/[^/]+/")  # the shell, and the way to the workspace


class Job:
    def __init__(self, context: BatchContext, spec: RunSpec, on_cost: Callable[[Event | None], None]) -> None:
        self.context = context
        self.batch = context.batch
        self.caller = context.caller
        self.spec = spec
        self.run = self.batch.runs[spec.id]
        self.task = self.batch.tasks[spec.task]
        self.folder = self.batch.run_folder(spec.id)
        self.scope = anyio.CancelScope()
        self.spending = spec.model is not None
        """Whether the budget still holds money back for this run."""
        self.watchers: list[Callable[[Event], None]] = []
        """Also told of each event."""
        self._on_cost = on_cost

    @property
    def active(self) -> budget.Active:
        return budget.Active(self.run.spend, self.spec.estimate.usd)

    def stop(self, why: str) -> None:
        if not self.scope.cancel_called:
            self.run.error = why
            self.scope.cancel()

    def skip(self, why: str) -> None:
        """Called by a performer that finds nothing to do, before it returns."""
        self.run.state, self.run.error = "skipped", why

    def save_output(self, name: str, record: Stored) -> None:
        self.batch.disk_reserve.write(lambda: write_record(self.folder / name, record))

    def show(self, activity: str) -> None:
        self.run.activity, self.run.active_at = " ".join(activity[:1000].split())[:SHOWN_CHARACTERS], now()
        self.batch.changes.notify()

    def assignment(self, seal: Seal) -> Assignment:
        assert self.spec.model, "this run was planned without a model"
        return Assignment(self.caller, self.spec.model, seal, self.observe)

    def agent(self, assignment: Assignment) -> AbstractAsyncContextManager[Session]:
        return self.metered(AGENTS[assignment.model.agent].session(assignment))

    @asynccontextmanager
    async def metered(self, opening: AbstractAsyncContextManager[S]) -> AsyncIterator[S]:
        """A conversation under the time limit, which is charged when it ends."""
        seconds = self.batch.plan.run_seconds
        began, cut_short = time.monotonic(), True
        self.spending = True
        self.show("Starting the agent")
        try:
            with anyio.move_on_after(seconds):  # the monotonic clock stands still while the machine sleeps
                async with AsyncExitStack() as stack:
                    async with self.context.starting:
                        session = await stack.enter_async_context(opening)
                    yield session
                    cut_short = False
            if cut_short:
                raise RunFailed("timeout", f"The run passed its time limit of {seconds / 60:g} minutes (run_minutes).")
        finally:
            self.run.agent_seconds = (self.run.agent_seconds or 0) + time.monotonic() - began
            settle(self.spec, self.run, cut_short=cut_short)
            self.spending = False
            self._on_cost(None)

    def observe(self, event: Event) -> None:
        match event:
            case Spawned(pid):
                self.run.processes += filter(None, [identify(pid)])
            case Prompted():
                self.run.unsettled = True
                self.show("Waiting for the model")
            case Used(tokens):
                assert self.spec.model
                self.run.spend = budget.after_request(
                    self.active, tokens, self.batch.plan.prices[self.spec.model.model]
                )
                self._on_cost(event)
            case Lost():
                self.run.spend = budget.after_loss(self.active)
                self._on_cost(event)
            case Allowance():
                self._on_cost(event)
            case Activity("output", _):
                self.show("Waiting for the model")
            case Activity(kind, text):
                self.show(f"{kind.capitalize()}: {_NOISE.sub('', text[:1000])}")
        for watcher in self.watchers:
            watcher(event)
        self._log(event)
        if isinstance(event, Spawned | Prompted | Used | Lost):  # what recovery from a crash needs
            self.batch.save(self.run)
            self.batch.changes.notify()

    def _log(self, event: Event) -> None:
        fields = {k: v[:LOGGED_CHARACTERS] if isinstance(v, str) else v for k, v in asdict(event).items()}
        line = json.dumps({"at": now().isoformat(), "event": type(event).__name__.lower(), **fields})
        self.batch.disk_reserve.write(lambda: _append(self.folder / "events.jsonl", line))


def _append(path: Path, line: str) -> None:
    with path.open("a") as log:
        log.write(line + "\n")


def settle(spec: RunSpec, run: Run, *, cut_short: bool) -> None:
    if run.unsettled:
        run.spend = budget.settled(budget.Active(run.spend, spec.estimate.usd), cut_short=cut_short)
        run.unsettled = False
