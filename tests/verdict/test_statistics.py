"""The statistics against values that are known by other means."""

from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thread_replay.verdict.figures import by_thread, mean_score, mean_share, p_above, t_critical, typical, typical_ratio
from thread_replay.verdict.totals import holm


@given(st.integers(0, 30), st.integers(0, 30), st.integers(0, 30))
def test_on_wins_ties_and_losses_the_test_is_the_exact_sign_test(wins, ties, losses):
    decided = wins + losses
    exact = sum(comb(decided, k) for k in range(wins, decided + 1)) / 2**decided
    assert p_above([1] * wins + [0] * ties + [-1] * losses) == pytest.approx(exact)


@pytest.mark.parametrize(("passed", "low", "high"), [(0, 0, 0.3085), (7, 0.3475, 0.9333), (10, 0.6915, 1)])
def test_a_pass_rate_has_the_clopper_pearson_interval(passed, low, high):
    rate = mean_share([1] * passed + [0] * (10 - passed))
    assert (rate.low, rate.high) == pytest.approx((low, high), abs=2e-4)


@pytest.mark.parametrize(("freedom", "table"), [(1, 12.706), (2, 4.303), (4, 2.776), (9, 2.262), (29, 2.045)])
def test_t_values_match_the_tables(freedom, table):
    assert t_critical(freedom) == pytest.approx(table, abs=1e-3)


@given(st.lists(st.floats(-1, 1), min_size=3, max_size=12))
def test_an_interval_holds_its_value_and_never_collapses(scores):
    figure = mean_score(scores)
    assert -1 <= figure.low <= figure.value <= figure.high <= 1
    assert figure.high - figure.low > 0.4


def test_two_threads_give_their_values_instead_of_an_interval():
    for figure, values in ((typical([0.8, 0.2]), [0.2, 0.8]), (mean_score([1, 0]), [0, 1])):
        assert (figure.low, figure.high, figure.values) == (None, None, values)


def test_holm_steps_down_and_stays_in_order():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_repeats_and_chunks_add_no_threads():
    samples = [(("t", "chunk 1"), 1)] * 9 + [(("t", "chunk 2"), -1), (("t", "chunk 2"), None), (("u", "u"), 1)]
    assert by_thread(samples) == [0, 1]


def test_a_ratio_adds_up_chunks_and_skips_what_one_side_lacks():
    ours = {("t", "1"): 1, ("t", "2"): 3, ("u", "u"): 8, ("v", "v"): 9, ("free", "free"): 1}
    ratio = typical_ratio(ours, {("t", "1"): 7, ("t", "2"): 1, ("u", "u"): 1, ("free", "free"): 0})
    assert (ratio.value, ratio.threads) == (2, 2)
