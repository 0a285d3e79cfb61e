"""Make caveats and blocking checks, with their text safe to print."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from thread_replay.records.tasks import Check, Rank
from thread_replay.workspace.git.commands import printable

MOST_LISTED = 5
Name = TypeVar("Name", str, Path, int)


class Blocked(Exception):
    """A thread cannot be replayed as it is."""

    def __init__(self, message: str, remedy: str, suggested_repo: Path | None = None) -> None:
        super().__init__(message)
        self.check = blocked(message, remedy)
        self.check.suggested_repo = suggested_repo


def blocked(message: str, remedy: str) -> Check:
    return Check(level="blocked", message=printable(message), remedy=printable(remedy))


def caveat(message: str, remedy: str, rank: Rank = "verdict", topic: str = "") -> Check:
    """Caveats are grouped over tasks by `topic`, or else by what their messages say before a colon."""
    return Check(level="caveat", message=printable(message), remedy=printable(remedy), rank=rank, topic=topic)


def listed(names: Iterable[Name]) -> str:
    unique = [printable(str(name))[:200] for name in sorted(set(names))]
    more = f" and {len(unique) - MOST_LISTED} more" if len(unique) > MOST_LISTED else ""
    return ", ".join(unique[:MOST_LISTED]) + more
