"""Starting a key: only what was previewed and approved can start, and it starts once."""

import math
from functools import partial

from anyio import to_thread

from thread_replay.controller.deleted_state import leave_if_deleted
from thread_replay.controller.keys import planned_again, same_work, stand_in
from thread_replay.controller.modes import mode_named
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.records.plans import Plan
from thread_replay.records.runs import BatchRecord
from thread_replay.records.usage import dollars
from thread_replay.records.work import Trial, trials_of, work_digest

MOST_UNASKED_USD = 20
"""The highest cap that Codex may start without asking, unless the settings give another."""


async def start_key(service: Service, caller: Caller, prefix: str, cap_usd: float) -> tuple[BatchRecord, bool]:
    """Start a previewed plan, unless its key or its work has a batch. Returns the batch, and whether it was there."""
    store = service.store
    async with service.starting:
        key = store.find_key(prefix)
        if record := store.batch_of(key):
            _check_cap(cap_usd, record.cap_usd)
            return record, True
        # The stored plan is the one that runs, so its estimates and cap stay as they were approved.
        plan, preview = store.previewed_plan(key), store.index.previews[key]
        _check_cap(cap_usd, plan.cap_usd)
        if not preview.request.get("again"):
            twins = same_work(service, plan)
            unseen = next((twin for twin in twins if twin.started_at > preview.made_at), None)
            if twin := unseen or await stand_in(service, twins):
                return twin, True
            _refuse_runs_in_the_making(service, plan)
        if plan.builds_on and plan.builds_on.kind == "retry" and (other := store.retry_of(plan.builds_on.batch)):
            cause = f"Batch {plan.builds_on.batch} was already retried, as {other.id}."
            raise Refusal(cause, "Follow or retry that batch.")
        _check_allowance(await planned_again(service, caller, key))
        caller = _approved(service, caller, key, plan)
        return await launch(service, caller, key, plan), False


def _refuse_runs_in_the_making(service: Service, plan: Plan) -> None:
    """Refuse a plan that would pay for a trial which a running batch of its family is making."""

    def own_trials(plan: Plan) -> set[Trial]:
        inherited = set(plan.inherited)
        return {trial for run, trial in trials_of(plan.runs).items() if run not in inherited}

    for record in service.store.family_of(plan.builds_on.batch) if plan.builds_on else []:
        if (running := service.queue.schedulers.get(record.id)) and own_trials(running.batch.plan) & own_trials(plan):
            cause = f"Batch {record.id} is making some of these runs now, so nothing was started."
            raise Refusal(cause, "Let it end, and price this once more: its runs will then be taken over.")


def _check_cap(given: float, previewed: float) -> None:
    if not math.isclose(given, previewed, rel_tol=1e-9):
        cause = f"The cap ${given} is not the previewed cap of ${previewed}."
        raise Refusal(cause, "Repeat the previewed cap, or preview again with the cap you want.")


def _check_allowance(plan: Plan) -> None:
    for account in plan.accounts:
        if (used := plan.allowance_used(account) or 0) >= plan.allowance_share:
            cause = f"{used:.0%} of the allowance at {account.provider} is used."
            raise Refusal(cause, f"No run starts past {plan.allowance_share:.0%}: wait, or raise allowance_share.")


def _approved(service: Service, caller: Caller, key: str, plan: Plan) -> Caller:
    """Refuse a cap that only a person may approve. When one approves it, the thread that asked leads the batch."""
    most = service.planner(caller).settings.approve_above_usd
    if most is None and caller.unasked:
        most = MOST_UNASKED_USD
    if most is not None and plan.cap_usd > most and not caller.in_person:
        service.awaiting_approval[work_digest(plan)] = key, caller.thread
        raise Refusal(
            f"A cap above {dollars(most)} needs the user's own approval (approve_above_usd), so nothing was started.",
            "The user can approve it on the page, which `open` now links to, or run this in a terminal of their own: "
            f"thread-replay start {key} --cap-usd {plan.cap_usd}",
        )
    _, asker = service.awaiting_approval.pop(work_digest(plan), (key, None))
    return caller.model_copy(update={"thread": asker}) if asker and caller.in_person else caller


async def launch(service: Service, caller: Caller, key: str, plan: Plan) -> BatchRecord:
    settings = service.planner(caller).settings
    batch = await to_thread.run_sync(service.store.lay_out_batch, key, plan, caller.thread)
    service.store.save_batch(batch.record)
    service.queue.submit(batch, service.hooks(plan.mode), caller, settings)
    mode_named(plan.mode).begin(batch, partial(service.queue.enqueue, service.queue.schedulers[batch.id]))
    service.tasks.start_soon(leave_if_deleted, batch, service.queue)
    return batch.record
