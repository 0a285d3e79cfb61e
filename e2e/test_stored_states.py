"""What users stored with any release still opens, whole. tests/data/states has a state folder of each format."""

import shutil
from pathlib import Path

import pytest

from thread_replay.demo.scratch import RECORDED_HOME
from thread_replay.records.base import FORMAT
from thread_replay.workspace.git import Git

STATES = Path(__file__).parent.parent / "tests/data/states"


@pytest.fixture(params=range(1, FORMAT + 1))
def batches(request, world):
    """The stored batches' ids, oldest first. The folder has also moved since it was written."""
    shutil.copytree(STATES / f"format-{request.param}", world.state)
    for plan in world.state.glob("batches/*/plan.json"):
        plan.write_text(plan.read_text().replace(f"{RECORDED_HOME}/tally", str(world.repo)))
    return [batch.id for batch in reversed(world.call("batches").batches)]


def test_a_stored_state_folder_opens_whole(world, batches):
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
