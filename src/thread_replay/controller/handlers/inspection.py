"""Inspecting a thread."""

from functools import partial

from anyio import to_thread

from thread_replay.api.threads import CheckRow, Chunk, Inspection, InspectRequest
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner
from thread_replay.planning.thread_tasks import rewind_context, thread_and_turn
from thread_replay.records.caller import Caller
from thread_replay.records.tasks import Task
from thread_replay.rewind.tasks import rewind, rewind_turns


async def inspect(service: Service, caller: Caller, request: InspectRequest) -> Inspection:
    return await to_thread.run_sync(_inspection, service.planner(caller), request)


def _inspection(planner: Planner, request: InspectRequest) -> Inspection:
    around = rewind_context(planner)
    name, turn = thread_and_turn(request.thread) if ":" in request.thread else (request.thread, None)
    thread = planner.catalog.thread(name)
    rewound = partial(rewind, thread, around, request.override, network=request.network, follow_ups=request.follow_ups)
    if turn is None:
        [whole], turns = rewound(), thread.turns
    elif request.split_after:
        raise Refusal("A single turn cannot be split.", "Leave out `split_after`.")
    else:
        overrides = {turn: request.override} if request.override else {}
        [whole] = rewind_turns(thread, [turn], around, overrides, network=request.network)
        turns = [thread.turns[turn - 1]]
    chunks = rewound(request.split_after) if request.split_after else []
    task = whole.task
    assert task.reference
    return Inspection(
        id=task.id,
        source=thread.source,
        title=task.title,
        repo=str(task.repo) if task.repo else thread.cwd,
        started_at=turns[0].at,
        turns=len(turns),
        cost_usd=task.reference.cost_usd,
        cost_basis=task.reference.cost_basis,
        prompts=(request.override and request.override.prompts) or [each.prompt for each in turns],
        tokens=task.reference.tokens,
        baseline=task.baseline,
        reference=task.reference,
        readiness=task.readiness,
        checks=list(map(CheckRow.of, task.checks)),
        fit_for_verdict=task.fit_for_verdict,
        preparation=task.preparation,
        original_model=whole.original_model,
        suggested_split=task.suggested_split,
        chunks=[_chunk(each.task) for each in chunks],
        next_step="Apply the remedies in `checks`." if task.readiness == "blocked" else "Preview it on some models.",
    )


def _chunk(task: Task) -> Chunk:
    checks = list(map(CheckRow.of, task.checks))
    return Chunk(**dict(task) | {"turns": len(task.prompts), "readiness": task.readiness, "checks": checks})
