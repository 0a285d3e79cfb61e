"""Inspecting a thread."""

from anyio import to_thread

from thread_replay.api.threads import (
    Chunk,
    Inspection,
    InspectRequest,
)
from thread_replay.controller.service import Service
from thread_replay.planning.planner import Planner
from thread_replay.planning.thread_tasks import surroundings
from thread_replay.records.caller import Caller
from thread_replay.rewind.tasks import rewind


async def inspect(service: Service, caller: Caller, request: InspectRequest) -> Inspection:
    return await to_thread.run_sync(_inspection, service.planner(caller), request)


def _inspection(planner: Planner, request: InspectRequest) -> Inspection:
    around = surroundings(planner)
    thread = planner.catalog.thread(request.thread)
    [whole] = rewind(thread, around, request.override, network=request.network, follow_ups=request.follow_ups)
    chunks = (
        rewind(
            thread,
            around,
            request.override,
            request.split_after,
            network=request.network,
            follow_ups=request.follow_ups,
        )
        if request.split_after
        else []
    )
    task = whole.task
    assert task.reference
    return Inspection(
        id=thread.id,
        source=thread.source,
        title=thread.title,
        repo=str(task.repo) if task.repo else thread.cwd,
        started_at=thread.started_at,
        turns=len(thread.turns),
        cost_usd=task.reference.cost_usd,
        cost_basis=task.reference.cost_basis,
        prompts=(request.override and request.override.prompts) or [turn.prompt for turn in thread.turns],
        tokens=task.reference.tokens,
        baseline=task.baseline,
        reference=task.reference,
        readiness=task.readiness,
        checks=task.checks,
        fit_for_verdict=task.fit_for_verdict,
        preparation=task.preparation,
        original_model=whole.original_model,
        suggested_split=task.suggested_split,
        chunks=[
            Chunk(turns=len(each.task.prompts), readiness=each.task.readiness, **dict(each.task)) for each in chunks
        ],
        next_step="Apply the remedies in `checks`." if task.readiness == "blocked" else "Preview it on some models.",
    )
