"""What the runs of one batch share while it is running: its bases, its locks and its access to the machine."""

import os
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import anyio
from anyio import to_thread

from thread_replay.engine.sandbox_probe import access_for, probed
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.agents import HOST_AGENT
from thread_replay.records.base import digest
from thread_replay.records.caller import Caller
from thread_replay.records.plans import RunSpec
from thread_replay.records.tasks import Task
from thread_replay.settings import Settings
from thread_replay.storage.batch import Batch
from thread_replay.workspace.git.bases import Base, build_base
from thread_replay.workspace.sandbox.access import Access

MOST_KEPT = 12  # slots are few, and a mode may hold runs of every task back


class Bases:
    """The batch's base repositories. Each is built in a slot of its own, and goes when its task's last run ends."""

    def __init__(self, batch: Batch, caller: Caller) -> None:
        self._batch = batch
        self._caller = caller
        self._built: dict[str, Base] = {}
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)
        self._tasks: defaultdict[str, set[str]] = defaultdict(set)
        """The tasks that have asked for each base. Those with the same baseline share one."""
        self._holders: dict[str, str] = {}
        """The task of each run that is under way."""
        self._finished: set[str] = set()
        """Runs that have let go of their base, which they do before they are recorded as ended."""

    async def of(self, task: Task) -> Base:
        key = digest((task.repo, task.baseline))
        self._tasks[key].add(task.id)
        async with self._locks[key]:
            if key not in self._built:
                self._built[key] = await to_thread.run_sync(self._build, key, task)
            return self._built[key]

    @asynccontextmanager
    async def held_by(self, run: RunSpec) -> AsyncIterator[None]:
        """Keep a run's base during the block. A batch that takes new runs, as a team does, keeps all until it ends."""
        self._holders[run.id] = run.task
        try:
            yield
        finally:
            del self._holders[run.id]
            self._finished.add(run.id)
            if not self._batch.plan.open_ended:
                with anyio.CancelScope(shield=True):
                    await self._release_unused()

    async def _release_unused(self) -> None:
        """Remove the bases that no run will need, and the oldest of those that are kept for waiting runs."""
        needed = {spec.task for spec, run in self._batch.each() if not run.ended and spec.id not in self._finished}
        kept = [key for key in self._built if not self._tasks[key].isdisjoint(needed)][-MOST_KEPT:]
        for key in [key for key in self._built if key not in kept]:
            async with self._locks[key]:
                if key in self._built and self._tasks[key].isdisjoint(self._holders.values()):
                    del self._built[key]
                    await to_thread.run_sync(self._batch.slots.release, self._owner(key))

    def _build(self, key: str, task: Task) -> Base:
        assert task.baseline, "blocked tasks are never planned"
        slots, owner = self._batch.slots, self._owner(key)
        try:
            return build_base(slots.take(owner), task.repo, task.baseline, self._caller.env)
        except Exception:
            slots.release(owner)
            raise

    def _owner(self, key: str) -> Path:
        return self._batch.work_folder / "bases" / key


class BatchContext:
    def __init__(self, batch: Batch, caller: Caller, settings: Settings, cores: anyio.CapacityLimiter) -> None:
        self.batch = batch
        self.caller = caller
        self.settings = settings
        self.cores = cores
        """Limits how many setup scripts and test suites run at once, over all batches."""
        self.starting = anyio.CapacityLimiter(os.cpu_count() or 1)
        """Limits how many agents start at once. Runs that start together compete for the cores at every later step."""
        self.locks: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)
        """Locks by name, for work that several runs need and only one should do."""
        self.bases = Bases(batch, caller)
        self.failed_installs: dict[str, str] = {}
        """Error message by install key, so that later runs fail at once."""
        self._access: Access | None = None

    async def access(self) -> Access:
        """What the batch's sealed commands get of the machine. The first run that asks tries Codex's sandbox.

        Where that fails, so does the run, unless the batch has no Codex model. Each test then says why it cannot run.
        """
        async with self.locks["access"]:
            if self._access is None:
                plan, state = self.batch.plan, self.batch.state_folder
                access = await access_for(plan.tasks, self.caller, state, self.settings)
                try:
                    access = await probed(access, self.caller, state)
                except Refusal as refusal:
                    if any(spec.model and spec.model.agent == HOST_AGENT for spec in plan.own_runs):
                        raise RunFailed("sandbox", str(refusal)) from refusal
                    access = replace(access, codex_refusal=refusal)
                self._access = access
        return self._access
