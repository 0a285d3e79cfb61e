"""What more threads would probably show of a model, given its scores so far."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, exp, lgamma, sqrt
from statistics import NormalDist, fmean, pstdev

from thread_replay.verdict.statistics.bounded import p_above
from thread_replay.verdict.statistics.quality import FEWEST_THREADS, POWER, risk_for

PRIOR = (1.0, 0.0, 0.0, -1.0)
"""Imagined threads that keep a forecast from trusting its first few: a win, two ties and a loss."""
UNLIKELY = 0.05
FARTHEST = 200
"""A forecast looks no more threads ahead than this, since its work grows with their cube."""
SMALLEST_GAP = 0.05


def qualifies(scores: Sequence[float], margin: float, models: int) -> bool:
    """Whether these scores, one for each thread, show that the loss is within the margin."""
    return _qualifies(tuple(sorted(scores)), margin, models)


def is_unlikely_to_qualify(scores: Sequence[float], left: int, margin: float, models: int) -> bool:
    """Stopping for futility. It can only take passes away, so the final test keeps its error rate."""
    return len(scores) + left >= FEWEST_THREADS and chance_to_qualify(scores, left, margin, models) < UNLIKELY


def chance_to_qualify(scores: Sequence[float], left: int, margin: float, models: int) -> float:
    """The predictive chance of qualifying after `left` more threads, under a Dirichlet-multinomial model."""
    return _chance(tuple(sorted(scores)), min(left, FARTHEST), margin, models)


def expected_quality(scores: Sequence[float]) -> float:
    return fmean([*scores, *PRIOR])


def threads_to_settle(scores: Sequence[float], margin: float, models: int) -> int:
    """How many more threads would show, four times in five, on which side of the margin the model lies.

    It is the usual normal power calculation, with room for the worst thread that Gaffke's bound imagines.
    """
    gap, spread = max(abs(expected_quality(scores) + margin), SMALLEST_GAP), pstdev([*scores, *PRIOR])
    reach = (NormalDist().inv_cdf(1 - risk_for(models)) + NormalDist().inv_cdf(POWER)) * spread
    total = ceil(((reach + sqrt(reach**2 + 4 * gap)) / (2 * gap)) ** 2)
    return max(total - len(scores), FEWEST_THREADS - len(scores), ceil(len(scores) / 4))


def threads_per_look(threads: int) -> int:
    """Looking often saves runs, and looking seldom lets more of them go on at once."""
    return min(max(threads // 8, 4), 8)


@lru_cache(maxsize=8192)
def _qualifies(scores: tuple[float, ...], margin: float, models: int) -> bool:
    return len(scores) >= FEWEST_THREADS and (margin >= 1 or p_above(scores, -margin) <= risk_for(models))


@lru_cache(maxsize=8192)
def _chance(scores: tuple[float, ...], left: int, margin: float, models: int) -> float:
    seen = (*scores, *PRIOR)
    won, lost = sum(max(score, 0) for score in seen), sum(max(-score, 0) for score in seen)
    weights = (won, len(seen) - won - lost, lost)
    ways = [[lgamma(weight + n) - lgamma(weight) - lgamma(n + 1) for n in range(left + 1)] for weight in weights]
    scale = lgamma(left + 1) + lgamma(len(seen)) - lgamma(len(seen) + left)

    def passes(wins: int, losses: int) -> bool:
        return qualifies([*scores, *[1] * wins, *[0] * (left - wins - losses), *[-1] * losses], margin, models)

    chance, fewest_wins = 0.0, 0
    for losses in range(left + 1):  # each further loss needs at least as many wins
        while fewest_wins + losses <= left and not passes(fewest_wins, losses):
            fewest_wins += 1
        for wins in range(fewest_wins, left - losses + 1):
            chance += exp(scale + ways[0][wins] + ways[1][left - wins - losses] + ways[2][losses])
    return chance
