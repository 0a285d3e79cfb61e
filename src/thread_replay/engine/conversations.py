"""A run's conversation with its agent: under the time limit, and charged however it ends."""

import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import TypeVar

import anyio

from thread_replay.agents.protocol import Assignment, Session
from thread_replay.agents.registry import AGENTS
from thread_replay.engine.job import Job
from thread_replay.errors import RunFailed
from thread_replay.workspace.sandbox.seal import Seal

S = TypeVar("S", bound=Session)


def assignment_of(job: Job, seal: Seal) -> Assignment:
    assert job.spec.model, "this run was planned without a model"
    return Assignment(job.caller, job.spec.model, seal, job.observe, limit=job.limit)


def converse(job: Job, assignment: Assignment) -> AbstractAsyncContextManager[Session]:
    return metered(job, AGENTS[assignment.model.agent].session(assignment))


@asynccontextmanager
async def metered(job: Job, opening: AbstractAsyncContextManager[S]) -> AsyncIterator[S]:
    limit = job.limit
    if not limit.left_usd():  # an earlier conversation of this run used it up
        await limit.renew()
    seconds, began, cut_short = job.batch.plan.seconds_for(job.spec), time.monotonic() - limit.paused_seconds, True
    time_limit = anyio.move_on_after(seconds)  # the monotonic clock stands still while the machine sleeps
    limit.time_limits.append(time_limit)
    try:
        job.show("Starting the agent")
        with time_limit:
            async with AsyncExitStack() as stack:
                async with job.context.starting:
                    session = await stack.enter_async_context(opening)
                try:
                    yield session
                finally:
                    job.run.agent_version = session.version
                cut_short = False
        if cut_short:
            raise RunFailed("timeout", f"The run passed its time limit of {seconds / 60:g} minutes (run_minutes).")
    finally:
        limit.time_limits.remove(time_limit)
        job.run.agent_seconds = (job.run.agent_seconds or 0) + max(time.monotonic() - limit.paused_seconds - began, 0)
        job.meter.settle(cut_short=cut_short and not limit.paused)
