"""Where a replay's tasks come from."""

from thread_replay.api.previews import ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.modes.planner import Planner
from thread_replay.modes.replay.threads import thread_tasks
from thread_replay.rewind.tasks import Rewound


async def find_tasks(request: ReplayRequest, planner: Planner) -> list[Rewound]:
    if not request.threads:
        raise Refusal("No threads were given.", "Name at least one in `threads`.")
    return await thread_tasks(request, planner)
