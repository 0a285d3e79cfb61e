"""Switch, keep or undecided: the decision, its saving, and the audit that it rests on."""

from datetime import date, timedelta

import pytest

from tests.support.batches import PATCH, REFERENCE_PATCH, Builder
from thread_replay.history.indexing import Entry
from thread_replay.records.base import new_id, now
from thread_replay.records.models import Account
from thread_replay.records.notices import Action
from thread_replay.records.plans import RecentSpend
from thread_replay.records.tasks import Check
from thread_replay.replay.recent_spend import recent_spend
from thread_replay.reports.exports import as_markdown


@pytest.fixture
def build(tmp_path):
    return Builder(tmp_path)


def threads(build, count, verdict="tie", usd=0.1, basis="priced", model="cheap", **run):
    """Each cost $1 originally."""
    for _ in range(count):
        build.run(build.task(basis=basis, thread=new_id()), model, verdict, usd, **run)


def test_a_reviewer_that_always_votes_a_supports_no_recommendation_and_another_is_named(build):
    threads(build, 30, "split")
    build.plant(*["split"] * 30)
    build.batch.plan.details["other_reviewer"] = "wiser@medium"
    result = build.compare()

    audit, advice = result.review_audit, result.recommendation
    assert (audit.order_agreement, audit.planted, audit.planted_right, audit.trusted) == (0, 30, 0, False)
    assert (advice.action, advice.code, result.models[0].loss_bound) == ("undecided", "reviewer_failed", 1)
    assert advice.remedy == Action(argument="reviewer", value="wiser@medium") and "wiser@medium" in advice.reason


@pytest.mark.parametrize(("known", "action"), [(["win"], "switch"), (["win", "split"], "undecided")])
def test_ties_prove_less_where_the_reviewer_misses_known_differences(build, known, action):
    threads(build, 30, "split")
    build.plant(*known * 30)
    assert build.compare().recommendation.action == action


def test_known_pairs_that_were_cut_short_ask_for_a_retry(build):
    threads(build, 30)
    build.plant("win", "win", *["skipped"] * 28)
    build.batch.record.state = "capped"
    advice = build.compare().recommendation
    assert (advice.action, advice.remedy.argument) == ("undecided", "retry")


def test_a_few_tasks_without_a_known_pair_borrow_from_the_others(build):
    threads(build, 34)
    build.plant(*["win"] * 24, *["skipped"] * 10)
    assert build.compare().recommendation.action == "switch"


@pytest.mark.parametrize("verdict", ["tie", "win", "loss"])
def test_a_batch_without_known_pairs_keeps_its_results_until_an_extension_buys_them(tmp_path, verdict):
    threads(build := Builder(tmp_path, audited=False), 30, verdict)
    result = build.compare()
    (totals,), advice = result.models, result.recommendation
    assert (result.review_audit.trusted, totals.wins + totals.ties + totals.losses) == (None, 30)
    assert (advice.code, advice.remedy) == ("unaudited", Action(argument="reviewer", value="gpt-5.6-terra@medium"))

    build.plant(*["win"] * 30)
    assert build.compare().recommendation.action == ("keep" if verdict == "loss" else "switch")


@pytest.mark.parametrize(("verdict", "code"), [("win", "own_reviewer"), ("tie", "own_reviewer"), ("loss", "ruled_out")])
def test_a_contenders_ballots_on_itself_support_nothing(build, verdict, code):
    threads(build, 30, verdict, model="gpt-5.6-terra@low")
    assert build.compare().recommendation.code == code


@pytest.mark.parametrize("models", [("rival", "gpt-5.6-terra@low"), ("gpt-5.6-terra@low", "rival")])
def test_a_contenders_ballots_on_itself_prove_nothing_against_its_rival(build, models):
    for _ in range(30):
        task = build.task(reference=False, thread=new_id())
        runs = {model: build.run(task, model) for model in models}
        build.review("win", runs["gpt-5.6-terra@low"], runs["rival"])

    result = build.compare()

    assert result.head_to_head[0].finding is None
    assert next(each for each in result.models if each.model == "rival").progress.state != "dropped"


@pytest.mark.parametrize("review", [None, "loss"])
def test_the_references_own_patch_ties_whatever_the_reviewer(build, review):
    threads(build, 30, review, patch=REFERENCE_PATCH)
    build.plant(*["tie", "tie"] if review else [])
    result = build.compare()
    assert (result.models[0].ties, result.recommendation.action) == (30, "switch")


def test_doing_nothing_loses_and_is_not_recommended(build):
    threads(build, 8, "tie", patch=b"")
    result = build.compare()
    assert (result.models[0].losses, result.recommendation.action) == (8, "keep")


@pytest.mark.parametrize("basis", ["priced", "lower_bound"])
def test_the_same_patches_at_33_times_the_cost_mean_keep(build, basis):
    threads(build, 30, None, usd=33, basis=basis, patch=REFERENCE_PATCH)
    advice = build.compare().recommendation
    assert (advice.action, advice.model, advice.saving) == ("keep", None, None)
    assert "33×" in advice.reason


def test_a_fresh_run_of_todays_model_is_no_switch_and_must_be_undercut(build):
    for _ in range(36):
        task = build.task(thread=new_id())
        build.run(task, "today", "tie", 0.3, control=True)
        build.run(task, "other", "tie", 0.5)
    assert build.compare().recommendation.action == "keep"

    build.batch.plan.details["usual"] = []  # the person has set another effort
    assert build.compare().recommendation.model == "today"


