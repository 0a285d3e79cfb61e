"""Figures with 95% intervals for small samples. They describe, and no decision rests on them.

The results are first reduced to one number for each thread, since a thread's tasks share their luck. Costs and times
then get a t interval on their logarithms. Scores and pass rates get Gaffke's interval.

His method adds one imagined thread with the worst score, gives every thread a random weight (uniform Dirichlet), and
takes the chance that the weighted mean is at most a given value as the p-value. On wins, ties and losses that is the
exact sign test, and on passes and failures it gives the Clopper–Pearson interval.

It suits small batches. A t interval on five ties would have no width, and a sign test on graded scores would mistake
many small losses and a few large wins for a difference.

N. Gaffke (2005), "Three test statistics for a nonparametric one-sided hypothesis on the mean of a nonnegative
variable", Mathematical Methods of Statistics 14(4). For the interval: E. Learned-Miller and P. S. Thomas (2019), "A new
confidence interval for the mean of a bounded random variable", arXiv:1905.06208.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from math import atan, cos, exp, log, pi, sin, sqrt
from statistics import fmean, stdev
from typing import TypeVar

from thread_replay.api.verdicts import Figure

ALPHA = 0.05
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


def p_above(scores: Sequence[float], value: float = 0) -> float:
    """The one-sided p-value of the claim that the true mean is above `value`."""
    gaps = [score - value for score in (*scores, -1)]
    gains, losses = [gap for gap in gaps if gap > 0], [-gap for gap in gaps if gap < 0]
    # Dirichlet weights are normalised exponential variables, so the p-value is the chance that the weighted gains sum
    # to less than the weighted losses. Compare one gain with one loss: the gain is the smaller with probability
    # loss / (gain + loss), and what remains of the larger is again exponential with the same mean. That gives an exact
    # recurrence, in which `chances[j]` is the answer for the gains seen so far against the losses from j on.
    chances = [1.0] * len(losses) + [0.0]
    for gain in gains:
        for j in range(len(losses) - 1, -1, -1):
            chances[j] = (losses[j] * chances[j] + gain * chances[j + 1]) / (gain + losses[j])
    return chances[0] if gains else 1


def lowest_mean(scores: Sequence[float]) -> float:
    """The lower limit of the 95% confidence interval of the mean."""
    return _lowest_mean(tuple(sorted(scores)))


def highest_mean(scores: Sequence[float]) -> float:
    """The upper limit of the 95% confidence interval of the mean."""
    return -lowest_mean([-score for score in scores])


def crossing(holds: Callable[[float], bool], low: float, high: float) -> float:
    """Find by bisection the highest value at which `holds` is true. It must be false at every higher value."""
    while high - low > 1e-5:
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


@lru_cache(maxsize=4096)
def _lowest_mean(scores: tuple[float, ...]) -> float:
    return crossing(lambda value: p_above(scores, value) <= ALPHA / 2, -1, fmean(scores)) if scores else -1
