"""Switch, keep or undecided: the decision, its saving, and the audit that it rests on."""

from datetime import date, timedelta

import pytest

from tests.support.batches import PATCH, REFERENCE_PATCH, Builder
from thread_replay.history.indexing import Entry
from thread_replay.records.base import new_id, now
from thread_replay.records.models import Account
from thread_replay.records.plans import RecentSpend
from thread_replay.records.tasks import Check
from thread_replay.reports.summary import as_markdown
from thread_replay.verdict.saving import recent_spend


@pytest.fixture
def build(tmp_path):
    return Builder(tmp_path)


def threads(build, count, verdict="tie", usd=0.1, basis="priced", model="cheap", **run):
    """Each cost $1 originally."""
    for _ in range(count):
        build.run(build.task(basis=basis, thread=new_id()), model, verdict, usd, **run)


def test_a_reviewer_that_always_votes_a_supports_no_recommendation(build):
    threads(build, 30, "split")
    build.plant(*["split"] * 6)
    result = build.compare()

    audit, advice = result.review_audit, result.recommendation
    assert (audit.order_agreement, audit.planted, audit.planted_right, audit.trusted) == (0, 6, 0, False)
    assert (advice.action, advice.model, result.models[0].loss_bound) == ("undecided", None, None)
    assert f"extend={result.batch} and another `reviewer`" in advice.reason


def test_split_ballots_stay_ties_for_a_trusted_reviewer(build):
    threads(build, 30, "split")
    assert build.compare().recommendation.action == "switch"


def test_an_audit_that_was_cut_short_asks_for_a_retry(build):
    threads(build, 30)
    build.plant("win", "win", *["skipped"] * 4)
    result = build.compare()
    assert (result.review_audit.trusted, result.recommendation.action) == (None, "undecided")
    assert "retry=" in result.recommendation.reason


@pytest.mark.parametrize(("verdict", "action"), [("split", "undecided"), ("tie", "undecided"), ("win", "switch")])
def test_a_batch_without_an_audit_counts_only_a_reviewer_that_tells_results_apart(tmp_path, verdict, action):
    threads(build := Builder(tmp_path, audited=False), 30, verdict)
    result = build.compare()
    assert (result.review_audit.trusted, result.recommendation.action) == (None, action)
    assert "audited" in result.recommendation.caveats[0]


@pytest.mark.parametrize("review", [None, "loss"])
def test_the_references_own_patch_ties_whatever_the_reviewer(build, review):
    threads(build, 20, review, patch=REFERENCE_PATCH)
    build.plant(*["tie", "tie"] if review else [])
    result = build.compare()
    assert (result.models[0].ties, result.recommendation.action) == (20, "switch")


def test_doing_nothing_loses_and_is_not_recommended(build):
    threads(build, 8, "tie", patch=b"")
    result = build.compare()
    assert (result.models[0].losses, result.recommendation.action) == (8, "keep")


@pytest.mark.parametrize("basis", ["priced", "lower_bound"])
def test_the_same_patches_at_33_times_the_cost_mean_keep(build, basis):
    threads(build, 20, None, usd=33, basis=basis, patch=REFERENCE_PATCH)
    advice = build.compare().recommendation
    assert (advice.action, advice.model, advice.saving) == ("keep", None, None)
    assert "33×" in advice.reason and ("lower bound" in advice.reason) == (basis == "lower_bound")


def test_a_fresh_run_of_todays_model_is_no_switch_and_must_be_undercut(build):
    for _ in range(20):
        task = build.task(thread=new_id())
        build.run(task, "today", "tie", 0.3, control=True)
        build.run(task, "other", "tie", 0.5)
    assert build.compare().recommendation.action == "keep"

    build.batch.plan.details["usual"] = []  # the person has set another effort
    assert build.compare().recommendation.model == "today"


def test_a_lower_bound_gives_a_saving_of_at_least_so_much(build):
    threads(build, 20, basis="lower_bound", usd=0.25)
    build.batch.plan.recent_spend = RecentSpend(until=date(2026, 12, 1), total_usd=400, alike_usd=100, lower_bound=True)
    saving = build.compare().recommendation.saving

    assert (saving.share, saving.monthly_usd, saving.at_least, saving.covers) == (0.75, 75, True, 0.25)
    assert all(text in saving.summary for text in ("at least 75%", "at least $75.00 a month", "$100.00 of $400.00"))

    build.batch.plan.accounts = [Account(agent="codex", provider="openai", login="subscription")]
    assert "75% less allowance" in build.compare().recommendation.saving.summary


