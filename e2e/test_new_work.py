"""New prompts and commits as tasks, keeping the winner, and retrying."""

import json

import pytest

from tests.support.corpus import SIMPLE, THREADS, thread_id
from tests.support.scripts import output_of, runs_then_says
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.demo.responses import HttpError
from thread_replay.errors import Refusal
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.git.commands import Git


def new_prompt(world, **arguments):
    return world.preview(**{"threads": [], "prompt": "Tidy up.", "repo": "~/tally", **arguments})


def checkout_state(repo):
    git = Git(repo)
    return git("symbolic-ref", "HEAD"), git("status", "--short"), git("diff"), (repo / ".git/index").read_bytes()


def test_one_prompt_races_models_from_a_base_and_the_winner_goes_on_a_branch(world):
    git, base = Git(world.repo), THREADS["claude-subagent"]["end_commit"]
    git("branch", "older", base)
    git("config", "user.name", "Dev")
    (world.repo / "README.md").write_text("Not committed.\n")
    before = checkout_state(world.repo)
    work = r"cat README.md; git mv tally/clamp.py tally/bound.py; chmod +x README.md; printf '\0\1' > logo.bin"
    world.model.script = runs_then_says(work)

    preview = new_prompt(world, base="older", models=[CHEAP, DEAR])
    assert all("your own history" in basis for basis in preview.rate_bases)
    status = world.finish(world.start(preview))
    assert (status.state, status.counts["done"]) == ("complete", 2)
    assert "Not committed" not in output_of(world.model.requests[-1])

    applied = world.call("apply", run=status.runs[1].id[:7], branch="winner")
    assert (git.commit("winner"), git.commit("winner^")) == (applied.commit, base)
    assert git("log", "-1", "--format=%an", "winner") == "Dev"
    assert git("diff", "--summary", "-M", base, "winner").split("\n") == [
        " mode change 100644 => 100755 README.md",
        " create mode 100644 logo.bin",
        " rename tally/{clamp.py => bound.py} (100%)",
    ]
    assert git.raw("show", "winner:logo.bin") == b"\0\1"
    for branch, cause in (("winner", "already exists"), ("main", "already exists"), ("a..b", "not a valid")):
        with pytest.raises(Refusal, match=cause):
            world.call("apply", run=status.runs[0].id, branch=branch)
    assert git.commit("winner") == applied.commit
    assert checkout_state(world.repo) == before
    git("fsck", "--strict")

    assert world.cli("recreate", status.runs[0].id, "try-it").returncode == 0
    assert (world.home / "try-it/tally/bound.py").exists()
    assert "?? logo.bin" in Git(world.home / "try-it")("status", "--short")
    assert "not empty" in world.cli("recreate", status.runs[0].id, ".codex").stderr
    assert "inside your checkout" in world.cli("recreate", status.runs[0].id, "tally").stderr


def test_uncommitted_changes_are_included_on_request_and_ignored_files_never(world):
    (world.home / ".gitconfig").write_text("[core]\nexcludesFile = ~/.ignore\n")
    (world.home / ".ignore").write_text("private.txt\n")
    for name in ("README.md", "draft.txt", "private.txt"):
        (world.repo / name).write_text(f"Dirty {name}\n")
    (world.repo / "CHANGELOG.md").unlink()
    world.model.script = runs_then_says("git status --short; echo more >> draft.txt")

    run = world.finish(world.start(new_prompt(world, include_uncommitted=True))).runs[0]

    assert r" D CHANGELOG.md\n M README.md\n?? draft.txt\n" + '"' in output_of(world.model.requests[-1])
    applied = world.call("apply", run=run.id)
    assert applied.files == ["draft.txt"]
    assert Git(world.repo)("show", f"{applied.branch}:draft.txt") == "Dirty draft.txt\nmore"


def test_a_prompt_without_a_usable_base_or_estimate_is_refused(world):
    Git(world.home)("init", "--quiet", "unborn")
    (world.home / "plain").mkdir()
    for arguments, cause in (
        ({"repo": "plain"}, "not a git repository"),
        ({"repo": "unborn"}, "has no commit"),
        ({"base": "nope"}, "Unknown base"),
        ({"prompt": " "}, "prompt is empty"),
        ({"threads": SIMPLE}, "exactly one of"),
        ({"split_after": [1]}, "does not go with"),
    ):
        with pytest.raises(Refusal, match=cause):
            new_prompt(world, **arguments)

    remove_folder(world.scratch.claude_home)
    remove_folder(world.scratch.codex_home / "sessions")
    with pytest.raises(Refusal, match="cap_usd"):
        new_prompt(world)
    assert new_prompt(world, cap_usd=1).planned[0].basis == "default"
    assert world.model.requests == []


