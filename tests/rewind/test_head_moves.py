"""Threads that change branch, pull or rebase."""

import pytest

from tests.support.project import CORE, said

UPSTREAM = CORE.replace("return 3", "return upstream")
GUIDE = "# Guide, from upstream\n"


@pytest.fixture
def upstream(project):
    """A branch ahead of main, which changes both files."""
    project.sh("git switch -qc upstream")
    commit = project.commit("Upstream", {"core.py": UPSTREAM, "docs/guide.md": GUIDE})
    project.sh("git switch -q main")
    return commit


def codex(project):
    return project.codex(git={"commit_hash": project.start, "branch": "main"})


@pytest.mark.parametrize(
    ("command", "has_reflog"),
    [
        ("git checkout -q upstream", True),
        ("git switch upstream", False),
        ("git pull --no-rebase . upstream", False),
        ("git rebase -q upstream", False),
        ("(cd docs && git checkout -q -b work upstream)", False),
        ("git reset -q --hard upstream", False),
    ],
)
def test_the_replay_starts_where_a_move_before_the_work_led(project, upstream, command, has_reflog):
    thread = codex(project).prompt("Update, then fix.").bash("cat core.py", project.sh).bash(command, project.sh)
    thread.patch("core.py", "return upstream", "return 300").reply()
    if not has_reflog:
        project.forget()
    task = project.task(thread)
    assert (task.baseline.commit, task.baseline.restored_files, task.caveats) == (upstream, [], [])
    assert (task.reference.files, project.after(task, "core.py")) == (
        ["core.py"],
        CORE.replace("return 3", "return 300"),
    )
    said(task, "starts_after_move")


def test_claude_code_is_followed_too_and_an_override_outranks_it(project, upstream):
    thread = project.claude().prompt("Update, then fix.").status(project.start).bash("git merge upstream", project.sh)
    thread.edit("core.py", "return 6", "return 600").reply()
    task = project.task(thread)
    assert (task.baseline.commit, project.after(task, "core.py")) == (
        upstream,
        UPSTREAM.replace("return 6", "return 600"),
    )
    assert project.task(thread, baseline=project.start).baseline.commit == project.start


def test_a_review_starts_on_the_branch_that_it_checked_out(project, upstream):
    thread = codex(project).prompt("Review upstream.").bash("git switch upstream", project.sh)
    thread.bash("sed -n '1,99p' core.py", project.sh).bash("cat docs/guide.md", project.sh)
    task = project.task(thread.bash("git switch main", project.sh).reply())
    assert (task.baseline.commit, task.reference.basis, task.caveats) == (upstream, "reply", [])
    assert task.baseline.branch == "upstream"


@pytest.mark.parametrize("sign", ["added", "listed", "committed", "still there"])
def test_work_in_a_worktree_on_another_branch(project, upstream, sign):
    thread, add = codex(project).prompt("Fix it apart."), "git worktree add ../apart upstream"
    thread.bash(add, project.sh) if sign == "added" else project.sh(add)
    thread.bash("git worktree list" if sign == "listed" else "cat core.py", project.sh)
    thread.patch("../apart/core.py", "return upstream", "return 300").bash("cat core.py", project.sh)
    if sign == "committed":
        thread.bash("git -C ../apart commit -am Fix", project.sh)
    if sign != "still there":
        project.sh("git worktree remove --force ../apart")
    task = project.task(thread.reply())
    assert (task.baseline.commit, task.reference.files, task.caveats) == (upstream, ["core.py"], [])


@pytest.mark.parametrize("command", ["git checkout main && git merge main", "git switch -c work"])
def test_a_command_that_moved_nothing_changes_nothing(project, upstream, command):
    task = project.task(codex(project).prompt("Fix.").bash(command, project.sh).patch("core.py", "n 1", "n 9").reply())
    assert (task.baseline.commit, task.baseline.basis, task.caveats) == (project.start, "recorded", [])


def test_a_move_after_the_work_changes_nothing(project, upstream):
    thread = codex(project).prompt("Fix.").patch("core.py", "return 1", "return 100")
    task = project.task(thread.bash("git commit -am Fix && git switch upstream", project.sh).reply())
    assert (task.baseline.commit, task.reference.files, task.caveats) == (project.start, ["core.py"], [])


@pytest.mark.parametrize("mover", ["agent", "agent, without a reflog", "person"])
def test_work_on_two_branches_gets_a_split_that_serves_both(project, upstream, mover):
    thread = codex(project).prompt("Fix one.").patch("core.py", "return 1", "return 100")
    thread.bash("git commit -am One", project.sh).reply()
    if mover == "person":
        project.clock.tick()
        project.sh("git switch -q upstream")
    thread.prompt("Retitle the guide on upstream.")
    if mover != "person":
        thread.bash("git switch upstream", project.sh)
    thread.patch("docs/guide.md", "Guide, from", "Manual, from").reply()
    if "without" in mover:
        project.forget()
    whole = project.task(thread)
    assert (whole.suggested_split, whole.reference.files) == ([1], ["core.py", "docs/guide.md"])
    assert project.before(whole, "docs/guide.md") == GUIDE
    assert "after turn 1" in said(whole, "head_moved").remedy
    chunks = project.chunks(thread, whole.suggested_split)
    assert [(t.baseline.commit, t.baseline.restored_files, t.reference.files, t.caveats) for t in chunks] == [
        (project.start, [], ["core.py"], []),
        (upstream, [], ["docs/guide.md"], []),
    ]


def test_what_a_pull_within_the_work_brought_is_not_credited(project, upstream):
    thread = codex(project).prompt("Fix both.").patch("core.py", "return 1", "return 100")
    thread.bash("git commit -am One && git rebase upstream", project.sh)
    task = project.task(thread.patch("core.py", "def step_3", "def third").reply())
    after = project.after(task, "core.py")
    assert "return 100" in after and "def third" in after
    assert (task.reference.files, task.suggested_split) == (["core.py"], [])
    assert "No split helps" in said(task, "head_moved").remedy


def test_a_pull_that_brings_the_threads_own_work_is_never_the_start(project):
    thread = codex(project).prompt("Add a module.")
    project.write({"new.py": "the_answer = 42\n"})
    thread.change("new.py", type="add", content="the_answer = 42\n").reply()
    project.sh("git switch -qc merged")
    project.commit("The person merged it")
    project.sh("git switch -q main")
    thread.prompt("Pull, and fix.").bash("git merge merged", project.sh).patch("core.py", "n 1", "n 9").reply()
    task = project.task(thread)
    assert (task.baseline.commit, task.reference.files) == (project.start, ["core.py", "new.py"])
