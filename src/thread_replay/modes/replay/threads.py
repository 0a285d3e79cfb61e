"""Tasks from past threads."""

from anyio import to_thread

from thread_replay.api.previews import ReplayRequest
from thread_replay.modes.planner import Planner, refuse_repeats
from thread_replay.rewind.tasks import Rewound, Surroundings, rewind


async def thread_tasks(request: ReplayRequest, planner: Planner) -> list[Rewound]:
    def read() -> list[Rewound]:
        planner.catalog.refresh(planner.prices)
        around = Surroundings(planner.caller, planner.settings, planner.prices, planner.store.blobs)
        return [rewind(planner.catalog.thread(prefix), around) for prefix in request.threads]

    found = await to_thread.run_sync(read)
    refuse_repeats([each.task.id for each in found], "thread")
    return found
