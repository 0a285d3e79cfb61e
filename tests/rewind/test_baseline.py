"""Finding the files that a thread began with."""

import shutil

import pytest

from tests.support.project import CORE, Project, said
from thread_replay.errors import Refusal
from thread_replay.rewind.readiness.git_caveats import require_objects

FIX = ("return 1", "return 'the answer to it'")


def fixing(project, **where):
    return project.claude(**where).prompt("Fix it.").edit("core.py", *FIX).reply()


def test_the_reflog_beats_a_newer_commit_on_another_branch(project):
    project.sh("git switch -qc other")
    project.commit("Elsewhere", {"other.txt": "x"})
    project.sh("git switch -q --detach main")
    task = project.task(fixing(project, branch="HEAD"))
    assert (task.baseline.commit, task.baseline.basis, task.readiness) == (project.start, "verified", "ready")


def test_a_reflog_with_expired_entries_is_not_believed(project):
    second = project.commit("Second", {"core.py": CORE + "# more\n"})
    thread = fixing(project)
    project.commit("Fix")
    project.sh("sed -i.old 2d .git/logs/HEAD .git/logs/refs/heads/main")
    assert project.task(thread).baseline.commit == second


def test_without_a_reflog_the_contents_decide(project):
    project.sh("git switch -qc feature")
    feature = project.commit("Feature", {"core.py": CORE + "# feature\n"})
    project.sh("git switch -q main")
    project.commit("Newer", {"core.py": "# main\n" + CORE})
    project.sh("git switch -q feature")
    thread = fixing(project, branch="since-renamed")
    project.sh("git checkout -q . && git switch -q main")
    project.forget()
    task = project.task(thread)
    assert (task.baseline.commit, task.baseline.basis) == (feature, "verified")


def test_a_guess_is_called_one(project):
    thread = project.claude().prompt("Explain it.").reply()
    project.commit("Later", {"later.txt": "x"})
    project.forget()
    task = project.task(thread)
    assert (task.baseline.commit, task.baseline.basis) == (project.start, "inferred")
    said(task, "start_guessed")


def on_a_side_branch(project):
    """A thread whose branch has lost its name, and is neither the newest nor checked out."""
    project.sh("git switch -qc side")
    side = project.commit("On the side", {"side.txt": "x"})
    project.sh("git switch -q main")
    project.commit("Newer", {"newer.txt": "x"})
    project.sh("git switch -q side")
    return side, project.claude(branch="since-renamed").prompt("Review this branch.")


def afterwards(project, thread):
    project.sh("git switch -q main")
    project.forget()
    return project.task(thread.reply())


@pytest.mark.parametrize(
    "command",
    [
        "git log --oneline -5",
        "git log main..HEAD",
        "git status && git --no-pager log --graph --oneline --decorate main.. | head -3",
        "git log -n 1 --format='%h %s'",
        "git rev-parse --abbrev-ref HEAD; git rev-parse HEAD",
    ],
)
def test_the_head_that_git_showed_is_the_start(project, command):
    side, thread = on_a_side_branch(project)
    task = afterwards(project, thread.bash(command, project.sh))
    assert (task.baseline.commit, task.baseline.basis, task.readiness) == (side, "verified", "ready")


@pytest.mark.parametrize(
    "command",
    [
        "git log --oneline --reverse",
        "git log --oneline -- core.py",
        "git log --oneline main",
        "git log --oneline main...HEAD",
        "git log --oneline | tail -1",
        "git merge-base main HEAD; git log --oneline",
        "git init -q inner; cd inner; git commit -q --allow-empty -m Inner; git log --oneline",
    ],
)
def test_another_commit_that_git_showed_is_not_taken_for_head(project, command):
    _, thread = on_a_side_branch(project)
    said(afterwards(project, thread.bash(command, project.sh)), "start_guessed")


def test_a_head_that_git_showed_and_that_was_rebased_since_is_found_by_its_subject(project):
    side, thread = on_a_side_branch(project)
    thread.bash("git log --oneline", project.sh).reply()
    rebased = project.sh("git rebase -q main; git rev-parse HEAD")
    task = afterwards(project, thread)
    assert task.baseline.commit == rebased
    said(task, "start_in_doubt", side[:7])


