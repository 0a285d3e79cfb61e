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

from msgspec import Struct

from thread_replay.agents.transcripts.threads import AllowanceUse, Source, Thread
from thread_replay.history.families import Family, threads_of
from thread_replay.history.pricing import Bill, bill_of, turn_bills

MOST_SEARCHED = 4_000_000
"""How many characters of a thread's prompts a search looks in."""


class TurnEntry(Struct, array_like=True):
    """A turn as the index holds it. Its cost includes its subagents', and is filled in when the thread is priced."""

    at: datetime | None
    model: str | None
    effort: str | None
    seems_to_edit: bool
    allowance: AllowanceUse | None = None
    cost_usd: float | None = None
    is_lower_bound: bool = False


@dataclass(frozen=True)
class Summary:
    id: str
    source: Source
    title: str
    repo: str | None
    started_at: datetime | None
    turns: list[tuple[TurnEntry, Bill]]
    words: str
    """What a search looks in: each word of the title, the prompts and the repository's name, once."""
    bill: Bill


def summaries_of(family: Family) -> tuple[list[Summary], list[str]]:
    """Return a summary of each thread, and what could not be read."""
    problems: list[str] = []
    return [_summary(thread) for thread in threads_of(family, problems, details=False)], problems


def serve() -> None:
    for family in pickle.load(sys.stdin.buffer):
        pickle.dump(summaries_of(family), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _summary(thread: Thread) -> Summary:
    title, repo = thread.title, _repository_of(thread.cwd) if thread.cwd else None
    each = MOST_SEARCHED // len(thread.turns)
    text = " ".join([title, Path(repo or "").name, *(turn.prompt[:each] for turn in thread.turns)])
    words = " ".join(dict.fromkeys(text.casefold().split()))
    turns = [
        (TurnEntry(turn.at, *thread.model_and_effort(turn.requests), turn.seems_to_edit, turn.allowance), bill)
        for turn, bill in zip(thread.turns, turn_bills(thread), strict=True)
    ]
    return Summary(thread.id, thread.source, title, repo, thread.started_at, turns, words, bill_of(thread))


@cache
def _repository_of(cwd: str) -> str:
    with suppress(OSError, ValueError):
        for folder in (Path(cwd), *Path(cwd).parents):
            if (folder / ".git").is_file() or (folder / ".git/HEAD").exists():  # sandboxes leave empty ones behind
                return str(folder)
    return cwd
