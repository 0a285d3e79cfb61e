"""Divide a thread between its turns. Each piece is a thread of its own, which inherits the turns before it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from thread_replay.agents.transcripts.threads import Thread
from thread_replay.errors import Refusal


def split(thread: Thread, after: Sequence[int]) -> list[Thread]:
    """The chunks that end after these turns, counted from 1, and the rest."""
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
    return [_piece(thread, f"{thread.id[:8]}-{number}", *each) for number, each in enumerate(bounds, 1)]


def each_turn(thread: Thread) -> list[Thread]:
    """Every turn alone, with its own requests, under the id `THREAD:N`."""
    return [_piece(thread, f"{thread.id}:{index + 1}", index, index + 1) for index in range(len(thread.turns))]


def up_to(thread: Thread, turns: int) -> Thread:
    """The thread as it stood after that many turns, under its own id and title."""
    return thread if turns >= len(thread.turns) else thread.between(0, turns)


def _piece(thread: Thread, name: str, first: int, end: int) -> Thread:
    piece = replace(thread.between(first, end), id=name, given_title=None)
    turns = f"turn {end}" if end - first == 1 else f"turns {first + 1}-{end}"
    piece.given_title = f"({turns}) {piece.title}"
    return piece
