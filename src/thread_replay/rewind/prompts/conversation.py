"""The conversation so far, which a turn, a chunk or a fork is given before its own prompts.

It is plain text, so both agents and the reviewer get the same. Each earlier turn is its prompt, a record of what the
agent read and changed, and its reply. The record goes with the prompt, since a model would imitate it in a reply.
"""

from collections import defaultdict
from collections.abc import Sequence

from thread_replay.agents.transcripts.threads import Turn
from thread_replay.records.tasks import Exchange
from thread_replay.rewind.events.file_events import FileEvents, written_by
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.outside.giving import readings_and_plan
from thread_replay.rewind.prompts.plans import without_pointer
from thread_replay.workspace.git.commands import printable

ROOM = 200_000
"""Characters. That is about a third of the smallest context window, which leaves the rest for the work."""
ROOM_FOR_SHORTENED = 40_000
SHORTENED = 1_000
MOST_FILES = 40


class EarlierTurns:
    """Collects a thread's turns as exchanges. What it gives of a long thread is bounded in size and in time."""

    def __init__(self, summary: str = "") -> None:
        """Begin with `summary`, which the agent was told of a compacted conversation before its first turn."""
        self._exchanges = [_summarised(summary)] if summary else []
        self._size = sum(map(_size, self._exchanges))
        self._compacted: list[Exchange] = []
        """The last recorded compaction, and the turns since. Empty if there was none."""

    def add(self, turns: Sequence[Turn], events: FileEvents, path_map: PathMap) -> None:
        """Add turns, with the files that their `events` changed."""
        changed: dict[int, set[str]] = defaultdict(set)
        for index, event in events.in_order:
            changed[index].update(filter(None, written_by(event)))
        for index, turn in enumerate(turns):
            exchange = _exchange(turn, readings_and_plan(turn, path_map), sorted(changed[index]))
            self._exchanges.append(exchange)
            self._size += _size(exchange)
            if turn.compaction:
                self._compacted = [_summarised(turn.compaction)]
            if self._compacted:
                self._compacted.append(exchange)

    def so_far(self) -> list[Exchange]:
        """Return the exchanges: all if they fit, or else from the last compaction on, shortened if need be."""
        return list(self._exchanges) if self._size <= ROOM else _fitted(self._compacted or self._exchanges)


def _exchange(turn: Turn, read: str, changed: Sequence[str]) -> Exchange:
    parts = [without_pointer(turn.sent)]
    if turn.images:
        parts.append("[This message came with an image.]")
    parts.append(read)
    if changed:
        more = f" and {len(changed) - MOST_FILES} more" if len(changed) > MOST_FILES else ""
        parts.append(f"[Files that you then changed: {printable(', '.join(changed[:MOST_FILES]))}{more}.]")
    if turn.actions and not turn.is_finished:
        parts.append("[The next message came while you were still at work on this one.]")
    return Exchange(prompt="\n\n".join(filter(None, parts)), reply=turn.reply)


def _summarised(summary: str) -> Exchange:
    return Exchange(prompt=f"[A summary of the conversation until here.]\n\n{summary}", reply="")


def _fitted(exchanges: Sequence[Exchange]) -> list[Exchange]:
    """The opening and the latest turns whole, those before them shortened, and a count of any that are left out."""
    opening = _shortened(exchanges[0], ROOM // 4)
    kept: list[Exchange] = []
    room = ROOM - _size(opening)
    for index in range(len(exchanges) - 1, 0, -1):
        exchange = _shortened(exchanges[index], max(room - ROOM_FOR_SHORTENED, SHORTENED))
        room -= _size(exchange)
        if room < SHORTENED:
            kept.append(Exchange(prompt=f"[Turns left out here: {index}.]", reply=""))
            break
        kept.append(exchange)
    return [opening, *reversed(kept)]


def _shortened(exchange: Exchange, size: int) -> Exchange:
    """Cut an exchange to `size`. The prompt and the reply each get half, and whatever the other does not need."""
    if _size(exchange) <= size:
        return exchange
    reply = _without_middle(exchange.reply, max(size // 2, size - len(exchange.prompt)))
    return Exchange(prompt=_without_middle(exchange.prompt, size - len(reply)), reply=reply)


def _without_middle(text: str, size: int) -> str:
    gap = "\n[Shortened.]\n"
    half = (size - len(gap)) // 2
    return text if len(text) <= size else text[:half] + gap + text[-half:]


def _size(exchange: Exchange) -> int:
    return len(exchange.prompt) + len(exchange.reply)
