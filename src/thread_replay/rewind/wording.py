"""Building blocks of readiness checks."""

from collections.abc import Iterable

from thread_replay.records.tasks import Check
from thread_replay.workspace.git import printable

MOST_LISTED = 5


class Blocked(Exception):
    """A thread cannot be replayed as it is."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(message)
        self.check = Check(level="blocked", message=printable(message), remedy=printable(remedy))


def caveat(message: str, remedy: str) -> Check:
    return Check(level="caveat", message=printable(message), remedy=printable(remedy))


def listed(names: Iterable[object]) -> str:
    unique = [
        printable(str(name))[:200]
        for name in sorted(set(names), key=lambda name: (type(name) is int and name, str(name)))
    ]
    more = f" and {len(unique) - MOST_LISTED} more" if len(unique) > MOST_LISTED else ""
    return ", ".join(unique[:MOST_LISTED]) + more
