"""What the runs of one batch share while it is running."""

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import anyio
from anyio import to_thread

from thread_replay.engine.bases import Bases
from thread_replay.engine.batch import Batch
from thread_replay.records.caller import Caller
from thread_replay.records.plans import RunSpec
from thread_replay.settings import Settings
from thread_replay.workspace.seal import private_paths


class BatchContext:
    def __init__(self, batch: Batch, caller: Caller, settings: Settings, cores: anyio.CapacityLimiter) -> None:
        self.batch = batch
        self.caller = caller
        self.settings = settings
        self.cores = cores
        """Held by setup scripts and test suites, over all batches."""
        self.starting = anyio.CapacityLimiter(os.cpu_count() or 1)
        """Held by an agent as it starts. Runs that start in step would compete for the cores at every later step."""
        self.locks: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)
        """For work that several runs need and only one should do."""
        self.enqueue: Callable[[RunSpec], None] | None = None
        """Set while the batch is in the queue. See `Queue.enqueue`."""
        self.bases = Bases(batch, caller)
        self._private: tuple[Path, ...] | None = None

    async def private(self) -> tuple[Path, ...]:
        async with self.locks["private"]:
            if self._private is None:
                repos = {repo for task in self.batch.plan.tasks for repo in task.roots}
                state, extra = self.batch.state_folder, self.settings.deny
                self._private = await to_thread.run_sync(private_paths, self.caller, state, repos, extra)
        return self._private
