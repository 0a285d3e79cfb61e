"""Rebuilding what a thread did."""

import json

import pytest

from tests.support.project import CORE, said

BUMP = "sed -i.log 's/return 2/return 200/' core.py"


def test_a_shell_edit_is_taken_from_the_commit_that_shows_it_and_nothing_else_is(project):
    thread = project.claude().prompt("Bump it.").bash(BUMP, project.sh).reply()
    project.commit("Bump, and something of my own", {"mine.txt": "mine\n"})
    project.commit("Later", {"core.py": "later\n"})
    task = project.task(thread)
    assert (task.reference.basis, task.reference.files, task.caveats) == ("commits", ["core.py"], [])
    assert project.after(task, "core.py") == CORE.replace("return 2", "return 200")


@pytest.mark.parametrize("command", [BUMP, "sh /dev/null"])
@pytest.mark.parametrize("later", [CORE + "unrelated = True\n", CORE.replace("def step_6():\n    return 6\n", "")])
def test_a_discarded_shell_edit_is_unknown_although_a_later_commit_touches_the_file(project, command, later):
    thread = project.claude().prompt("Bump it.").bash(command, project.sh).reply()
    project.commit("Something else", {"core.py": later})
    task = project.task(thread)
    assert (task.reference.basis, task.reference.patch_path) == ("unknown", None)
    assert "end_commit" in said(task, "reference_unknown").remedy


def test_a_thread_that_only_looked_compares_replies(project):
    thread = (
        project.claude().prompt("Why?").bash("git log | head -3; python3 -m pytest -q 2>&1 > /tmp/out").reply("So.")
    )
    project.commit("Later", {"core.py": "later\n"})
    reference = project.task(thread).reference
    assert (reference.basis, reference.reply, reference.patch_path) == ("reply", "So.", None)


def test_its_own_quiet_commit_has_what_a_program_generated_but_a_colleagues_does_not_count(project):
    thread = project.claude().prompt("Generate it.")
    project.commit("From a colleague", {"theirs.txt": "theirs\n"})
    script = r"""sh -c "printf '\000\001' > logo.bin; echo run > run.sh; chmod +x run.sh"; git rm -q docs/guide.md"""
    thread.bash(script, project.sh).bash("git add -A; git commit -q -m 'Generate the files'", project.sh).reply()
    task = project.task(thread)
    assert (task.reference.basis, task.reference.files) == ("commits", ["docs/guide.md", "logo.bin", "run.sh"])
    assert project.after(task, "logo.bin") == "\0\1"
    assert b"new file mode 100755" in task.reference.patch_path.read_bytes()


def test_what_the_person_changed_between_turns_is_reported_and_not_credited(project):
    thread = project.claude().prompt("One.").edit("core.py", "return 1", "return 100").reply()
    project.sh("sed -i.log 's/return 3/return by_hand/' core.py")
    task = project.task(thread.prompt("Six.").edit("core.py", "return 6", "return 600").reply())
    assert project.after(task, "core.py") == CORE.replace("return 1", "return 100").replace("return 6", "return 600")
    said(task, "person_edited", "core.py")


def test_scratch_ignored_failed_and_rewound_edits_are_left_out(project):
    thread = project.claude().prompt("Go.").create("try.py", "x").create("out.log", "x").create("old.py", "kept\n")
    thread.bash("rm try.py && mv old.py docs", project.sh)
    thread.tool("Write", {"file_path": str(project.repo / "denied.py"), "content": "x"}, is_error=True).reply()
    kept = thread.leaf
    thread.prompt("A wrong turn.").create("wrong.py", "x").reply()
    thread.leaf = kept
    task = project.task(thread.prompt("Instead, nothing.").reply())
    assert task.reference.files == ["docs/old.py"]
    assert task.caveats == [said(task, "rewound_edits").text]


