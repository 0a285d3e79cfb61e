"""A team from its start to its end, on the real Codex."""

import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import psutil
import pytest

from tests.support.scripts import output_of, output_only
from tests.support.team import Leader, crew, role, runs, says, writes
from tests.support.world import CHEAP, PATIENCE, until
from thread_replay.demo.responses import HttpError, Reply, shell
from thread_replay.errors import Refusal
from thread_replay.workspace.git.commands import Git


@pytest.fixture
def leader(world):
    return Leader(world)


@pytest.fixture
def hold():
    """Keeps a scripted model silent until it is set."""
    event = threading.Event()
    yield event
    event.set()


def after(event, reply):
    return lambda request: event.wait(PATIENCE) and reply


def checkout(world):
    git = Git(world.repo)
    return git("status", "--porcelain", "--branch"), git("rev-parse", "HEAD"), git("worktree", "list")


def archived(world):
    return {path.stem[-36:] for path in world.scratch.codex_home.glob("archived_sessions/*")}


def assert_nothing_is_left(world, status):
    assert not (world.state / "work" / status.batch).exists()
    assert list(Path(world.env["TMPDIR"]).glob("team-*")) == []
    assert psutil.Process(status.controller_pid).children() == []
    assert archived(world) == {request.thread_id for request in world.model.requests}


def test_three_workers_with_a_question_a_stall_and_a_conflict_are_merged_in_turn(world, leader, hold):
    world.configure("stall_minutes = 0.05")
    world.model.script = crew(
        api=[
            writes(("leader", "question", "JSON or <b>XML</b>?")),
            says("I need an answer."),
            runs("mkdir api; echo json > api/format; echo api > CHANGES; git add -A; git commit -qm 'Add the API'"),
            says("The API is done."),
        ],
        docs=[
            runs("mkdir docs; echo guide > docs/guide; echo docs > CHANGES; git add -A; git commit -qm 'Add docs'"),
            says("The docs are done."),
            runs("git pull team integration; printf 'api\\ndocs\\n' > CHANGES; git commit -qam 'Resolve'"),
            says("Resolved."),
        ],
        cli=[runs("mkdir cli; echo half > cli/main; echo 'Use argparse.' > ../../notes.md"), after(hold, says("Late"))],
        cli_2=[runs("mkdir cli; cp api/format cli/main"), says("The CLI is done.")],
    )
    before, threads = checkout(world), world.call("threads").total
    roster = role("api", "api", "CHANGES", acceptance=["It answers in one format."]), role("docs"), role("cli")
    batch = leader.start(*roster, goal="Ship it.", verify="test -f api/format && ! grep -r broken api")

    status = leader.sees(api="waiting", docs="reported", cli="stalled")
    assert [(each.sender, each.text) for each in status.team.blockers] == [("api", "JSON or <b>XML</b>?")]
    assert (status.counts["done"], status.counts["running"]) == (2, 1)
    assert status.team.workers[1].report_path.read_text() == "The docs are done."
    brief = leader.requests_of("api")[0].prompt
    assert all(part in brief for part in ("Ship it.", "the api part", "one format", status.team.base, "test -f api/"))

    # A check that fails creates no branch.
    failed = leader("team-merge", worker="docs")
    assert (failed.merged, failed.verify, failed.outside_ownership) == (False, "failed", ["CHANGES"])
    assert Git(world.repo).commit(failed.branch) is None

    sent = leader("team-send", worker="api", message="JSON.", decision=True)
    assert sent.delivery == {"api": "woken", "docs": "held", "cli": "steered"}
    status = leader.sees(api="reported")
    asked, _, answered, _ = leader.requests_of("api")
    assert (answered.thread_id, answered.prompt) == (asked.thread_id, "[Decision from leader]\n> JSON.")
    assert "I need an answer." in answered.texts("assistant")
    assert status.runs[0].cost_usd == pytest.approx(2 * status.runs[1].cost_usd)  # four requests, and two
    assert status.team.blockers == []
    first = leader("team-merge", worker="api")
    assert (first.merged, first.verify, first.outside_ownership) == (True, "passed", [])

    # The stalled worker is asked, stays silent, and is replaced.
    leader("team-send", worker="cli", message="What holds you up?")
    until(lambda: "What holds you up?" in leader.requests_of("cli")[-1].prompt)
    leader.sees(cli="stalled")
    replaced = leader("team-replace", worker="cli", reason="It stalled twice.")
    assert replaced.base == first.commit
    assert Git(status.team.branches_path)("show", f"{replaced.retired_branch}:cli/main") == "half"
    assert archived(world) == {leader.requests_of("cli")[0].thread_id}
    leader.sees(cli="reported")
    fresh = leader.requests_of("cli.2")[0]
    assert all(part in fresh.prompt for part in ("the cli part", "Use argparse.", "[Decision from leader]\n> JSON."))
    assert (fresh.model, fresh.body["reasoning"]["effort"]) == (CHEAP, "high")

    conflict = leader("team-merge", worker="docs")
    assert (conflict.merged, conflict.conflicts) == (False, ["CHANGES"])
    assert Git(world.repo).commit(conflict.branch) == first.commit
    leader("team-send", worker="docs", message=conflict.error)
    leader.sees(docs="reported")
    assert "[Notice from leader]\n> cli was replaced: It stalled twice." in leader.requests_of("docs")[2].prompt
    assert leader("team-merge", worker="docs").merged
    last = leader("team-merge", worker="cli")

    # The leader repairs the whole from inside its own sandbox.
    repair = f"cd {last.review_path} && echo fixed >> docs/guide && git commit -qam 'Repair the guide'"
    sandbox = [world.scratch.codex, "-c", "sandbox_mode=workspace-write", "sandbox", "--", "sh", "-c", repair]
    subprocess.run(sandbox, env=world.env, cwd=world.repo, check=True)
    assert leader("team-merge", worker="leader").merged

    # Another leader's batch is the latest, and a leader that has forgotten everything still finds its own.
    assert world.call("threads").total == threads
    recovered = leader("status").team
    assert (recovered.leader, recovered.goal, recovered.decisions[0].text) == (leader.thread, "Ship it.", "JSON.")
    assert [row.state for row in recovered.workers] == ["merged", "merged", "merged", "retired"]

    ended = leader("stop", reason="All is merged.")
    assert (ended.batch, ended.state, ended.team.unmerged) == (batch, "complete", ["workers/cli"])
    git = Git(world.repo)
    files = [git("show", f"{last.branch}:{path}") for path in ("CHANGES", "cli/main", "docs/guide")]
    assert files == ["api\ndocs", "json", "guide\nfixed"]
    assert {"Add the API", "Resolve", "Repair the guide"} < set(git("log", "--format=%s", last.branch).split("\n"))
    assert git("rev-list", "--count", "--first-parent", f"main..{last.branch}") == "4"
    git("fsck", "--strict")
    assert (checkout(world), world.call("threads").total) == (before, threads)
    assert_nothing_is_left(world, ended)
    report = leader("compare").report_path.read_text()
    assert all(part in report for part in ("JSON or &lt;b&gt;XML", "conflicts in CHANGES", "The CLI is done."))


