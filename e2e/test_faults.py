"""Crashes, crowds and full disks. Nothing finished is lost, nothing is paid twice, and no process is left."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from mcp import Client, StdioServerParameters

import thread_replay
from tests.support.scripts import runs_then_says
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.errors import Refusal

KILLS = int(os.environ.get("KILLS", "5"))


def processes_of(world):
    """Every live process whose HOME is this world's."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(world.home):
                found.append(process)
    return found


@pytest.mark.timeout(400 + 60 * KILLS)
def test_the_controller_may_be_killed_at_any_point(world):
    world.model.script = runs_then_says("echo whole > whole.txt")
    began = time.monotonic()
    world.replay(models=[CHEAP, DEAR], cap_usd=9)
    span, moments = time.monotonic() - began, random.Random(7)

    for _ in range(KILLS):
        preview = world.preview(models=[CHEAP, DEAR], cap_usd=9)
        world.model.requests.clear()
        pid = world.controller_pid()
        with ThreadPoolExecutor(1) as client:
            starting = client.submit(world.start, preview)
            time.sleep(moments.random() ** 2 * span)  # the early moments are the crowded ones
            finished = [path for path in world.state.glob("batches/*/runs/*/run.json") if '"done"' in path.read_text()]
            saved = {file: file.read_bytes() for path in finished for file in path.parent.glob("[rp]*")}
            os.kill(pid, signal.SIGKILL)
            with suppress(Refusal):
                starting.result()

        status = world.finish(world.start(preview))  # as a client does whose start got no answer

        assert status.state in ("interrupted", "complete")
        assert {file: file.read_bytes() for file in saved} == saved
        assert max(Counter(r.model for r in world.model.requests if r.index == 0).values(), default=1) == 1
        for run in status.runs:
            if any(request.model == run.model for request in world.model.requests):
                assert (run.cost_usd or 0) + run.assumed_usd > 0
        until(lambda: [each.pid for each in processes_of(world)] == [world.controller_pid()], "stray processes to end")
        assert not (world.state / "work" / status.batch).exists()


@pytest.mark.anyio
async def test_a_batch_outlives_a_killed_mcp_server(world):
    gate = world.model.script = Gate(world.model.script)
    server = StdioServerParameters(command=sys.executable, args=["-m", "thread_replay", "mcp"], env=world.env)
    async with Client(server) as client:
        await client.call_tool("setup_replay_models", {})
        preview = world.preview()
        await client.call_tool("setup_replay_start", {"key": preview.key, "cap_usd": preview.cap_usd})
        os.killpg(next(each.pid for each in processes_of(world) if each.cmdline()[-1] == "mcp"), signal.SIGKILL)
    gate.open()

    assert world.finish().state == "complete"


def test_sixteen_clients_at_once_elect_one_controller_and_start_one_batch(world):
    preview = world.preview()
    assert "has ended" in world.cli("quit").stdout

    with ThreadPoolExecutor(16) as clients:
        batches = set(clients.map(lambda _: world.start(preview), range(16)))

    assert len(batches) == 1
    assert world.finish().state == "complete"
    assert len({request.thread_id for request in world.model.requests}) == 1
    until(lambda: [each.pid for each in processes_of(world)] == [world.controller_pid()], "the losers to leave")


def test_a_newer_version_replaces_an_older_one_only_when_that_is_idle(world):
    newer = world.home / "newer/thread_replay"
    shutil.copytree(Path(thread_replay.__file__).parent, newer, ignore=shutil.ignore_patterns("sample"))
    (newer / "__init__.py").write_text('__version__ = "99.0.0"\n')
    batches = newer / "api/batches.py"
    batches.write_text(batches.read_text().replace("    wait_seconds:", "    novel: bool = False\n    wait_seconds:"))
    gate = world.model.script = Gate(world.model.script)
    world.start()
    older = world.controller_pid()

    def as_newer(*arguments):
        world.env["PYTHONPATH"] = str(newer.parent)
        done = world.cli(*arguments, "--json")
        del world.env["PYTHONPATH"]
        return json.loads(done.stdout)

    assert as_newer("status")["controller_pid"] == older
    assert "does not know novel" in as_newer("status", "--novel")["error"]["cause"]
    gate.open()
    world.finish()
    replaced = as_newer("status", "--novel")
    assert (replaced["state"], replaced["controller_pid"] != older) == ("complete", True)
    assert world.call("status").controller_pid == replaced["controller_pid"]


@pytest.fixture
def small_disk(world):
    world.state.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m,mode=700", "tmpfs", world.state]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    yield world.state
    subprocess.run(["umount", "--lazy", world.state], check=True)


def test_a_full_disk_ends_the_batch_and_keeps_the_work(world, small_disk):
    gate = world.model.script = Gate(runs_then_says("echo whole > whole.txt"), holds=lambda request: request.index == 1)
    world.start(models=[f"{CHEAP}@low", f"{CHEAP}@high"], cap_usd=world.preview().estimate_usd * 1.5)
    until(lambda: gate.waiting)
    with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass
    gate.open()

    status = world.finish()

    assert (status.state, [run.state for run in status.runs]) == ("partial", ["done", "skipped"])
    assert "No space left" in status.problems[0]
    (small_disk / "filler").unlink()
    world.cli("quit")
    assert world.call("compare", task=status.runs[0].task).runs[0].files == ["whole.txt"]


def test_a_batch_can_be_deleted_on_a_full_disk(world, small_disk):
    batch = world.replay().batch
    world.cli("quit")
    with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass

    assert world.call("delete", batch=batch).freed_bytes
    assert world.call("batches").batches == []


def test_a_read_only_state_folder_is_named_and_starts_nothing(world, small_disk):
    preview = world.preview()
    world.cli("quit")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)

    with pytest.raises(Refusal, match="Read-only file system"):
        world.start(preview)
    assert world.model.requests == []


def test_idle_sleep_is_held_off_for_as_long_as_the_batch_runs(world):
    (world.home / "bin").mkdir()
    inhibitor = world.home / "bin/caffeinate"  # macOS has this program, and Linux has systemd-inhibit
    inhibitor.write_text('#!/bin/sh\necho $$ > "$HOME/pid"; mv "$HOME/pid" "$HOME/awake"; shift; exec "$@"\n')
    inhibitor.chmod(0o755)
    world.env["PATH"] = f"{inhibitor.parent}:{world.env['PATH']}"
    gate = world.model.script = Gate(world.model.script)

    world.start()
    until((world.home / "awake").exists)
    holder = psutil.Process(int((world.home / "awake").read_text()))
    assert holder.is_running()
    gate.open()
    world.finish()

    assert not holder.is_running()
