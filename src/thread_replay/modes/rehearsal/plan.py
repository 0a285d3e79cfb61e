"""Plan a rehearsal: one run for each task of a preview."""

from thread_replay.api.rehearsals import RehearseRequest
from thread_replay.modes.planner import Planner, counted
from thread_replay.records.plans import Plan, RunSpec

REHEARSAL = "rehearsal"


async def plan(request: RehearseRequest, planner: Planner) -> Plan:
    previewed = planner.store.previewed_plan(request.key)
    return Plan(
        mode=REHEARSAL,
        title=f"Rehearsal of {counted(len(previewed.tasks), 'task')}",
        tasks=previewed.tasks,
        runs=[RunSpec(kind=REHEARSAL, task=task.id, label="Rehearsal") for task in previewed.tasks],
        prices={},
        accounts=[],
        cap_usd=0,
        run_seconds=previewed.run_seconds,
        allowance_share=previewed.allowance_share,
        details={"key": request.key},
    )
