"""Tasks from past threads."""

from concurrent.futures import ThreadPoolExecutor

from anyio import to_thread

from thread_replay.api.previews import ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.modes.planner import Planner, refuse_repeats
from thread_replay.records.overrides import Override
from thread_replay.rewind.tasks import RewindContext, Rewound, rewind

REWOUND_AT_ONCE = 4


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
    names = [catalog.full_id(prefix) for prefix in request.threads]
    refuse_repeats(names, "thread")
    overrides = _by_thread(request, names)

    def chunks_of(name: str) -> list[Rewound]:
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
