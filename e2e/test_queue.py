"""Eight at a time, keys, stopping and crashes."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.corpus import SIMPLE, THREADS
from tests.support.scripts import runs_then_says
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.demo.responses import Reply, in_order, say, shell
from thread_replay.errors import Refusal


def test_twenty_runs_over_two_batches_are_made_eight_at_a_time(world):
    gate = world.model.script = Gate(in_order(Reply([say("Done.")], delay=0.3)))
    models = [f"{CHEAP}@{effort}" for effort in ("low", "medium", "high", "xhigh", "max")]
    batches = [world.start(threads=threads, models=models, cap_usd=5) for threads in (SIMPLE[:2], SIMPLE[2:])]

    until(lambda: gate.waiting >= 8)
    counts = [world.call("status", batch=batch).counts for batch in batches]
    assert [sum(count[state] for count in counts) for state in ("running", "pending")] == [8, 12]
    gate.open()

    assert [world.finish(batch).counts["done"] for batch in batches] == [10, 10]
    times = sorted(request.time for request in world.model.requests)
    assert (len(times), gate.most) == (20, 8)
    assert all(ninth - first >= 0.3 for first, ninth in zip(times, times[8:], strict=False))


def test_a_key_starts_one_batch_however_often_it_is_started(world):
    gate = world.model.script = Gate(in_order(Reply([say("Done.")])))
    preview = world.preview()
    assert world.model.requests == []

    with ThreadPoolExecutor(4) as clients:
        started = list(clients.map(lambda _: world.call("start", key=preview.key, cap_usd=preview.cap_usd), range(4)))
    assert len({each.batch for each in started}) == 1
    assert sorted(each.already_started for each in started) == [False, True, True, True]
    assert world.preview().key == preview.key
    assert world.preview(again=True).key != preview.key

    gate.open()
    assert world.finish().state == "complete"
    assert world.call("start", key=preview.key[:6], cap_usd=preview.cap_usd).already_started
    assert len(world.model.requests) == 1
    later = world.preview()
    assert later.key != preview.key
    assert later.planned[0].basis == "measured"
    assert later.estimate_usd == pytest.approx(world.call("status").spent_usd)
    assert list(json.loads((world.state / "replay.json").read_text())["batches"]) == [started[0].batch]


def test_a_preview_that_moved_is_refused_with_what_moved(world):
    thread = THREADS["codex-person-commits"]
    transcript = world.scratch.codex_home / thread["file"].removeprefix("codex/")
    original = transcript.read_text()
    preview = world.preview(threads=[thread["id"]])

    def refusal(cap=preview.cap_usd):
        with pytest.raises(Refusal) as refused:
            world.call("start", key=preview.key, cap_usd=cap)
        return str(refused.value)

    assert "not the previewed cap" in refusal(cap=preview.cap_usd + 1)
    transcript.write_text(original.replace("the population variance", "the sample variance"))
    assert "the prompts of “" in refusal()
    transcript.write_text(original.replace(thread["start_commit"], THREADS["claude-subagent"]["end_commit"]))
    assert "the baseline" in refusal()
    transcript.write_text(original)
    world.configure(f'[prices."{CHEAP}"]\ninput = 9\noutput = 9\n')
    assert f"the price of {CHEAP}" in refusal()
    assert world.model.requests == []

    world.configure("")
    assert world.finish(world.start(preview)).state == "complete"


def test_stopping_keeps_partial_patches_and_charges_the_request_in_flight(world):
    gate = world.model.script = Gate(runs_then_says("echo half > half.txt"), holds=lambda request: request.index == 1)
    batch = world.start(models=[CHEAP, DEAR], cap_usd=20)
    until(lambda: gate.waiting == 2)
    first, second = world.call("status").runs

    one = world.call("stop", run=first.id)
    assert (one.state, [run.state for run in one.runs]) == ("running", ["stopped", "running"])
    assert world.call("compare", task=first.task).runs[0].files == ["half.txt"]

    both = world.call("stop", batch=batch)
    assert (both.state, both.counts["stopped"]) == ("stopped", 2)
    assert both.runs[1].assumed_usd == pytest.approx(max(run.cost_usd for run in both.runs))
    assert both.spent_usd == pytest.approx(both.reported_usd + both.assumed_usd)
    assert "+half" in (world.state / "batches" / batch / "runs" / second.id / "patch.diff").read_text()
    assert not (world.state / "work" / batch).exists()
    assert psutil.Process(both.controller_pid).children() == []


def test_a_killed_controller_leaves_interrupted_runs_and_no_process(world):
    def script(request):
        if request.model == CHEAP:
            return runs_then_says("echo whole > whole.txt")(request)
        return Reply([shell("echo half > half.txt; setsid sleep 600 & sleep 600", yield_time_ms=600_000)])

    world.model.script = script
    batch = world.start(models=[CHEAP, DEAR], cap_usd=20)
    controller = psutil.Process(world.call("status").controller_pid)
    until(lambda: world.call("status").counts["done"] == 1)
    until(lambda: sum(child.name() == "sleep" for child in controller.children(recursive=True)) >= 2)
    agents = controller.children(recursive=True)

    os.kill(controller.pid, signal.SIGKILL)
    status = world.call("status")
    requests = len(world.model.requests)

    assert (status.batch, status.state) == (batch, "interrupted")
    assert [run.state for run in status.runs] == ["done", "interrupted"]
    assert status.runs[1].assumed_usd > 0
    assert [run.files for run in world.call("compare", task=status.runs[0].task).runs] == [["whole.txt"], ["half.txt"]]
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in agents))
    assert world.call("status", wait_seconds=1).state == "interrupted"
    assert len(world.model.requests) == requests


def test_status_says_briefly_what_a_run_is_doing(world):
    world.model.script = lambda request: Reply([shell("sleep 600", yield_time_ms=600_000)])
    world.start()

    activity = until(lambda: (said := world.call("status").runs[0].activity or "").startswith("Command") and said)

    assert activity == "Command: 'sleep 600'"


def test_an_earlier_batch_is_named_and_can_be_stopped_whatever_else_is_wrong(world):
    world.model.script = Gate(world.model.script)
    earlier = world.start(models=[CHEAP, DEAR], cap_usd=20)
    world.start()
    assert f"Batch {earlier} is also running." in world.cli("stop").stdout

    first = world.call("status", batch=earlier).runs[0].id
    assert world.call("stop", run=first[:6]).counts["stopped"] == 1

    (world.state / "replay.json").write_text("{")
    assert world.call("stop").counts["stopped"] == 2
    assert (world.state / "replay.json").read_text() == "{"
