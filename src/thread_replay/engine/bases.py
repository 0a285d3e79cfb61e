"""The bases of a running batch. Each is built in a slot of its own, and goes when its task's last run ends."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from anyio import to_thread

from thread_replay.records.base import digest
from thread_replay.records.caller import Caller
from thread_replay.records.plans import RunSpec
from thread_replay.records.tasks import Task
from thread_replay.storage.batch import Batch
from thread_replay.workspace.git.bases import Base, build_base

MOST_KEPT = 12  # slots are few, and a mode may hold runs of every task back


class Bases:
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
