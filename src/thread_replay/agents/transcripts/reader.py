"""What the catalog asks of an agent's transcript reader."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from thread_replay.agents.transcripts.threads import Thread


class ReadThreads(Protocol):
    def __call__(self, paths: Sequence[Path], problems: list[str], *, details: bool) -> list[Thread]:
        """Read files that are tied to each other, and add what could not be read to `problems`."""


@dataclass(frozen=True)
class Retention:
    """How long an agent keeps its transcripts before it deletes them."""

    days: int
    text: str
    """Sentences that say so, and how to keep them longer."""


@dataclass(frozen=True)
class Reader:
    """The functions by which the catalog finds and reads one agent's transcripts."""

    transcripts: Callable[[Path], Iterator[str]]
    """List the transcripts in a home."""
    ties: Callable[[Path], list[str]]
    """Return the ids that a file mentions. Files that have one in common are read together."""
    read: ReadThreads
    on_harbor: str
    """A pattern for the transcripts in the agent's folder of a trial."""
    originals: Callable[[Path], Mapping[str, str]] = lambda home: {}
    """Return, for each thread that was imported into a home, the id of the thread that it was made from."""
    retention: Callable[[Path], Retention | None] = lambda home: None
