"""A run's conversation with its agent: under the time limit, and charged however it ends."""

import math
import shutil
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

import anyio
from anyio import to_thread

from thread_replay.agents.base import Session
from thread_replay.agents.protocol import Activity, Answered, Assignment, Event, Lost, Prompted, Used
from thread_replay.agents.registry import AGENTS
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import mask_evidence
from thread_replay.errors import RunFailed
from thread_replay.workspace.sandbox.seal import Seal

S = TypeVar("S", bound=Session)
START_SECONDS = 600
EXCUSING_SHARE = 0.1  # of the time limit
SILENT_SECONDS = 600  # a request that says nothing for this long is not being worked on
SLEEP_SECONDS = 30
NO_SPACE = "No space left on device"
FULL_BYTES, NEARLY_FULL_BYTES = 2**18, 2**30


class Mishaps:
    """Notices what goes wrong around a conversation, so that its model is not blamed for it.

    An agent rides out a lost network by trying again, and a full disk looks to it like any failed command. Either would
    otherwise end as the model's timeout, or as its poor result.
    """

    def __init__(self, clock: Callable[[], float], workspaces: Path) -> None:
        self._clock, self._workspaces = clock, workspaces
        self._heard_at = clock()
        self._wall_offset = time.time() - time.monotonic()  # it grows while the machine sleeps
        self._lost_seconds = 0.0
        self._retrying = self._requesting = False

    def notice(self, event: Event) -> None:
        """Count the time before and after each retry as lost, and raise RunFailed if the disk has filled up."""
        if not isinstance(event, Prompted | Used | Lost | Answered | Activity):
            return
        kind, text = (event.kind, event.text) if isinstance(event, Activity) else (None, "")
        is_retry, now = kind == "retry" or isinstance(event, Lost), self._clock()
        if is_retry or self._retrying:
            self._lost_seconds += now - self._heard_at
        self._heard_at, self._retrying = now, is_retry
        self._requesting = kind == "output" or isinstance(event, Prompted | Answered)
        if kind == "output" or isinstance(event, Answered):
            self._check_disk(NEARLY_FULL_BYTES if NO_SPACE in text else FULL_BYTES)

    def timeout(self, seconds: float) -> RunFailed:
        """The failure of a conversation that ran out of time. It is the model's if nothing else explains it."""
        limit, silence = f"its time limit of {seconds / 60:g} minutes", self._clock() - self._heard_at
        is_cut_off = self._retrying or (self._requesting and silence > SILENT_SECONDS)
        if self._lost_seconds + (silence if is_cut_off else 0) > EXCUSING_SHARE * seconds:
            return RunFailed("network", f"The run passed {limit} after losing time to a provider that did not answer.")
        if time.time() - time.monotonic() - self._wall_offset > SLEEP_SECONDS:
            return RunFailed("machine", f"The machine slept during the run, which then passed {limit}.")
        return RunFailed("timeout", f"The run passed {limit} (`run_minutes`).")

    def _check_disk(self, least_bytes: int) -> None:
        if shutil.disk_usage(self._workspaces).free < least_bytes:
            raise RunFailed("disk", f"The disk that holds {self._workspaces} filled up during the run.")


def assignment_of(job: Job, seal: Seal) -> Assignment:
    assert job.spec.model, "this run was planned without a model"
    return Assignment(job.caller, job.spec.model, seal, job.observe, limit=job.limit)


@asynccontextmanager
async def converse(job: Job, assignment: Assignment) -> AsyncIterator[Session]:
    """Open a metered session with the assignment's agent."""
    if assignment.seal.read_only:
        await to_thread.run_sync(mask_evidence, assignment.seal.workspace, job.task)
    async with metered(job, AGENTS[assignment.model.agent].session(assignment)) as session:
        yield session


@asynccontextmanager
async def metered(job: Job, opening: AbstractAsyncContextManager[S]) -> AsyncIterator[S]:
    """Open a session, hold it to the run's time limit, and make its final charge however it ends."""
    limit, seconds = job.limit, job.batch.plan.seconds_for(job.spec)
    if not limit.left_usd():  # an earlier conversation of this run used it up
        await limit.renew()
    began, cut_short, mishaps = limit.clock(), True, None
    time_limit = anyio.move_on_after(max(seconds, START_SECONDS))
    limit.time_limits.append(time_limit)
    try:
        job.show("Starting the agent")
        with time_limit:
            async with AsyncExitStack() as stack:
                async with job.context.starting:
                    session = await stack.enter_async_context(opening)
                time_limit.deadline = anyio.current_time() + seconds  # the wait to start is not the model's
                began, mishaps = limit.clock(), Mishaps(limit.clock, job.batch.slots.folder)
                job.watchers.append(mishaps.notice)
                try:
                    yield session
                finally:
                    job.watchers.remove(mishaps.notice)
                    job.run.agent_version = session.version
                time_limit.deadline, cut_short = math.inf, False
        if cut_short:
            raise mishaps.timeout(seconds) if mishaps else RunFailed("agent", "The agent did not finish starting.")
    finally:
        limit.time_limits.remove(time_limit)
        job.run.agent_seconds = (job.run.agent_seconds or 0) + max(limit.clock() - began, 0)
        job.meter.final_charge(cut_short=cut_short and not limit.paused)
