"""A workspace answers questions about the past as the checkout did, and knows nothing later."""

import pytest

from thread_replay.workspace.git.bases import copy_history
from thread_replay.workspace.git.commands import Git, init_bare

QUESTIONS = "git describe --dirty; git describe --tags; git rev-list --count HEAD; git branch --show-current; git tag"


@pytest.fixture
def long_history(user):
    user.sh("git tag -am 'First release' v1.0; git switch -qc release/1")
    stream = "".join(
        f"commit refs/heads/release/1\ncommitter a <a@b> {4_000_000_000 + n} +0000\ndata 0\n"
        + "from refs/heads/main\n" * (n == 0)
        + f"M 100644 inline a\ndata <<END\nversion {n}\nEND\n"
        for n in range(60)
    )
    Git(user.repo)("fast-import", "--quiet", stdin=stream.encode())
    user.sh("git reset -q --hard; git tag light HEAD~3")


def test_tags_counts_and_the_branch_are_as_they_were(user, long_history):
    then = user.sh(QUESTIONS)
    user.sh("echo LATER > a; git commit -qam LATER; git tag -am LATER v2-LATER; git replace HEAD~2 HEAD~9")
    user.start("HEAD~")

    assert then.startswith("v1.0-60-g")
    assert user.agent(QUESTIONS) == then
    assert "First release" in user.agent("git fsck; git show v1.0; git blame a")
    assert b"LATER" not in user.readable()


def test_a_tag_made_after_the_baseline_keeps_only_its_name(user):
    user.sh("GIT_COMMITTER_DATE='4000000000 +0000' git tag -am 'Next, LATER' v1")
    user.start()

    assert user.agent("git describe") == "v1"
    assert b"LATER" not in user.readable()


@pytest.mark.parametrize(("recorded", "expected"), [("then/é", "then/é"), ("HEAD", "main"), (None, "main")])
def test_the_branch_is_the_recorded_one_and_never_named_for_later_work(user, recorded, expected):
    user.sh("git switch -qc fix-by-squaring; git commit -q --allow-empty -m 2")
    user.start("HEAD~", branch=recorded)

    assert user.agent("git branch") == f"* {expected}"


def test_a_history_too_large_keeps_its_commits_and_its_latest_files(user, long_history):
    target, head = init_bare(user.home / "thin", "sha1"), user.sh("git rev-parse HEAD")

    copy_history(Git(user.repo / ".git"), target.folder, head, [], most=100)

    assert target("rev-list", "--count", head) == "61"
    assert [target.maybe("show", f"{head}~{back}:a") for back in (49, 55)] == ["version 10", None]
