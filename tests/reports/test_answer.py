"""The three figures that a report opens with."""

import pytest

from tests.support.batches import Builder
from thread_replay.api.verdicts import ReviewAudit, Saving
from thread_replay.records.notices import Action
from thread_replay.reports.answer import judge, remedy_label, tiles

AUDIT = {"order_agreement": 0.5, "planted": 4, "planted_right": 1, "planted_split": 0, "planned": 4}


@pytest.fixture
def comparison(tmp_path):
    build = Builder(tmp_path)
    build.run(build.task(), "model")
    return build.compare()


@pytest.mark.parametrize(("trusted", "word"), [(True, "Trusted"), (False, "Not trusted"), (None, "Not checked")])
def test_a_judge_is_trusted_only_after_its_audit(comparison, trusted, word):
    comparison.review_audit = ReviewAudit(**AUDIT, trusted=trusted, votes=3, votes_agreed=2)

    tile = judge(comparison.review_audit)

    assert tile.value == word
    assert "right on 1 of 4" in tile.note and "2 of your 3 votes" in tile.note


def test_where_no_model_leads_the_cheapest_is_still_priced(comparison):
    assert comparison.recommendation.label is comparison.recommendation.leader is None

    tile, *_ = tiles(comparison, None)

    assert tile.note == "model@medium typically costs 0.50× the original."


def test_a_saving_is_rounded_down_and_keeps_its_qualifiers(comparison):
    saving = Saving(
        share=0.679,
        low=0.555,
        high=0.701,
        basis="price",
        monthly_usd=12,
        at_least=True,
        covers=1,
        subscription=True,
        summary="",
    )
    comparison.recommendation.saving = saving

    tile, *_ = tiles(comparison, None)

    assert tile.value == "At least 67%"
    assert tile.note.startswith("of allowance (55% to 71%), worth at least $12.00 a month")


@pytest.mark.parametrize(
    "argument", ["commits", "decide", "extend", "margin", "models", "retry", "reviewer", "strategy"]
)
def test_every_remedy_has_a_button(comparison, argument):
    comparison.recommendation.remedy = Action(argument=argument, value="0.35")
    assert remedy_label(comparison.recommendation)