def test_commits_become_tasks_with_their_diffs_as_references(world):
    thread = THREADS["claude-three-commits"]
    last = thread["end_commit"]
    commits = [f"{thread['start_commit']}..{last}"]

    world.replay(threads=[], commits=commits, repo="tally", overrides={last[:8]: {"prompts": ["Write spread()."]}})

    assert {request.prompt for request in world.model.requests} == {"Add median", "Add mode", "Write spread()."}
    reference = world.call("compare", task=last[:8]).reference
    assert (reference.files, reference.cost_usd) == (["tally/spread.py", "tests/test_spread.py"], None)
    assert world.call("compare").models[0].excluded == {"historical_cost_unknown": 3}


def test_a_retry_makes_only_what_is_missing_and_compares_the_whole(world):
    working = world.model.script
    world.model.script = lambda request: (
        HttpError(500, {"message": "Oops."}) if request.model == DEAR else working(request)
    )
    first = world.replay(models=[CHEAP, DEAR])
    assert [run.state for run in first.runs] == ["done", "unknown"]

    gate = world.model.script = Gate(working)
    world.model.requests.clear()
    preview, rival = (world.call("preview", retry=first.batch, cap_usd=cap) for cap in (1, 2))
    assert (preview.runs, [run.model for run in preview.planned]) == (1, [DEAR])
    batch = world.start(preview)
    assert world.start(rival) == batch
    gate.open()
    second = world.finish(batch)

    assert {request.model for request in world.model.requests} == {DEAR}
    assert (second.state, second.spent_usd) == ("complete", pytest.approx(second.runs[0].cost_usd))
    with pytest.raises(Refusal, match="nothing to retry"):
        world.call("preview", retry=first.batch)
    world.call("delete", batch=first.batch)
    assert not (world.state / "batches" / first.batch).exists()
    assert [(each.model, each.done) for each in world.call("compare", batch=batch).models] == [(CHEAP, 1), (DEAR, 1)]
    retried = world.call("compare", batch=batch)
    assert retried.head_to_head[0].failure_rates == (0, 0), "the provider's error was not the model's"
    assert world.call("apply", run=first.runs[0].id).files == ["made.txt"]


def test_a_repository_moved_mid_batch_fails_only_the_runs_that_had_no_workspace(world):
    gate = world.model.script = Gate(world.model.script)
    threads = [thread_id("codex-person-commits"), thread_id("codex-subagent")]
    one_at_a_time = world.preview(threads=threads).estimate_usd
    world.start(threads=threads, cap_usd=one_at_a_time)
    until(lambda: gate.waiting)
    world.repo.rename(world.home / "moved")
    gate.open()

    status = world.finish()
    assert [(run.state, run.failure, run.assumed_usd) for run in status.runs] == [
        ("done", None, 0),
        ("unknown", "workspace", 0),
    ]
    assert "moved or deleted" in status.runs[1].error

    (world.home / "moved").rename(world.repo)
    assert world.finish(world.start(world.call("preview", retry=status.batch))).state == "complete"
    assert len({request.thread_id for request in world.model.requests}) == 2

    world.call("inspect", thread=SIMPLE[1])  # leaves a patch that no plan points to
    assert json.loads(world.cli("clean", "--json").stdout)["freed_bytes"] > 0
    assert list(world.state.glob("work/*")) + list(world.state.glob("cache/*")) == []
    assert world.call("compare", task=threads[0]).reference.patch_path.exists()


def test_a_retry_follows_corrected_settings(world):
    for name in (".env", ".env.prod"):
        (world.repo / name).write_text("KEY=old")
    world.configure(f'[repos."{world.repo}"]\nsetup = "false"\ninclude = [".env", ".env.prod"]')
    first = world.replay()
    assert first.runs[0].failure == "setup"
    world.configure(f'[repos."{world.repo}"]\nsetup = "grep new .env && ! test -e .env.prod"\ninclude = [".env"]')
    (world.repo / ".env").write_text("KEY=newer")

    preview = world.call("preview", retry=first.batch)

    assert preview.tasks[0].included_files == [".env"]
    assert world.finish(world.start(preview)).state == "complete"
