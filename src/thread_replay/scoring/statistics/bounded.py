"""Tests and intervals for the mean of scores between −1 and 1, by Gaffke's method.

A t interval on five ties has no width, and a sign test takes many small losses and a few large wins for a difference.
This method does neither. It adds one imagined thread with the worst score, weights the threads at random, and asks how
often the weighted mean falls to a given value. On wins, ties and losses that is the exact sign test, and on passes and
failures it is the Clopper–Pearson interval.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import fmean

ALPHA = 0.05


def p_above(scores: Sequence[float], value: float = 0) -> float:
    """The one-sided p-value of the claim that the true mean is above `value`."""
    gaps = [score - value for score in (*scores, -1)]
    gains, losses = [gap for gap in gaps if gap > 0], [-gap for gap in gaps if gap < 0]
    # With exponential weights the two sums are runners, whose legs take those times on average. `chances[j]` is the
    # chance that the gains finish first from the current gain and loss j. It is exact, and subtracts nothing.
    chances = [1.0] * len(losses) + [0.0]
    for gain in gains:
        for j in range(len(losses) - 1, -1, -1):
            chances[j] = (losses[j] * chances[j] + gain * chances[j + 1]) / (gain + losses[j])
    return chances[0] if gains else 1


def lowest_mean(scores: Sequence[float], risk: float = ALPHA / 2) -> float:
    """The true mean is below this in at most `risk` of batches."""
    return _lowest_mean(tuple(sorted(scores)), risk)


def highest_mean(scores: Sequence[float]) -> float:
    return -lowest_mean([-score for score in scores])


def crossing(holds: Callable[[float], bool], low: float, high: float) -> float:
    """The highest value at which `holds` is true, given that it is true up to some point and false beyond."""
    while high - low > 1e-5:
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


@lru_cache(maxsize=4096)
def _lowest_mean(scores: tuple[float, ...], risk: float) -> float:
    return crossing(lambda value: p_above(scores, value) <= risk, -1, fmean(scores)) if scores else -1
