"""How the runs of a cheapest-first batch are ordered, and what a retry or an extension makes of them."""

import pytest

from tests.support.batches import Builder
from thread_replay.planning.missing import taken_over
from thread_replay.records.base import new_id
from thread_replay.records.models import Contender, ModelChoice
from thread_replay.records.runs import Run
from thread_replay.replay.cheapest_first import in_waves, withdrawals
from thread_replay.replay.design import Design, Options
from thread_replay.rewind.tasks import Rewound
from thread_replay.scoring.evidence import PLANTED

CHEAP, DEAR, JUDGE = (ModelChoice(name=name, effort="low") for name in ("cheap", "dear", "judge"))


def planned(build, with_reference):
    """Eight threads on two models."""
    tasks = [build.task(reference=number < with_reference, thread=new_id()) for number in range(8)]
    contenders, found = [Contender(model=DEAR), Contender(model=CHEAP)], [Rewound(task, []) for task in tasks]
    design = Design(contenders, found, 1, Options(margin=0.2, reviewer=JUDGE), [], [])
    return in_waves(design.runs(), {task.id: task.thread for task in tasks}, [CHEAP.label, DEAR.label])


@pytest.mark.parametrize(("with_reference", "planted"), [(8, 6), (1, 2)])
def test_the_audit_comes_first_and_no_run_waits_for_a_later_one(tmp_path, with_reference, planted):
    runs = planned(Builder(tmp_path), with_reference)
    ids, looks = [spec.id for spec in runs], [index for index, spec in enumerate(runs) if spec.role == "decision"]

    assert [spec.model for spec in runs if spec.role == "work"] == [CHEAP] * 8 + [DEAR] * 8
    assert all(ids.index(run) < index for index, spec in enumerate(runs) for run in spec.after)
    assert [index < looks[0] for index, spec in enumerate(runs) if spec.kind in PLANTED] == [True] * planted
    assert all(spec.after for spec in runs[looks[0] :])


@pytest.mark.parametrize("retry", [True, False])
def test_what_was_not_needed_is_decided_anew_and_what_was_done_is_kept(tmp_path, retry):
    batch = (build := Builder(tmp_path)).batch
    batch.plan.runs = planned(build, 8)
    for spec in batch.plan.runs:
        unneeded = spec.model == DEAR
        batch.specs[spec.id] = spec
        batch.runs[spec.id] = Run(id=spec.id, state="skipped" if unneeded else "done", unneeded=unneeded)

    runs = taken_over(batch.plan.runs, batch.plan.tasks, batch, retry=retry)

    new = {spec.id: spec for spec in runs if spec.id not in batch.runs}
    work = [spec for spec in new.values() if spec.role == "work"]
    assert [spec.model for spec in work] == [DEAR] * 8
    assert all(new[run].role == "decision" for spec in work for run in spec.after) and all(s.after for s in work)
    assert taken_over(batch.plan.runs, batch.plan.tasks, batch, retry=False, rescore=True) == batch.plan.runs


def test_a_dropped_contender_keeps_the_new_reviews_of_its_finished_results(tmp_path):
    build = Builder(tmp_path)
    build.run(build.task(), "luna", "pending")
    unmade = build.run(build.task(), "luna", "pending", state="pending")
    its_review = build.batch.plan.runs[-1]

    assert withdrawals(build.batch, {"luna@medium": "Dropped."}).keys() == {unmade.id, its_review.id}
