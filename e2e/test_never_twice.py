"""The same work is recognised, a large cap needs a person, and a deleted state folder ends the spending."""

import json
import os
import pty
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from tests.support.agents import name_of
from tests.support.corpus import SIMPLE
from tests.support.team import Leader, crew, role, runs, says
from tests.support.user_codex import UserCodex
from tests.support.world import CHEAP, DEAR, PATIENCE, Gate, until
from thread_replay.demo.responses import Reply, in_order, js, say
from thread_replay.errors import Refusal


def test_the_same_work_is_recognised_in_any_order_while_it_runs_and_afterwards(world):
    gate = world.model.script = Gate(in_order(Reply([say("Done.")])))
    world.configure("".join(f'[prices."{model}"]\ninput = 1\noutput = 12\n' for model in (CHEAP, DEAR)))
    defaults = {"reviewer": None, "follow_ups": "adapted"}  # either model could review, or play the user
    one_way = {"threads": SIMPLE[:3], "models": [CHEAP, DEAR], **defaults}
    reversed_way = {"threads": [SIMPLE[2], SIMPLE[1][:20], SIMPLE[0]], "models": [f"{DEAR}@low", CHEAP], **defaults}
    first, early = world.preview(**one_way), world.preview(**reversed_way)
    assert (first.already_running, first.already_done) == (None, None)

    batch = world.start(first)
    during = world.preview(**reversed_way)
    assert (during.already_running, during.already_done, during.key) == (batch, None, first.key)
    assert world.start(early) == batch
    assert world.preview(**one_way, repeats=2).already_running is None
    world.call("stop")
    gate.open()
    assert world.start(early) == batch

    after = world.preview(**reversed_way)
    assert (after.already_running, after.already_done) == (None, batch)
    assert after.notices[0].code == "tried_before"
    assert world.preview(threads=SIMPLE[:2]).already_done is None
    assert world.start(after) != batch


def test_the_same_work_under_another_cap_gives_the_first_batch_unless_asked_again(world):
    one, other = world.preview(cap_usd=3), world.preview(cap_usd=4)
    batch = world.start(one)
    assert world.start(other) == batch
    world.finish(batch)
    paid = len(world.model.requests)

    later = world.preview(cap_usd=5)
    assert later.notices[0].code == "already_done"
    assert (world.start(later), len(world.model.requests)) == (batch, paid)
    assert world.start(cap_usd=5, again=True) != batch


@pytest.mark.parametrize("override", [{"end_commit": "HEAD"}, {"include": ["notes.local"]}], ids=str)
def test_another_reference_or_other_included_files_are_other_work(world, override):
    (world.repo / "notes.local").write_text("Mine.")
    batch = world.finish(world.start(threads=SIMPLE[:1])).batch
    assert world.preview(threads=SIMPLE[:1]).already_done == batch
    assert world.preview(threads=SIMPLE[:1], overrides={SIMPLE[0]: override}).already_done is None


def test_a_trial_that_any_batch_of_the_family_holds_is_taken_over(world):
    working = world.model.script
    gate = world.model.script = Gate(working)
    base = world.start(threads=SIMPLE[:1], models=[CHEAP])
    until(lambda: gate.waiting)
    world.call("stop")
    world.model.script = working
    gate.open()
    extension = world.finish(world.start(world.call("preview", extend=base, models=[DEAR]))).batch
    too_early = world.call("preview", retry=base)
    world.finish(world.start(world.call("preview", retry=extension)))
    paid = len(world.model.requests)

    with pytest.raises(Refusal, match="taken over"):
        world.start(too_early)
    retry = world.call("preview", retry=base)
    assert (too_early.runs, retry.runs) == (1, 0)
    assert world.finish(world.start(retry)).state == "complete"
    assert [model.done for model in world.call("compare").models] == [1]
    assert len(world.model.requests) == paid


def test_a_repeated_preview_has_todays_caveats(world):
    world.configure('deny = ["~/vault"]')
    first = world.preview()
    (world.home / "vault").mkdir()

    second = world.preview()

    assert second.key == first.key
    assert ["~/vault" in " ".join(each.caveats) for each in (first, second)] == [True, False]


