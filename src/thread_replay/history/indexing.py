"""Turn transcripts into the catalog's entries, on several cores where there are many."""

import os
import pickle
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from subprocess import DEVNULL, PIPE, Popen

from msgspec import Struct

from thread_replay.agents.transcripts.threads import Source
from thread_replay.engine.prices import PriceBook
from thread_replay.history.families import Family, size_of
from thread_replay.history.pricing import priced
from thread_replay.history.summaries import Summary, TurnEntry, summaries_of
from thread_replay.records.usage import CostBasis

BYTES_WORTH_A_HELPER = 50_000_000  # about as much as can be read while one starts
LARGEST_FOR_A_HELPER = 200_000_000  # larger families are read one at a time, which bounds the memory of all processes
MOST_HELPERS = 5
PIPE_BYTES = 2**16  # the listener waits for the interpreter's lock after each read, so it takes all that there is


class Entry(Struct, array_like=True):
    """A thread as it is listed and searched."""

    id: str
    source: Source
    title: str
    repo: str | None
    started_at: datetime | None
    turns: int
    cost_usd: float | None
    cost_basis: CostBasis
    models: list[str]
    """The one that read the most tokens comes first."""
    words: str
    turn_entries: list[TurnEntry] = []


class Reading(Struct, array_like=True):
    """The threads of one family of files, and what could not be read in them."""

    entries: list[Entry]
    problems: list[str]


def index(families: Sequence[Family], prices: PriceBook, found: dict[Family, Reading]) -> None:
    """Fill `found` as it goes. Helper processes start from the far end, and whatever they miss is read here."""
    shared = [family for family in reversed(families) if size_of(family) <= LARGEST_FOR_A_HELPER]
    count = min(sum(map(size_of, shared)) // BYTES_WORTH_A_HELPER, (os.cpu_count() or 1) - 1, MOST_HELPERS)
    with ExitStack() as helpers:
        for number in range(count):
            with suppress(OSError):
                helpers.enter_context(helper(shared[number::count], prices, found))
        for family in families:
            if family not in found:
                found[family] = _reading(*summaries_of(family), prices)


@contextmanager
def helper(families: Sequence[Family], prices: PriceBook, found: dict[Family, Reading]) -> Iterator[None]:
    """Have another process read `families` into `found` until the block ends.

    A process pool's workers would outlive a killed controller. This one ends when its output pipe closes.
    """
    program = "from thread_replay.history.summaries import serve; serve()"
    process = Popen([sys.executable, "-P", "-c", program], PIPE_BYTES, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)

    def listen() -> None:
        assert process.stdin and process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError), process:
            pickle.dump(families, process.stdin)
            process.stdin.flush()
            for family in families:
                summaries, problems = pickle.load(process.stdout)
                found[family] = _reading(summaries, problems, prices)

    listener = threading.Thread(target=listen)
    listener.start()
    try:
        yield
    finally:
        process.kill()
        listener.join()


def _reading(summaries: list[Summary], problems: list[str], prices: PriceBook) -> Reading:
    return Reading([_entry(summary, prices) for summary in summaries], problems)


def _entry(summary: Summary, prices: PriceBook) -> Entry:
    for turn, bill in summary.turns:
        own = priced(bill, prices)
        turn.cost_usd, turn.is_lower_bound = own.usd, own.basis == "lower_bound"
    cost = priced(summary.bill, prices)
    return Entry(
        id=summary.id,
        source=summary.source,
        title=summary.title,
        repo=summary.repo,
        started_at=summary.started_at,
        turns=len(summary.turns),
        cost_usd=cost.usd,
        cost_basis=cost.basis,
        models=sorted(cost.tokens, key=lambda model: -cost.tokens[model].all_input),
        words=summary.words,
        turn_entries=[turn for turn, _ in summary.turns],
    )