@pytest.mark.parametrize(("with_the_work", "basis"), [({}, "verified"), ({"unseen.py": "earlier work"}, "inferred")])
def test_the_commit_that_took_the_work_confirms_a_start_with_uncommitted_changes(project, with_the_work, basis):
    project.write({"core.py": CORE + "# begun by hand\n", **with_the_work})
    thread = fixing(project)
    project.commit("Fix")
    project.forget()
    task = project.task(thread)
    assert (task.baseline.commit, task.baseline.basis) == (project.start, basis)


@pytest.mark.parametrize("landing", ["git rebase -q main; git switch -q main; git merge -q feature", "squash"])
def test_work_that_was_rebased_or_squashed(project, landing):
    project.sh("git switch -qc feature")
    earlier = CORE + "# earlier work on the branch\n"
    gone = project.commit("Start", {"core.py": earlier})
    thread = project.claude(branch="feature").prompt("Fix it.").status(gone).edit("core.py", *FIX)
    thread.bash("git commit -am 'Fix it'", project.sh).reply()
    project.sh("git switch -q main")
    project.commit("Unrelated", {"unrelated.txt": "x"})
    squash = "git merge -q --squash feature; git commit -qm Squashed"
    project.sh(squash if landing == "squash" else f"git switch -q feature; {landing}")
    project.sh("git branch -qD feature")
    project.forget()
    task = project.task(thread)
    assert project.before(task, "core.py") == earlier
    assert (task.reference.files, project.after(task, "core.py")) == (["core.py"], earlier.replace(*FIX))
    said(task, "start_in_doubt")


@pytest.mark.parametrize("how", ["edit", "create", "shell"])
def test_a_commit_amended_with_the_work_is_never_the_start(project, how):
    project.commit("Draft", {"draft.txt": "draft\n"})
    thread = project.claude().prompt("Finish it.")
    if how == "shell":
        thread.bash("echo the answer to it >> core.py", project.sh)
    else:
        thread.edit("core.py", *FIX) if how == "edit" else thread.create("new.py", "the answer to it")
    project.sh("git add -A; git commit -q --amend --no-edit")
    project.forget()
    assert project.task(thread.reply()).baseline.commit == project.start


def test_a_commit_made_in_the_second_of_the_prompt_is_not_the_start(project):
    thread = project.claude().prompt("Fix it.")
    prompted = project.clock.seconds
    thread.edit("core.py", *FIX)
    project.clock.seconds = prompted
    project.sh("git commit -qam Quick")
    assert project.task(thread).baseline.commit == project.start


@pytest.mark.parametrize(
    "where", ["tally/.claude/worktrees/fix", "tally/trees/1", "tally-fix", ".codex/worktrees/ab/tally"]
)
def test_a_deleted_worktree_and_a_subfolder_of_it(project, where):
    worktree = project.home / where
    project.sh(f"git worktree add -q -b fix '{worktree}'")
    begun_on = project.commit("On the branch", {"docs/guide.md": "# The guide, as it is on the branch\n"}, worktree)
    project.commit("On main", {"core.py": "# main\n"}) if not where.startswith("tally/") else None
    thread = project.claude(worktree / "docs", "fix").prompt("Retitle it.").edit("guide.md", "The", "A").reply()
    project.sh(f"git worktree remove --force '{worktree}'")
    task = project.task(thread)
    assert (task.repo, task.subfolder, task.former_roots) == (project.repo, "docs", [worktree])
    assert (task.baseline.commit, task.reference.files, task.readiness) == (begun_on, ["docs/guide.md"], "ready")


def test_a_subfolder_that_was_deleted_since(project):
    thread = project.claude(project.repo / "docs").prompt("Retitle it.").edit("guide.md", "Guide", "Manual").reply()
    project.sh("git rm -rqf docs; git commit -qm 'No docs'")
    task = project.task(thread)
    assert (task.subfolder, task.former_roots, task.reference.files) == ("docs", [], ["docs/guide.md"])