def test_edits_that_only_the_call_holds(project):
    """As in a subagent's file, or in the progress rows that relay it."""
    core, notebook = str(project.repo / "core.py"), str(project.repo / "n.ipynb")
    project.commit("Notebook", {"n.ipynb": "{}"})
    edits = [
        {"old_string": "return 1", "new_string": "one"},
        {"old_string": "def", "new_string": "fn", "replace_all": True},
    ]
    thread = project.claude().prompt("Go.").tool("MultiEdit", {"file_path": core, "edits": edits})
    thread.tool("NotebookEdit", {"notebook_path": notebook}, {"original_file": "{}", "updated_file": '{"cells": []}'})
    helper = project.claude().tool("Edit", {"file_path": core, "old_string": "return 2", "new_string": "two"})
    for row in helper.rows:
        thread.row("progress", data={"type": "agent_progress", "message": row})
    task = project.task(thread.reply())
    assert project.after(task, "core.py") == CORE.replace("return 1", "one").replace("return 2", "two").replace(
        "def", "fn"
    )
    assert project.after(task, "n.ipynb") == '{"cells": []}'


def test_line_ends_modes_and_links_are_kept(project):
    project.write({"run.bat": "one\r\ntwo\r\n"})
    project.sh("chmod +x run.bat; ln -s docs/guide.md GUIDE.md")
    project.commit("More")
    thread = project.claude().prompt("Go.").edit("run.bat", "two", "2").edit("GUIDE.md", "Guide", "Manual").reply()
    task = project.task(thread)
    assert (task.baseline.restored_files, task.reference.files) == ([], ["docs/guide.md", "run.bat"])
    assert project.after(task, "run.bat") == "one\r\n2\r\n"
    assert b" mode " not in task.reference.patch_path.read_bytes()


def test_paths_that_leave_the_repository_or_enter_git_are_not_files_of_it(project):
    thread = project.claude().prompt("Go.")
    for name in ("../other/file.py", ".git/hooks/pre-commit", 'odd "name"\\.txt'):
        thread.create(name, "x\n")
    task = project.task(thread.reply())
    assert task.reference.files == ['odd "name"\\.txt']
    said(task, "other_folders")


def test_a_folder_in_the_home_of_the_time_is_not_taken_for_the_current_repository(project, monkeypatch):
    monkeypatch.chdir(project.repo)
    thread = project.claude().prompt("Go.").bash("cd ~/other && ls").reply()
    said(project.task(thread), "other_folders", "~/other")


@pytest.mark.parametrize("recorded_as", ["events", "calls"])
def test_codex_hunks_moves_and_deletions(project, recorded_as):
    thread = project.codex(git={"commit_hash": project.start}).prompt("Go.")
    first, last = (
        " def step_1():\n-    return 1\n+    return 10\n+    # ten\n",
        " def step_6():\n-    return 6\n+    pass\n",
    )
    if recorded_as == "events":
        diff = f"@@ -1,2 +1,3 @@\n{first}@@ -21,2 +22,2 @@\n{last}\n\nMoved to: lib/core.py"
        thread.change("core.py", type="update", unified_diff=diff, move_path=str(project.repo / "lib/core.py"))
        thread.change("docs/guide.md", type="delete", content="# Guide\n").change("a.txt", type="add", content="a\n")
    else:
        patch = f"*** Begin Patch\n*** Update File: core.py\n*** Move to: lib/core.py\n@@\n{first}@@\n{last}"
        patch += "*** Delete File: docs/guide.md\n*** Add File: a.txt\n+a\n*** End Patch\n"
        thread.call(
            "shell", "Success. Updated the following files:", arguments=json.dumps({"command": ["apply_patch", patch]})
        )
        thread.call("apply_patch", "Failed", input="*** Begin Patch\n*** Add File: b.txt\n+b\n*** End Patch\n")
    task = project.task(thread.reply())
    assert (task.reference.files, task.caveats) == (["a.txt", "core.py", "docs/guide.md", "lib/core.py"], [])
    assert project.after(task, "lib/core.py") == CORE.replace("return 1", "return 10\n    # ten").replace(
        "return 6", "pass"
    )
    assert project.after(task, "a.txt") == "a\n"


