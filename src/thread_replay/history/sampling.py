"""Draw a seeded set of threads that stands for a person's work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean

from thread_replay.history.indexing import Entry
from thread_replay.records.base import digest

TRIES_EACH, SPARE_TRIES = 4, 20
"""Whether a thread is fit is known only by rewinding it, which takes a moment."""


@dataclass(frozen=True)
class Drawn:
    threads: list[Entry]
    tried: int
    fit_usd: float
    """The spend on fit threads among all that were drawn from, estimated band by band from those tried."""


def draw(entries: Sequence[Entry], count: int, seed: int, is_fit: Callable[[Entry], bool]) -> Drawn:
    """Draw a stratified sample: rank the threads by cost, cut them into `count` bands, and take a fit one of each.

    Where a band has none, the other bands make up the number.
    """
    ranked, count = sorted(entries, key=lambda entry: (entry.cost_usd or 0, entry.id)), min(count, len(entries))
    bands = [
        sorted(ranked[n * len(ranked) // count : (n + 1) * len(ranked) // count], key=lambda e: digest((seed, e.id)))
        for n in range(count)
    ]
    verdicts: dict[str, bool] = {}
    chosen: list[Entry] = []

    def take(entry: Entry) -> bool:
        verdicts[entry.id] = is_fit(entry)
        if verdicts[entry.id]:
            chosen.append(entry)
        return verdicts[entry.id]

    for band in bands:
        for entry in band[:TRIES_EACH]:
            if take(entry):
                break
    rows = (sorted(filter(None, row), key=lambda entry: digest((seed, entry.id))) for row in zip_longest(*bands))
    spare = [entry for row in rows for entry in row if entry.id not in verdicts]
    for entry in spare[: SPARE_TRIES + 2 * count]:
        if len(chosen) < count:
            take(entry)
    fit_shares = (fmean(verdicts[entry.id] for entry in band if entry.id in verdicts) for band in bands)
    return Drawn(chosen, len(verdicts), sum(spend(band) * share for band, share in zip(bands, fit_shares, strict=True)))


def spend(entries: Sequence[Entry]) -> float:
    return sum(entry.cost_usd or 0 for entry in entries)
