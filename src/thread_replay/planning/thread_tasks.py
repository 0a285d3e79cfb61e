"""Tasks from past threads."""

import re
from concurrent.futures import ThreadPoolExecutor

from anyio import to_thread

from thread_replay.api.previews import ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.history.catalog import Catalog
from thread_replay.planning.planner import Planner, refuse_repeats
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Task
from thread_replay.rewind.readiness.checks import blocked
from thread_replay.rewind.tasks import RewindContext, Rewound, rewind

REWOUND_AT_ONCE = 4
_WHOLE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


async def thread_tasks(request: ReplayRequest, planner: Planner) -> list[Rewound]:
    return await to_thread.run_sync(_rewound, request, planner)


def surroundings(planner: Planner) -> RewindContext:
    """Blocks."""
    planner.catalog.refresh(planner.prices)
    folders = tuple(planner.catalog.repositories())
    return RewindContext(planner.caller, planner.settings, planner.prices, planner.store.blobs, folders)


def _rewound(request: ReplayRequest, planner: Planner) -> list[Rewound]:
    if request.split_after and len(request.threads) > 1:
        raise Refusal("Several threads always replay whole.", "Select one thread, or leave out `split_after`.")
    around, catalog = surroundings(planner), planner.catalog
    gone = _gone(request.threads, catalog) if request.skip_blocked else set()
    names = [prefix if prefix in gone else catalog.full_id(prefix) for prefix in request.threads]
    refuse_repeats(names, "thread")
    overrides = _by_thread(request, names)

    def chunks_of(name: str) -> list[Rewound]:
        if name in gone:
            check = blocked("Its transcript is gone.", "Restore it, or leave the thread out.")
            return [Rewound(Task(id=name, title=f"Thread {name[:8]}", thread=name, checks=[check]), [])]
        return rewind(
            catalog.thread(name),
            around,
            overrides.get(name),
            request.split_after,
            network=request.network,
            follow_ups=request.follow_ups or "verbatim",
        )

    with ThreadPoolExecutor(REWOUND_AT_ONCE) as pool:  # most of the time is git's
        return [chunk for chunks in pool.map(chunks_of, names) for chunk in chunks]


def _gone(typed: list[str], catalog: Catalog) -> set[str]:
    """Whole ids that name no thread any more, since agents delete old transcripts. An unknown prefix is a mistake."""
    gone = set()
    for name in filter(_WHOLE_ID.fullmatch, typed):
        try:
            catalog.full_id(name)
        except Refusal:
            gone.add(name)
    return gone


def _by_thread(request: ReplayRequest, names: list[str]) -> dict[str, Override]:
    """A key need only be unique among the selected threads."""
    typed = dict(zip(request.threads, names, strict=True))
    keyed = []
    for key, override in request.overrides.items():
        matches = [typed[key]] if key in typed else [name for name in names if key and name.startswith(key)]
        if len(matches) != 1:
            cause = f"The override for {key!r} names {'several' if matches else 'none'} of the selected threads."
            raise Refusal(cause, "Key each override by the id of one thread in `threads`.")
        keyed.append((matches[0], override))
    refuse_repeats([name for name, _ in keyed], "override for thread")
    return dict(keyed)