def test_a_shell_edit_and_a_patch_to_one_file_are_both_in_the_result(project):
    thread = project.codex(git={"commit_hash": project.start}).prompt("Go.")
    thread.item("CommandExecution", command=["bash", "-lc", BUMP], exit_code=0)
    thread.change("core.py", type="update", unified_diff="@@ -22 +22 @@\n-    return 6\n+    return six\n").reply()
    said(project.task(thread), "reference_incomplete", "core.py")
    both = CORE.replace("return 2", "return 200").replace("return 6", "return six")
    project.commit("Both", {"core.py": both})
    task = project.task(thread)
    assert (project.after(task, "core.py"), task.reference.basis, task.caveats) == (both, "edits_and_commits", [])


@pytest.mark.parametrize(
    "command",
    ["git checkout -- core.py", "git restore .", "git checkout core.py 2>&1", "git checkout HEAD core.py 2>&1"],
)
def test_an_edit_that_git_put_back_is_left_out(project, command):
    thread = project.claude().prompt("Try it.").edit("core.py", "return 1", "return 100").create("run.sh", "true\n")
    task = project.task(thread.bash(f"{command}; chmod +x run.sh", project.sh).reply())
    assert (task.reference.files, task.caveats) == (["run.sh"], [])
    assert b"new file mode 100755" in task.reference.patch_path.read_bytes()


@pytest.mark.parametrize("command", ["git checkout HEAD~0 core.py 2>&1", "git restore --staged --worktree core.py"])
def test_an_edit_that_git_overwrote_with_an_unseen_version_is_doubted(project, command):
    thread = project.claude().prompt("Try it.").edit("core.py", "return 1", "return 100").create("run.sh", "true\n")
    said(project.task(thread.bash(command, project.sh).reply()), "reference_incomplete", "core.py")


def test_files_that_git_cleaned_away_are_left_out(project):
    thread = project.claude().prompt("Try it.").edit("core.py", "return 1", "return 100")
    thread.create("probe.py", "print(1)\n").create("scratch/notes.md", "Notes.\n")
    task = project.task(thread.bash("git clean -fd", project.sh).reply())
    assert (task.reference.files, task.caveats) == (["core.py"], [])


def test_the_ignore_rules_are_those_that_the_thread_left(project):
    thread = project.claude().prompt("Plan it.").create("docs/plan.md", "Plan.\n")
    thread.create("docs/.gitignore", "draft.md\n").create("docs/draft.md", "Draft.\n").reply()
    project.sh("rm docs/plan.md")
    project.commit("Ignore plans from now on", {".gitignore": "plan.md\n"})
    assert project.task(thread).reference.files == ["docs/.gitignore", "docs/plan.md"]
    again = project.claude().prompt("Again.").create("plan.md", "Plan.\n").reply()
    said(project.task(again), "only_ignored_files", "plan.md")


def test_a_commit_made_by_a_script_is_its_own(project):
    script = "sh -c 'echo 2 > VERSION; git add -A; git commit -m Release'"
    task = project.task(project.claude().prompt("Release it.").bash(script, project.sh).reply())
    assert (task.reference.basis, task.reference.files) == ("commits", ["VERSION"])


@pytest.mark.parametrize(("later", "basis"), [(False, "commits"), (True, "unknown")])
def test_a_pattern_takes_only_from_the_next_commit(project, later, basis):
    thread = project.claude().prompt("Rename it.").bash("git ls-files | xargs sed -i.log s/step_1/first/").reply()
    if later:
        project.commit("Something else", {"mine.txt": "mine\n"})
    project.commit("Rename", {"core.py": CORE.replace("step_1", "first")})
    assert project.task(thread).reference.basis == basis


def test_work_in_a_worktree_that_the_thread_added(project):
    thread = project.claude().prompt("Fix it apart.").bash("git worktree add -q ../apart -b fix", project.sh)
    thread.edit("../apart/core.py", "return 1", "return 100").reply()
    project.sh("git worktree remove --force ../apart")
    task = project.task(thread)
    assert (project.after(task, "core.py"), task.caveats) == (CORE.replace("return 1", "return 100"), [])


def test_a_moved_repository_whose_deleted_folder_had_files_named_as_at_the_top(project):
    start = project.commit("Plugin", {"plugin/core.py": "old\n"})
    thread = project.codex(project.home / "then", git={"commit_hash": start}).prompt("Drop the plugin.")
    project.sh("git rm -rq plugin; git commit -qm Drop")
    task = project.task(thread.change("plugin/core.py", type="delete", content="old\n").reply(), repo=str(project.repo))
    assert (task.baseline.restored_files, task.reference.files) == ([], ["plugin/core.py"])


