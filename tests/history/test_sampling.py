import random
from statistics import fmean

import pytest
from msgspec.structs import replace

from thread_replay.history.indexing import Entry
from thread_replay.history.sampling import draw, fit_usd, spend

ENTRIES = [Entry(f"t{n}", "codex", "", None, None, 1, n + 1.0, "priced", [], "") for n in range(200)]


def test_a_sample_is_seeded_and_spans_cheap_and_dear_threads():
    first, again, other = (
        draw(each, 10, seed, bool) for each, seed in ((ENTRIES, 1), (ENTRIES[::-1], 1), (ENTRIES, 2))
    )
    assert first.threads == again.threads != other.threads
    assert [(entry.cost_usd - 1) // 20 for entry in first.threads] == list(range(10))


def test_where_the_dear_threads_are_unfit_the_sample_stands_for_little_of_the_spend():
    drawn = draw(ENTRIES, 10, 1, lambda entry: entry.cost_usd <= 100)
    assert len(drawn.threads) == 10 and max(entry.cost_usd for entry in drawn.threads) <= 100
    assert fit_usd(ENTRIES, lambda entry: entry.cost_usd <= 100) / spend(ENTRIES) == pytest.approx(0.25, abs=0.02)


def test_the_fit_share_of_the_spend_is_not_overstated():
    errors = []
    for dice in map(random.Random, range(100)):
        entries = [replace(entry, cost_usd=dice.lognormvariate(0, 1.5)) for entry in ENTRIES]
        fit = [entry for entry in entries if dice.random() < 0.75]
        errors.append((fit_usd(entries, fit.__contains__) - spend(fit)) / spend(entries))
    assert abs(fmean(errors)) < 0.015 and max(map(abs, errors)) < 0.15


@pytest.mark.parametrize("size", [0, 3])
def test_a_small_history_gives_what_it_has(size):
    assert draw(ENTRIES[:size], 10, 1, bool).threads == ENTRIES[:size]
