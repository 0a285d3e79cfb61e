"""Pull requests and ranges give the right diff, with real git and the real gh."""

import shutil

import pytest

from tests.support.forge import Forge, on_github
from tests.support.programs import require
from thread_replay.errors import Refusal
from thread_replay.review.changes import diff, find_changes
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.git.patches import file_changes


@pytest.fixture
def forge(folder):
    return Forge(folder)


@pytest.fixture
def env(folder):
    """A user who has git and no gh."""
    (folder / "bin").mkdir()
    (folder / "bin/git").symlink_to(shutil.which("git"))
    return {"HOME": str(folder), "PATH": str(folder / "bin"), "GIT_CONFIG_NOSYSTEM": "1"}


@pytest.fixture
def find(forge, folder, env):
    return lambda *given, remote=None: find_changes(given, forge.clone, remote, folder / "cache", env)


def files(change, paths=()):
    git = Git(change.repo)
    patch = diff(git, change, paths)
    return sorted(change.path for change in file_changes(patch))


def two_steps(name):
    return {f"{name}1.py": "first\n"}, {f"{name}2.py": "second\n"}


def test_merged_squashed_and_open_pull_requests_show_only_their_own_work(forge, find):
    for number, name in enumerate(("merged", "squashed", "open", "synced"), 1):
        forge.propose(number, *two_steps(name))
    forge.commit("Unrelated", {"before.py": "before\n"})
    forge.git("checkout", "--quiet", "pr4")
    forge.git("merge", "main", "-m", "Catch up with main (#4)")
    forge.publish(4)
    forge.push("pr4")
    forge.land(1, "--no-ff", message="Merge a branch")
    forge.land(2, "--squash")
    forge.land(4, "--no-ff")
    forge.commit("Later", {"after.py": "after\n"})
    forge.push()
    before = {path: path.read_bytes() for path in forge.clone.rglob("*") if path.is_file()}

    changes = find(1, "#2", "3", "PR-4")

    assert [files(change) for change in changes] == [
        [f"{name}1.py", f"{name}2.py"] for name in ("merged", "squashed", "open", "synced")
    ]
    assert [bool(change.caveat) for change in changes] == [False, False, True, False]
    assert changes[0].title == "#1 Step 1 of proposal 1"
    assert find(1, "#2", "3", "PR-4") == changes
    assert {path: path.read_bytes() for path in forge.clone.rglob("*") if path.is_file()} == before


def test_pull_requests_into_another_branch_leave_out_that_branch(forge, find):
    forge.git("checkout", "--quiet", "-b", "release")
    forge.commit("Release work", {"release.py": "release\n"})
    for number, name in enumerate(("merged", "squashed", "open"), 1):
        forge.propose(number, *two_steps(name), onto="release")
    forge.land(1, "--no-ff", into="release", message="Merge a branch")
    forge.land(2, "--squash", into="release")
    trial = forge.git("commit-tree", "-p", "release", "-p", "pr3", "-m", "Trial", "pr3^{tree}")
    forge.push(f"{trial}:refs/pull/3/merge")
    assert [files(change) for change in find(2, 3)] == [["squashed1.py", "squashed2.py"], ["open1.py", "open2.py"]]

    forge.git("merge", "--no-ff", "-m", "Bring the release back", "release")
    forge.push()
    assert files(find(1)[0]) == ["merged1.py", "merged2.py"]


def test_a_range_starts_where_its_head_forked_even_after_the_merge(forge, find):
    forge.propose(1, *two_steps("work"))
    forge.commit("Unrelated", {"other.py": "other\n"})
    forge.git("branch", "unmerged")
    forge.land(1, "--no-ff")
    Git(forge.clone)("fetch", "--quiet", forge.work, "refs/heads/*:refs/remotes/author/*")
    for typed in ("author/unmerged..author/pr1", "author/main...author/pr1"):
        assert files(find(typed)[0]) == ["work1.py", "work2.py"]


def test_gitlab_merge_requests_and_a_fork_s_upstream_are_found(forge, find):
    forge.propose(1, *two_steps("work"))
    forge.push("pr1:refs/merge-requests/7/head")
    Git(forge.clone)("remote", "add", "upstream", "../forge.git")
    Git(forge.clone)("remote", "set-url", "origin", forge.work)
    assert files(find("!7")[0]) == ["work1.py", "work2.py"]
    with pytest.raises(Refusal, match="the remote origin has no"):
        find(7, remote="origin")


