"""Importing a job that the real Harbor produced, and building on it."""

import hashlib
import json
import os
import shutil

import pytest

from tests.support.ballots import ballot
from tests.support.harbor_jobs import (
    ONE_TURN,
    REFUSED,
    RIGHT,
    SLOW,
    TWO_TURNS,
    WRONG,
    edit_json,
    export_rehearsal,
    restore,
    trial_folder,
)
from tests.support.world import CHEAP, DEAR
from thread_replay.demo.responses import Reply, in_order, say
from thread_replay.engine.prices import PriceBook
from thread_replay.errors import Refusal
from thread_replay.records.tokens import Tokens


@pytest.fixture
def job(world, folder):
    return restore(world, export_rehearsal(world, folder / "out"), folder / "job")


def runs_of(world, batch, task):
    runs = world.call("compare", batch=batch, task=task).runs
    return {f"{run.model.removeprefix('harbor:codex:')}@{run.effort}": run for run in runs}


@pytest.mark.slow
def test_a_job_becomes_a_batch_that_can_be_tested_reviewed_and_extended(world, job):
    world.call("delete", batch=world.call("status").batch)  # the rehearsal
    world.call("clean")
    imported = world.call("import", job_folder=str(job))

    request_usd = PriceBook({}, world.state / "prices.json").get(DEAR).cost(Tokens(input=2000, output=100))
    resumed = runs_of(world, imported.batch, TWO_TURNS)[RIGHT]
    assert resumed.cost_usd == pytest.approx(4 * request_usd)
    assert resumed.files == ["README.md", "tally/core.py"] and "+sign(x) exists." in resumed.patch_path.read_text()
    assert resumed.seconds > 0 and resumed.reply == "Done."
    steps = world.call("compare", batch=imported.batch, run=resumed.id).steps
    assert [step.kind for step in steps] == ["prompt", "command", "output", "reply"] * 2

    comparison = world.call("compare", batch=imported.batch)
    totals = {each.label.removeprefix("harbor:codex:"): each for each in comparison.models}
    assert totals.keys() == {RIGHT, WRONG, REFUSED, SLOW}  # the oracle is no contender
    assert [(totals[each].failed, totals[each].unknown) for each in (SLOW, REFUSED)] == [(1, 0), (0, 1)]
    assert any("Harbor" in caveat for caveat in comparison.recommendation.caveats)
    assert "harbor:codex:" in comparison.report_path.read_text()
    status = world.call("status", batch=imported.batch)
    assert (status.spent_usd, status.counts["done"], status.counts["failed"]) == (0, 6, 1)
    assert imported.imported_usd > 6 * request_usd and not imported.unpriced_trials

    again = world.cli("import", shutil.copytree(job, job.with_name("a copy")))
    assert f"imported before, as batch {imported.batch}" in again.stdout
    assert len(world.call("batches").batches) == 1
    with pytest.raises(Refusal, match="Harbor"):
        world.call("preview", retry=imported.batch)

    assert f'model = "{DEAR}"' in world.call("adopt", batch=imported.batch, model=f"harbor:codex:{RIGHT}").diff

    scoring = world.call("preview", extend=imported.batch, cap_usd=5)
    assert not scoring.runs
    tested = world.finish(world.start(scoring)).batch
    runs = runs_of(world, tested, ONE_TURN)
    assert [runs[each].reference_tests for each in (RIGHT, WRONG)] == ["passed", "failed"]

    world.model.script = in_order(Reply([say(ballot("tie"))]))
    more = world.call("preview", extend=tested, models=[RIGHT], cap_usd=5)
    assert more.runs == 2  # Harbor's trials of the same model do not stand in for them
    reviewed = world.finish(world.start(world.call("preview", extend=tested, reviewer=DEAR, cap_usd=5)))
    assert reviewed.review_counts["done"] >= 6
    assert reviewed.spent_usd == pytest.approx(world.call("compare", batch=reviewed.batch).review_usd)


