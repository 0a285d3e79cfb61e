from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.simulated_batches import LARGE_USD, SimulatedBatch, SimulatedRun
from thread_replay.engine import budget
from thread_replay.engine.budget import Conversation
from thread_replay.engine.estimates import default_cap
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Price, Spend

DOLLAR_A_TOKEN = Price(input=0, output=1e6)
estimates = st.floats(0.01, 1000)


def runs(dearest):
    costs = st.lists(st.floats(0.001, dearest) | st.just(dearest), min_size=1, max_size=12)
    return st.lists(st.builds(SimulatedRun, st.floats(0.01, 1), costs), min_size=1, max_size=16)


@settings(max_examples=200)
@given(cap=st.floats(0.01, 40), waiting=runs(LARGE_USD), chance=st.randoms(), late_stops=st.booleans())
def test_whatever_requests_cost_up_to_large_only_the_last_passes_the_cap(cap, waiting, chance, late_stops):
    batch = SimulatedBatch(cap, waiting).play(chance, late_stops=late_stops)

    assert sum(batch.bills[:-1]) <= cap + 1e-6


@given(cap=st.floats(0.01, 100), waiting=runs(20 * LARGE_USD), chance=st.randoms())
def test_dearer_requests_pass_the_cap_only_if_they_were_in_flight_when_it_was_reached(cap, waiting, chance):
    batch = SimulatedBatch(cap, waiting).play(chance)

    assert sum(batch.bills[: -batch.most_at_once]) <= cap + 1e-6


@given(st.lists(st.floats(0.001, 10), min_size=1, max_size=30), st.randoms())
def test_a_batch_that_costs_its_estimate_finishes_under_the_default_cap(costs, chance):
    waiting = [SimulatedRun(cost, [cost / 10] * 10) for cost in costs]

    batch = SimulatedBatch(default_cap(sum(costs)), waiting).play(chance)

    assert (len(batch.bills), batch.pauses) == (10 * len(costs), 0)


@given(st.randoms())
def test_the_money_decides_how_many_run_at_once(chance):
    def at_once(cap):
        return SimulatedBatch(cap, [SimulatedRun(0.25, [0.25]) for _ in range(12)]).play(chance).most_at_once

    assert [at_once(cap) for cap in (0.5, 4.9, 5, 10, 20, 1000)] == [1, 1, 2, 4, 8, 8]


def test_the_worst_request_pays_for_writing_the_cache():
    prices = [Price(input=4, output=0, **more) for more in ({}, {"cache_write_5m": 5}, {"cache_write_1h": 8})]

    assert list(map(budget.worst_request_usd, prices)) == [1, 1.25, 2]


def test_a_request_that_was_cut_off_is_charged_like_the_dearest_of_its_batch():
    cheap = Spend(reported_usd=1, dearest_usd=1, requests=1)

    assert budget.final_charge(Conversation(cheap, 2, dearest_usd=7), cut_short=True).assumed_usd == 7


@given(st.lists(st.none() | st.integers(1, 50)), estimates, st.booleans())
def test_reported_and_assumed_amounts_stay_apart_and_unknown_is_never_zero(requests, estimate, cut_short):
    spend = Spend()
    for tokens in requests:
        spend = budget.after_request(
            Conversation(spend, estimate, spend.dearest_usd), tokens and Tokens(output=tokens), DOLLAR_A_TOKEN
        )
    spend = budget.final_charge(Conversation(spend, estimate, spend.dearest_usd), cut_short=cut_short)

    is_known = bool(requests) and None not in requests
    assert spend.reported_usd == sum(filter(None, requests))
    assert (spend.known_usd is not None) == is_known
    assert (spend.assumed_usd > 0) == (cut_short or not is_known)
    if not any(requests):
        assert spend.assumed_usd >= estimate


@given(estimates)
def test_the_default_cap_is_twice_the_estimate_to_the_cent(estimate):
    assert -1e-6 <= default_cap(estimate) - 2 * estimate < 0.01
