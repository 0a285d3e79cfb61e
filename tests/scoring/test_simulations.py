"""What the statistics promise, on seeded batches whose truth is known. `pytest -s` prints the figures in the docs."""

import random
from itertools import combinations
from math import exp
from statistics import fmean

import pytest

from thread_replay.verdict.statistics.figures import mean_score, mean_share, typical
from thread_replay.verdict.statistics.quality import Duel, findings, loss_bound, sign

SIZES = (5, 10, 30)


def rate(title, trial, batches):
    dice = random.Random(title)
    share = fmean(trial(dice) for _ in range(batches))
    print(f"\n{title}: {share:.1%} of {batches}", end=" ")
    return share


def comparisons(reference, models):
    """Each model against the reference, then each pair. A model has a list of results for each thread."""
    scores = [[[sign(r - old) for r in runs] for runs, old in zip(model, reference, strict=True)] for model in models]
    pairs = [
        [[sign(a - b) for a, b in zip(*runs, strict=True)] for runs in zip(*pair, strict=True)]
        for pair in combinations(scores, 2)
    ]
    return [[Duel.decided((n, n), fmean(runs)) for n, runs in enumerate(each)] for each in scores + pairs]


RESULTS = {
    "no ties": (lambda dice: dice.random(), 1),
    "many ties": (lambda dice: dice.randrange(3), 1),
    # Against one reference, repeats give many small losses and a few large wins, which would mislead a sign test.
    "pass or fail, 5 repeats": (lambda dice: dice.random() < 0.75, 5),
}


@pytest.mark.parametrize("kind", RESULTS)
@pytest.mark.parametrize(("models", "threads"), [(1, 6), (1, 10), (1, 30), (4, 10), (4, 30)])
def test_equal_models_rarely_have_a_winner(kind, models, threads):
    draw, repeats = RESULTS[kind]

    def trial(dice):
        runs = [[[draw(dice) for _ in range(repeats)] for _ in range(threads)] for _ in range(models)]
        return any(found for _, found in findings(comparisons([draw(dice) for _ in range(threads)], runs)))

    assert rate(f"false winner, {models} models, {threads} threads, {kind}", trial, 2000 // models) <= 0.05


@pytest.mark.parametrize("models", [1, 4])
def test_a_model_that_wins_nine_tasks_in_ten_is_found(models):
    def trial(dice):
        runs = [[[1 if dice.random() < (0.5 if n else 0.9) else -1] for _ in range(30)] for n in range(models)]
        return findings(comparisons([0] * 30, runs))[0][1] == "better"

    assert rate(f"90% winner found among {models}", trial, 400) >= 0.9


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


@pytest.mark.parametrize("threads", [6, 10, 30])
@pytest.mark.parametrize("odds", [(0, 79, 21), (39.5, 0, 60.5)], ids=str)
def test_a_loss_beyond_the_margin_is_rarely_passed_as_within_it(threads, odds):
    def trial(dice):
        models = (enumerate(dice.choices((1, 0, -1), odds, k=threads)) for _ in range(4))
        return any(loss_bound([Duel.decided((n, n), score) for n, score in each], 4) <= 0.2 for each in models)

    assert rate(f"one of 4 models that lose 21% passed, {threads} threads, {odds}", trial, 1000) <= 0.05
