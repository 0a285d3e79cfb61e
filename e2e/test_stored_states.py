"""What users stored with any release still opens, whole. tests/data/states has a state folder of each shape."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.ballots import asks_for_ballot, ballot
from tests.support.checkouts import GIT_CRYPT, sh
from tests.support.corpus import RECORDED_HOME
from tests.support.programs import require
from tests.support.scripts import runs_then_says
from tests.support.world import DEAR
from thread_replay.demo.responses import Reply, say
from thread_replay.errors import Refusal
from thread_replay.records.plans import Plan
from thread_replay.storage.files import read_record
from thread_replay.workspace.git.commands import Git

STATES = Path(__file__).parent.parent / "tests/data/states"


def restore(name, world):
    """The stored batches' ids, oldest first. The folder has also moved since it was written."""
    shutil.copytree(STATES / name, world.state)
    for plan in (*world.state.glob("batches/*/plan.json"), *world.state.glob("previews/*")):
        plan.write_text(plan.read_text().replace(f"{RECORDED_HOME}/tally", str(world.repo)))
    return [batch.id for batch in reversed(world.call("batches").batches)]


@pytest.fixture
def batches(world):
    return restore("format-1-early", world)


def test_the_later_shape_of_format_1_shows_what_its_release_showed(world):
    shown = json.loads((STATES / "format-1-shown.json").read_text())
    assert restore("format-1", world) == list(shown)

    for batch, then in shown.items():
        status = world.call("status", batch=batch)
        assert (status.state, status.spent_usd) == (then["state"], pytest.approx(then["spent_usd"]))
        tasks = world.call("compare", batch=batch).tasks if then["mode"] == "replay" else []
        runs = [run for task in tasks for run in world.call("compare", batch=batch, task=task.id).runs]
        assert [run.model_dump(mode="json", include=set(then["runs"][0])) for run in runs] == then["runs"]
        assert world.call("export", batch=batch).path.stat().st_size


def test_a_stored_family_is_still_one_and_its_files_are_left_as_they_are(world):
    _, base, retry, extension, rescore, *_ = restore("format-1", world)
    stored = {path: path.read_bytes() for path in world.state.glob("batches/*/runs/*/*.json")}
    records = {record.id: record for record in world.call("batches").batches}

    kinds = [(records[each].builds_on.kind, records[each].family) for each in (retry, extension, rescore)]
    assert kinds == [("retry", base), ("addition", base), ("rescore", base)]
    assert world.call("compare", batch=rescore).review_audit.votes == 1
    world.model.script = lambda request: Reply([say(ballot("tie"))])
    assert world.finish(world.start(world.call("preview", extend=rescore, margin=0.4))).state == "complete"
    assert {path: path.read_bytes() for path in stored} == stored


@pytest.mark.parametrize(("error", "lost"), [("high demand", 0), ("the maximum context length", 1)])
def test_a_stored_failure_counts_against_a_model_only_if_it_was_its_own(world, error, lost):
    _, *family = restore("format-1", world)[:5]
    for path in world.state.glob("batches/*/runs/*/run.json"):
        path.write_text(path.read_text().replace("high demand", error))

    for batch in family:  # the batch that failed, its retry, and what was built on that
        assert sum(model.failed + model.failed_before for model in world.call("compare", batch=batch).models) == lost


def test_work_that_was_stored_with_encrypted_files_in_plain_text_applies_and_is_not_sent_again(world):
    require("git-crypt")
    sh(GIT_CRYPT + "echo PLAIN-4f9a81c7 >> secret.txt; git commit -qam 'Add PLAIN-4f9a81c7'", world.repo, world.home)
    world.configure(f'[repos."{world.repo}"]\ninclude = ["secret.txt"]')
    world.model.script = runs_then_says("echo PLAIN-two >> secret.txt")
    status = world.replay(threads=[], commits=["HEAD"], repo="tally", cap_usd=9)
    world.configure("")
    folder = world.state / "batches" / status.batch  # as format 1 had it: decrypted, though nothing named the file
    plan, [path] = json.loads((folder / "plan.json").read_text()), folder.glob("runs/*/run.json")
    plan["tasks"][0]["baseline"]["decrypted"] = []
    (folder / "plan.json").write_text(json.dumps(plan))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 1}))

    applied = world.call("apply", run=status.runs[0].id)
    assert Git(world.repo).raw("show", f"{applied.commit}:secret.txt").startswith(b"\0GITCRYPT")
    assert Git(world.repo)("cat-file", "--filters", f"{applied.commit}:secret.txt") == "PLAIN-one\nPLAIN-two"
    again = world.call("recreate", run=status.runs[0].id, folder="again")
    assert (again.folder / "secret.txt").read_text() == "PLAIN-one\nPLAIN-two\n"

    world.model.requests.clear()
    preview = world.call("preview", extend=status.batch, models=[DEAR], cap_usd=9)
    assert not preview.tasks[0].fit_for_verdict
    assert world.finish(world.start(preview)).counts["done"]
    assert "4f9a81c7" not in json.dumps([request.body for request in world.model.requests])