def test_the_month_counts_recent_threads_of_a_like_size_on_the_same_models(build):
    def entry(usd, days, model="gpt-5.6-sol"):
        return Entry(new_id(), "codex", "", None, now() - timedelta(days), 1, usd, "priced", [model], "")

    tasks = [build.task(usd=1, thread="one")]
    recent = recent_spend([entry(1, 1), entry(2, 29), entry(50, 2), entry(0.5, 3, "other"), entry(1, 31)], tasks)
    assert (recent.alike_usd, recent.total_usd) == (3, 53.5)
    assert recent_spend([entry(1, 100), entry(2, 140)], tasks).total_usd == 1


def test_commits_get_the_cheapest_model_that_qualifies_and_no_saving(build):
    for _ in range(20):
        task = build.task(usd=None, basis="unknown")
        build.run(task, "dear", "tie", 9)
        build.run(task, "cheap", "tie", 3)
    advice = build.compare().recommendation
    assert (advice.action, advice.model, advice.saving) == ("switch", "cheap", None)


def test_no_switch_is_advised_where_todays_cost_is_unknown(build):
    for _ in range(20):
        build.run(build.task(usd=None, basis="unknown", thread=new_id()), "cheap", "tie")
    advice = build.compare().recommendation
    assert (advice.action, advice.to_settle) == ("undecided", None) and "originally is unknown" in advice.reason


def test_undecided_says_what_would_settle_it(build):
    threads(build, 10)
    advice = build.compare().recommendation
    more = advice.to_settle
    assert (advice.action, more.extend, more.usd) == ("undecided", build.batch.id, pytest.approx(more.threads * 0.11))
    assert f"{more.threads} more threads" in advice.reason

    threads(build, more.threads)
    assert build.compare().recommendation.action == "switch"


def test_a_task_that_is_kept_out_counts_neither_way(build):
    threads(build, 20)
    task = build.task(thread=new_id())
    task.checks.append(Check(code="link", rank="unfit", text="It opens with a link."))
    build.run(task, "cheap", "loss", 99)
    result = build.compare()
    assert (result.models[0].losses, result.recommendation.saving.share) == (0, 0.9)


def test_the_breakdown_counts_by_kind_size_and_repository(build, tmp_path):
    (large := tmp_path / "large.diff").write_bytes(PATCH * 60)
    for text, verdict, repo in [("Fix the crash", "win", "api")] * 3 + [("Add export", "loss", "web")] * 2:
        task = build.task(text=text, repo=tmp_path / repo)
        task.reference.patch_path = large if repo == "web" else task.reference.patch_path
        build.run(task, "cheap", verdict, 0.2)
    rows = [(each.group, each.tasks, each.wins, each.losses, each.cost_ratio) for each in build.compare().breakdown]
    good, bad = (3, 3, 0, 0.2), (2, 0, 2, 0.2)
    assert rows == [("fix", *good), ("feature", *bad), ("small", *good), ("large", *bad), ("api", *good), ("web", *bad)]


def test_a_result_that_fails_its_tests_is_never_first(build):
    task = build.task(reference=False)
    broken, untested = build.run(task, "broken", usd=0.1), build.run(task, "untested")
    build.tests(broken, "failed", reference=None)
    build.review("win", broken, untested)
    result = build.compare()
    assert [(run.rank, run.model) for run in result.runs] == [(1, "untested"), (2, "broken")]
    assert result.recommendation.leader == "untested@medium"

    build.tests(untested, "failed", reference=None)
    assert [run.rank for run in build.compare().runs] == [None, None]


@pytest.mark.parametrize(("state", "said"), [("done", True), ("failed", False)])
def test_a_model_cost_the_least_only_if_the_others_finished(build, state, said):
    task = build.task()
    build.run(task, "one", usd=0.5)
    build.run(task, "other", usd=0.9, state=state)
    assert ("cost the least" in build.compare().recommendation.reason) == said


def test_the_summary_is_short_and_its_names_stay_text(build):
    threads(build, 20, model="[a](b)<i>")
    summary = as_markdown(build.batch, build.compare())
    assert summary.startswith(r"**Use \[a\](b)\<i\>@medium:**") and "saves about 90%" in summary
    assert len(summary.splitlines()) < 20 and "Fix mean" not in summary
