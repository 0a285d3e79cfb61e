"""Single turns as tasks, and the unfit tasks that a range or `skip_blocked` leaves out."""

import json

import pytest

from tests.support.corpus import THREADS
from tests.support.transcripts import Claude
from tests.support.world import CHEAP
from thread_replay.errors import Refusal
from thread_replay.workspace.git.commands import Git

CLAUDE, CODEX = THREADS["claude-three-commits"], THREADS["codex-three-commits"]


def test_turns_of_several_threads_run_in_one_batch_which_can_be_extended(world):
    turns = [f"{CLAUDE['id']}:2", f"{CODEX['id']}:3"]
    batch = world.replay(threads=[], turns=turns).batch

    request = next(request for request in world.model.requests if request.prompt == CLAUDE["prompts"][1])
    sent = json.dumps(request.body["input"])
    assert CLAUDE["prompts"][0] in sent and "tally/median.py" in sent and CLAUDE["prompts"][2] not in sent
    tasks = world.call("compare", batch=batch).tasks
    assert [(task.thread, task.turn) for task in tasks] == [(CLAUDE["id"], 2), (CODEX["id"], 3)]
    more = world.call("preview", extend=batch, turns=[turns[0], f"{CLAUDE['id'][:8]}:3"])
    assert "conversation so far" in more.providers[0].receives
    assert [run.task for run in more.planned] == [f"{CLAUDE['id']}:3"]


def test_turns_are_named_overridden_and_refused(world):
    short = CLAUDE["id"][:8]
    overrides = {short: {"test": "true"}, f"{short}:2": {"baseline": CLAUDE["start_commit"], "test": "false"}}
    one, two = world.preview(threads=[], turns=[f"{short}:1", f"{short}:2"], overrides=overrides, test=None).tasks
    assert (one.test, two.test, two.commit) == ("true", "false", CLAUDE["start_commit"])
    assert world.call("inspect", thread=f"{short}:2").prompts == CLAUDE["prompts"][1:2]
    for words, arguments in {
        "from 1 to 3": {"turns": [f"{short}:4"]},
        "THREAD:N": {"turns": [short]},
        "repeated": {"turns": [f"{short}:1", f"{CLAUDE['id']}:1"]},
        "none of the selected turns": {"turns": [f"{short}:1"], "overrides": {f"{short}:2": {"test": "true"}}},
        "several turns": {"turns": [f"{short}:1", f"{short}:2"], "overrides": {short: {"baseline": "HEAD"}}},
    }.items():
        with pytest.raises(Refusal, match=words):
            world.preview(threads=[], **arguments)
    shown = world.cli("preview", "--turn", f"{short}:1", f"--turns={short}:2", "-m", CHEAP, "--reviewer=none", "--json")
    assert [task["turn"] for task in json.loads(shown.stdout)["tasks"]] == [1, 2]


def test_a_range_and_skip_blocked_leave_unfit_tasks_out(world):
    git = Git(world.repo)
    for author, name in (("dependabot[bot] <bot@example.com>", "a.txt"), ("Dev <dev@example.com>", "b.txt")):
        (world.repo / name).write_text("new\n")
        git("add", name)
        git("commit", "-m", f"Add {name}", f"--author={author}")
    ranged = world.preview(threads=[], commits=["HEAD~2..HEAD"], repo=str(world.repo), cap_usd=1)
    assert ([task.title for task in ranged.tasks], [task.title for task in ranged.skipped]) == (
        ["Add b.txt"],
        ["Add a.txt"],
    )
    assert "left_out" in [notice.code for notice in ranged.notices]
    [named] = world.preview(threads=[], commits=["HEAD~1"], repo=str(world.repo), cap_usd=1).tasks
    assert not named.fit_for_verdict

    chore = Claude(world.scratch).prompt("commit").status(git.commit("HEAD")).bash("git commit -am x").reply().save()
    assert len(world.preview(threads=[chore, CLAUDE["id"]]).tasks) == 2
    assert [task.id for task in world.preview(threads=[chore, CLAUDE["id"]], skip_blocked=True).skipped] == [chore]
