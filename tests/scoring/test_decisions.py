"""The audit's pass mark and the cheapest-first strategy, on seeded batches. `pytest -s` prints the docs' figures."""

import random
from statistics import NormalDist, fmean

import pytest

from thread_replay.scoring.judge.audit import pairs_to_plant
from thread_replay.verdict.statistics.forecasts import (
    chance_to_qualify,
    is_unlikely_to_qualify,
    qualifies,
    threads_per_look,
    threads_to_settle,
)

RUN_USD, REVIEW_USD, MARGIN, THREADS, BATCHES = (0.15, 0.6, 1.5, 3), 0.4, 0.2, 40, 3000
EQUAL, BORDERLINE = (0.15, 0.15), (0.08, 0.29)
BAD, WORSE = (0.05, 0.45), (0.04, 0.54)
"""The chances of a win and of a loss."""


def draw(dice, models):
    """Each model's scores. Half of the noise belongs to the thread, so models tend to lose the same ones."""
    shared, scores = [dice.gauss(0, 0.5**0.5) for _ in range(THREADS)], []
    for win, loss in models:
        high, low = NormalDist().inv_cdf(1 - win), NormalDist().inv_cdf(loss)
        scores.append([(luck > high) - (luck < low) for luck in (each + dice.gauss(0, 0.5**0.5) for each in shared)])
    return scores


def cheapest_first(scores):
    """The model that is recommended, and the dollars spent, with the audit."""
    usd, step = pairs_to_plant(THREADS) * REVIEW_USD, threads_per_look(THREADS)
    for model, own in enumerate(scores):
        looks = range(step, THREADS, step)
        made = next((n for n in looks if is_unlikely_to_qualify(own[:n], THREADS - n, MARGIN, 4)), THREADS)
        usd += made * (RUN_USD[model] + REVIEW_USD)
        if made == THREADS and qualifies(own, MARGIN, 4):
            return model, usd
    return None, usd


@pytest.mark.parametrize(
    ("name", "models", "saves"),
    [
        ("all tie", [EQUAL] * 4, 0.6),
        ("cheapest bad", [BAD, EQUAL, EQUAL, EQUAL], 0.5),
        ("two bad, two good", [WORSE, BAD, EQUAL, EQUAL], 0.4),
        ("all bad", [WORSE, WORSE, BAD, BAD], 0.7),
        ("all just outside the margin", [BORDERLINE] * 4, 0),
    ],
)
def test_cheapest_first_saves_money_and_finds_nearly_as_much(name, models, saves):
    dice = random.Random(name)
    batches = [draw(dice, models) for _ in range(BATCHES)]
    best = models.index(EQUAL) if EQUAL in models else None
    by_all = [next((n for n, own in enumerate(scores) if qualifies(own, MARGIN, 4)), None) for scores in batches]
    chosen, usd = zip(*map(cheapest_first, batches), strict=True)

    saved = 1 - fmean(usd) / (THREADS * sum(each + REVIEW_USD for each in RUN_USD))
    found, found_by_all = chosen.count(best) / BATCHES, by_all.count(best) / BATCHES
    wrong = fmean(model is not None and models[model] != EQUAL for model in chosen)
    print(f"\n{name}: saved {saved:.1%}, found {found:.1%} against {found_by_all:.1%}, wrong {wrong:.1%}", end=" ")
    assert saved >= saves and found >= found_by_all - 0.03 and wrong < 0.05


def test_the_chance_to_qualify_is_certain_once_nothing_can_change_it():
    assert chance_to_qualify([1] * 30, 2, MARGIN, 2) == pytest.approx(1)
    assert chance_to_qualify([-1] * 30, 2, MARGIN, 2) == 0


@pytest.mark.parametrize("seen", [[0] * 10, [1, -1, *[0] * 8], [1, 1, 0, -1], [1, 1, -1, -1, -1, *[0] * 25]], ids=len)
def test_the_threads_that_are_said_to_settle_it_probably_do(seen):
    dice, more = random.Random(2), threads_to_settle(seen, MARGIN, 2)
    settled = fmean(qualifies([*seen, *dice.choices(seen, k=more)], MARGIN, 2) for _ in range(200))
    print(f"\n{len(seen)} threads and {more} more: settled {settled:.0%}", end=" ")
    assert settled >= 0.7
