"""What the runs of one batch share while it is running."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import anyio

from thread_replay.engine.bases import Bases
from thread_replay.engine.sandbox_probe import access_for, probed
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.settings import Settings
from thread_replay.storage.batch import Batch
from thread_replay.workspace.sandbox.access import Access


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
        self.withdraw: Callable[[str, str], None] | None = None
        """Set while the batch is in the queue. See `BatchScheduler.withdraw_unneeded`."""
        self.bases = Bases(batch, caller)
        self.failed_installs: dict[str, str] = {}
        """Why, so that the other runs with that lockfile do not try again."""
        self._access: Access | None = None

    async def access(self) -> Access:
        """Without a sandbox of Codex's that works, `claude:` models still run, and each test says why it cannot."""
        async with self.locks["access"]:
            if self._access is None:
                state = self.batch.state_folder
                self._access = await access_for(self.batch.plan.tasks, self.caller, state, self.settings)
                with suppress(Refusal):
                    self._access = await probed(self._access, self.caller, state)
        return self._access
