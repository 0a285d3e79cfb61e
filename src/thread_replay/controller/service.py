"""The controller's shared state, which every handler is given: the store, the queue and the history catalogs."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from anyio import to_thread
from anyio.abc import TaskGroup

from thread_replay.controller.modes import mode_named
from thread_replay.controller.passes import Passes
from thread_replay.controller.reports import write_reports
from thread_replay.engine.endings import recover
from thread_replay.engine.prices import PriceBook
from thread_replay.engine.queue import Queue
from thread_replay.engine.scheduler import Hooks
from thread_replay.errors import Refusal
from thread_replay.history.catalog import Catalog
from thread_replay.planning.planner import Planner
from thread_replay.records.caller import Address, Caller
from thread_replay.records.usage import Rate
from thread_replay.settings import load_settings
from thread_replay.storage.batch import Batch
from thread_replay.storage.store import Store

log = logging.getLogger(__name__)


class Service:
    def __init__(self, state: Path, address: Address, tasks: TaskGroup) -> None:
        self.address = address
        self.tasks = tasks
        self.store = Store(state)
        self.queue = Queue(self.store, tasks)
        self.passes = Passes()
        self.leaving = anyio.Event()
        self.starting = anyio.Lock()
        """The lock that is held from looking a key up to starting it."""
        self.merging: list[str] = []
        """The team of each merge that is under way. A team that has ended can still merge."""
        self.awaiting_approval: dict[str, tuple[str, str | None]] = {}
        """The starts that need a person's approval, by work digest: the key, and the Codex thread that asked."""
        self.planning: str | None = None
        """What the latest preview said that it is doing."""
        self.calls = 0
        self._calls_ever = 0
        self._recovering = anyio.Lock()
        self._catalogs: dict[tuple[Path, ...], Catalog] = {}

    @property
    def activity(self) -> int:
        """A count that grows with each call and each ended batch. While it stands still, the controller is idle."""
        return self._calls_ever + self.queue.batch_ended.count

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Wrap one call. First, batches that a crashed controller left marked as running are ended as interrupted."""
        self.calls += 1
        self._calls_ever += 1
        try:
            async with self._recovering:
                await self._recover()
            yield
        finally:
            self.calls -= 1

    async def batch(self, prefix: str | None) -> Batch:
        try:
            record = self.store.find_batch(prefix)
        except Refusal:  # even with replay.json damaged, what is spending can be watched and stopped
            running = [scheduler.batch for name, scheduler in self.queue.schedulers.items() if prefix in (None, name)]
            if len(running) == 1:
                return running[0]
            raise
        if scheduler := self.queue.schedulers.get(record.id):
            return scheduler.batch
        return await to_thread.run_sync(Batch.read, record, self.store.folder)

    def hooks(self, name: str) -> Hooks:
        mode = mode_named(name)
        return Hooks(mode.perform, mode.finish, write_reports, mode.select)

    def catalog(self, caller: Caller) -> Catalog:
        homes = caller.agent_homes
        if (key := tuple(homes.values())) not in self._catalogs:
            self._catalogs[key] = Catalog(homes, self.store.folder / "cache")
        return self._catalogs[key]

    def prices(self, caller: Caller) -> PriceBook:
        return PriceBook(load_settings(caller.config_file).prices, self.store.prices)

    def planner(self, caller: Caller, rates: Mapping[str, Rate] | None = None) -> Planner:
        settings = load_settings(caller.config_file)
        prices = PriceBook(settings.prices, self.store.prices)
        return Planner(caller, settings, prices, rates or {}, self.catalog(caller), self.store, self._note_planning)

    def _note_planning(self, doing: str) -> None:
        self.planning = doing

    async def _recover(self) -> None:
        try:
            records = list(self.store.index.batches.values())
        except Refusal:
            return  # the operations that need replay.json refuse by themselves
        for record in [r for r in records if r.state == "running" and r.id not in self.queue.schedulers]:
            try:
                batch = await to_thread.run_sync(Batch.read, record, self.store.folder)
                await recover(self.store, batch, self.hooks(record.mode))
            except (Refusal, OSError) as error:  # one damaged batch must not block the others
                log.warning("Batch %s could not be recovered: %s", record.id, error)
