"""Tests and confidence intervals for the mean of scores between −1 and 1, by Gaffke's method.

The method adds one imagined thread with the worst score, gives every thread a random weight (uniform Dirichlet), and
takes the chance that the weighted mean is at most a given value as the p-value. On wins, ties and losses that is the
exact sign test, and on passes and failures it gives the Clopper–Pearson interval.

It suits small batches. A t interval on five ties would have no width, and a sign test on graded scores would mistake
many small losses and a few large wins for a difference.

N. Gaffke (2005), "Three test statistics for a nonparametric one-sided hypothesis on the mean of a nonnegative
variable", Mathematical Methods of Statistics 14(4). For the interval: E. Learned-Miller and P. S. Thomas (2019), "A new
confidence interval for the mean of a bounded random variable", arXiv:1905.06208.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import fmean

ALPHA = 0.05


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


def lowest_mean(scores: Sequence[float], risk: float = ALPHA / 2) -> float:
    """The lower confidence limit of the mean. The true mean is below it in at most `risk` of batches."""
    return _lowest_mean(tuple(sorted(scores)), risk)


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
def _lowest_mean(scores: tuple[float, ...], risk: float) -> float:
    return crossing(lambda value: p_above(scores, value) <= risk, -1, fmean(scores)) if scores else -1
