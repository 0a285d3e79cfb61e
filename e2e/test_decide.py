"""`decide`, from a history to an answer, through the real Codex."""

import os
import pty
import shutil
import subprocess
import sys

import pytest

from tests.support.ballots import asks_for_ballot, ballot
from tests.support.world import PATIENCE
from thread_replay.demo.history import write_history
from thread_replay.demo.model import DemoModels
from thread_replay.demo.responses import HttpError, Reply, say
from thread_replay.demo.stage import Cast
from thread_replay.demo.work import CONVERSIONS
from thread_replay.errors import Refusal
from thread_replay.verdict.rule import FIRST_PAIRS, MOST_AT_ONCE

HASTY, CAREFUL, REVIEWER, USED = Cast()
QUICK = {"models": [CAREFUL], "reviewer": REVIEWER, "margin": 0.9, "test": "none"}


def with_history(world, threads, model=USED):
    shutil.rmtree(world.scratch.claude_home / "projects", ignore_errors=True)
    shutil.rmtree(world.scratch.codex_home / "sessions", ignore_errors=True)
    shutil.rmtree(world.home / "units", ignore_errors=True)
    write_history(world.scratch, CONVERSIONS[:threads], model)
    world.model.script = DemoModels(hasty=[HASTY])


def decided(world, **arguments):
    status = world.finish(world.start(world.call("preview", decide=True, **QUICK | arguments)))
    return status, world.call("compare", batch=status.batch).recommendation


def work_requests(world):
    return [request for request in world.model.requests if not asks_for_ballot(request)]


def test_nothing_has_to_be_chosen(world):
    with_history(world, 12)
    preview, again = (world.call("preview", decide=True) for _ in range(2))

    contenders = {f"{run.model}@{run.effort}" for run in preview.planned} - {preview.control}
    assert preview.control == f"{USED}@medium"
    assert len(contenders) == 3 and {f"{CAREFUL}@medium", f"{USED}@low"} < contenders
    assert (preview.covers, preview.historical_usd) == (1, pytest.approx(12 * 1.2))
    assert 0 < preview.likely_usd < preview.cap_usd and preview.minutes > 0
    assert [task.id for task in preview.tasks] == [task.id for task in again.tasks]
    assert {task.turn for task in preview.tasks} == {1}
    assert (preview.notices[0].code, preview.notices[0].action.argument) == ("history_too_short", "commits")

    stakes = [line for line in preview.summary if "a month" in line]
    assert stakes and set(stakes) <= set(world.call("preview", decide=True, since="2001-01-01").summary)

    printed = world.cli("decide", CAREFUL, "--cap-usd", 15, "--margin", 0.9).stdout
    assert printed.splitlines()[-1].startswith("To approve: thread-replay start ")
    assert not world.model.requests and not world.call("batches").batches


def test_what_cannot_be_decided_is_refused_for_free(world):
    with_history(world, 12)
    for arguments, cause in (
        ({"cap_usd": 0.5, "reviewer": REVIEWER}, "can decide nothing"),
        ({"models": [USED]}, "is what you use already"),
        ({"threads": ["any"]}, "chooses the tasks itself"),
        ({"since": "1h"}, "No turn since"),
        ({"repo": "tally"}, "No thread was held in"),
    ):
        with pytest.raises(Refusal, match=cause):
            world.call("preview", decide=True, **arguments)
    with_history(world, 0)
    refused = world.cli("decide")
    assert refused.returncode == 1 and "No threads were found" in refused.stderr and "--commits" in refused.stderr
    assert not world.model.requests


def test_in_a_terminal_it_asks_once_and_prints_the_answer(world):
    with_history(world, 40)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "thread_replay", "decide", CAREFUL, "--margin=0.9", f"--reviewer={REVIEWER}"]
    try:
        os.write(ours, b"y\n")
        ran = subprocess.run(command, env=world.env, stdin=theirs, capture_output=True, text=True, timeout=2 * PATIENCE)
    finally:
        os.close(ours)
        os.close(theirs)

    result = world.call("compare")
    advice, (careful, used) = result.recommendation, result.models
    assert (advice.action, advice.model, advice.saving.basis) == ("switch", CAREFUL, "control")
    assert ran.stdout.count("Start, and spend at most") == 1
    assert all(text in ran.stdout for text in (advice.reason, advice.saving.summary, advice.scope))
    assert advice.saving.share == pytest.approx(0.6)
    assert max(careful.done, used.done) <= FIRST_PAIRS + MOST_AT_ONCE


def test_a_blind_reviewer_stops_it_before_any_work_is_paid_for(world):
    with_history(world, 12)
    world.model.script = lambda request: Reply([say(ballot("A"))])

    _, advice = decided(world)

    assert (advice.action, advice.code, advice.remedy.argument) == ("undecided", "reviewer_failed", "reviewer")
    assert not work_requests(world)


def test_tasks_whose_workspace_does_not_work_cost_nothing(world):
    with_history(world, 3)
    world.configure(f'[repos."{world.home / "units"}"]\nsetup = "false"\n')

    status, advice = decided(world)

    assert (advice.code, status.spent_usd, world.model.requests) == ("no_workspace", 0, [])
    assert "setup.log" in advice.reason


def test_a_model_that_is_not_served_hands_over(world):
    with_history(world, 2)
    demo, gone = DemoModels(hasty=[]), HttpError(404, {"message": "No such model.", "code": "model_not_found"})
    world.model.script = lambda request: gone if request.model == HASTY else demo(request)

    status, advice = decided(world, models=[HASTY, CAREFUL])

    missing, careful, _ = world.call("compare").models
    assert (advice.action, missing.losses, careful.ties) == ("undecided", 0, 2)
    with pytest.raises(Refusal, match=r"no work to replay|None of your other turns"):
        world.call("preview", decide=True, extend=status.batch)


def test_an_extension_pays_only_for_the_turns_that_came_since(world):
    with_history(world, 2)
    latest = max(world.scratch.codex_home.glob("sessions/*/*/*/*.jsonl"))
    aside = latest.rename(world.home / "aside")
    first, _ = decided(world)
    aside.rename(latest)
    world.model.requests.clear()

    world.finish(world.start(world.call("preview", decide=True, extend=first.batch)))

    assert {request.prompt for request in work_requests(world) if request.model == CAREFUL} == {CONVERSIONS[1].prompt}
    assert world.call("compare").models[0].ties == 2
