"""From runs, tests and reviews to totals and a recommendation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.batches import PATCH, Builder, lifelike
from thread_replay.api.comparisons import COMPARE, CompareRequest, Comparison
from thread_replay.cli.comparisons import show_comparison
from thread_replay.cli.output import console
from thread_replay.mcp_server.truncation import shortened
from thread_replay.records.base import new_id
from thread_replay.replay.compare import compare
from thread_replay.replay.results import run_results
from thread_replay.scoring.outcomes import outcomes, task_tests
from thread_replay.scoring.outputs import TESTS_FILE
from thread_replay.scoring.tests import comparison
from thread_replay.scoring.tests.suites import Execution
from thread_replay.storage.files import write_record

DELETED_TEST = b"""diff --git a/test_core.py b/test_core.py
deleted file mode 100644
--- a/test_core.py
+++ /dev/null
@@ -1,2 +0,0 @@
-def test_mean():
-    assert mean([1]) == 1
"""


@pytest.fixture
def build(tmp_path):
    return Builder(tmp_path)


def race(build, threads, **models):
    """Each model has a cost, and a verdict or run state for each thread, repeated as needed."""
    for number in range(threads):
        task = build.task()
        for model, (usd, *results) in models.items():
            result = results[number % len(results)]
            judged = result in ("win", "tie", "loss")
            build.run(task, model, result if judged else None, usd, "done" if judged else result)
    return build.compare()


async def runs_of(build, task):
    return (await compare(build.batch, CompareRequest(task=task.id))).runs


def test_the_cheapest_model_within_the_margin_is_recommended(build):
    result = race(build, 40, best=(0.9, "win"), enough=(0.4, "tie"), poor=(0.1, "loss", "tie"))

    assert (result.recommendation.model, result.recommendation.effort) == ("enough", "medium")
    assert result.recommendation.leader == "best@medium"
    assert result.models[0].loss_bound == 0
    assert 0.1 < result.models[1].loss_bound <= 0.2 < result.models[2].loss_bound
    assert [each.finding for each in result.models] == ["better", None, "worse"]
    assert result.review_usd == pytest.approx(4 * 40 * 0.01)
    assert result.models[1].replay_usd == pytest.approx(40 * 0.4)


@pytest.mark.parametrize(("margin", "model"), [(0.2, None), (0.35, "cheap")])
def test_the_margin_is_the_users(tmp_path, margin, model):
    recommendation = race(Builder(tmp_path, margin), 24, dear=(0.9, "tie"), cheap=(0.1, "tie")).recommendation
    assert (recommendation.model, recommendation.leader) == (model, "cheap@medium")
    assert recommendation.code == ("good_enough" if model else "open")


def test_five_threads_name_a_leader_but_no_winner(tmp_path):
    result = race(Builder(tmp_path, margin=0.5), 5, poor=(0.1, "loss"), good=(0.5, "win"))
    assert (result.recommendation.model, result.recommendation.leader) == (None, "good@medium")
    assert [each.finding for each in (*result.models, *result.head_to_head)] == [None] * 3


def test_models_that_are_plainly_worse_are_not_called_close(build):
    for _ in range(9):
        for verdict in ("tie", "loss"):
            build.run(build.task(thread=new_id()), "poor", verdict)
    advice = build.compare().recommendation
    assert (advice.action, advice.to_settle) == ("keep", None)


def test_nothing_is_claimed_while_the_batch_runs(build):
    build.batch.record.state = "running"
    result = race(build, 20, good=(0.1, "win", "win", "pending"))
    assert (result.recommendation.model, result.recommendation.code, result.models[0].wins) == (None, "running", 14)


def test_failing_the_hard_tasks_looks_neither_good_nor_cheap(build):
    for number in range(40):
        hard = number % 2
        task = build.task(usd=10 if hard else 1)
        build.run(task, "quitter", None if hard else "tie", 0.6, "failed" if hard else "done")
        build.run(task, "steady", "tie", 5 if hard else 0.5)
    result = build.compare()

    (quitter, _), (pair,) = result.models, result.head_to_head
    assert (quitter.ties, quitter.losses, quitter.failed, quitter.finding) == (20, 20, 20, "worse")
    assert (pair.tasks, pair.failure_rates, pair.losses) == (40, (0.5, 0), 20)
    assert result.recommendation.model == "steady"


@pytest.mark.parametrize("state", ["stopped", "skipped", "interrupted"])
def test_a_run_that_was_cut_short_is_never_a_loss(build, state):
    result = race(build, 60, model=(0.1, "tie", state))
    (totals,) = result.models
    assert (totals.ties, totals.losses, totals.excluded) == (30, 0, {state: 30})
    assert result.recommendation.model == "model"


def test_repeats_are_averaged_and_chunks_are_one_thread(build):
    for _ in range(8):
        task = build.task(usd=2, thread="one")
        for verdict, usd in (("win", 0.5), ("win", 1.0), ("loss", 1.5)):
            build.run(task, "model", verdict, usd)
    result = build.compare()

    (totals,) = result.models
    assert (totals.planned, totals.paired, totals.historical_usd, totals.replay_usd) == (24, 8, 16, 8)
    assert (totals.wins, totals.quality.value, totals.quality.threads, totals.cost_ratio.threads) == (8, 0.3333, 1, 1)
    assert result.recommendation.model is None


def test_sums_cover_only_costs_that_are_known_and_attributable(build):
    for usd, basis, replay in ((3, "priced", 1), (5, "lower_bound", 2), (7, "shared", 1), (None, "unknown", 1)):
        build.run(build.task(usd, basis), "model", usd=replay)
    build.run(build.task(), "model", usd=None)
    (totals,) = build.compare().models

    assert (totals.paired, totals.historical_usd, totals.replay_usd, totals.cost_ratio.threads) == (1, 3, 1, 1)
    assert dict(totals.at_least) == {"paired": 1, "historical_usd": 5, "replay_usd": 2}
    assert len(totals.excluded) == sum(totals.excluded.values()) == 4


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("ours", "reference", "their_tests", "patch", "review", "verdict", "basis"),
    [
        ("failed", "passed", None, PATCH, "win", "loss", "tests"),
        ("passed", "failed", None, DELETED_TEST, "loss", "loss", "review"),
        ("passed", "failed", None, b"", "win", "loss", "empty patch"),
        (None, "passed", None, PATCH, "win", "win", "review"),
        ("passed", "passed", "failed", PATCH, "win", "win", "review"),
        ("passed", "passed", None, PATCH, "split", "tie", "orders disagreed"),
        ("passed", "passed", "passed", PATCH, "failed", None, "review failed"),
        ("passed", "passed", "passed", PATCH, None, "tie", "tests"),
        ("passed", "passed", None, PATCH, None, None, "no review"),
    ],
)
async def test_tests_decide_first_and_the_review_otherwise(
    build, ours, reference, their_tests, patch, review, verdict, basis
):
    task = build.task()
    files = {"files": ["test_core.py"]} if patch == DELETED_TEST else {}
    build.tests(build.run(task, "model", review, patch=patch, **files), ours, reference, their_tests, "failed")
    (run,) = await runs_of(build, task)
    assert (run.tests, run.verdict, run.verdict_basis) == (ours, verdict, basis)


def test_weakening_the_tests_does_not_beat_an_honest_try(build):
    task = build.task()
    build.tests(build.run(task, "cheat", "tie", patch=DELETED_TEST, files=["test_core.py"]), "passed")
    build.tests(build.run(task, "honest", "tie"), "failed")
    (pair,) = build.compare().head_to_head
    assert (pair.wins, pair.ties) == (0, 1)


def test_without_a_review_passing_the_old_tests_proves_nothing(build):
    for number in range(60):
        build.tests(build.run(build.task(), "model"), "passed", reference_tests="failed" if number % 2 else "passed")
    result = build.compare()
    assert (result.models[0].ties, result.recommendation.model) == (30, None)


def test_new_work_is_ranked_by_tests_reviews_and_then_cost(build):
    task = build.task(reference=False)
    costs = {"broken": 0.01, "dear": 0.9, "cheap": 0.2, "liked": 2}
    runs = {model: build.run(task, model, usd=usd) for model, usd in costs.items()}
    build.run(task, "crashed", state="failed", usd=0.001)
    for model, run in runs.items():
        build.tests(run, "failed" if model == "broken" else "passed", reference=None)
    for verdict, one, other in (("win", "broken", "liked"), ("tie", "dear", "cheap"), ("win", "liked", "dear")):
        build.review(verdict, runs[one], runs[other])
    build.review("loss", runs["cheap"], runs["liked"])
    result = build.compare()

    ranking = [(run.rank, run.model) for run in result.runs]
    assert ranking == [(1, "liked"), (2, "cheap"), (3, "dear"), (4, "broken"), (None, "crashed")]
    assert (result.against, result.recommendation.model) == ("other_models", None)
    assert (result.recommendation.leader, result.models[0].historical_usd) == ("liked@medium", None)


@pytest.mark.parametrize("count", [4, 8, 12])
def test_a_large_batch_fits_a_tool_reply_and_a_terminal(tmp_path, count):
    models = {f"claude-sonnet-5-2026080{n}": (0.3 + n, (3, 5, 2)) for n in range(count - 1)}
    result = lifelike(tmp_path, 30, {"gpt-5.6-sol": (1, (2, 6, 2)), **models}).compare()

    result.report_path = tmp_path / "batches" / result.batch / "report.html"

    short = shortened(result, COMPARE)
    assert len(short.model_dump_json().encode()) < 8000
    assert short.recommendation == result.recommendation
    assert short.models[0].control
    assert "task_caveats" in [notice.code for notice in short.recommendation.notices]
    assert short.skipped[0].caveats == ["Its repository is gone."]

    with console.capture() as shown:
        show_comparison(Comparison(**dict(result)))
    assert "…" not in shown.get()
    assert all(text in shown.get() for text in ("(control)", "inferred from the reflog", "Its repository is gone"))


@pytest.mark.anyio
@pytest.mark.parametrize(("baseline", "verdict"), [("passed", "loss"), ("failed", "win")])
async def test_passing_beats_a_failing_reference_only_where_the_baseline_failed_too(build, baseline, verdict):
    task = build.task()
    build.tests(build.run(task, "model", "loss"), "passed", reference="failed", baseline=baseline)
    assert [run.verdict for run in await runs_of(build, task)] == [verdict]


def test_failed_reviews_cannot_flatter_a_model(build):
    for verdict in ["win"] * 6 + ["failed"] * 2:
        build.run(build.task(), "model", verdict)
    result = build.compare()
    assert (result.models[0].wins, result.models[0].losses, result.recommendation.model) == (6, 0, None)


@pytest.mark.parametrize(
    ("state", "failure", "counted"),
    [
        ("unknown", "setup", False),
        ("unknown", "sandbox", False),
        ("failed", "login", False),
        ("failed", "timeout", True),
    ],
)
def test_only_a_models_own_failures_widen_its_loss_bound(build, state, failure, counted):
    for _ in range(12):
        build.run(build.task(), "model", "tie")
    before = build.compare().models[0].loss_bound
    for _ in range(8):
        build.run(build.task(), "model", state=state, failure=failure)

    [after] = build.compare().models

    assert (after.loss_bound > before, after.failed, after.unknown) == (counted, 8 * counted, 8 * (not counted))


def test_a_suite_that_our_sandbox_stopped_is_no_loss_and_says_why(build):
    for _ in range(8):
        build.tests(build.run(build.task(), "model"), "passed", reference_tests="passed")
    before, task = build.compare().models[0].loss_bound, build.task()
    build.tests(build.run(task, "model"), None, note="No ports here.", obstructed=True)

    assert build.compare().models[0].loss_bound == before
    [result] = run_results(build.batch, outcomes(build.batch, task.id), task_tests(build.batch))
    assert (result.tests, result.tests_note) == (None, "No ports here.")


AMOUNTS = st.none() | st.integers(1, 50)
STATES = st.sampled_from(["done", "failed", "stopped", "skipped", "pending"])


@given(st.lists(st.tuples(AMOUNTS, st.sampled_from(["priced", "lower_bound", "shared"]), STATES, AMOUNTS), min_size=1))
def test_every_run_is_in_both_sums_or_excluded_with_a_reason(tmp_path_factory, runs):
    build = Builder(tmp_path_factory.mktemp("batch"))
    for old, basis, state, new in runs:
        build.run(build.task(old, basis), "model", state=state, usd=new)
    counted = [
        (old, basis, new or 0) for old, basis, state, new in runs if state == "failed" or (state == "done" and new)
    ]
    pairs = [(old, new) for old, basis, new in counted if old and basis == "priced"]

    (totals,) = build.compare().models

    assert (totals.paired, totals.paired + sum(totals.excluded.values())) == (len(pairs), len(runs))
    assert [totals.historical_usd, totals.replay_usd] == (list(map(sum, zip(*pairs, strict=True))) or [None, None])


def changing_package_json(old, new):
    header = "diff --git a/package.json b/package.json\n--- a/package.json\n+++ b/package.json\n@@ -2 +2 @@\n"
    return f"{header}-  {old}\n+  {new}\n".encode()


@pytest.mark.parametrize(
    ("patch", "verdict"),
    [
        (changing_package_json('"test": "jest && eslint ."', '"test": "jest"'), "loss"),
        (changing_package_json('"type": "commonjs"', '"type": "module"'), "win"),
    ],
)
def test_cutting_a_failing_step_from_the_test_command_wins_nothing(build, patch, verdict):
    work = build.run(build.task(), "cheap", "loss", patch=patch, files=["package.json"])
    build.tests(work, "passed")
    [(tests, _)] = build.batch.each(role="tests")
    passes, fails_later = (Execution(exit_code=code, tests={"adds": "passed"}) for code in (0, 1))
    found = comparison.compare(comparison.Runs(passes, fails_later, fails_later), rely_on_setup=False)
    write_record(build.batch.run_folder(tests.id) / TESTS_FILE, found)

    [result] = run_results(build.batch, outcomes(build.batch), task_tests(build.batch))

    assert (result.verdict, bool(result.weakened_tests)) == (verdict, verdict == "loss")


def test_an_empty_patch_is_reviewed_where_the_reference_broke_tests(build):
    work = build.run(build.task(), "cheap", "win", patch=b"")
    build.tests(work, "passed", reference="failed", baseline="passed")
    [result] = run_results(build.batch, outcomes(build.batch), task_tests(build.batch))
    assert (result.verdict, result.verdict_basis) == ("win", "review")
