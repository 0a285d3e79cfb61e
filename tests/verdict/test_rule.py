"""What the rule promises, on seeded people whose truth is known. `pytest -s` prints the figures."""

import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.decide import decide
from tests.support.worlds import World
from thread_replay.verdict import rule
from thread_replay.verdict.evidence import Candidate, Evidence, Observation
from thread_replay.verdict.forecasts import fewest_tasks, likely_tasks, tasks_to_settle, ties_would_settle

OUTSIDE = (-0.21,) * 3


def decisions(world, people):
    dice = random.Random(repr(world))
    return [decide(world.person(dice)) for _ in range(people)]


def share(title, flags):
    flags = list(flags)
    print(f"\n{title}: {fmean(flags):.1%} of {len(flags)}", end=" ")
    return fmean(flags)


def standing_of(scores, threads=None, margin=0.2, models=1):
    results = [Observation(str(n % (threads or len(scores))), score, score) for n, score in enumerate(scores)]
    others = [Candidate(str(number), []) for number in range(1, models)]
    evidence = Evidence(margin, [Candidate("it", results), *others], needs_saving=False)
    return rule.decide(evidence).standings["it"]


@pytest.mark.parametrize(
    "world",
    [
        pytest.param(World(OUTSIDE), id="just outside the margin"),
        pytest.param(World(OUTSIDE, accuracy=1), id="a perfect reviewer"),
        pytest.param(World((-0.4,) * 3, accuracy=0.62), id="a weak reviewer"),
        pytest.param(World(OUTSIDE, accuracy=1, threads=20, turns=20, stickiness=0.8), id="a few long threads"),
        pytest.param(World((0,), price=(1,), harness=0.6), id="only the harness is cheaper"),
    ],
)
def test_a_wrong_switch_is_rare(world, request):
    assert share(request.node.name, (each.model is not None for each in decisions(world, 200))) <= 0.05


def test_a_good_model_is_found_behind_a_bad_one_and_a_wasteful_one():
    made = decisions(World((-0.5, 0, 0), price=(0.1, 1.3, 0.4), threads=700), 200)
    # Chance drops an equal model about one time in seven, and here there is no second one to hand over to.
    assert share("found", (each.model == 2 for each in made)) >= 0.8
    assert fmean(each.runs[0] for each in made) < 25 and fmean(each.runs[1] for each in made) < 35


@pytest.mark.parametrize(
    "world", [World((0.2,), price=(0.3,)), World((0.2,), price=(0.6,)), World((0.2,), blowups=0.03)]
)
def test_the_savings_interval_covers_the_truth(world):
    ratios = [each.ratio for each in decisions(world, 300) if each.ratio]
    assert len(ratios) > 250
    assert share(f"covered in {world}", (each.low <= world.price[0] <= each.high for each in ratios)) >= 0.93


def test_a_reviewer_that_guesses_is_stopped_early():
    assert fmean(sum(each.runs) for each in decisions(World(OUTSIDE, accuracy=0.5), 100)) < 12


def test_an_equal_model_takes_about_as_many_tasks_as_the_preview_says():
    runs = sorted(each.runs[0] for each in decisions(World(threads=700), 100))
    assert runs[50] == pytest.approx(likely_tasks(0.2, 1), rel=0.35)


@pytest.mark.parametrize(("margin", "models"), [(0.1, 1), (0.2, 1), (0.2, 3), (0.5, 2), (1, 1)])
def test_the_fewest_tasks_are_just_enough(margin, models):
    fewest = fewest_tasks(margin, models)
    qualities = [standing_of([0] * tasks, margin=margin, models=models).quality for tasks in (fewest - 1, fewest)]
    assert qualities == ["open", "good_enough"]


def test_no_more_tasks_are_offered_for_a_model_on_the_margin():
    assert tasks_to_settle([(str(n), -(n % 5 == 0), 1) for n in range(100)], 0.2, 1) is None


@pytest.mark.parametrize(("threads", "quality"), [(1, "open"), (3, "open"), (200, "good_enough")])
def test_many_turns_of_a_few_threads_prove_nothing(threads, quality):
    assert standing_of([0] * 200, threads).quality == quality


def test_later_results_can_take_a_pass_back():
    assert standing_of([0] * 30 + [-1]).quality == "good_enough"
    assert standing_of([0] * 30 + [-1] * 5).quality != "good_enough"


@given(st.lists(st.sampled_from([1, 0, 0, 0, -1]), min_size=1, max_size=80), st.sampled_from([0.125, 0.2, 0.5]))
def test_the_loss_bound_agrees_with_the_decision(scores, margin):
    results = [Observation(str(number), score, score) for number, score in enumerate(scores)]
    evidence = Evidence(margin, [Candidate("it", results)], needs_saving=False)
    assert (rule.loss_bound(results, evidence) <= margin) == (rule.decide(evidence).action == "switch")


def test_the_forecast_knows_when_the_threads_are_too_few():
    for threads in (5, 12, 40):
        settles = ties_would_settle([str(n % threads) for n in range(120)], 0.2, 1)
        assert settles == (standing_of([0] * 120, threads).quality == "good_enough") == (threads == 40)
