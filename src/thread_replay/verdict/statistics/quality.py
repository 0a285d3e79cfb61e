"""Whether one side is better than another, and how much worse it could be."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, lgamma, log

from thread_replay.api.verdicts import Contest, Finding
from thread_replay.verdict.statistics.bounded import ALPHA, lowest_mean, p_above
from thread_replay.verdict.statistics.figures import TaskKey, by_task, by_thread, mean_score

POWER = 0.8
FEWEST_THREADS = 6
"""With fewer, even a clean sweep happens by chance more than one time in twenty."""


@dataclass(frozen=True)
class Duel:
    """One result against another: 1 is a win, 0 a tie and −1 a loss.

    Leaving out a duel that has no score could flatter a side, such as one that fails the hard tasks. So `least` and
    `most` bound what the score could have been. "Better" is tested on `least`, and "worse" on `most`. A bound of None
    leaves the duel out of that test.
    """

    key: TaskKey
    score: float | None = None
    least: float | None = None
    most: float | None = None

    @classmethod
    def decided(cls, key: TaskKey, score: float) -> "Duel":
        return cls(key, score, score, score)


def sign(number: float) -> int:
    return (number > 1e-9) - (number < -1e-9)


def tally(duels: Sequence[Duel]) -> Contest:
    """Count the wins, ties and losses, and give the mean score. It tests nothing; `findings` does."""
    scores = [(duel.key, duel.score) for duel in duels]
    signs = [sign(score) for score in by_task(scores).values()]
    quality = mean_score(by_thread(scores))
    return Contest(wins=signs.count(1), ties=signs.count(0), losses=signs.count(-1), quality=quality)


def findings(comparisons: Sequence[Sequence[Duel]]) -> list[tuple[float | None, Finding]]:
    """For each comparison, its Holm-corrected p-value, and "better" or "worse" if that is significant.

    If all sides are truly equal, at most 5% of batches get any finding.
    """
    tested = {index: test for index, duels in enumerate(comparisons) if (test := _test(duels))}
    corrected = dict(zip(tested, holm([p for p, _ in tested.values()]), strict=True))
    return [
        (corrected[index], tested[index][1] if corrected[index] <= ALPHA else None) if index in tested else (None, None)
        for index in range(len(comparisons))
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for multiple comparisons, by Holm's step-down method.

    S. Holm (1979), "A simple sequentially rejective multiple test procedure", Scandinavian Journal of Statistics 6(2).
    """
    corrected, highest = [1.0] * len(p_values), 0.0
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, p_values[index] * (len(p_values) - step))
        corrected[index] = min(highest, 1)
    return corrected


def cautious(duels: Sequence[Duel]) -> list[float]:
    """Each thread's score, with every unscored duel at the least that it could have been."""
    return by_thread((duel.key, duel.least) for duel in duels)


def loss_bound(duels: Sequence[Duel], models: int) -> float:
    """The largest quality loss that the duels do not rule out: a one-sided confidence limit."""
    return max(0.0, -lowest_mean(cautious(duels), risk_for(models)))


def risk_for(models: int) -> float:
    """The best-looking model gets recommended, so the risk is divided among the models (a Bonferroni correction)."""
    return ALPHA / max(models, 2)


def detectable(threads: int, models: int = 1) -> str:
    """Say, for the preview, what a batch of this size can show: a power calculation for the sign test."""
    if threads < FEWEST_THREADS:
        return f"Under {FEWEST_THREADS} threads, a batch shows costs and examples but cannot name a quality winner."
    bound = 1 - risk_for(models) ** (1 / threads)
    tied = f"A model that ties on all of them is shown to lose at most {bound:.0%}."
    risk = ALPHA / (models * (models + 1))  # each model meets the reference and each other model, in two directions
    needed = next((wins for wins in range(threads // 2, threads + 1) if _at_least(wins, threads, 0.5) <= risk), None)
    if needed is None:
        return f"With {models} models, {threads} threads are too few to name a quality winner. {tied}"
    rate = next((rate for rate in range(50, 100) if _at_least(needed, threads, rate / 100) >= POWER), 100)
    return f"With {threads} threads, a model's lead is likely to show if it truly wins {rate}% of them or more. {tied}"


def _test(duels: Sequence[Duel]) -> tuple[float, Finding] | None:
    """The two-sided p-value and the direction of the difference, or None with too few threads."""
    if len(by_thread((duel.key, duel.score) for duel in duels)) < FEWEST_THREADS:
        return None
    better = p_above(cautious(duels))
    worse = p_above([-score for score in by_thread((duel.key, duel.most) for duel in duels)])
    return 2 * min(better, worse), "better" if better < worse else "worse"


def _at_least(wins: int, n: int, chance: float) -> float:
    """The binomial chance of `wins` or more in `n` tries."""
    return sum(
        exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(chance) + (n - k) * log(1 - chance))
        for k in range(wins, n + 1)
    )
