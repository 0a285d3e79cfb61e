"""Divide a thread between its turns."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from thread_replay.agents.transcripts.threads import Start, Thread, by_model, epoch, turn_starts
from thread_replay.errors import Refusal


def split(thread: Thread, after: Sequence[int]) -> list[Thread]:
    """Each chunk is a thread of its own, which inherits the turns before it."""
    if not after:
        return [thread]
    count = len(thread.turns)
    if count == 1:
        raise Refusal(f"Thread {thread.id} has one turn, so it cannot be split.", "Leave out `split_after`.")
    for number in after:
        if not 1 <= number < count:
            cause = f"Thread {thread.id} has {count} turns, so it cannot be split after turn {number}."
            raise Refusal(cause, f"Give `split_after` numbers from 1 to {count - 1}.")
    bounds = pairwise([0, *sorted(set(after)), count])
    return [_chunk(thread, f"{thread.id[:8]}-{number}", *each) for number, each in enumerate(bounds, 1)]


def up_to(thread: Thread, turns: int) -> Thread:
    """The thread as it stood after that many turns, under its own id and title."""
    if turns >= len(thread.turns):
        return thread
    return replace(_chunk(thread, thread.id, 0, turns), given_title=thread.given_title)


def _chunk(thread: Thread, name: str, first: int, end: int) -> Thread:
    starts = turn_starts(thread.turns)
    turns = f"turn {end}" if end - first == 1 else f"turns {first + 1}-{end}"
    reported = thread.reported
    chunk = replace(
        thread,
        id=name,
        given_title=None,
        start=Start() if first else thread.start,
        summary="" if first else thread.summary,
        turns=thread.turns[first:end],
        inherited=[*thread.inherited, *thread.turns[:first]],
        requests=[r for r in thread.requests if first <= max(bisect_right(starts, epoch(r.at)) - 1, 0) < end],
        reported=None,
        shares_total=thread.shares_total or bool(reported and reported.usd),
        # What the total has beyond the rows cannot be placed in any one chunk.
        lacks_requests=reported.tokens != by_model(thread.requests) if reported else thread.lacks_requests,
    )
    chunk.given_title = f"({turns}) {chunk.title}"
    return chunk
