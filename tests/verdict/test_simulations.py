"""What the statistics promise, on seeded batches whose truth is known. `pytest -s` prints the figures in the docs."""

import random
from math import exp
from statistics import fmean

import pytest

from thread_replay.verdict.figures import mean_score, mean_share, typical

SIZES = (5, 10, 30)


def rate(title, trial, batches):
    dice = random.Random(title)
    share = fmean(trial(dice) for _ in range(batches))
    print(f"\n{title}: {share:.1%} of {batches}", end=" ")
    return share


@pytest.mark.parametrize("threads", SIZES)
@pytest.mark.parametrize(
    ("odds", "repeats"), [((4, 2, 4), 1), ((0, 9, 1), 1), ((9, 0, 1), 1), ((5, 0, 5), 1), ((2, 3, 5), 3)], ids=str
)
def test_quality_intervals_cover(threads, odds, repeats):
    def trial(dice):
        figure = mean_score([fmean(dice.choices((1, 0, -1), odds, k=repeats)) for _ in range(threads)])
        return figure.low <= (odds[0] - odds[2]) / 10 <= figure.high

    assert rate(f"quality covered, {threads} threads, {odds} × {repeats}", trial, 1000 // repeats) >= 0.93


@pytest.mark.parametrize("threads", SIZES)
@pytest.mark.parametrize("truth", [0.5, 0.9])
def test_pass_rate_intervals_cover(threads, truth):
    def trial(dice):
        figure = mean_share([dice.random() < truth for _ in range(threads)])
        return figure.low <= truth <= figure.high

    assert rate(f"pass rate {truth} covered, {threads} threads", trial, 1000) >= 0.93


LOG_RATIOS = {
    "normal": lambda dice: dice.gauss(0, 0.7),
    "heavy tails": lambda dice: dice.expovariate(2) - dice.expovariate(2),
    "skewed": lambda dice: dice.gammavariate(8, 0.25) - 2,
}


@pytest.mark.parametrize("threads", SIZES)
@pytest.mark.parametrize("kind", LOG_RATIOS)
def test_cost_and_time_intervals_cover(threads, kind):
    def trial(dice):
        figure = typical(0.4 * exp(LOG_RATIOS[kind](dice)) for _ in range(threads))
        return figure.low <= 0.4 <= figure.high

    assert rate(f"ratio covered, {threads} threads, {kind}", trial, 2000) >= 0.93
