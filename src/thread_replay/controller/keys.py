"""Keys: only what was previewed can start, and it starts once."""

import math

from anyio import to_thread

from thread_replay.api.base import Request
from thread_replay.api.previews import PlanRequest, ReplayRequest
from thread_replay.api.rehearsals import RehearseRequest
from thread_replay.controller.service import Service
from thread_replay.engine.sandbox_probe import check_sandbox
from thread_replay.errors import Refusal
from thread_replay.modes import mode_named
from thread_replay.modes.missing import earlier_batch, plan_retry
from thread_replay.modes.rehearsal.plan import REHEARSAL
from thread_replay.records.base import new_id
from thread_replay.records.caller import Caller
from thread_replay.records.plans import Plan
from thread_replay.records.runs import BatchRecord, PreviewRecord


async def keyed_plan(service: Service, caller: Caller, mode: str, request: PlanRequest) -> tuple[str, Plan]:
    """Plan a request. The same plan keeps its key until its batch has ended."""
    store = service.store
    plan = await _plan(service, caller, mode, request)
    plan.caveats += await _try_sandbox(service, caller, plan)
    arguments = request.model_dump(mode="json", exclude_defaults=True, exclude={"again"})
    preview = PreviewRecord(key=new_id(), mode=mode, request=arguments, folder=caller.folder, setup=caller.setup)
    for earlier in reversed(store.index.previews.values()):
        batch = store.batch_of(earlier.key)
        if earlier.request != arguments or (batch and (batch.state != "running" or request.again)):
            continue
        # A running batch moves the measured rates, and so the default cap, without being a different request.
        kept = store.previewed_plan(earlier.key)
        if not plan.moved_since(kept) and (
            batch or (plan.cap_usd, plan.estimate_usd) == (kept.cap_usd, kept.estimate_usd)
        ):
            return earlier.key, kept
    store.add_preview(preview, plan)
    return preview.key, plan


def running_twin(service: Service, key: str) -> str | None:
    """A running batch of the same request as this key's, whatever its cap."""
    previews = service.store.index.previews

    def work(of: str) -> object:
        return previews[of].folder, previews[of].request | {"cap_usd": None}

    batches = (scheduler.batch.record for scheduler in service.queue.schedulers.values())
    return next((each.id for each in batches if each.key in previews and work(each.key) == work(key)), None)


async def start_key(service: Service, caller: Caller, prefix: str, cap_usd: float) -> tuple[BatchRecord, bool]:
    """The key's batch, and whether it had been started before."""
    store = service.store
    async with service.starting:
        key = store.find_key(prefix)
        if record := store.batch_of(key):
            _check_cap(cap_usd, record.cap_usd)
            return record, True
        # The stored plan is the one that runs, so its estimates and cap stay as they were approved.
        plan = store.previewed_plan(key)
        _check_cap(cap_usd, plan.cap_usd)
        if plan.retry_of and (other := store.retry_of(plan.retry_of)):
            raise Refusal(f"Batch {plan.retry_of} was already retried, as {other.id}.", "Follow or retry that batch.")
        _check_allowance(await _planned_again(service, caller, key))
        return await _launch(service, caller, key, plan), False


async def rehearse_key(service: Service, caller: Caller, prefix: str) -> BatchRecord:
    """The key stays unused. While its rehearsal runs, asking again gives that."""
    async with service.starting:
        key = service.store.find_key(prefix)
        for batch in (scheduler.batch for scheduler in service.queue.schedulers.values()):
            if batch.plan.mode == REHEARSAL and batch.plan.details["key"] == key:
                return batch.record
        if key not in service.store.index.previews:
            raise Refusal(f"The preview {key} has expired.", "Preview again, and rehearse the new key.")
        await _planned_again(service, caller, key)
        plan = await mode_named(REHEARSAL).plan(RehearseRequest(key=key), service.planner(caller))
        return await _launch(service, caller, new_id(), plan)


async def _planned_again(service: Service, caller: Caller, key: str) -> Plan:
    """Today's plan for a key's request. It refuses where that is not what was previewed, or could not be sealed."""
    plan, preview = service.store.previewed_plan(key), service.store.index.previews[key]
    request = mode_named(preview.mode).request.model_validate(preview.request | {"cap_usd": plan.cap_usd})
    as_previewed = caller.model_copy(update={"folder": preview.folder, "at_work": True, "setup": preview.setup})
    fresh = await _plan(service, as_previewed, preview.mode, request)
    if moved := fresh.moved_since(plan):
        cause = f"The preview is out of date. Changed since: {'; '.join(moved)}."
        raise Refusal(cause, "Nothing was started. Preview again, and approve the new key.")
    await _try_sandbox(service, caller, plan, afresh=True)
    return fresh


async def _launch(service: Service, caller: Caller, key: str, plan: Plan) -> BatchRecord:
    settings = service.planner(caller).settings
    batch = await to_thread.run_sync(service.store.lay_out_batch, key, plan, caller.thread)
    service.store.save_batch(batch.record)
    service.queue.submit(batch, service.hooks(plan.mode), caller, settings)
    return batch.record


async def _try_sandbox(service: Service, caller: Caller, plan: Plan, *, afresh: bool = False) -> list[str]:
    return await check_sandbox(plan, caller, service.store.folder, service.planner(caller).settings, afresh=afresh)


async def _plan(service: Service, caller: Caller, mode: str, request: Request) -> Plan:
    planner = service.planner(caller, service.store.index.rates)
    if isinstance(request, ReplayRequest) and request.retry:
        earlier = await earlier_batch(request.retry, planner)
        return await plan_retry(request, earlier, mode_named(earlier.plan.mode), planner)
    return await mode_named(mode).plan(request, planner)


def _check_cap(given: float, previewed: float) -> None:
    if not math.isclose(given, previewed, rel_tol=1e-9):
        cause = f"The cap ${given} is not the previewed cap of ${previewed}."
        raise Refusal(cause, "Repeat the previewed cap, or preview again with the cap you want.")


def _check_allowance(plan: Plan) -> None:
    for account in plan.accounts:
        if (account.allowance_used or 0) >= plan.allowance_share:
            cause = f"{account.allowance_used:.0%} of the allowance at {account.provider} is used."
            raise Refusal(cause, f"No run starts past {plan.allowance_share:.0%}: wait, or raise allowance_share.")
