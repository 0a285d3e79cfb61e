"""The kinds of batch, by the names that plans store."""

from thread_replay.errors import Refusal
from thread_replay.modes.mode import Mode
from thread_replay.modes.replay import REPLAY

MODES: dict[str, Mode] = {"replay": REPLAY}


def mode_named(name: str) -> Mode:
    if name not in MODES:
        raise Refusal(f"This version of Thread Replay does not know batches of the kind {name!r}.", "Upgrade it.")
    return MODES[name]