def test_bad_changes_are_refused_with_the_cause(forge, find):
    forge.propose(1, *two_steps("work"))
    forge.land(1, "--ff-only")
    Git(forge.clone)("pull", "--quiet")
    for given, cause in {
        (): "No changes",
        (5, "#5"): "pr-5 is repeated",
        ("HEAD~1..HEAD", "main^..main"): "is repeated: main.* has the same commits",
        (99,): "Unknown pull request #99",
        (1,): "Cannot tell where pull request #1 begins",
        ("main",): "Unknown change 'main'",
        ("main..nowhere",): "has no 'nowhere'",
        ("--output=x..main",): "has no '--output=x'",
        ("main..main~1",): "holds no change",
    }.items():
        with pytest.raises(Refusal, match=cause):
            find(*given)
    with pytest.raises(Refusal, match="Unknown remote 'fork'"):
        find(1, remote="fork")
    shutil.rmtree(forge.bare)
    with pytest.raises(Refusal, match="Cannot fetch from the remote origin"):
        find(1)
    Git(forge.clone)("remote", "remove", "origin")
    with pytest.raises(Refusal, match="has no remote"):
        find(1)


def test_path_filters_read_as_in_gitignore(forge, find):
    names = ["a.py", "docs/a b é.md", "logo.png", "src/b.py", "src/deep/c.py", "web/src/d.js"]
    forge.propose(1, {**dict.fromkeys(names, "text\n"), "logo.png": b"\0\1"})
    (change,) = find(1)
    assert files(change) == names
    for patterns, expected in {
        ("*.py",): ["a.py", "src/b.py", "src/deep/c.py"],
        ("**/*.py",): ["a.py", "src/b.py", "src/deep/c.py"],
        ("src/*.py",): ["src/b.py"],
        ("src/**",): ["src/b.py", "src/deep/c.py"],
        ("src/",): ["src/b.py", "src/deep/c.py", "web/src/d.js"],
        ("./src",): ["src/b.py", "src/deep/c.py"],
        ("/a.py", "docs"): ["a.py", "docs/a b é.md"],
        ("*.py", "!deep"): ["a.py", "src/b.py"],
        ("!*.py", "!*.png"): ["docs/a b é.md", "web/src/d.js"],
        ("*.go",): [],
    }.items():
        assert files(change, patterns) == expected, patterns


@pytest.fixture
def github(forge, folder, env):
    (folder / "bin/gh").symlink_to(require("gh"))
    with on_github(forge, folder, env) as pulls:
        yield pulls


def test_gh_supplies_the_target_branch_and_the_description(forge, find, env, github):
    forge.git("checkout", "--quiet", "-b", "release")
    forge.commit("Release work", {"release.py": "release\n"})
    names = ("open", "forwarded", "squashed", "stranger")
    for number, name in enumerate(names, 1):
        github[number] = {
            "number": number,
            "title": f"The {name} one",
            "body": "Why it matters.",
            "baseRefName": "release",
            "headRefOid": forge.propose(number, *two_steps(name), onto="release"),
            "mergeCommit": None,
            "commits": {"nodes": [{"commit": {"oid": forge.git.commit(f"pr{number}^")}}]},
        }
    github[2]["mergeCommit"] = {"oid": forge.land(2, "--ff-only", into="release")}
    github[3]["mergeCommit"] = {"oid": forge.land(3, "--squash", into="release", message="No number")}
    github[4]["headRefOid"] = "0" * 40  # gh is looking at another repository
    with pytest.raises(Refusal, match="Cannot fetch"):
        find(1)
    env["SHOP_KEY"] = "open"

    *known, stranger = find(1, 2, 3, 4)

    assert [files(change) for change in known] == [[f"{name}1.py", f"{name}2.py"] for name in names[:3]]
    assert (known[0].title, known[0].description) == ("#1 The open one", "The open one\n\nWhy it matters.")
    assert not any(change.caveat for change in known)
    assert "assumed to be main" in stranger.caveat
    assert find(1, remote="origin") == known[:1]
