"""Draw a seeded set of threads that stands for a person's work."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest

from thread_replay.history.indexing import Entry
from thread_replay.records.base import digest

TRIES_EACH, SPARE_TRIES = 4, 20
"""Whether a thread is fit is known only by rewinding it, which takes a moment."""
PROBES = 40
"""The most threads that are rewound to tell how much of the spend is fit."""


@dataclass(frozen=True)
class Drawn:
    threads: list[Entry]
    tried: int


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
    return Drawn(chosen, len(verdicts))


def fit_usd(entries: Sequence[Entry], is_fit: Callable[[Entry], bool]) -> float:
    """Estimate the spend on fit threads, from those in which evenly spaced dollars of the whole were spent.

    A draw cannot tell: it passes over unfit threads, and tries a dear one no more often than a cheap one.
    """
    ranked = sorted((entry for entry in entries if entry.cost_usd), key=lambda entry: (entry.cost_usd, entry.id))
    if len(ranked) <= PROBES:
        return spend(list(filter(is_fit, ranked)))
    sums = list(accumulate(entry.cost_usd or 0 for entry in ranked))
    hits = Counter(bisect_left(sums, sums[-1] * (probe + 0.5) / PROBES) for probe in range(PROBES))
    return sums[-1] * sum(count for place, count in hits.items() if is_fit(ranked[place])) / PROBES


def spend(entries: Sequence[Entry]) -> float:
    """Return the known cost of these threads."""
    return sum(entry.cost_usd or 0 for entry in entries)
