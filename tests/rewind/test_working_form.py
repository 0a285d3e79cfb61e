"""A thread's baseline and reference, in a checkout with a submodule, encrypted files and a global ignore file."""

from tests.support.checkouts import GIT_CRYPT, SUBMODULES
from tests.support.programs import require
from tests.support.project import said
from thread_replay.workspace.git.patches import file_changes
from thread_replay.workspace.git.working_form import working_patch


def test_the_reference_is_the_patch_that_a_run_would_make(project):
    require("git-crypt")
    project.sh(GIT_CRYPT + SUBMODULES + "mkdir -p ~/.config/git; echo junk > ~/.config/git/ignore")
    thread = project.claude(branch="topic").prompt("Change them.").edit("secret.txt", "one", "two")
    thread.edit("vendor/lib/lib.txt", "lib", "library").create("junk", "x\n").reply()

    task = project.task(thread)

    patch = working_patch(task, task.reference.patch_path, project.scratch.env)
    assert {change.path: change.body.splitlines()[1:] for change in file_changes(patch)} == {
        "secret.txt": ["-PLAIN-one", "+PLAIN-two"],
    }
    said(task, "other_folders", "vendor/lib")
    assert task.baseline.branch == "topic"