def test_a_cap_above_the_setting_starts_only_from_a_terminal(world):
    world.configure("approve_above_usd = 1")
    preview = world.preview(cap_usd=2)
    start = ["start", preview.key, "--cap-usd", "2"]

    with pytest.raises(Refusal, match=f"thread-replay start {preview.key} --cap-usd 2"):
        world.start(preview)
    assert "approve_above_usd" in world.cli(*start).stderr
    assert world.call("batches").batches == []

    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-m", "thread_replay", *start]
    typed = partial(subprocess.run, command, stdin=terminal, capture_output=True, text=True, timeout=PATIENCE)
    assert "approve_above_usd" in typed(env=world.env | {"CODEX_THREAD_ID": "has-a-terminal-too"}).stderr
    typed(env=world.env, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert world.call("start", key=preview.key, cap_usd=2).already_started
    assert world.start(models=[f"{CHEAP}@high"], cap_usd=1)


def test_a_codex_that_does_not_ask_cannot_start_a_large_cap(world):
    server = f'[mcp_servers.replay]\ncommand = "{sys.executable}"\nargs = ["-m", "thread_replay", "mcp"]\n'
    server += f"env_vars = {json.dumps(list(world.env))}\nstartup_timeout_sec = {PATIENCE}\nrequired = true\n"
    world.configure_codex(provider=server)

    def start(preview):
        return (yield "setup_replay_start", {"key": preview.key, "cap_usd": preview.cap_usd})

    large = world.preview(cap_usd=21)
    with UserCodex(world, full_access=True) as codex:
        with pytest.raises(AssertionError, match="needs the user's own approval"):
            codex.converse(start(large))
        assert world.call("batches").batches == []
        assert codex.converse(start(world.preview(models=[DEAR], cap_usd=20)))["batch"]
    world.env["CODEX_THREAD_ID"] = "a-command-of-codex"
    assert "needs the user's own approval" in world.cli("start", large.key, "--cap-usd", 21).stderr
    del world.env["CODEX_THREAD_ID"]
    with UserCodex(world) as codex:
        assert not codex.converse(start(large))["already_started"]
    assert len(codex.approvals) == 1


def test_delete_leaves_nothing_of_the_work_and_all_of_other_work(world):
    (world.repo / "README.md").write_text("A private change.\n")
    work = {"threads": [], "prompt": "A private prompt.", "repo": "tally", "include_uncommitted": True}
    other = world.preview()
    earlier = world.preview(**work, cap_usd=3)
    world.finish(world.call("rehearse", key=earlier.key).batch)
    batch = world.replay(**work, cap_usd=4).batch

    world.call("delete", batch=batch)

    assert [path for path in world.state.rglob("*") if path.is_file() and b"A private" in path.read_bytes()] == []
    assert world.finish(world.start(other)).state == "complete"


@pytest.mark.parametrize("delete", [shutil.rmtree, lambda path: path.rename(path.with_name("bin"))], ids=["rm", "bin"])
def test_deleting_the_state_folder_stops_the_agents_and_the_next_call_says_so(world, delete):
    gate = world.model.script = Gate(in_order(Reply([js("text('again')")])), holds=lambda request: request.index == 1)
    batch = world.start(threads=SIMPLE[:2], cap_usd=50)
    until(lambda: gate.waiting == 2)
    agents = psutil.Process(world.controller_pid()).children(recursive=True)

    delete(world.state)
    with pytest.raises(Refusal, match=f"was deleted while agents were running.*batch {batch} had spent"):
        world.call("status")

    until(lambda: not any(map(name_of, agents)))
    assert len(world.model.requests) == 4
    assert world.call("batches").batches == []
    assert list(world.slots.glob("*/*/*/open")) == []


def test_clean_and_delete_leave_the_merge_of_an_ended_team_alone(world):
    world.model.script = crew(one=[runs("echo 1 > one"), says("Done.")])
    leader = Leader(world)
    batch = leader.start(role("one"), verify="touch verifying; until test -f go; do sleep 0.1; done; test -f one")
    leader.sees(one="reported")
    leader("stop")

    with ThreadPoolExecutor(1) as client:
        merging = client.submit(leader, "team-merge", worker="one")
        [marker] = until(lambda: list(world.slots.glob("*/*/*/open/work/*/verifying")))
        world.call("clean")
        with pytest.raises(Refusal, match="in the middle of a merge"):
            world.call("delete", batch=batch)
        assert (world.state / "work" / batch / "merge").exists()
        marker.with_name("go").touch()

    assert merging.result().merged
    assert world.call("delete", batch=batch).freed_bytes
