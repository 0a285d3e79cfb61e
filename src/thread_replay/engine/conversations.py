"""A run's conversation with its agent: under the time limit, and charged however it ends."""

import math
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import TypeVar

import anyio
from anyio import to_thread

from thread_replay.agents.base import Session
from thread_replay.agents.protocol import Assignment
from thread_replay.agents.registry import AGENTS
from thread_replay.engine.job import Job
from thread_replay.engine.mishaps import Mishaps
from thread_replay.engine.workspaces import mask_evidence
from thread_replay.errors import RunFailed
from thread_replay.workspace.sandbox.seal import Seal

S = TypeVar("S", bound=Session)
START_SECONDS = 600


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
        job.meter.settle(cut_short=cut_short and not limit.paused)
