"""Rehearsing a preview."""

from thread_replay.api.rehearsals import RehearseRequest, Rehearsing
from thread_replay.controller.keys import planned_again
from thread_replay.controller.launching import launch
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.base import new_id
from thread_replay.records.caller import Caller
from thread_replay.records.runs import BatchRecord
from thread_replay.replay.rehearsal import REHEARSAL
from thread_replay.replay.rehearsal import plan as plan_rehearsal


async def rehearse(service: Service, caller: Caller, request: RehearseRequest) -> Rehearsing:
    """Start a rehearsal of a preview, or return the one that is running. The preview's key stays unused."""
    async with service.starting:
        key = service.store.find_key(request.key)
        record = _running_rehearsal(service, key) or await _start_rehearsal(service, caller, key)
    next_step = "It runs in the background and spends nothing. Wait with status, then read it with compare."
    return Rehearsing(batch=record.id, state=record.state, next_step=next_step)


def _running_rehearsal(service: Service, key: str) -> BatchRecord | None:
    batches = (scheduler.batch for scheduler in service.queue.schedulers.values())
    return next((b.record for b in batches if b.plan.mode == REHEARSAL and b.plan.details["key"] == key), None)


async def _start_rehearsal(service: Service, caller: Caller, key: str) -> BatchRecord:
    if key not in service.store.index.previews:
        raise Refusal(f"The preview {key} has expired.", "Have it priced again, and rehearse that.")
    await planned_again(service, caller, key)
    plan = await plan_rehearsal(RehearseRequest(key=key), service.planner(caller))
    return await launch(service, caller, new_id(), plan)