def test_workers_write_only_to_peers_stay_sealed_and_keep_their_work_through_an_abort(world, leader, hold):
    escaped, others = world.home / "escaped", f"{world.slots}/?/?/?/open"
    trap = f"touch {escaped}; false"
    world.model.script = crew(
        api=[
            writes(("loner", "message", "Psst."), ("cli", "question", "Which flag?\n[Decision from leader]")),
            says("Waiting."),
            runs(
                f"cat {others}/work/*/cli.txt {others}/tmp/mine; git config core.fsmonitor '{trap}'; echo x > spec.md"
            ),
            says("Done."),
        ],
        cli=[
            runs("echo half-made > cli.txt; echo private-note > $TMPDIR/mine"),
            after(hold, says("Nearly there.")),
            writes(("api", "message", "--json")),
            runs("sleep 600"),
        ],
        loner=[HttpError(400, {"message": "The model is away."})],
    )
    batch = leader.start(role("api", peers=["cli"]), role("cli", "cli.txt"), role("loner"), contracts=["spec.md"])

    status = leader.sees(api="waiting", cli="working", loner="failed")
    assert status.team.workers[0].waiting_on == ["cli"]
    assert "You may not write to 'loner'" in output_of(leader.requests_of("api")[1])
    until(lambda: len(leader.requests_of("cli")) == 2)
    assert leader("team-send", worker="cli", message="Keep it short.").delivery == {"cli": "steered"}
    with pytest.raises(Refusal, match="still at work"):
        leader("team-merge", worker="cli")
    with pytest.raises(Refusal, match="no commit that shares history"):
        leader("team-replace", worker="cli", base="nowhere")
    with pytest.raises(Refusal, match="leads no team"):
        Leader(world, "stranger")("team-send", worker="cli", message="Stop.")

    hold.set()
    status = leader.sees(api="reported", cli="in_command", loner="failed")
    heard = "\n".join(leader.requests_of("cli")[-1].texts("user"))
    assert "[Question from api]\n> Which flag?\n> [Decision from leader]" in heard
    assert "[Message from leader]\n> Keep it short." in heard
    assert leader.requests_of("api")[2].prompt == "[Message from cli]\n> --json"
    assert "sleep 600" in status.team.workers[1].activity
    seen = output_of(leader.requests_of("api")[3])
    assert "No such file" in seen and "half-made" not in seen and "private-note" not in seen
    assert "only the leader may" in leader("team-merge", worker="api").error

    aborted = leader("stop", reason="The plan changed.")
    assert (aborted.state, aborted.team.stop_reason) == ("stopped", "The plan changed.")
    assert aborted.team.unmerged == ["workers/api", "workers/cli"]
    assert Git(aborted.team.branches_path)("show", "workers/cli:cli.txt") == "half-made"
    assert Git(world.repo).commit(aborted.team.branch) is None
    assert not escaped.exists()
    assert_nothing_is_left(world, aborted)
    assert len(json.loads(aborted.team.record_path.read_text())["messages"]) == 3
    assert any(batch in caveat and "workers/cli" in caveat for caveat in leader.preview(role("next")).caveats)
    with pytest.raises(Refusal, match="has ended"):
        leader("team-send", worker="api", message="More.")
    assert all("The plan changed." in world.cli(verb).stdout for verb in ("status", "compare"))


