"""Encrypted files and submodules, from the preview through the seal, the tests and the review to the user's branch."""

import pytest

from tests.support.checkouts import GIT_CRYPT, SUBMODULES, sh
from tests.support.programs import require
from tests.support.scripts import output_of, runs_then_says
from tests.support.team import Leader, crew, role, runs, says
from thread_replay.scoring.outputs import SuiteResults
from thread_replay.workspace.git.commands import Git

WORK = "echo PLAIN-two >> secret.txt; echo more >> vendor/lib/lib.txt"
TEST = "grep PLAIN-two secret.txt && grep more vendor/lib/lib.txt"


@pytest.fixture
def as_user(world):
    require("git-crypt")
    sh(GIT_CRYPT + SUBMODULES + "git tag -am One v1", world.repo, world.home)
    world.configure(f'[repos."{world.repo}"]\ninclude = ["secret.txt"]')
    return lambda script: sh(script, world.repo, world.home)


def has_plain_text(world):
    return b"PLAIN" in Git(world.repo).raw("cat-file", "--batch-all-objects", "--batch")


def test_a_replay_is_tested_like_its_reference_and_applied_in_stored_form(world, as_user):
    as_user(f"{WORK}; git -C vendor/lib commit -qam More; git commit -qam 'Add more'")
    as_user("mkdir -p ~/.config/git; echo junk > ~/.config/git/ignore")
    world.model.script = runs_then_says(
        f"echo $(git describe --dirty)+$(git -C vendor/lib describe --tags); touch junk; {WORK}"
    )

    status = world.replay(threads=[], commits=["HEAD"], repo=str(world.repo), test=TEST)

    assert status.state == "complete"
    assert "v1+v7" in output_of(world.model.requests[-1])
    [tests] = world.state.glob("batches/*/runs/*/tests.json")
    checked = SuiteResults.model_validate_json(tests.read_bytes())
    assert [each.result for each in (checked.baseline, checked.reference, checked.result)] == [
        "failed",
        *["passed"] * 2,
    ]
    [patch] = world.state.glob("batches/*/runs/*/patch.diff")
    applied = world.call("apply", run=patch.parent.name, branch="it's;done")
    assert applied.files == ["secret.txt", "vendor/lib/lib.txt"]
    assert str(world.repo / "vendor/lib") in applied.next_step
    assert not has_plain_text(world)
    as_user(f"{applied.next_step.split('`')[1]} -q; git submodule update -q; {TEST}")


def test_no_model_and_no_export_gets_an_encrypted_file_that_is_not_named(world, as_user):
    world.configure("")
    as_user("echo PLAIN-dirty >> secret.txt; echo PLAIN-new > secret2; echo wip > wip")
    world.model.script = runs_then_says("cat secret* wip; git log -p; git diff; cp secret.txt copy")

    status = world.replay(threads=[], prompt="Look.", repo=str(world.repo), include_uncommitted=True)

    seen = output_of(world.model.requests[-1])
    assert status.state == "complete" and "GITCRYPT" in seen and "wip" in seen and "PLAIN" not in seen
    for kind in ("html", "json"):
        assert "PLAIN" not in world.call("export", format=kind).path.read_text()


def test_a_team_merges_encrypted_files_and_names_its_edits_in_a_submodule(world, as_user):
    leader = Leader(world)
    world.model.script = crew(
        one=[runs(f"{WORK}; git commit -qm One secret.txt"), says("Done.")],
        two=[runs("echo PLAIN-new > secret2"), says("Done.")],
    )
    leader.start(role("one", "secret.txt"), role("two", "secret2"), verify="grep PLAIN-two secret.txt", branch="both")
    status = leader.sees(one="reported", two="reported")

    assert any("changed vendor/lib/lib.txt in a submodule" in problem for problem in status.problems)
    assert leader("team-merge", worker="one").commit == as_user("git rev-parse both")
    as_user("git switch -q both; echo PLAIN-mine >> secret.txt; git commit -qam Mine; git switch -q main")
    merged = leader("team-merge", worker="two")
    assert (merged.error, merged.commit) == (None, as_user("git rev-parse both"))
    team = leader("status").team
    assert team.commit == merged.commit
    assert "PLAIN-mine" in (team.review_path / "secret.txt").read_text()
    assert not has_plain_text(world)
    assert as_user("git switch -q both; cat secret*").split() == [f"PLAIN-{n}" for n in ("one", "two", "mine", "new")]
    assert as_user("git log --format=%s --first-parent -1 both~") == "Mine"
