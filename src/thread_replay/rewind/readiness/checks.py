"""Make a task's checks, with their text safe to print."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from thread_replay.records.notices import Rank
from thread_replay.records.tasks import Check
from thread_replay.workspace.git.commands import printable

MOST_LISTED = 5
Name = TypeVar("Name", str, Path, int)


class Blocked(Exception):
    """A thread cannot be replayed as it is."""

    def __init__(self, code: str, text: str, remedy: str, suggested_repo: Path | None = None) -> None:
        super().__init__(text)
        self.check = blocked(code, text, remedy)
        self.check.suggested_repo = suggested_repo


def blocked(code: str, text: str, remedy: str) -> Check:
    """A reason why the task cannot be run."""
    return Check(code=code, level="blocked", rank="unfit", text=printable(text), remedy=printable(remedy))


def caveat(code: str, text: str, remedy: str = "", rank: Rank = "verdict", topic: str = "") -> Check:
    """Something that the person must judge. `topic` is shown for several tasks whose texts differ."""
    return Check(code=code, level="caveat", rank=rank, text=printable(text), remedy=printable(remedy), topic=topic)


def caveat_on(code: str, topic: str, names: Iterable[Name], remedy: str, rank: Rank = "verdict") -> Check:
    """A caveat that reads "TOPIC: NAMES."."""
    return caveat(code, f"{topic}: {listed(names)}.", remedy, rank, topic)


def note(code: str, text: str, remedy: str = "") -> Check:
    """A fact about the task that only `inspect` shows."""
    return Check(code=code, level="ok", rank="minor", text=printable(text), remedy=printable(remedy))


def listed(names: Iterable[Name]) -> str:
    """The first few names in order, and how many more there are."""
    unique = [printable(str(name))[:200] for name in sorted(set(names))]
    more = f" and {len(unique) - MOST_LISTED} more" if len(unique) > MOST_LISTED else ""
    return ", ".join(unique[:MOST_LISTED]) + more
