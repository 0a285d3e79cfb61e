"""Turn transcripts into the catalog's entries, on several cores where there are many."""

import os
import pickle
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from msgspec import Struct

from thread_replay.costs.prices import PriceBook
from thread_replay.history.families import Family, threads_of
from thread_replay.history.pricing import cost_of
from thread_replay.history.threads import Source, Thread
from thread_replay.records.usage import CostBasis

SEARCHED_CHARACTERS = 8_000
BYTES_WORTH_A_HELPER = 100_000_000  # about as much as can be read while one starts
MOST_HELPERS = 5


class Entry(Struct, array_like=True):
    id: str
    source: Source
    title: str
    repo: str | None
    started_at: datetime | None
    turns: int
    cost_usd: float | None
    cost_basis: CostBasis
    models: list[str]
    words: str


class Reading(Struct, array_like=True):
    entries: list[Entry]
    problems: list[str]


def index(families: Sequence[Family], prices: PriceBook, found: dict[Family, Reading]) -> None:
    """Fill `found` as it goes. Helper processes start from the far end, and whatever they miss is read here."""
    size = sum(file.size for family in families for file in family)
    count = min(size // BYTES_WORTH_A_HELPER, (os.cpu_count() or 1) - 1, MOST_HELPERS)
    with ExitStack() as helpers:
        for number in range(count):
            with suppress(OSError):
                helpers.enter_context(helper(families[::-1][number::count], prices, found))
        for family in families:
            if family not in found:
                found[family] = _reading(family, prices)


@contextmanager
def helper(families: Sequence[Family], prices: PriceBook, found: dict[Family, Reading]) -> Iterator[None]:
    """Unlike a worker of a process pool, it ends by itself should we be killed: its output closes."""
    program = f"import gc; gc.disable(); from {__name__} import serve_as_helper; serve_as_helper()"
    process = Popen([sys.executable, "-P", "-c", program], stdin=PIPE, stdout=PIPE, stderr=DEVNULL)

    def listen() -> None:
        assert process.stdin and process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError), process:
            pickle.dump((families, prices), process.stdin)
            process.stdin.flush()
            for family in families:
                found[family] = pickle.load(process.stdout)

    listener = threading.Thread(target=listen)
    listener.start()
    try:
        yield
    finally:
        process.kill()
        listener.join()


def serve_as_helper() -> None:
    families, prices = pickle.load(sys.stdin.buffer)
    for family in families:
        pickle.dump(_reading(family, prices), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _reading(family: Family, prices: PriceBook) -> Reading:
    problems: list[str] = []
    return Reading([_entry(thread, prices) for thread in threads_of(family, problems, details=False)], problems)


def _entry(thread: Thread, prices: PriceBook) -> Entry:
    cost = cost_of(thread, prices)
    repo = _repository_of(thread.cwd) if thread.cwd else None
    words = "\n".join([thread.title, repo or "", *(turn.prompt for turn in thread.turns)])
    return Entry(
        id=thread.id,
        source=thread.source,
        title=thread.title,
        repo=repo,
        started_at=thread.started_at,
        turns=len(thread.turns),
        cost_usd=cost.usd,
        cost_basis=cost.basis,
        models=list(cost.tokens),
        words=words[:SEARCHED_CHARACTERS].casefold(),
    )


@cache
def _repository_of(cwd: str) -> str:
    with suppress(OSError, ValueError):
        for folder in (Path(cwd), *Path(cwd).parents):
            if (folder / ".git").exists():
                return str(folder)
    return cwd
