from hypothesis import given
from hypothesis import strategies as st

from thread_replay.costs import budget
from thread_replay.costs.budget import Active
from thread_replay.costs.estimates import default_cap
from thread_replay.records.usage import Price, Spend, Tokens

DOLLAR_A_TOKEN = Price(input=0, output=1e6)
estimates = st.floats(0.01, 1000)


@given(cap=st.integers(1, 400), request=st.integers(1, 10), runs=st.integers(1, 8), order=st.randoms())
def test_steady_requests_never_pass_the_cap(cap, request, runs, order):
    """Every active run always has a request in flight, which is billed even when the run is stopped."""
    estimate, active = request / budget.LEAST_HOLDBACK * 2, []
    while len(active) < runs and budget.fits(estimate, 0, active, cap):
        active.append(Active(Spend(), estimate))
    while active and not budget.exhausted(sum(run.spend.charged_usd for run in active), active, cap):
        index = order.randrange(len(active))
        active[index] = Active(budget.after_request(active[index], Tokens(output=request), DOLLAR_A_TOKEN), estimate)

    billed = sum(run.spend.reported_usd + request for run in active)
    assert billed <= cap
    assert sum(budget.settled(run, cut_short=True).charged_usd for run in active) >= billed


@given(st.lists(st.none() | st.integers(1, 50)), estimates, st.booleans())
def test_reported_and_assumed_amounts_stay_apart_and_unknown_is_never_zero(requests, estimate, cut_short):
    spend = Spend()
    for tokens in requests:
        spend = budget.after_request(Active(spend, estimate), tokens and Tokens(output=tokens), DOLLAR_A_TOKEN)
    spend = budget.settled(Active(spend, estimate), cut_short=cut_short)

    is_known = bool(requests) and None not in requests
    assert spend.reported_usd == sum(filter(None, requests))
    assert (spend.known_usd is not None) == is_known
    assert (spend.assumed_usd > 0) == (cut_short or not is_known)
    if not any(requests):
        assert spend.assumed_usd >= estimate


@given(estimates)
def test_the_default_cap_is_twice_the_estimate_to_the_cent(estimate):
    assert -1e-6 <= default_cap(estimate) - 2 * estimate < 0.01
