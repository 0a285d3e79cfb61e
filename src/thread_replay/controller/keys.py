"""Keys: a request is planned and kept under a key, and planned again to see whether that key still holds."""

import anyio
from anyio import to_thread

from thread_replay.api.base import Request
from thread_replay.api.previews import PlanRequest, ReplayRequest
from thread_replay.controller.modes import mode_named
from thread_replay.controller.service import Service
from thread_replay.engine.sandbox_probe import check_sandbox
from thread_replay.errors import Refusal
from thread_replay.planning.disclosures import disclosures
from thread_replay.planning.missing import earlier_batch, is_settled, plan_retry
from thread_replay.records.base import new_id
from thread_replay.records.caller import Caller
from thread_replay.records.plans import Plan
from thread_replay.records.runs import BatchRecord, PreviewRecord
from thread_replay.records.work import changes, work_digest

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
    """The earlier batch of the same work that a start returns in place of a new one, if it runs or has a result."""
    for twin in twins:
        paid = [is_settled(spec, run) for spec, run in (await service.batch(twin.id)).own() if spec.model]
        if twin.state == "running" or any(paid) or (twin.state == "complete" and not paid):
            return twin
    return None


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


async def _try_sandbox(service: Service, caller: Caller, plan: Plan) -> list[str]:
    return await check_sandbox(plan, caller, service.store.folder, service.planner(caller).settings)


async def _plan(service: Service, caller: Caller, mode: str, request: Request, previewed: Plan | None = None) -> Plan:
    planner = service.planner(caller, service.store.index.rates)
    planner.previewed, service.planning = previewed, None
    if isinstance(request, ReplayRequest) and request.retry:
        earlier = await earlier_batch(request.retry, planner)
        return await plan_retry(request, earlier, mode_named(earlier.plan.mode), planner)
    return await mode_named(mode).plan(request, planner)
