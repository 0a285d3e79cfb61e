"""Codex records neither git's status nor a file's original, so uncommitted files are found from other signs."""

import pytest

from tests.support.project import CORE, said

DRAFT = CORE.replace("return 3", "return draft")


@pytest.fixture
def thread(project):
    project.write({"core.py": DRAFT})
    return project.codex(git={"commit_hash": project.start}).prompt("Look at my draft.")


@pytest.mark.parametrize(
    "commands",
    [
        ["cat core.py"],
        ["nl -ba core.py | sed -n '1,200p'"],
        ["git status --short", "git diff"],
        ["sed -n 1,9p core.py", "sed -n 10,20p core.py", "sed -n 20,40p core.py"],
    ],
)
def test_what_a_command_printed_is_restored(project, thread, commands):
    for command in commands:
        thread.bash(command, project.sh)
    task = project.task(thread.reply())
    assert (project.before(task, "core.py"), task.reference.basis, task.caveats) == (DRAFT, "reply", [])


@pytest.mark.parametrize("command", ["git status -sb", "git status", "sed -n '8,12p' core.py"])
def test_a_file_that_is_only_known_to_differ_is_missing(project, thread, command):
    project.write({"unused.txt": "x"})
    task = project.task(thread.bash(command, project.sh).reply())
    assert (task.baseline.restored_files, task.baseline.missing_files) == ([], ["core.py"])


def test_output_that_was_cut_short_is_not_taken_for_the_file(project, thread):
    task = project.task(thread.bash("cat core.py", lambda _: "def step_1():\n…90 tokens truncated…\n").reply())
    assert task.baseline.restored_files == []


def test_a_later_commit_gives_the_file_without_the_threads_work(project, thread):
    thread.patch("core.py", "return draft", "return finished").patch("core.py", "finished", "finished + 1").reply()
    project.commit("Draft and work together")
    task = project.task(thread)
    assert project.before(task, "core.py") == DRAFT
    assert project.after(task, "core.py") == DRAFT.replace("draft", "finished + 1")
    said(task, "files_rebuilt")


def test_a_rebased_start_is_not_passed_over_for_lines_that_the_work_repeats(project):
    project.sh("git switch -qc feature")
    gone = project.commit("Draft", {"core.py": DRAFT})
    thread = project.codex(git={"commit_hash": gone, "branch": "feature"}).prompt("Add a step.")
    thread.patch("core.py", "    return draft\n", "    return draft\n    return 6\n").bash(
        "git commit -am Step", project.sh
    )
    project.sh("git switch -q main")
    project.commit("Unrelated", {"unrelated.txt": "x"})
    project.sh("git rebase -q main feature")
    project.forget()
    task = project.task(thread.reply())
    assert (task.baseline.commit, task.baseline.restored_files) == (project.sh("git rev-parse feature^"), [])


def test_a_new_file_that_its_program_may_have_made_is_not_restored(project):
    project.commit("Tool", {"solve.sh": "echo 42 > answer.txt"})
    thread = project.codex().prompt("Solve it.").bash("sh solve.sh", project.sh).bash("cat answer.txt", project.sh)
    task = project.task(thread.reply())
    assert task.baseline.restored_files == [] and "answer.txt" in said(task, "files_maybe_made").text
