"""Rehearsing a preview."""

from thread_replay.api.rehearsals import RehearseRequest, Rehearsing
from thread_replay.controller.keys import rehearse_key
from thread_replay.controller.service import Service
from thread_replay.records.caller import Caller


async def rehearse(service: Service, caller: Caller, request: RehearseRequest) -> Rehearsing:
    record = await rehearse_key(service, caller, request.key)
    next_step = "It runs in the background and spends nothing. Wait with status, then read it with compare."
    return Rehearsing(batch=record.id, state=record.state, next_step=next_step)
