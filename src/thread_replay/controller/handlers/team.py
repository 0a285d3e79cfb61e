"""What a leader does to its team."""

import anyio

from thread_replay.api.team import (
    LEADER,
    Merge,
    Merged,
    MergeRequest,
    Replaced,
    ReplaceRequest,
    SendRequest,
    Sent,
)
from thread_replay.controller.service import Service
from thread_replay.engine.context import BatchContext
from thread_replay.engine.scheduler import BatchScheduler
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.settings import load_settings
from thread_replay.team.mail import from_leader
from thread_replay.team.merge import merge
from thread_replay.team.roster import replace_worker, serving_worker
from thread_replay.team.team import Team
from thread_replay.team.view import next_step, view

MERGE_SECONDS = 270  # Codex gives up on a tool after 300
_WAIT = "Wait with status and wait_seconds=45."


async def send(service: Service, caller: Caller, request: SendRequest) -> Sent:
    team = await _team(service, caller, request.batch)
    _running_scheduler(service, team)
    if request.worker is None and not request.decision:
        raise Refusal("The message is to no one.", "Name a `worker`, or set `decision` to tell them all.")
    worker = None if request.worker is None else serving_worker(team, request.worker)
    delivery = from_leader(team, worker, request.message, decision=request.decision)
    return Sent(batch=team.batch.id, delivery=delivery, next_step=_WAIT)


async def replace(service: Service, caller: Caller, request: ReplaceRequest) -> Replaced:
    team = await _team(service, caller, request.batch)
    old, new = await replace_worker(team, service.queue, _running_scheduler(service, team), request)
    return Replaced(
        batch=team.batch.id,
        worker=new.name,
        run=new.run,
        base=new.start,
        retired_run=old.run,
        retired_branch=old.branch,
        retired_commit=old.commit,
        next_step=_WAIT,
    )


async def merge_worker(service: Service, caller: Caller, request: MergeRequest) -> Merged:
    """Merge a worker's branch, and answer `pending` if that takes too long for one call.

    A team that has ended can still merge, so that neither a cap nor a crash strands work that was paid for.
    """
    team = await _team(service, caller, request.batch)
    worker = None if request.worker.strip().casefold() == LEADER else team.find(request.worker)
    if worker and not team.run_of(worker).ended:
        raise Refusal(f"{worker.name} is still at work.", "Wait for its report, or stop its run, and then merge.")
    scheduler = service.queue.schedulers.get(team.batch.id)
    context = (
        scheduler.context
        if scheduler
        else BatchContext(team.batch, caller, load_settings(caller.config_file), service.queue.cores)
    )
    outcome, over = Merge(worker=worker.name if worker else LEADER), anyio.Event()

    async def see_it_through() -> None:
        try:
            async with service.serving():
                await merge(team, context, worker, request.message, outcome)
        finally:
            service.merging.remove(team.batch.id)
        over.set()

    async with service.starting:  # `clean` and `delete` hold it while they work
        service.merging.append(service.store.find_batch(team.batch.id).id)
    service.tasks.start_soon(see_it_through)
    with anyio.move_on_after(MERGE_SECONDS):
        await over.wait()
    seen = view(team.batch)
    if not over.is_set():
        step = _WAIT
    elif outcome.merged:
        step = next_step(seen, ended=team.batch.ended)
    else:
        step = "The integration branch is as it was. Deal with the error, then merge again."
    if outcome.outside_ownership:
        step = f"Check the changes outside its ownership. {step}"
    details = {"branch": seen.branch, "review_path": seen.review_path, "pending": not over.is_set(), "next_step": step}
    return Merged.model_validate({"batch": team.batch.id, **details, **dict(outcome)})


async def _team(service: Service, caller: Caller, typed: str | None) -> Team:
    """The team that `typed` names. By default, a Codex thread gets the team it leads, and a terminal the latest."""
    teams = {each.id: each.leader for each in service.store.index.batches.values() if each.mode == "team"}
    if not teams:
        raise Refusal("No team has been started.", "Preview one, and start its key.")
    latest, own = list(teams)[-1], [team for team, leader in teams.items() if caller.thread in (None, leader)]
    if not (typed or own):
        raise Refusal("This thread leads no team.", f"To take one over, name it in `batch`. The latest is {latest}.")
    batch = await service.batch(typed or max(reversed(own), key=lambda team: team in service.queue.schedulers))
    if batch.id not in teams:
        raise Refusal(f"Batch {batch.id} is a {batch.plan.mode}, not a team.", f"The latest team is {latest}.")
    return Team.of(batch)


def _running_scheduler(service: Service, team: Team) -> BatchScheduler:
    scheduler = service.queue.schedulers.get(team.batch.id)
    if scheduler is None or scheduler.closed:
        remedy = "Merge what is worth keeping, and preview a new team with its branch as `base`."
        raise Refusal(f"Team {team.batch.id} has ended, and its workers with it.", remedy)
    return scheduler
