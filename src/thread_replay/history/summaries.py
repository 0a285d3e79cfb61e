"""Sum up threads for the catalog.

The helper processes of `indexing` run `serve`. Prices are applied elsewhere, so that a helper need not load them.
"""

import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

from thread_replay.agents.transcripts.threads import Source, Thread
from thread_replay.history.families import Family, threads_of
from thread_replay.history.pricing import Bill, bill_of


@dataclass(frozen=True)
class Summary:
    id: str
    source: Source
    title: str
    repo: str | None
    started_at: datetime | None
    turns: int
    words: str
    """What a search looks in: each word of the title, the prompts and the repository's name, once."""
    bill: Bill


def summaries_of(family: Family) -> tuple[list[Summary], list[str]]:
    """A summary of each thread, and what could not be read."""
    problems: list[str] = []
    return [_summary(thread) for thread in threads_of(family, problems, details=False)], problems


def serve() -> None:
    for family in pickle.load(sys.stdin.buffer):
        pickle.dump(summaries_of(family), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _summary(thread: Thread) -> Summary:
    title, repo = thread.title, _repository_of(thread.cwd) if thread.cwd else None
    text = " ".join([title, Path(repo or "").name, *(turn.prompt for turn in thread.turns)])
    words = " ".join(dict.fromkeys(text.casefold().split()))
    return Summary(thread.id, thread.source, title, repo, thread.started_at, len(thread.turns), words, bill_of(thread))


@cache
def _repository_of(cwd: str) -> str:
    with suppress(OSError, ValueError):
        for folder in (Path(cwd), *Path(cwd).parents):
            if (folder / ".git").exists():
                return str(folder)
    return cwd
