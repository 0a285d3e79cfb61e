"""Wind a team up, whether it was finished, aborted, capped or cut off by a crash."""

from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from thread_replay.engine.context import BatchContext
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.runs import BatchState
from thread_replay.settings import Settings
from thread_replay.storage.batch import Batch
from thread_replay.team.leader import keep_repairs, remove_leader_workspace
from thread_replay.team.perform import keep_work
from thread_replay.team.roster import archive_threads
from thread_replay.team.team import Team
from thread_replay.team.view import is_whole
from thread_replay.workspace.git.commands import GitError


async def finish(batch: Batch) -> BatchState:
    """A team only ends by being stopped, which completes it if all of its work is merged."""
    team = Team.of(batch)
    team.closed = True
    if team.merging:
        team.merging[1].cancel()
    async with team.locks["merge"]:
        if host := team.record.host:  # without one, nothing was ever started
            context = BatchContext(batch, host.caller, Settings(deny=host.deny), anyio.CapacityLimiter(1))
            await _keep_open_work(team, context)
            await archive_threads(team, context, team.record.workers)
        team.save()
    return "complete" if batch.record.state == "stopped" and is_whole(team) else batch.record.state


async def _keep_open_work(team: Team, context: BatchContext) -> None:
    for worker in team.record.workers:
        with _reported(context.batch, worker.name):
            if worker.at_work and (workspace := team.workspace_of(worker, context)):
                await keep_work(team, worker, workspace)
                context.batch.save(team.run_of(worker))
    with _reported(context.batch, "the leader"):
        await keep_repairs(team, context, "Keep the work that the leader left uncommitted")
    await remove_leader_workspace(team)


@contextmanager
def _reported(batch: Batch, whose: str) -> Iterator[None]:
    try:
        yield
    except (Refusal, RunFailed, GitError, OSError) as error:
        batch.report(f"The latest work of {whose} could not be kept: {error}")