def test_the_early_shape_of_format_1_opens_whole(world, batches):
    replay, review, team, crashed = batches
    statuses = [world.call("status", batch=batch) for batch in batches]
    assert [status.state for status in statuses] == ["partial", "complete", "stopped", "interrupted"]
    assert all(status.spent_usd > 0 for status in statuses)

    compared = world.call("compare", batch=replay, task=statuses[0].runs[0].task)
    assert [(run.state, run.tests, run.verdict) for run in compared.runs] == [
        ("failed", None, None),
        ("done", "passed", "win"),
    ]
    assert "test_empty" in compared.reference.patch_path.read_text()
    applied = world.call("apply", run=compared.runs[1].id)
    assert "raise ValueError" in Git(world.repo)("show", applied.commit)

    [change] = world.call("compare", batch=review).changes
    assert [len(found) for found in (change.both, change.old_only, change.new_only)] == [1, 1, 1]

    crew = world.call("compare", batch=team).team
    assert ([row.state for row in crew.workers], crew.unmerged) == (["merged", "waiting"], ["workers/two"])
    assert Git(crew.branches_path)("show", "workers/two:two") == "2"

    for batch, shown in ((replay, "test_empty"), (review, "select * from items"), (team, "Is one line enough?")):
        assert shown in world.call("export", batch=batch).path.read_text()

    again = world.preview(threads=[], models=[], reviewer=None, test=None, retry=crashed)
    assert (again.runs, again.run_minutes, world.model.requests) == (1, 20, [])


def test_a_stored_batch_can_be_extended_and_its_results_stay(world, batches):
    replay, review, team, _ = batches
    working = world.model.script
    world.model.script = lambda request: Reply([say(ballot("tie"))]) if asks_for_ballot(request) else working(request)
    task = world.call("compare", batch=replay).tasks[0].id
    before = world.call("compare", batch=replay, task=task).runs

    preview = world.call("preview", extend=replay, models=["gpt-5.6-terra"])
    assert preview.runs == 1
    assert any("a version that was not recorded" in caveat for caveat in preview.caveats)
    assert any("1 run of that batch did not finish" in line for line in preview.summary)
    batch = world.finish(world.start(preview)).batch

    assert {request.model for request in world.model.requests} == {"gpt-5.6-terra", "gpt-5.5"}
    *kept, new = world.call("compare", batch=batch, task=task).runs
    assert [run.model_dump(exclude={"patch_path"}) for run in kept] == [
        run.model_dump(exclude={"patch_path"}) for run in before
    ]
    assert (new.state, new.tests, new.verdict) == ("done", "passed", "tie")
    assert any("mixes versions" in caveat for caveat in world.call("compare", batch=batch).recommendation.caveats)
    for other in (review, team):
        with pytest.raises(Refusal, match="only a replay can be extended"):
            world.call("preview", extend=other, margin=0.5)


def test_a_stored_control_is_what_the_person_uses_where_the_plan_did_not_say(world):
    shutil.copytree(STATES / "format-1-early", world.state)
    path = next(path for path in world.state.glob("batches/*/plan.json") if '"control": false' in path.read_text())
    path.write_text(path.read_text().replace('"control": false', '"control": true', 1))
    plan = read_record(path, Plan)
    assert plan.details["usual"] == [plan.work[0].contender.label]
