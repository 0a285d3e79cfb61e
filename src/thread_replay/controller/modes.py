"""The kinds of batch. A plan stores the name of its mode."""

from thread_replay import replay, review, team
from thread_replay.errors import Refusal
from thread_replay.planning.mode import Mode
from thread_replay.replay import rehearsal

MODES = {"replay": replay.MODE, "review": review.MODE, "team": team.MODE, "rehearsal": rehearsal.MODE}


def mode_named(name: str) -> Mode:
    if name not in MODES:
        raise Refusal(f"This version of Thread Replay does not know batches of the kind {name!r}.", "Upgrade it.")
    return MODES[name]
