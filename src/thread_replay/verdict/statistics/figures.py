"""Figures with 95% intervals, from one number for each thread."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from math import atan, cos, exp, log, pi, sin, sqrt
from statistics import fmean, stdev
from typing import TypeVar

from thread_replay.api.verdicts import Figure
from thread_replay.verdict.statistics.bounded import ALPHA, crossing, highest_mean, lowest_mean

FEWEST_FOR_INTERVAL = 3
K = TypeVar("K")
TaskKey = tuple[str, str]
"""A thread, and a task in it."""


def grouped(samples: Iterable[tuple[K, float | None]]) -> dict[K, list[float]]:
    groups = defaultdict(list)
    for key, value in samples:
        if value is not None:
            groups[key].append(value)
    return dict(groups)


def by_task(samples: Iterable[tuple[TaskKey, float | None]]) -> dict[TaskKey, float]:
    """Average each task's repeats. Unknown values are left out."""
    return {key: fmean(values) for key, values in grouped(samples).items()}


def by_thread(samples: Iterable[tuple[TaskKey, float | None]]) -> list[float]:
    """One average for each thread. Its chunks are not independent samples, so together they count once."""
    chunks = grouped((thread, value) for (thread, _), value in by_task(samples).items())
    return [fmean(values) for values in chunks.values()]


def mean_score(scores: Sequence[float]) -> Figure | None:
    """The mean of scores from −1 to 1, with Gaffke's interval."""
    return _figure(fmean(scores), lowest_mean(scores), highest_mean(scores), scores) if scores else None


def mean_share(shares: Sequence[float]) -> Figure | None:
    """The mean of shares from 0 to 1, such as pass rates, with Gaffke's interval."""
    if not shares:
        return None
    scores = [2 * share - 1 for share in shares]
    return _figure(fmean(shares), (lowest_mean(scores) + 1) / 2, (highest_mean(scores) + 1) / 2, shares)


def typical(amounts: Iterable[float]) -> Figure | None:
    """The geometric mean, with a t interval on the logarithms. Zeros have no logarithm, and are left out."""
    known = [amount for amount in amounts if amount > 0]
    logs = [log(amount) for amount in known]
    if not logs:
        return None
    centre = fmean(logs)
    reach = t_critical(len(logs) - 1) * stdev(logs) / sqrt(len(logs)) if len(logs) >= FEWEST_FOR_INTERVAL else 0
    return _figure(exp(centre), exp(centre - reach), exp(centre + reach), known)


def typical_ratio(ours: dict[TaskKey, float], theirs: dict[TaskKey, float]) -> Figure | None:
    """The geometric mean of ours divided by theirs, over the tasks that both sides have.

    A thread's chunks are added up before dividing.
    """
    shared = [key for key in ours if key in theirs]
    above, below = (grouped((key[0], side[key]) for key in shared) for side in (ours, theirs))
    return typical(sum(above[thread]) / sum(below[thread]) for thread in above if sum(below[thread]) > 0)


@cache
def t_critical(freedom: int) -> float:
    """The two-sided 95% critical value of Student's t, for these degrees of freedom."""
    return crossing(lambda t: _t_within(t, freedom) <= 1 - ALPHA, 0, 13)


def _t_within(t: float, freedom: int) -> float:
    """The chance that Student's t lies within ±t, by the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    angle, odd = atan(t / sqrt(freedom)), freedom % 2
    term, series = cos(angle) ** odd, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / pi * (angle + sin(angle) * series) if odd else sin(angle) * series


def _figure(value: float, low: float, high: float, samples: Sequence[float]) -> Figure:
    def short(number: float) -> float:
        return float(f"{round(number, 9):.4g}")  # tool replies have little room

    if len(samples) < FEWEST_FOR_INTERVAL:
        values = sorted(map(short, samples)) if len(samples) > 1 else None
        return Figure(value=short(value), low=None, high=None, threads=len(samples), values=values)
    return Figure(value=short(value), low=short(low), high=short(high), threads=len(samples))
