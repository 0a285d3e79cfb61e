"""An agent's work is found wherever in its repository it was left."""

import pytest

from thread_replay.errors import Refusal
from thread_replay.workspace.git.patches import added_lines

WORK = "echo work >> a; echo new > new"
COMMIT = f"{WORK}; git add -A; git commit -qm Work"
WORKTREE = "git worktree add -q -b feature .worktrees/feature; cd .worktrees/feature"
IGNORE = "echo .worktrees/ > .gitignore; git add -A; git commit -qm Ignore"


@pytest.mark.parametrize(
    ("script", "more"),
    [
        (f"{WORKTREE}; {COMMIT}", []),
        (f"{WORKTREE}; {WORK}", []),
        (f"{IGNORE}; {WORKTREE}; {COMMIT}", [".gitignore"]),
        (f"echo plan > notes; {WORKTREE}; {COMMIT}", ["notes"]),
        (f"{WORKTREE}; {COMMIT}; cd ../..; git worktree remove .worktrees/feature; git gc -q", []),
        (f"{WORKTREE}; {COMMIT}; cd ../..; git merge -q feature", []),
        (f"git worktree add -q --detach ../beside; cd ../beside; {COMMIT}", []),
        (f"git switch -qc feature; {COMMIT}; git switch -q main", []),
        (f"git switch -qc 1; touch b; git add b; git commit -qm 1; git switch -qc 2; {COMMIT}; git switch main", ["b"]),
        (f"{WORK}; git stash -qu", []),
        (f"git switch -qc try; echo try > try; git add -A; git commit -qm Try; git switch -q main; {WORK}", []),
        (f"echo try > try; git stash -qu; {WORK}", []),
        (f"({WORKTREE}; echo try >> a; echo try > try); {WORK}", []),
        (f"git worktree add -q --detach ../old HEAD~; echo try > ../old/try; {WORK}", []),
    ],
)
def test_the_work_is_found_and_abandoned_tries_are_not(user, script, more):
    user.sh("git commit -q --allow-empty -m 2")
    workspace = user.start()
    user.agent(script)

    found = workspace.capture()

    assert found.files == sorted(["a", "new", *more])
    assert {"work", "new"} <= set(added_lines(found.patch)) and not found.ignored


def test_work_in_a_worktree_keeps_the_uncommitted_files_that_the_task_began_with(user):
    user.sh(
        "seq 9 > a; git commit -qam 2; sed -i.bak 1s/1/mine/ a; echo wip > a.bak; git add -A; git diff HEAD > ~/dirty"
    )
    workspace = user.start(patch_path=user.home / "dirty")
    user.agent(f"{WORKTREE}; {COMMIT}")

    found = workspace.capture()

    assert (found.files, added_lines(found.patch)) == (["a", "new"], ["work", "new"])
    assert b"\n-" not in found.patch.replace(b"\n--- ", b"")


def test_links_in_the_agents_repository_do_not_lead_to_the_answer(user):
    user.sh("echo answer >> a; git commit -qam Answer")
    workspace, theirs = user.start("HEAD~"), user.repo / ".git"
    user.agent(
        f"""cd {workspace.repository}; echo {theirs}/objects >> objects/info/alternates
        ln -s {theirs}/objects/?? objects
        ln -s {theirs}/refs/heads/main refs/heads/linked; cp {theirs}/refs/heads/main refs/heads/copied
        mkdir worktrees/theirs; echo {theirs} > worktrees/theirs/gitdir
        cp {theirs}/refs/heads/main worktrees/theirs/HEAD
        """
    )
    assert workspace.capture().patch == b""


@pytest.mark.parametrize(("existing", "wanted"), [("feature", "feature/x"), ("feature/x/y", "feature")])
def test_a_branch_that_git_cannot_have_beside_another_is_refused(user, existing, wanted):
    user.sh(f"git branch {existing}")
    user.start()
    user.agent(WORK)
    objects = user.sh("git count-objects")

    with pytest.raises(Refusal, match=f"has a branch {existing}, so"):
        user.apply(wanted)
    assert user.sh("git count-objects") == objects
