"""Retiring workers: one, to hire its replacement, or all, when the team ends."""

from collections.abc import Iterator
from contextlib import contextmanager

import anyio
from anyio import to_thread

from thread_replay.agents.codex.persistent import archive
from thread_replay.api.team import LEADER, Message, ReplaceRequest
from thread_replay.engine import budget
from thread_replay.engine.context import BatchContext
from thread_replay.engine.queue import Queue
from thread_replay.engine.scheduler import BatchScheduler
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.base import new_id
from thread_replay.records.runs import BatchState
from thread_replay.records.usage import dollars
from thread_replay.settings import Settings
from thread_replay.storage.batch import Batch
from thread_replay.team.leader import keep_repairs, remove_leader_workspace
from thread_replay.team.mail import deliver, mark_answered, stop_waiting
from thread_replay.team.perform import keep_work
from thread_replay.team.publishing import Publisher
from thread_replay.team.record import Worker
from thread_replay.team.team import Team
from thread_replay.team.view import is_fully_merged
from thread_replay.team.workspaces import NOTES, WORKSPACE_ERRORS

LONGEST_NOTES = 16_000


def serving_worker(team: Team, typed: str) -> Worker:
    worker = team.find(typed)
    if worker.retired:
        raise Refusal(f"Run {worker.run} was retired.", f"Name its replacement, {worker.name}.")
    return worker


async def replace_worker(
    team: Team, queue: Queue, scheduler: BatchScheduler, request: ReplaceRequest
) -> tuple[Worker, Worker]:
    """Retire a worker, and start another in its role. Returns the two."""

    async def start() -> str:
        if request.base is None:
            return team.record.tip
        publisher = await to_thread.run_sync(Publisher, team, scheduler.context.caller.env)
        return await to_thread.run_sync(publisher.for_team, request.base)

    await team.open_branches(scheduler.context)
    await start()  # a bad commit must be refused before anyone is retired
    old = serving_worker(team, request.worker)
    _check_room(team, old)
    old.retired = request.reason or "the leader replaced it"
    queue.stop(scheduler, old.run, f"it was retired ({old.retired})")
    while not team.run_of(old).ended:
        await team.batch.news.wait()
    if not old.at_work:  # or else its work could not be kept, and the end of the team tries again
        old.has_workspace = False
        await to_thread.run_sync(team.batch.slots.release, team.batch.work_folder / old.run)
    await _archive_threads(team, scheduler.context, [old])

    generation = sum(each.name == old.name for each in team.record.workers) + 1
    role = old.role.model_copy(update={"brief": request.brief or old.role.brief})
    new = Worker(run=new_id(), role=role, branch=f"workers/{old.name}.{generation}", start=await start())
    await to_thread.run_sync(team.branches.move, new.branch, new.start)
    new.handover = _handover(team, old, new)
    new.inbox = [*team.record.decisions, *(message for message in old.inbox if message.kind != "decision")]
    if request.message:
        new.inbox.append(Message(sender=LEADER, to=new.name, kind="message", text=request.message))
        team.record.messages.append(new.inbox[-1])
    queue.enqueue(scheduler, team.batch.specs[old.run].model_copy(update={"id": new.run}))
    team.record.workers.append(new)
    mark_answered(team, old)
    _tell_the_others(team, old, new)
    team.save()
    return old, new


def _check_room(team: Team, old: Worker) -> None:
    """Refuse a replacement that could never fit under the cap, since it would end the whole team."""
    batch, run = team.batch, team.run_of(old)
    needed = batch.specs[old.run].estimate.usd
    conversation = budget.Conversation(run.spend, needed, batch.dearest_usd)
    owed = budget.final_charge(conversation, cut_short=True) if run.unsettled else run.spend
    left = batch.left_usd - (owed.charged_usd - run.spend.charged_usd)
    if needed > left:
        cause = f"A new worker is estimated at {dollars(needed)}, and {dollars(max(left, 0))} of the cap would be left."
        raise Refusal(cause, f"{old.name} was not retired. Send it a message instead, or finish its part yourself.")


async def _archive_threads(team: Team, context: BatchContext, workers: list[Worker]) -> None:
    threads = [thread for worker in workers if not worker.archived for thread in worker.threads]
    try:
        if threads:
            await archive(context.caller, threads)
    except (RunFailed, Refusal) as error:
        team.batch.report(f"The Codex threads {', '.join(threads)} could not be archived: {error}")
    else:
        for worker in workers:
            worker.archived = True
    team.save()


def _handover(team: Team, old: Worker, new: Worker) -> str:
    kept = "You start from its work." if new.start == old.commit else "Work of its that was not merged may be missing."
    text = f"You replace an earlier worker in this role, which was retired: {old.retired}\n{kept}"
    path = team.batch.run_folder(old.run) / NOTES
    if path.exists():
        text += f" Its notes:\n\n{path.read_text(errors='replace')[-LONGEST_NOTES:]}"
    return text


def _tell_the_others(team: Team, old: Worker, new: Worker) -> None:
    text = (
        f"{old.name} was replaced: {old.retired}\nThe new worker has the same name and owns the same files. It starts "
        f"from commit {new.start[:12]}, and has not seen what you told the old one."
    )
    notice = Message(sender=LEADER, to=None, kind="notice", text=text)
    team.record.messages.append(notice)
    for worker in team.serving:
        if worker is not new:
            deliver(team, worker, notice, wake=stop_waiting(worker, old.name))


async def finish(batch: Batch) -> BatchState:
    """Keep all open work and archive the threads, whether the team was stopped, capped or cut off by a crash.

    Returns the batch's state: a team that was stopped with all of its work merged is complete.
    """
    team = Team.of(batch)
    team.closed = True
    if team.merging:
        team.merging[1].cancel()
    async with team.locks["merge"]:
        if host := team.record.host:  # without one, nothing was ever started
            context = BatchContext(batch, host.caller, Settings(deny=host.deny), anyio.CapacityLimiter(1))
            await _keep_open_work(team, context)
            await _archive_threads(team, context, team.record.workers)
        team.save()
    return "complete" if batch.record.state == "stopped" and is_fully_merged(team) else batch.record.state


async def _keep_open_work(team: Team, context: BatchContext) -> None:
    for worker in team.record.workers:
        with _reporting_errors(context.batch, worker.name):
            if worker.at_work and (workspace := team.workspace_of(worker, context)):
                await keep_work(team, worker, workspace)
                context.batch.save(team.run_of(worker))
    with _reporting_errors(context.batch, "the leader"):
        await keep_repairs(team, context, "Keep the work that the leader left uncommitted")
    await remove_leader_workspace(team)


@contextmanager
def _reporting_errors(batch: Batch, whose: str) -> Iterator[None]:
    try:
        yield
    except WORKSPACE_ERRORS as error:
        batch.report(f"The latest work of {whose} could not be kept: {error}")