def refused_as_aider(fields):
    is_refused = fields.get("kwargs", {}).get("reasoning_effort") == REFUSED.partition("@")[2]
    return fields | {"name": "aider"} if is_refused else fields


def test_a_partial_job_imports_what_it_has(world, job):
    shutil.rmtree(trial_folder(job, WRONG))
    (trial_folder(job, WRONG, 2) / "result.json").unlink()
    shutil.rmtree(trial_folder(job, RIGHT) / "artifacts")
    shutil.rmtree(trial_folder(job, RIGHT, 2) / "steps/turn-2/agent")
    shutil.copytree(trial_folder(job, SLOW), job / "a copy of a trial")
    for lock in job.rglob("lock.json"):  # the same job, with one contender in an agent that we do not drive
        lock.write_text(json.dumps(json.loads(lock.read_text(), object_hook=refused_as_aider)))

    imported = world.call("import", job_folder=str(job))

    assert (imported.state, imported.counts) == ("partial", {"done": 3, "failed": 1, "skipped": 2, "unknown": 2})
    assert "did not bring back its patch" in runs_of(world, imported.batch, ONE_TURN)[RIGHT].error
    assert runs_of(world, imported.batch, TWO_TURNS)[RIGHT].cost_usd is None
    with pytest.raises(Refusal, match="does not configure"):
        world.call("adopt", batch=imported.batch, model=f"harbor:aider:{REFUSED}")
    with pytest.raises(Refusal, match="local model"):
        world.call("preview", extend=imported.batch, threads=["c8a6f51c"], cap_usd=5)
    more = world.call("preview", extend=imported.batch, threads=["c8a6f51c"], models=[CHEAP], cap_usd=5)
    assert more.runs == 3
    assert len(world.call("compare", batch=world.finish(world.start(more)).batch).models) == 5


def with_patch(trial, name):
    patch = f"diff --git a/{name} b/{name}\nnew file mode 100644\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+x\n"
    (trial / "artifacts/result/patch.diff").write_text(patch)
    (trial / "artifacts/result/patch.sha256").write_text(hashlib.sha256(patch.encode()).hexdigest())


def replaced(path, make):
    path.unlink()
    make(path)


@pytest.mark.slow
def test_a_foreign_altered_or_damaged_job_is_refused_and_leaves_nothing(world, job, folder):
    private = folder / "private.jsonl"
    private.write_text("{}")

    def rename_task(name):
        return lambda t: edit_json(t.parent / "lock.json", lambda lock: lock["trials"][0]["task"].update(name=name))

    faults = [
        ("not a Harbor job", lambda t: (t.parent / "lock.json").unlink()),
        ("foreign task, 'hello-world'", rename_task("hello-world")),
        ("does not know", rename_task("replay-0123456789-0001")),
        ("altered after", lambda t: edit_json(t / "lock.json", lambda lock: lock["task"].update(digest="sha256:0"))),
        ("altered the prompts", lambda t: edit_json(t / "lock.json", lambda x: x.update(extra_instructions=[{}]))),
        ("not among the trials", lambda t: edit_json(t / "lock.json", lambda x: x["agent"].update(name="aider"))),
        ("result.json is damaged.*Invalid JSON", lambda t: (t / "result.json").write_text('{"id": "')),
        ("checksum", lambda t: (t / "artifacts/result/patch.diff").write_text("")),
        ("outside the repository", lambda t: with_patch(t, "../escaped")),
        ("outside the repository", lambda t: with_patch(t, ".git/hooks/pre-commit")),
        ("through a link", lambda t: replaced(next(t.rglob("rollout-*")), lambda path: path.symlink_to(private))),
        ("not a plain file", lambda t: replaced(t / "artifacts/result/patch.diff", os.mkfifo)),
    ]
    before = sorted((world.state / "batches").iterdir())
    for number, (cause, damage) in enumerate(faults):
        copy = shutil.copytree(job, folder / f"job-{number}")
        damage(trial_folder(copy, RIGHT))
        with pytest.raises(Refusal, match=cause):
            world.call("import", job_folder=str(copy))
    assert sorted((world.state / "batches").iterdir()) == before