def test_a_thread_begun_above_its_repository(project):
    task = project.task(project.claude(project.home).prompt("Fix it.").edit("tally/core.py", *FIX).reply())
    assert (task.repo, task.subfolder, task.reference.files) == (project.repo, "", ["core.py"])


def test_a_moved_repository_is_blocked_until_it_is_named(project):
    thread, moved = fixing(project), project.home / "moved"
    project.repo.rename(moved)
    assert str(moved) in said(project.task(thread), "repository_missing").remedy
    said(project.task(thread, repo="~/nowhere"), "not_a_repository")
    task = project.task(thread, repo="~/moved")
    assert (task.repo, task.former_roots, task.reference.files) == (moved, [project.repo], ["core.py"])


@pytest.mark.parametrize(
    ("since", "code"),
    [
        ("", "not_a_repository"),
        ("git init -q; git add -A; git commit -qm First", "no_start_commit"),
        ("rm -r ../fresh", "repository_missing"),
    ],
)
def test_an_empty_folder_needs_confirming(project, since, code):
    fresh = project.home / "fresh"
    fresh.mkdir()
    thread = project.claude(fresh, "").prompt("Start a game.").create("game.py", "play()\n").reply()
    project.sh(since, fresh)
    assert '"empty"' in said(project.task(thread), code).remedy
    task = project.task(thread, baseline="empty")
    assert (task.baseline.commit, task.baseline.basis, task.readiness) == (None, "empty", "ready")
    assert (project.before(task, "game.py"), project.after(task, "game.py")) == (None, "play()\n")


def test_uncommitted_files_are_restored_or_named(project):
    project.write({"core.py": CORE + "# stub\n", "plan é.md": "The plan.\n", "unseen.txt": "?", ".env": "KEY=1\n"})
    project.sh("rm docs/guide.md")
    listing = project.sh("git status --short")
    thread = project.claude().prompt("Go.").status(project.start, listing).read("plan é.md").read(".env")
    thread.edit("core.py", *FIX).bash("git add -A && git commit -m Everything", project.sh).reply()
    task = project.task(thread)
    assert task.baseline.restored_files == ["core.py", "docs/guide.md", "plan é.md"]
    assert (project.before(task, "core.py"), project.before(task, "docs/guide.md")) == (CORE + "# stub\n", None)
    assert (task.baseline.missing_files, task.reference.files) == (["unseen.txt"], ["core.py"])
    said(task, "files_missing", "unseen.txt")
    said(task, "secrets_withheld", ".env")


def test_a_codex_patch_that_does_not_fit_names_the_file(project):
    thread = project.codex(git={"commit_hash": project.start}).prompt("Finish my stub.")
    task = project.task(thread.change("core.py", type="update", unified_diff="@@ -30 +30 @@\n-# stub\n+done\n").reply())
    assert (task.baseline.missing_files, task.reference.basis, task.reference.patch_path) == (
        ["core.py"],
        "unknown",
        None,
    )


def test_what_the_thread_wrote_by_shell_is_not_restored(project):
    thread = project.claude().prompt("Fix it.")
    thread.bash("sed -i.log 's/return 2/return answer/' core.py; echo answer > made.py", project.sh)
    task = project.task(thread.read("made.py").edit("core.py", *FIX).reply())
    assert (task.baseline.restored_files, task.reference.files) == ([], ["core.py", "made.py"])
    assert project.after(task, "core.py") == (project.repo / "core.py").read_text()


def test_given_commits(project):
    thread = fixing(project)
    end = project.commit("Fix and more", {"more.txt": "more\n"})
    task = project.task(thread, baseline="main~1", end_commit=end[:8])
    assert (task.baseline.commit, task.baseline.basis) == (project.start, "given")
    assert (task.reference.basis, task.reference.files) == ("given", ["core.py", "more.txt"])
    said(project.task(thread, baseline="--all"), "unknown_commit")
    said(project.task(thread, end_commit="nope"), "unknown_commit")