@pytest.mark.parametrize(
    ("undoing", "caveats"),
    [
        (["git commit -am Try", "git reset --hard HEAD~1"], 0),
        (["git stash"], 0),
        (["git reset --hard main"], 1),
    ],
)
def test_discarded_work_is_left_out_or_named(project, undoing, caveats):
    thread = project.claude().prompt("Try.").status(project.start).edit("core.py", "return 1", "return wrong")
    for command in undoing:
        thread.bash(command, project.sh)
    task = project.task(thread.edit("docs/guide.md", "Guide", "Manual").reply())
    assert task.reference.files == ["core.py"] * caveats + ["docs/guide.md"]
    assert sum("reset or stashed" in each for each in task.caveats) == caveats


def test_a_stash_that_is_taken_back_and_a_revert_after_a_commit_are_followed(project):
    thread = project.claude().prompt("Do.").status(project.start).edit("docs/guide.md", "Guide", "Manual")
    thread.bash("git commit -am Docs", project.sh).edit("core.py", "return 1", "return debug")
    thread.bash("git checkout -- core.py", project.sh).edit("docs/guide.md", "Manual", "Handbook")
    task = project.task(thread.bash("git stash", project.sh).bash("git stash pop", project.sh).reply())
    assert (task.reference.files, project.after(task, "docs/guide.md")) == (["docs/guide.md"], "# Handbook\n")


@pytest.mark.parametrize(
    ("prompts", "commands", "basis"),
    [
        (["Review this branch, and suggest a fix."], ["mise run lint", "go run . --format json > $out"], "reply"),
        (["Review these findings:\n\n1. It leaks. Fix: close it."], ["./tally --demo"], "reply"),
        (["/review"], ["npm ci && npm run build", "cargo fmt --check"], "reply"),
        (["Wie findest du das?"], ["./tally --demo", "git status"], "reply"),
        (["Wie findest du das?"], ["git status", "./tally --demo"], "unknown"),
        (["Review it and fix what you find."], ["./tidy.sh"], "unknown"),
        (["Review it.", "yes"], ["./tidy.sh"], "unknown"),
        (["Review it."], ["npx eslint --fix ."], "unknown"),
        (["Review it."], ["./tally > REVIEW.md"], "unknown"),
    ],
)
def test_a_thread_that_only_reviewed_is_compared_by_its_reply(project, prompts, commands, basis):
    thread = project.claude()
    for prompt in prompts:
        thread.prompt(prompt).reply()
    for command in commands:
        thread.bash(command, project.sh if command == "git status" else lambda _: "")
    assert project.task(thread.reply()).reference.basis == basis


def test_work_after_a_subshell_is_in_the_reference(project):
    script = "(cd .. && ls) && git mv core.py main.py; (cd docs && rm guide.md); rm -f $nothing"
    task = project.task(project.claude().prompt("Tidy.").bash(script, project.sh).reply())
    assert (task.reference.files, project.after(task, "main.py")) == (["core.py", "docs/guide.md", "main.py"], CORE)


def test_a_committed_file_whose_object_is_lost_is_named_and_left_out(project):
    thread = project.claude().prompt("Go.").edit("core.py", "return 1", "return 100")
    thread.bash("seq 9 > big.txt; git add -A; git commit -m Go", project.sh).reply()
    name = project.sh("git rev-parse HEAD:big.txt")
    project.sh(f"rm -f .git/objects/{name[:2]}/{name[2:]}")
    task = project.task(thread)
    assert task.reference.files == ["core.py"] and "big.txt" in said(task, "reference_objects_missing").text


def test_a_turn_without_a_reply_keeps_its_place_among_the_replies(project):
    thread = project.claude().prompt("Look.").bash("ls").prompt("Why?").reply("So.").prompt("And?").reply("Thus.")
    reference = project.task(thread).reference
    assert (reference.earlier_replies, reference.reply) == (["", "So."], "Thus.")
