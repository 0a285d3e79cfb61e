"""Which runs a batch that stops early pays for, with eight at once and results in any order."""

import random
from collections import Counter

import pytest

from tests.support.batches import Builder
from thread_replay.records.base import new_id, now
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.replay.stopping import select
from thread_replay.verdict.costs import FIRST_LOOK
from thread_replay.verdict.forecasts import fewest_tasks
from thread_replay.verdict.rule import FIRST_PAIRS

TODAY = ("tie", 1)


def played(folder, models, tasks=60, known="win", passed_over=(), **options):
    """Make the runs that `select` asks for, and count them. Each model has a verdict or a run state, and a cost."""
    build, dice = Builder(folder), random.Random(1)
    batch = build.batch
    batch.plan.details |= {"strategy": "cheapest_first", "usual": ["today@medium"], **options}
    for _ in range(tasks):
        task = build.task(thread=new_id())
        for model, (verdict, usd) in models.items():
            ending = {"state": "unknown", "failure": "provider"} if verdict == "unknown" else {}
            build.run(task, model, "skipped" if ending else verdict, usd, control=model == "today", **ending)
        build.review(known, task=task.id)
    endings, batch.record.state = dict(batch.runs), "running"
    batch.runs.update({run: Run(id=run) for run in endings})
    for place in passed_over:
        batch.plan.runs.append(spec := RunSpec(kind="rehearsal", role="rehearsal", task=batch.plan.tasks[place].id))
        batch.specs[spec.id], batch.runs[spec.id] = spec, Run(id=spec.id)
        endings[spec.id] = Run(id=spec.id, state="skipped", started_at=now(), error="No compiler.")

    active, made = [], Counter()
    while True:
        selection = select(batch)
        for run, why in selection.unneeded.items():
            batch.runs[run] = Run(id=run, state="skipped", unneeded=True, error=why)
        for spec, run in batch.each():
            is_ready = run.state == "pending" and all(batch.runs[other].ended for other in spec.after)
            if is_ready and spec.id in selection.start and len(active) < 8:
                run.state = "running"
                active.append(spec.id)
                made[spec.model.name if spec.role == "work" else spec.kind] += 1
        if not (active or selection.unneeded):
            break
        if active:
            ended = active.pop(dice.randrange(len(active)))
            batch.runs[ended] = endings[ended]
    batch.runs.update(
        {id: Run(id=id, state="skipped", unneeded=True) for id, run in batch.runs.items() if not run.ended}
    )
    batch.record.state = "complete"
    return made, build.compare()


def test_a_dropped_model_hands_over_and_the_dear_one_is_spared(tmp_path):
    models = {"bad": ("loss", 0.1), "good": ("tie", 0.3), "spare": ("tie", 0.6), "today": TODAY}
    made, result = played(tmp_path, models)

    needed = fewest_tasks(0.2, 3)
    assert "bad@medium fell short" in result.recommendation.reason
    assert all(each.planned == each.done and not each.excluded.get("skipped") for each in result.models)
    assert made["bad"] <= 6 + 8 and needed <= made["good"] <= needed + 8
    assert (made["spare"], made["today"], made["known_answer"]) == (0, FIRST_LOOK, made["good"])
    assert made["blind_review"] == made["bad"] + made["good"]
    advice = result.recommendation
    assert (advice.model, advice.saving.basis, advice.saving.share) == ("good", "control", 0.7)
    assert all(each.cut_short for each in result.models) and not advice.notices


@pytest.mark.parametrize("usd", [0.95, 1.5])
def test_a_model_that_is_good_enough_but_saves_nothing_hands_over(tmp_path, usd):
    made, result = played(tmp_path, {"wasteful": ("tie", usd), "good": ("tie", 0.5), "today": TODAY})
    assert (result.recommendation.model, result.models[1].progress.follows) == ("good", "saves_nothing")
    assert made["today"] == FIRST_LOOK and (usd < 1 or made["wasteful"] < fewest_tasks(0.2, 2))


def test_the_control_is_never_run_if_no_model_is_good_enough(tmp_path):
    made, result = played(tmp_path, {"bad": ("loss", 0.1), "worse": ("loss", 0.2), "today": TODAY})
    assert (made["today"], result.recommendation.action) == (0, "keep")


@pytest.mark.parametrize("known", ["split", "loss", "failed"])
def test_a_reviewer_that_fails_the_known_pairs_stops_the_batch_before_any_work(tmp_path, known):
    made, result = played(tmp_path, {"good": ("tie", 0.3), "today": TODAY}, known=known, other_reviewer="wiser@low")
    assert made == {"known_answer": FIRST_PAIRS}
    assert (result.recommendation.code, result.recommendation.remedy.value) == ("reviewer_failed", "wiser@low")


def test_a_dearer_model_is_tested_for_being_better_even_after_a_switch(tmp_path):
    models = {"good": ("tie", 0.3), "today": TODAY, "dear": ("win", 3)}
    made, result = played(tmp_path, models, dearer=["dear@medium"])
    advice = result.recommendation
    assert (advice.model, advice.better.model, advice.better.extra_cost) == ("good", "dear", 2)
    assert made["dear"] < 25


def test_a_dearer_model_that_is_no_better_is_given_up_and_never_priced(tmp_path):
    made, result = played(tmp_path, {"today": TODAY, "dear": ("loss", 3)}, dearer=["dear@medium"])
    assert (result.recommendation.action, result.recommendation.better, made["today"]) == ("keep", None, 0)
    assert made["dear"] < 16


def test_a_model_that_cannot_be_reached_is_given_up(tmp_path):
    made, result = played(tmp_path, {"down": ("unknown", 0), "good": ("tie", 0.3), "today": TODAY})
    assert made["down"] <= 16 and result.recommendation.model == "good"


def test_tasks_that_were_passed_over_hold_nothing_up(tmp_path):
    _, result = played(tmp_path, {"good": ("tie", 0.3), "today": TODAY}, passed_over=range(10))
    assert result.recommendation.model == "good"
    assert "passed_over" in [notice.code for notice in result.recommendation.notices]


def test_when_the_tasks_run_out_for_a_promising_model_the_next_is_not_paid_for(tmp_path):
    made, result = played(tmp_path, {"good": ("tie", 0.3), "spare": ("tie", 0.6), "today": TODAY}, tasks=15)
    assert (made["good"], made["spare"], made["today"]) == (15, 0, 0)
    assert (result.recommendation.action, result.recommendation.remedy.argument) == ("undecided", "extend")


def test_a_hand_picked_batch_runs_all_that_was_picked(tmp_path):
    made, _ = played(tmp_path, {"bad": ("loss", 0.1), "good": ("tie", 0.3)}, tasks=20, strategy="all")
    assert made == {"bad": 20, "good": 20, "blind_review": 40, "known_answer": 20}
