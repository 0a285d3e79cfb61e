"""A contender that follows a project's rule to work in a worktree of its own."""

from tests.support.scripts import runs_then_says


def test_work_that_is_committed_in_another_worktree_is_the_runs_patch(world):
    work = "git worktree add -b topic .worktrees/topic && cd .worktrees/topic && echo work > new.txt"
    world.model.script = runs_then_says(f"{work} && git add -A && git commit -m Work")

    [run] = world.replay().runs

    assert world.call("apply", run=run.id).files == ["new.txt"]
