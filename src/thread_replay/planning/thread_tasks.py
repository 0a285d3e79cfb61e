"""Tasks from past threads, and from their single turns."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from thread_replay.api.previews import ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.history.catalog import Catalog
from thread_replay.planning.planner import Planner, refuse_repeats
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Task
from thread_replay.rewind.context import RewindContext
from thread_replay.rewind.readiness.checks import blocked
from thread_replay.rewind.tasks import Rewound, rewind, rewind_turns

REWOUND_AT_ONCE = 4
_WHOLE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def rewind_context(planner: Planner) -> RewindContext:
    """Refresh the thread index, and return what rewinding needs. It blocks."""
    planner.catalog.refresh(planner.prices)
    folders = tuple(planner.catalog.repositories())
    return RewindContext(planner.caller, planner.settings, planner.prices, planner.store.blobs, folders)


def thread_tasks(request: ReplayRequest, planner: Planner) -> list[Rewound]:
    """A task for each of the request's threads, or for each chunk of one. It blocks."""
    if request.split_after and len(request.threads) > 1:
        raise Refusal("Several threads always replay whole.", "Select one thread, or leave out `split_after`.")
    context, catalog = rewind_context(planner), planner.catalog
    gone = _gone(request.threads, catalog) if request.skip_blocked else set()
    names = [prefix if prefix in gone else catalog.full_id(prefix) for prefix in request.threads]
    refuse_repeats(names, "thread")
    overrides = _by_thread(request, names)

    def chunks_of(name: str) -> list[Rewound]:
        if name in gone:
            return [_without_transcript(name)]
        return rewind(
            catalog.thread(name),
            context,
            overrides.get(name),
            request.split_after,
            network=request.network,
            follow_ups=request.follow_ups or "verbatim",
        )

    with ThreadPoolExecutor(REWOUND_AT_ONCE) as pool:  # most of the time is git's
        return [chunk for chunks in pool.map(chunks_of, names) for chunk in chunks]


def turn_tasks(
    turns: Sequence[str],
    planner: Planner,
    overrides: Mapping[str, Override] | None = None,
    *,
    network: bool = False,
    skip_blocked: bool = False,
) -> list[Rewound]:
    """A task for each `THREAD:N`, in their order. Each thread is read and gone through once. It blocks."""
    typed = list(map(thread_and_turn, turns))
    context, catalog = rewind_context(planner), planner.catalog
    prefixes = list(dict.fromkeys(prefix for prefix, _ in typed))
    gone = _gone(prefixes, catalog) if skip_blocked else set()
    names = {prefix: prefix if prefix in gone else catalog.full_id(prefix) for prefix in prefixes}
    ids = [f"{names[prefix]}:{number}" for prefix, number in typed]
    refuse_repeats(ids, "turn")
    numbers: dict[str, list[int]] = defaultdict(list)
    for prefix, number in typed:
        numbers[names[prefix]].append(number)
    by_turn = _by_turn(overrides or {}, names, numbers)

    def turns_of(name: str) -> list[Rewound]:
        if name in gone:
            return [_without_transcript(name, number) for number in numbers[name]]
        return rewind_turns(catalog.thread(name), numbers[name], context, by_turn[name], network=network)

    with ThreadPoolExecutor(REWOUND_AT_ONCE) as pool:
        found = {each.task.id: each for some in pool.map(turns_of, numbers) for each in some}
    return [found[name] for name in ids]


def thread_and_turn(typed: str) -> tuple[str, int]:
    """The two parts of `THREAD:N`."""
    if not (found := re.fullmatch(r"\s*(\S+):(-?[0-9]{1,9})\s*", typed)):
        raise Refusal(f"{typed!r} does not name a turn.", "Write THREAD:N, where N counts the thread's prompts from 1.")
    return found[1], int(found[2])


def _without_transcript(thread: str, turn: int | None = None) -> Rewound:
    check = blocked("transcript_gone", "Its transcript is gone.", "Restore it, or leave the thread out.")
    name = thread if turn is None else f"{thread}:{turn}"
    return Rewound(Task(id=name, title=f"Thread {thread[:8]}", thread=thread, turn=turn, checks=[check]), [])


def _gone(typed: list[str], catalog: Catalog) -> set[str]:
    """The whole ids that name no thread any more, as agents delete old transcripts. An unknown prefix is a mistake."""
    gone = set()
    for name in filter(_WHOLE_ID.fullmatch, typed):
        try:
            catalog.full_id(name)
        except Refusal:
            gone.add(name)
    return gone


def _by_thread(request: ReplayRequest, names: list[str]) -> dict[str, Override]:
    """The request's overrides, by the whole id of each thread."""
    typed = dict(zip(request.threads, names, strict=True))
    keyed = [(_selected(key, typed), override) for key, override in request.overrides.items()]
    refuse_repeats([name for name, _ in keyed], "override for thread")
    return dict(keyed)


def _by_turn(
    overrides: Mapping[str, Override], typed: Mapping[str, str], numbers: Mapping[str, list[int]]
) -> dict[str, dict[int, Override]]:
    """Each turn's override, by thread and number. One that is keyed by a thread holds for all its selected turns."""
    found: dict[str, dict[int, Override]] = defaultdict(dict)
    keys = []
    turns_last = sorted(overrides.items(), key=lambda each: ":" in each[0])  # so that a turn's own wins
    for key, override in turns_last:
        prefix, turn = thread_and_turn(key) if ":" in key else (key, None)
        name = _selected(prefix, typed)
        keys.append(name if turn is None else f"{name}:{turn}")
        if turn is not None and turn not in numbers[name]:
            raise Refusal(f"The override for {key!r} names none of the selected turns.", "Key it by one of `turns`.")
        is_for_one = override.prompts or override.end_commit or (override.baseline and not override.starts_empty)
        if turn is None and is_for_one and len(numbers[name]) > 1:
            cause = f"The override for {key!r} would give several turns the same prompts or commit."
            raise Refusal(cause, "Key it by one turn, as THREAD:N.")
        for number in numbers[name] if turn is None else [turn]:
            shared = found[name].get(number, Override())
            found[name][number] = shared.model_copy(update=override.model_dump(exclude_none=True))
    refuse_repeats(keys, "override for")
    return found


def _selected(key: str, typed: Mapping[str, str]) -> str:
    """The thread that an override's key names. It need only be unique among the selected ones."""
    matches = {typed[key]} if key in typed else {name for name in typed.values() if key and name.startswith(key)}
    if len(matches) != 1:
        cause = f"The override for {key!r} names {'several' if matches else 'none'} of the selected threads."
        raise Refusal(cause, "Key each override by the id of one selected thread.")
    return matches.pop()
