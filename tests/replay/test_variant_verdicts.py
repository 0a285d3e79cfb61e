"""Whether a variant is called cheaper and no worse."""

import pytest

from tests.support.batches import Builder

PLAIN, TERSE = "luna@medium", "luna@medium+terse"


def decide(folder, costs, verdicts=("tie", "tie"), threads=32, uses=None):
    """`costs` are the variant's, in turn, where the plain model's are $1."""
    build = Builder(folder)
    for number in range(threads):
        task = build.task()
        build.run(task, "luna", verdicts[0], usd=1)
        build.run(task, "luna", verdicts[1], usd=costs[number % len(costs)], uses=uses or {}).variant = "terse"
    return build.compare().recommendation


@pytest.mark.parametrize(
    ("costs", "decision", "headline"),
    [((0.6, 0.8), ("switch", "luna", "terse"), f"Use {TERSE}"), ((1.3, 1.5), ("keep", None, None), f"Keep {PLAIN}")],
)
def test_either_side_can_be_cheaper_and_no_worse(tmp_path, costs, decision, headline):
    chosen = decide(tmp_path, costs)
    assert (chosen.action, chosen.model, chosen.variant) == decision
    assert chosen.headline == headline


@pytest.mark.parametrize(
    "case",
    [
        pytest.param({"costs": (0.2, 1.5)}, id="the saving may be chance"),
        pytest.param({"costs": (0.6, 0.8), "threads": 5}, id="too few threads"),
        pytest.param({"costs": (0.6, 0.8), "verdicts": (None, None)}, id="nothing was judged"),
        pytest.param({"costs": (0.6, 0.8), "verdicts": ("loss", "loss")}, id="both lose to the original"),
        pytest.param({"costs": (None,)}, id="unknown cost"),
    ],
)
def test_nothing_is_claimed_without_evidence(tmp_path, case):
    chosen = decide(tmp_path, **case)
    assert (chosen.action, chosen.model) == ("undecided", None)


def test_a_cheaper_variant_that_is_worse_loses(tmp_path):
    advice = decide(tmp_path, (0.6, 0.8), ("win", "loss"))
    assert (advice.action, advice.code) == ("keep", "ruled_out")


def test_a_dearer_variant_that_does_better_work_is_used(tmp_path):
    advice = decide(tmp_path, (1.3, 1.5), ("tie", "win"))
    assert (advice.action, advice.variant, advice.saving) == ("switch", "terse", None)
    assert advice.better.extra_cost == pytest.approx(0.4)


def test_a_skill_that_was_never_used_is_named(tmp_path):
    caveats = decide(tmp_path, (0.6, 0.8), uses={"skill pruning": 0, "server oracle": 2}).caveats
    assert [each for each in caveats if "never used" in each] == [
        f"{TERSE} never used its skill pruning, so no difference comes from using it."
    ]
