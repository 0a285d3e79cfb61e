"""Keys: only what was previewed can start, and it starts once."""

import math
from functools import partial

import anyio
from anyio import to_thread

from thread_replay.api.base import Request
from thread_replay.api.previews import PlanRequest, ReplayRequest
from thread_replay.controller.deleted_state import leave_if_deleted
from thread_replay.controller.modes import mode_named
from thread_replay.controller.service import Service
from thread_replay.engine.sandbox_probe import check_sandbox
from thread_replay.errors import Refusal
from thread_replay.planning.disclosures import disclosures
from thread_replay.planning.missing import earlier_batch, is_settled, plan_retry
from thread_replay.records.base import new_id
from thread_replay.records.caller import Caller
from thread_replay.records.models import Account
from thread_replay.records.plans import Plan
from thread_replay.records.runs import BatchRecord, PreviewRecord
from thread_replay.records.usage import dollars
from thread_replay.records.work import Trial, changes, trials_of, work_digest

MOST_UNASKED_USD = 20
"""The highest cap that Codex may start without asking, unless the settings give another."""
_AS_PREVIEWED = {"folder", "setup", "moved"}
"""What a plan takes from its caller, and so what a preview keeps to plan again."""


async def keyed_plan(service: Service, caller: Caller, mode: str, request: PlanRequest) -> tuple[str, Plan]:
    """Plan a request. The same plan keeps its key until it is started, and the same work until its batch has ended."""
    store = service.store
    plan = await _plan(service, caller, mode, request)
    plan.briefing.caveats += await to_thread.run_sync(disclosures, plan, mode_named(plan.mode).judges(plan), caller)
    for text in await _try_sandbox(service, caller, plan):
        plan.warn("sandbox", text)
    arguments = request.model_dump(mode="json", exclude_defaults=True)
    preview = PreviewRecord(key=new_id(), mode=mode, request=arguments, **caller.model_dump(include=_AS_PREVIEWED))
    for twin in [] if request.again else same_work(service, plan):
        # A running batch moves the measured rates, and so the default cap, without being different work.
        if (running := service.queue.schedulers.get(twin.id)) and request.cap_usd in (None, twin.cap_usd):
            theirs = {name: getattr(running.batch.plan, name) for name in ("cap_usd", "tasks", "runs")}
            return twin.key, plan.model_copy(update=theirs)
    for earlier in reversed(store.index.previews.values()):
        if earlier.request == arguments and not store.batch_of(earlier.key):
            kept = store.previewed_plan(earlier.key)
            if not changes(kept, plan) and (plan.cap_usd, plan.estimate_usd) == (kept.cap_usd, kept.estimate_usd):
                preview.key = earlier.key
                break
    store.add_preview(preview, plan)  # also under an old key, whose caveats may be out of date
    return preview.key, plan


def same_work(service: Service, plan: Plan) -> list[BatchRecord]:
    """The batches that do what this plan does: any that is running, and then the others, latest first."""
    work = work_digest(plan)
    found = [batch for batch in reversed(service.store.index.batches.values()) if batch.work == work]
    return sorted(found, key=lambda batch: batch.state != "running")


async def stand_in(service: Service, twins: list[BatchRecord]) -> BatchRecord | None:
    """The batch of the same work that a start returns in place of a new one. One with no result does not count."""
    for twin in twins:
        paid = [is_settled(spec, run) for spec, run in (await service.batch(twin.id)).own() if spec.model]
        if twin.state == "running" or any(paid) or (twin.state == "complete" and not paid):
            return twin
    return None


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


def as_previewed(caller: Caller, preview: PreviewRecord) -> Caller:
    return caller.model_copy(update=preview.model_dump(include=_AS_PREVIEWED) | {"at_work": True})


async def planned_again(service: Service, caller: Caller, key: str) -> Plan:
    """Today's plan for a key's request. It refuses where that is not what was previewed, or could not be sealed."""
    plan, preview = service.store.previewed_plan(key), service.store.index.previews[key]
    request = mode_named(preview.mode).request.model_validate(preview.request | {"cap_usd": plan.cap_usd})
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_try_sandbox, service, caller, plan)
            fresh = await _plan(service, as_previewed(caller, preview), preview.mode, request, previewed=plan)
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
    if moved := changes(plan, fresh):
        cause = f"The preview is out of date. Changed since: {'; '.join(moved)}."
        raise Refusal(cause, "Nothing was started. Have it priced again, and approve the new price.")
    return fresh


async def launch(service: Service, caller: Caller, key: str, plan: Plan) -> BatchRecord:
    settings = service.planner(caller).settings
    batch = await to_thread.run_sync(service.store.lay_out_batch, key, plan, caller.thread)
    service.store.save_batch(batch.record)
    service.queue.submit(batch, service.hooks(plan.mode), caller, settings)
    mode_named(plan.mode).begin(batch, partial(service.queue.enqueue, service.queue.schedulers[batch.id]))
    service.tasks.start_soon(leave_if_deleted, batch, service.queue)
    return batch.record


async def _try_sandbox(service: Service, caller: Caller, plan: Plan) -> list[str]:
    return await check_sandbox(plan, caller, service.store.folder, service.planner(caller).settings)


async def _plan(service: Service, caller: Caller, mode: str, request: Request, previewed: Plan | None = None) -> Plan:
    planner = service.planner(caller, service.store.index.rates)
    planner.previewed, service.planning = previewed, None
    if isinstance(request, ReplayRequest) and request.retry:
        earlier = await earlier_batch(request.retry, planner)
        return await plan_retry(request, earlier, mode_named(earlier.plan.mode), planner)
    return await mode_named(mode).plan(request, planner)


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


def _check_cap(given: float, previewed: float) -> None:
    if not math.isclose(given, previewed, rel_tol=1e-9):
        cause = f"The cap ${given} is not the previewed cap of ${previewed}."
        raise Refusal(cause, "Repeat the previewed cap, or preview again with the cap you want.")


def allowance_used(plan: Plan, account: Account) -> float | None:
    """The fullest window that the plan's models draw on."""
    models = [model for spec in plan.own_runs for model in spec.models]
    return account.allowance_used_by({model.name for model in models if model.agent == account.agent})


def _check_allowance(plan: Plan) -> None:
    for account in plan.accounts:
        if (used := allowance_used(plan, account) or 0) >= plan.allowance_share:
            cause = f"{used:.0%} of the allowance at {account.provider} is used."
            raise Refusal(cause, f"No run starts past {plan.allowance_share:.0%}: wait, or raise allowance_share.")
