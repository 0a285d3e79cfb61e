"""Work that tells nothing about a model is unfit."""

import difflib

import pytest

from tests.support.project import codes
from thread_replay.records.tasks import Reference
from thread_replay.rewind.readiness.chores import commit_chore


@pytest.mark.parametrize("prompt", ["commit", "/commit-push-pr", "Looks good, commit it and open a PR", "Einchecken"])
def test_a_turn_that_only_commits_is_unfit(project, prompt):
    thread = project.claude().prompt("Fix it, then wait.").edit("core.py", "return 1", "return 2").reply()
    work, chore = project.turns(thread.prompt(prompt).bash("git commit -am Fix", project.sh).reply(), 1, 2)
    assert (work.fitness, chore.fitness, codes(chore)[0]) == ("sound", "unfit", "chore")


def test_a_thread_that_commits_the_persons_own_work_is_unfit(project):
    project.write({"mine.py": "mine = 1\n"})
    thread = project.claude().prompt("Save where I am.").bash("git add -A; git commit -m Mine", project.sh).reply()
    assert "chore" in codes(project.task(thread))


@pytest.mark.parametrize("command", ["git push -u origin HEAD", "gh release create v1.0.0", "npm publish"])
def test_a_turn_that_only_sends_is_unfit(project, command):
    assert "chore" in codes(project.task(project.claude().prompt("Get it out there.").bash(command).reply()))


def test_work_that_ends_in_a_commit_is_no_chore(project):
    thread = project.claude().prompt("Fix step 1 and commit.").edit("core.py", "return 1", "return 2")
    thread.bash("git commit -am Fix", project.sh).reply().prompt("What did that commit change?").bash(
        "git show"
    ).reply()
    assert [task.fitness for task in project.turns(thread, 1, 2)] == ["sound", "sound"]


@pytest.mark.parametrize(
    ("author", "subject", "files", "expected"),
    [
        ("dependabot[bot] <1@x>", "Tidy", {"a.py": ("a", "b")}, ["bot_commit"]),
        ("Renovate Bot <bot@renovateapp.com>", "Tidy", {"a.py": ("a", "b")}, ["bot_commit"]),
        ("Talbot <talbot@x>", "Tidy", {"a.py": ("a", "b")}, []),
        ("A <a@x>", "Ship", {"a.py": ('__version__ = "1.2"', '__version__ = "1.3.dev0"')}, ["version_bump"]),
        ("A <a@x>", "Ship", {"VERSION": ("1.2.3", "1.3.0"), "CHANGELOG.md": ("", "New")}, ["version_bump"]),
        (
            "A <a@x>",
            "Deps",
            {"package.json": ('"a": "^1.2"', '"a": "^2.0"'), "yarn.lock": ("a", "b")},
            ["version_bump"],
        ),
        ("A <a@x>", "chore(release): v1.2.0", {"CHANGELOG.md": ("", "New")}, ["version_bump"]),
        ("A <a@x>", "Wait longer", {"a.py": ("seconds = 1.5", "seconds = 2.5")}, []),
        ("A <a@x>", "Bind elsewhere", {"a.py": ("127.0.0.1", "0.0.0.0")}, []),
        ("A <a@x>", "Explain the fix", {"CHANGELOG.md": ("", "New")}, []),
        ("A <a@x>", "Release 1.3.0", {"VERSION": ("1.2.3", "1.3.0"), "a.py": ("a", "b")}, []),
    ],
)
def test_bots_commits_and_version_bumps(tmp_path, author, subject, files, expected):
    patch = tmp_path / "patch"
    diffs = (
        f"diff --git a/{path} b/{path}\n" + "".join(difflib.unified_diff([f"{old}\n"], [f"{new}\n"]))
        for path, (old, new) in files.items()
    )
    patch.write_text("".join(diffs))
    reference = Reference(basis="commits", files=list(files), patch_path=patch)
    assert [check.code for check in commit_chore(author, subject, reference)] == expected


def test_checking_before_a_commit_leaves_it_a_chore(project):
    thread = project.claude().prompt("Fix it.").edit("core.py", "return 1", "return 2").reply("Shall I commit?")
    thread.prompt("Yes").bash("make check").bash("git commit -am Fix", project.sh).reply()
    assert codes(*project.turns(thread, 2))[0] == "chore"


@pytest.mark.parametrize(("then", "expected"), [("git tag v1.2.0", ["chore"]), ("git push", [])])
def test_a_changelog_is_a_chore_only_as_part_of_a_release(project, then, expected):
    thread = project.claude().prompt("Sum up what is new.").create("CHANGELOG.md", "# New\n").bash(then).reply()
    assert codes(*project.turns(thread, 1)) == expected