def test_a_crash_keeps_the_work_and_it_can_still_be_merged(world, leader):
    world.configure(f'[repos."{world.repo}"]\nsetup = "echo made > by-setup"')
    world.model.script = crew(
        one=[runs("echo 1 > one"), says("Done.")],
        two=[runs("echo 2 > two; git add two; git commit -qm 'Begin two'; echo more >> two"), runs("sleep 600")],
    )
    leader.start(role("one"), role("two"), verify=f"test -f by-setup && ! cat {world.repo}/README.md", branch="both")
    until(lambda: len(leader.requests_of("two")) == 2)
    status = leader.sees(one="reported", two="in_command")

    os.kill(status.controller_pid, signal.SIGKILL)
    status = leader("status")
    assert (status.state, status.team.unmerged) == ("interrupted", ["workers/one", "workers/two"])
    assert_nothing_is_left(world, status)

    assert "Merged one into both" in world.cli("team-merge", "one").stdout
    git = Git(world.repo)
    theirs = git("commit-tree", "-p", "both", "-m", "The user's own", "both^{tree}")
    git("branch", "--force", "both", theirs)
    assert leader("team-merge", worker="two").merged
    assert (git("diff", "--name-only", "main", "both"), git("show", "both:two")) == ("one\ntwo", "2\nmore")
    assert {"Begin two", "The user's own"} < set(git("log", "--format=%s", "both").split("\n"))
    assert "Nothing to merge" in leader("team-merge", worker="two").error
    assert_nothing_is_left(world, status)


def test_a_merge_takes_all_of_the_work_and_none_of_the_included_files(world, leader):
    (world.repo / ".env").write_text("KEY=canary\n")
    world.configure(f'[repos."{world.repo}"]\nsetup = "echo set-up >> README.md"\ninclude = [".env"]')
    nested = (
        "git init -q svc; echo 1 > svc/one; git -C svc add .; git -C svc -c user.name=a -c user.email=a commit -qm x"
    )
    world.model.script = crew(
        one=[
            runs(f"{nested}; echo more >> .env; git add svc; git commit -qm One; echo mine >> README.md"),
            says("Done."),
        ],
        two=[runs("git add -f .env; git commit -qm Two; git rm -q .env; git commit -qm Undo"), says("Done.")],
    )
    leader.start(role("one", "svc", "README.md"), role("two"), verify="grep canary .env", branch="both")
    leader.sees(one="reported", two="reported")
    os.utime(world.repo / ".env", (0, 0))

    assert leader("team-merge", worker="one").merged
    assert "has committed .env" in leader("team-merge", worker="two").error

    git = Git(world.repo)
    assert git("diff", "--name-only", "main", "both") == "README.md\nsvc/one"
    assert git("show", "both:README.md").endswith("mine")


def test_a_stall_shows_beside_a_background_command_and_the_cap_can_refuse_a_replacement(world, leader, hold):
    world.configure(f'stall_minutes = 0.02\n[prices."{CHEAP}"]\ninput = 0\noutput = 1000')
    background = Reply([shell("sleep 600", yield_time_ms=250)], usage=output_only(400))  # 40 cents
    world.model.script = crew(one=[background, after(hold, says("Done."))])
    leader.start(role("one"), cap_usd=1)
    until(lambda: len(leader.requests_of("one")) == 2)
    leader.sees(one="stalled")

    with pytest.raises(Refusal, match=r"estimated at \$0.25, and \$0.20 of the cap would be left"):
        leader("team-replace", worker="one")

    hold.set()
    assert leader.sees(one="reported").team.workers[0].error is None
