"""Failures of the model service and of the agent are told apart, and lose nothing."""

import psutil
import pytest

from tests.support.scripts import runs_then_says
from tests.support.world import CHEAP, Gate, until
from thread_replay.demo.responses import HttpError, Reply, in_order, say, shell

OVERFLOW = {"error": {"code": "context_length_exceeded", "message": "Too long."}}
FAULTS = {  # by the effort that gets each
    "low": (HttpError(429, {"message": "Slow down."}), "rate_limit"),
    "medium": (HttpError(500, {"message": "Oops."}), "provider"),
    "high": (Reply(end="drop"), "network"),
    "max": (HttpError(400, {"message": "Not so."}), "provider"),
    "xhigh": (Reply(end="failed", usage=None, extra=OVERFLOW), "context"),
}


def test_each_failure_has_its_kind_and_keeps_its_partial_patch(world):
    def script(request):
        fault, _ = FAULTS[request.body["reasoning"]["effort"]]
        return fault if request.index else Reply([shell("echo half > half.txt")])

    world.model.script = script

    status = world.replay(models=[f"{CHEAP}@{effort}" for effort in FAULTS], cap_usd=1)

    assert status.state == "partial"
    assert [run.failure for run in status.runs] == [kind for _, kind in FAULTS.values()]
    assert [run.state for run in status.runs] == ["unknown"] * 4 + ["failed"]
    assert all(run.error and run.assumed_usd == pytest.approx(run.cost_usd) for run in status.runs)
    assert [run.files for run in world.call("compare", task=status.runs[0].task).runs] == [["half.txt"]] * len(FAULTS)
    assert sorted(each.failed for each in world.call("compare").models) == [0, 0, 0, 0, 1]
    assert status.runs[3].error == "Not so."


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (HttpError(401, {"message": "Bad key."}), "login"),
        (HttpError(429, {"type": "usage_limit_reached", "message": "No more."}), "quota"),
    ],
)
def test_a_login_or_quota_failure_starts_no_more_runs_on_that_account(world, fault, kind):
    world.model.script = lambda request: fault
    estimate = world.preview().estimate_usd

    status = world.replay(models=[f"{CHEAP}@low", f"{CHEAP}@high"], cap_usd=estimate * 2.05)

    assert [(run.state, run.failure) for run in status.runs] == [("unknown", kind), ("skipped", None)]
    assert kind in status.problems[0]
    assert (status.reported_usd, status.assumed_usd) == (0, pytest.approx(estimate))
    assert len(world.model.requests) == 1


def test_a_hang_ends_at_the_time_limit(world):
    world.configure("run_minutes = 0.05")
    world.model.script = Gate(world.model.script)

    run = world.replay().runs[0]

    assert (run.state, run.failure) == ("failed", "timeout")


def test_a_lost_network_that_uses_up_the_time_is_not_the_models_timeout(world):
    world.configure("run_minutes = 0.1")
    world.configure_codex(provider="stream_max_retries = 100\n")
    world.model.script = in_order(Reply([shell("true")]), Reply(end="drop"))

    run = world.replay(cap_usd=5).runs[0]

    assert (run.state, run.failure) == ("unknown", "network")


def test_a_killed_agent_fails_only_its_own_run(world):
    gate = world.model.script = Gate(runs_then_says("echo half > half.txt"), holds=lambda request: request.index == 1)
    world.start(models=[f"{CHEAP}@low", f"{CHEAP}@high"], cap_usd=5)
    until(lambda: gate.waiting == 2)

    next(child for child in psutil.Process(world.controller_pid()).children() if child.name() == "codex").kill()
    until(lambda: world.call("status").counts["unknown"])
    gate.open()

    status = world.finish()
    assert {(run.state, run.failure) for run in status.runs} == {("unknown", "agent"), ("done", None)}
    assert [run.files for run in world.call("compare", task=status.runs[0].task).runs] == [["half.txt"]] * 2


def test_a_dropped_stream_that_is_tried_again_counts_against_the_cap(world):
    world.configure_codex(provider="request_max_retries = 0\n")
    world.model.script = in_order(Reply([say("Hal")], end="drop"), HttpError(500, {}), Reply([say("Done.")]))
    preview = world.preview()

    run = world.finish(world.start(preview)).runs[0]

    assert (run.state, run.cost_usd > 0, run.assumed_usd) == ("done", True, pytest.approx(0.08 * preview.estimate_usd))
