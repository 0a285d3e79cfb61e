"""The person works in the same checkout as the agent, before and during the thread."""

import pytest

from tests.support.project import CORE, said

FIX = ("return 6", "return 600")
COMMIT = "git add -A; git commit -m Everything"
MINE = CORE.replace("return 3", "return what the person typed in")


def test_work_that_only_the_threads_commit_shows_is_restored_and_not_credited(project):
    project.write({"mine.py": "mine\n", "id_rsa": "a key\n"})
    thread = project.claude().prompt("Fix it.").edit("core.py", *FIX).bash("npm run lint").bash(COMMIT, project.sh)
    task = project.task(thread.reply())
    assert (task.baseline.restored_files, task.baseline.missing_files) == (["mine.py"], ["id_rsa"])
    assert (project.before(task, "mine.py"), task.reference.files) == ("mine\n", ["core.py"])
    assert "end_commit" in said(task, "files_from_commits", "mine.py").remedy
    corrected = project.task(thread, end_commit="HEAD")
    assert (corrected.baseline.restored_files, "mine.py" in corrected.reference.files) == ([], True)


@pytest.mark.parametrize(
    ("tool", "given"),
    [("Bash", {"command": "make schema"}), ("Task", {"subagent_type": "builder"}), ("mcp__design__save", {})],
)
def test_what_the_thread_had_the_means_to_write_is_never_restored(project, tool, given):
    thread = project.claude().prompt("Fix it.").edit("core.py", *FIX).tool(tool, given)
    project.write({"schema.json": "{}\n"})
    task = project.task(thread.bash(COMMIT, project.sh).reply())
    assert (task.baseline.restored_files, task.reference.files) == ([], ["core.py", "schema.json"])


def test_a_file_added_after_a_clean_start_is_neither_restored_nor_credited(project):
    thread = project.claude().prompt("Fix it.").status(project.start).edit("core.py", *FIX).reply()
    project.write({"mine.py": "mine\n"})
    task = project.task(thread.prompt("Commit.").bash(COMMIT, project.sh).reply())
    assert (task.baseline.restored_files, task.reference.files) == ([], ["core.py"])
    said(task, "person_edited", "mine.py")


def test_a_thread_that_only_commits_is_doubted(project):
    project.write({"mine.py": "mine\n"})
    task = project.task(project.claude().prompt("Commit.").bash(COMMIT, project.sh).reply())
    said(task, "commits_unexplained", "mine.py")


def test_a_change_during_a_turn_that_ran_nothing_is_not_credited(project):
    thread = project.claude().prompt("Fix both.").edit("core.py", "return 1", "return 100")
    project.sh("sed -i.log 's/return 3/return by_hand/' core.py")
    task = project.task(thread.edit("core.py", *FIX).reply())
    assert "by_hand" not in project.after(task, "core.py")
    said(task, "person_edited", "core.py")


@pytest.mark.parametrize(("command", "start"), [("npm run lint", MINE), ("./rewrite", CORE)], ids=["person", "unsure"])
def test_a_file_changed_between_its_reading_and_its_edit(project, command, start):
    thread = project.claude().prompt("Look.").read("core.py").bash(command).reply()
    project.write({"core.py": MINE})
    task = project.task(thread.prompt("I changed it. Finish.").edit("core.py", *FIX).reply())
    assert (project.before(task, "core.py"), project.after(task, "core.py")) == (start, start.replace(*FIX))
    assert "split_after" in said(task, "files_seen_late" if start == MINE else "person_edited").remedy


def test_a_file_that_was_written_under_another_name_is_not_restored(project):
    thread = project.claude().prompt("Write it.").create("REDACTED.md", "The whole answer.\n")
    project.sh("mv REDACTED.md answer.md")
    assert project.task(thread.bash(COMMIT, project.sh).reply()).baseline.restored_files == []


def test_what_a_merge_brought_is_not_credited_to_a_checkout_of_files(project):
    project.sh("git switch -qc upstream")
    project.commit("Upstream", {"core.py": MINE})
    project.sh("git switch -q main")
    thread = project.claude().prompt("Update.").status(project.start).create("new.py", "new\n")
    thread.bash("git checkout -- . && git merge upstream", project.sh).read("core.py").reply()
    assert project.task(thread).reference.files == ["new.py"]


def test_a_change_that_was_dropped_before_the_edit_is_not_restored(project):
    project.write({"core.py": CORE + "# try\n"})
    thread = project.claude().prompt("Look.").read("core.py").bash("npm run lint").reply()
    project.sh("git restore core.py")
    task = project.task(thread.prompt("Fix it.").edit("core.py", *FIX).reply())
    assert (task.baseline.restored_files, project.after(task, "core.py")) == ([], CORE.replace(*FIX))