def test_a_lower_bound_gives_a_saving_of_at_least_so_much(build):
    threads(build, 30, basis="lower_bound", usd=0.25)
    build.batch.plan.recent_spend = RecentSpend(until=date(2026, 12, 1), total_usd=400, alike_usd=100, lower_bound=True)
    saving = build.compare().recommendation.saving

    assert (saving.share, saving.monthly_usd, saving.at_least, saving.covers) == (0.75, 75, True, 0.25)
    assert all(text in saving.summary for text in ("at least 75%", "at least $75.00 a month"))
    assert "25% of your recent spend ($100.00 of $400.00" in build.compare().recommendation.scope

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
    for _ in range(36):
        task = build.task(usd=None, basis="unknown")
        build.run(task, "dear", "tie", 9)
        build.run(task, "cheap", "tie", 3)
    advice = build.compare().recommendation
    assert (advice.action, advice.model, advice.saving) == ("switch", "cheap", None)


def test_no_switch_is_advised_where_todays_cost_is_unknown(build):
    for _ in range(36):
        build.run(build.task(usd=None, basis="unknown", thread=new_id()), "cheap", "tie")
    advice = build.compare().recommendation
    assert (advice.code, advice.to_settle, advice.remedy.argument) == ("needs_control", None, "models")


def test_undecided_says_what_would_settle_it(build):
    threads(build, 10)
    advice = build.compare().recommendation
    more = advice.to_settle
    assert (advice.action, more.extend, more.usd) == ("undecided", build.batch.id, pytest.approx(more.threads * 0.12))

    threads(build, more.threads)
    assert build.compare().recommendation.action == "switch"


def test_a_task_that_is_kept_out_counts_neither_way(build):
    threads(build, 30)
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


@pytest.mark.parametrize(
    ("usd", "repriced", "code", "share"),
    [
        (0.3, 0.6, "good_enough", 0.5),
        (0.3, 3, "good_enough", 0.7),
        (0.6, 0.6, "needs_control", None),
        (1, 9, "ruled_out", None),
    ],
)
def test_without_a_control_the_saving_is_the_smaller_of_historys_and_prices(build, usd, repriced, code, share):
    threads(build, 30, usd=usd, repriced=repriced)
    advice = build.compare().recommendation
    assert (advice.code, advice.saving and (advice.saving.share, advice.saving.basis)) == (
        code,
        share and (share, "price"),
    )


def test_a_saving_is_set_against_the_control_and_a_much_slower_model_is_called_so(build):
    for number in range(30):
        task = build.task(usd=5, thread=new_id())
        build.run(task, "today", "tie", 1, control=True, agent_seconds=100)
        build.run(task, "cheap", "tie", (0.3, 0.5)[number % 2], agent_seconds=250)
    advice = build.compare().recommendation
    assert (advice.model, advice.saving.basis, advice.saving.share) == ("cheap", "control", 0.6)
    assert 0.5 < advice.saving.low < 0.6 < advice.saving.high < 0.7
    assert all(text in advice.reason for text in ("one more task in five", "tied 30", "slower", "2.50×"))


def test_a_dearer_model_that_is_better_is_reported_with_its_extra_cost(build):
    for _ in range(20):
        task = build.task(thread=new_id())
        build.run(task, "today", "tie", 1, control=True)
        build.run(task, "dear", "win", 2.5)
    advice = build.compare().recommendation
    assert (advice.action, advice.better.model, advice.better.extra_cost) == ("keep", "dear", 1.5)


@pytest.mark.parametrize(("spare", "argument"), [(500, "extend"), (3, "margin")])
def test_undecided_offers_no_more_tasks_than_the_history_has(build, spare, argument):
    threads(build, 15)
    recent = RecentSpend(until=date(2026, 12, 1), total_usd=40, alike_usd=20, lower_bound=False, spare_tasks=spare)
    build.batch.plan.recent_spend = recent
    advice = build.compare().recommendation
    assert (advice.remedy.argument, bool(advice.to_settle)) == (argument, argument == "extend")
    if argument == "margin":
        build.batch.plan.details["margin"] = float(advice.remedy.value)
        assert build.compare().recommendation.action == "switch"


def test_parts_of_threads_stand_only_for_themselves(build):
    entries = [Entry(name, "codex", "", "repo", now(), 5, 10, "priced", ["gpt-5.6-sol"], "") for name in "abc"]
    recent = recent_spend(entries, [build.task(usd=6, thread="a"), build.task(usd=1, thread="b")])
    assert (recent.alike_usd, recent.whole_threads, recent.spare_tasks) == (7, False, 1)


def test_each_models_path_ends_where_it_stands_and_is_short_in_a_reply(build):
    for _ in range(40):
        task = build.task(thread=new_id())
        build.run(task, "poor", "loss", 0.1)
        build.run(task, "good", "tie", 0.2)
    poor, good = (each.progress for each in build.compare().models)
    assert (poor.state, good.state, good.follows, len(good.path)) == ("dropped", "good_enough", "dropped", 40)
    assert poor.path[-1] < -1 and good.path[-1] > 1
    assert good.model_dump(mode="json")["path"] == good.path[3::4]


def test_the_summary_is_short_and_its_names_stay_text(build):
    threads(build, 30, model="[a](b)<i>")
    summary = as_markdown(build.batch, build.compare())
    assert summary.startswith(r"**Use \[a\](b)\<i\>@medium:**") and "saves about 90%" in summary
    assert "one more task in five" in summary and build.compare().recommendation.scope in summary
    assert len(summary.splitlines()) < 20 and "Fix mean" not in summary
