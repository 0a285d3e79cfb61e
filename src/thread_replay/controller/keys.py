"""Keys: only what was previewed can start, and it starts once."""

import math

from thread_replay.api.previews import PlanRequest
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.modes import mode_named
from thread_replay.records.base import new_id
from thread_replay.records.caller import Caller
from thread_replay.records.plans import Plan
from thread_replay.records.runs import BatchRecord, PreviewRecord


async def keyed_plan(service: Service, caller: Caller, mode: str, request: PlanRequest) -> tuple[str, Plan]:
    """Plan a request. The same plan keeps its key until its batch has ended."""
    store = service.store
    arguments = request.model_dump(mode="json", exclude_defaults=True, exclude={"again"})

    def earlier(state: str | None) -> list[PreviewRecord]:
        asked = (mode, arguments, caller.setup)
        same = [each for each in store.ledger.previews.values() if (each.mode, each.request, each.setup) == asked]
        return [each for each in reversed(same) if getattr(store.batch_of(each.key), "state", None) == state]

    for running in [] if request.again else earlier("running"):
        plan = store.previewed_plan(running.key)
        fresh = await mode_named(mode).plan(request, service.planner(caller, running.rates))
        if not fresh.moved_since(plan):
            return running.key, plan
    rates = dict(store.ledger.rates)
    plan = await mode_named(mode).plan(request, service.planner(caller, rates))
    rates = {name: rates[name] for spec in plan.runs if (name := spec.estimate.rate) and name in rates}
    for unstarted in earlier(None):
        if (unstarted.rates, unstarted.folder) == (rates, caller.folder) and not plan.moved_since(
            store.previewed_plan(unstarted.key)
        ):
            return unstarted.key, plan
    preview = PreviewRecord(
        key=new_id(), mode=mode, request=arguments, folder=caller.folder, setup=caller.setup, rates=rates
    )
    store.add_preview(preview, plan)
    return preview.key, plan


async def start_key(service: Service, caller: Caller, prefix: str, cap_usd: float) -> tuple[BatchRecord, bool]:
    """The key's batch, and whether it had been started before."""
    store = service.store
    async with service.starting:
        key = store.find_key(prefix)
        if record := store.batch_of(key):
            _check_cap(cap_usd, record.cap_usd)
            return record, True
        plan = store.previewed_plan(key)
        _check_cap(cap_usd, plan.cap_usd)
        fresh = await _plan_again(service, caller, store.ledger.previews[key])
        if moved := fresh.moved_since(plan):
            cause = f"The preview is out of date. Changed since: {'; '.join(moved)}."
            raise Refusal(cause, "Nothing was started. Preview again, and approve the new key.")
        _check_allowance(fresh)
        settings = service.planner(caller).settings
        batch = store.create_batch(key, plan, caller.thread)
        service.queue.submit(batch, mode_named(plan.mode).hooks, caller, settings)
        return batch.record, False


async def _plan_again(service: Service, caller: Caller, preview: PreviewRecord) -> Plan:
    mode = mode_named(preview.mode)
    planner = service.planner(
        caller.model_copy(update={"folder": preview.folder, "setup": preview.setup}), preview.rates
    )
    return await mode.plan(mode.request.model_validate(preview.request), planner)


def _check_cap(given: float, previewed: float) -> None:
    if not math.isclose(given, previewed, rel_tol=1e-9):
        cause = f"The cap ${given} is not the previewed cap of ${previewed}."
        raise Refusal(cause, "Repeat the previewed cap, or preview again with the cap you want.")


def _check_allowance(plan: Plan) -> None:
    for account in plan.accounts:
        if (account.allowance_used or 0) >= plan.allowance_share:
            cause = f"{account.allowance_used:.0%} of the allowance at {account.provider} is used."
            raise Refusal(cause, f"No run starts past {plan.allowance_share:.0%}: wait, or raise allowance_share.")
