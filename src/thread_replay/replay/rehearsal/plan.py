"""Plan a rehearsal: one run for each task of a preview."""

from thread_replay.api.rehearsals import RehearseRequest
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner, counted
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
        details={"key": request.key, "preview": previewed.model_dump(mode="json", exclude={"tasks"})},
    )


def rehearsed_plan(rehearsal: Plan) -> Plan:
    """The plan that was previewed. A rehearsal keeps it, because a preview expires."""
    if not isinstance(preview := rehearsal.details.get("preview"), dict):
        raise Refusal("This rehearsal did not keep its preview.", "Preview and rehearse again.")
    return Plan.model_validate({**preview, "tasks": rehearsal.tasks})