def test_a_sha256_repository(tmp_path):
    project = Project(tmp_path.resolve(), "--object-format=sha256")
    task = project.task(fixing(project))
    assert project.after(task, "core.py") == CORE.replace(*FIX)
    said(task, "sha256")


@pytest.mark.parametrize(
    ("kind", "code"), [("--depth=1", "no_start_commit"), ("--filter=blob:none", "objects_missing")]
)
def test_a_clone_that_lacks_the_start_is_blocked_and_its_remedy_works(project, kind, code):
    thread, origin = fixing(project), project.home / "origin"
    project.commit("Fix")
    shutil.move(project.repo, origin)
    project.sh(
        f"git -C origin config uploadpack.allowFilter true; git clone -q {kind} 'file://{origin}' tally", project.home
    )
    objects = sorted((project.repo / ".git").rglob("*"))
    remedy = said(project.task(thread), code).remedy
    assert sorted((project.repo / ".git").rglob("*")) == objects
    project.sh(remedy.split("`")[1])
    assert project.task(thread).reference.files == ["core.py"]


@pytest.mark.parametrize(
    ("lost", "damage"), [("docs/guide.md", "rm -f"), ("docs/guide.md", ": >"), ("docs", "rm -f"), ("core.py", "rm -f")]
)
def test_a_lost_object_blocks_the_thread_before_anything_starts(project, lost, damage):
    thread, name = fixing(project), project.sh(f"git rev-parse HEAD:{lost}")
    project.sh(f"cd .git/objects/{name[:2]}; chmod u+w {name[2:]}; {damage} {name[2:]}")
    check = said(project.task(thread), "objects_missing")
    assert lost in check.text or lost == "docs"


def test_what_a_script_may_have_written_is_not_restored(project):
    project.commit("Tool", {"bump.sh": "echo 'the = migrated(answer)' >> core.py"})
    task = project.task(project.claude().prompt("Migrate.").bash("sh bump.sh", project.sh).read("core.py").reply())
    assert task.baseline.restored_files == []
    said(task, "files_maybe_made")


def test_a_status_taken_in_a_subfolder_names_its_files_from_there(project):
    project.write({"docs/guide.md": "# Guide\nstub\n", "core.py": "wip\n"})
    thread = project.claude(project.repo / "docs").prompt("Go.").status(project.start, " M ../core.py\n M guide.md")
    task = project.task(thread.edit("guide.md", "stub", "done").reply())
    assert (task.baseline.restored_files, task.baseline.missing_files) == (["docs/guide.md"], ["core.py"])


def test_a_given_commit_with_the_answer_and_a_stale_recorded_one_are_doubted(project):
    thread = project.codex(git={"commit_hash": project.start, "branch": "main"})
    project.commit("Pulled", {"lib.py": "X = 1\n"})
    project.clock.seconds += 5
    said(project.task(thread.prompt("Use lib.X.").reply()), "start_in_doubt")

    thread = project.claude().prompt("Go.").edit("core.py", "return 1", "return a_hundred").reply()
    project.commit("Keep it")
    said(project.task(thread, baseline="HEAD"), "start_in_doubt")


def test_a_file_that_is_not_utf8_is_not_restored_as_the_agent_read_it(project):
    (project.repo / "old.py").write_bytes(b"# caf\xe9\nx = 1\n")
    project.commit("Old")
    path = str(project.repo / "old.py")
    outcome = {"filePath": path, "originalFile": "# caf\ufffd\nx = 1\n", "oldString": "x = 1", "newString": "x = 2"}
    thread = project.claude().prompt("Go.")
    thread.tool("Edit", {"file_path": path, "old_string": "x = 1", "new_string": "x = 2"}, outcome)
    task = project.task(thread.reply())
    assert (task.baseline.restored_files, task.reference.files) == ([], ["old.py"])


def test_a_lost_object_refuses_work_that_has_no_thread(project):
    require_objects(project.repo, project.start)
    name = project.sh("git rev-parse HEAD:core.py")
    project.sh(f"rm -f .git/objects/{name[:2]}/{name[2:]}")
    with pytest.raises(Refusal, match=r"has lost the git objects .*core\.py"):
        require_objects(project.repo, project.start)
