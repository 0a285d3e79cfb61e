"""What the runs of one batch share while it is running."""

import os
from collections import defaultdict

import anyio

from thread_replay.engine.bases import Bases
from thread_replay.engine.sandbox_probe import access_for, probed
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.agents import HOST_AGENT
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
                self._access = access
        return self._access
