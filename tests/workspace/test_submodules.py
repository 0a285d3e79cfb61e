"""Submodules are filled from the user's copies, and what changes in them is part of the result."""

import pytest

from tests.support.checkouts import SUBMODULES, sh
from thread_replay.errors import Refusal
from thread_replay.rewind.readiness.git_caveats import git_caveats
from thread_replay.rewind.repository import Repository
from thread_replay.workspace.git.checkouts import changed_submodules
from thread_replay.workspace.git.results import recreate
from thread_replay.workspace.git.trees import Trees
from thread_replay.workspace.git.working_form import working_form_of, working_patch

ADVANCE = """
(cd vendor/lib; echo LATER > lib.txt; git commit -qam LATER; git tag LATER); git commit -qam LATER
git diff HEAD~ HEAD > ~/reference
"""


@pytest.fixture(autouse=True)
def with_submodules(user):
    user.sh(SUBMODULES)


@pytest.mark.parametrize("since", ["", "git rm -qf vendor/lib"], ids=["checked out", "removed since"])
def test_they_are_at_their_pinned_commits_with_nothing_later(user, since):
    questions = "git status --short; git submodule status vendor/lib; cat vendor/lib/lib.txt vendor/lib/inner/*"
    then = user.sh(questions)
    user.sh(ADVANCE + since)
    workspace = user.start("HEAD~")

    assert user.agent(questions) == then
    assert b"LATER" not in user.readable()
    user.agent("git submodule update --init --recursive")
    assert workspace.capture().patch == b""
    user.agent("echo LATER > vendor/lib/lib.txt")
    assert working_patch(user.task, user.home / "reference", user.env) == workspace.capture().patch


def test_edits_inside_reach_the_patch_the_branch_and_a_recreated_folder(user):
    workspace = user.start()
    user.agent(
        f"""
        echo b >> a; cd vendor/lib; git config core.fsmonitor 'touch {user.home}/ran'; echo new > new
        cd inner; echo more >> inner.txt; git commit -qam Mine
        """
    )
    captured = workspace.capture()

    assert captured.files == ["a", "vendor/lib/inner/inner.txt", "vendor/lib/new"]
    assert not (user.home / "ran").exists()
    assert list(user.apply()) == [user.repo / path for path in ("vendor/lib/inner", "vendor/lib", "")]
    assert user.sh("git status --short") == ""
    user.sh("git switch -q result; git submodule update -q --recursive")
    recreate(user.task, captured.patch, user.home / "again", user.env)
    for folder in (user.repo, user.home / "again"):
        assert sh("cat a vendor/lib/new vendor/lib/inner/*", folder, user.home) == "a\nb\nnew\ninner\nmore"
    assert sh("git -C vendor/lib status --short", user.home / "again", user.home) == " m inner\n?? new"


def test_a_file_that_a_thread_saw_in_one_does_not_replace_it(user):
    with Trees.scratch(user.repo) as trees:
        head = user.sh("git rev-parse HEAD")
        seen = Repository(user.repo, trees).write(head, {"vendor/lib/lib.txt": "dirty\n"})
        (user.home / "restored").write_bytes(trees.diff(head, seen))
    user.start(patch_path=user.home / "restored")

    assert user.agent("cat vendor/lib/lib.txt vendor/lib/inner/*; git status --short") == "dirty\ninner\n m vendor/lib"


def test_the_users_uncommitted_changes_in_one_are_found(user):
    assert changed_submodules(user.repo, user.env) == []
    user.sh("echo b >> a; echo new > vendor/lib/inner/new")

    assert changed_submodules(user.repo, user.env) == ["vendor/lib"]


def test_removing_one_removes_its_link(user):
    user.start()
    user.agent("git rm -qf vendor/lib")
    user.apply()

    assert user.sh("git ls-tree -r --name-only result") == ".gitmodules\na"


def test_one_that_the_user_lacks_is_named_and_so_is_what_is_written_there(user):
    user.sh("git submodule deinit -q -f --all; rm -rf .git/modules")
    workspace = user.start()
    user.agent("echo b >> a")
    user.apply("outside")
    user.agent("echo new > vendor/lib/new")

    with working_form_of(user.task, user.env) as form:
        [caveat] = git_caveats(form)
    assert caveat.text.endswith("no copy of their commits: vendor/lib.")
    assert user.sh("git diff --name-only main outside") == "a"
    assert workspace.capture().files == ["a", "vendor/lib/new"]
    with pytest.raises(Refusal, match="vendor/lib/new, in a submodule"):
        user.apply()
