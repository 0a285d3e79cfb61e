"""A thread's baseline and reference, in a checkout with a submodule, encrypted files and a global ignore file."""

import pytest

from tests.support.checkouts import GIT_CRYPT, SUBMODULES
from tests.support.programs import require
from tests.support.project import codes, said
from thread_replay.workspace.git.patches import file_changes
from thread_replay.workspace.git.working_form import working_patch


def test_the_reference_is_the_patch_that_a_run_would_make(project):
    require("git-crypt")
    project.sh(GIT_CRYPT + SUBMODULES + "mkdir -p ~/.config/git; echo junk > ~/.config/git/ignore")
    thread = project.claude(branch="topic").prompt("Change them.").edit("secret.txt", "one", "two")
    thread.edit("vendor/lib/lib.txt", "lib", "library").create("junk", "x\n").reply()

    task = project.task(thread, include=["secret.txt"])

    patch = working_patch(task, task.reference.patch_path, project.scratch.env)
    assert {change.path: change.body.splitlines()[1:] for change in file_changes(patch)} == {
        "secret.txt": ["-PLAIN-one", "+PLAIN-two"],
    }
    said(task, "other_folders", "vendor/lib")
    assert task.baseline.branch == "topic"


@pytest.fixture
def encrypted(project):
    require("git-crypt")
    project.write({"config/plain": ""})
    project.sh(GIT_CRYPT.replace("secret*", "*.txt").replace("secret", "config/rates"))
    return project


def all_that_is_sent(task):
    parts = (task.baseline, task.reference, *task.earlier_references)
    patches = b"".join(part.patch_path.read_bytes() for part in parts if part.patch_path)
    return patches.decode() + task.model_dump_json()


@pytest.mark.parametrize("include", [[], ["config/"], ["*"], ["*.txt", "!*.txt"]])
def test_what_a_thread_shows_of_encrypted_files_is_left_out_of_its_task(encrypted, include):
    encrypted.write({"config/untracked.txt": "PLAIN-four\n"})
    thread = encrypted.claude().prompt("Change them.").edit("config/rates.txt", "one", "two")
    thread.create("new.txt", "PLAIN-three\n").edit("core.py", "return 1", "return 11").reply()

    task = encrypted.task(thread, include=include)

    assert "PLAIN" not in all_that_is_sent(task) and "return 11" in encrypted.after(task, "core.py")
    assert task.baseline.patch_path is None
    assert (task.reference.files, task.baseline.decrypted, task.preparation.included_files) == (["core.py"], [], [])
    assert said(task, "work_in_encrypted_files", "config/rates.txt", "new.txt").rank == "unfit"


def test_a_thread_that_only_read_one_keeps_a_caveat_and_one_that_did_not_is_fit(encrypted):
    reading = encrypted.task(encrypted.claude().prompt("Look.").read("config/rates.txt").create("b", "b").reply())
    other = encrypted.task(encrypted.claude().prompt("Go.").edit("core.py", "return 1", "return 11").reply())

    assert "PLAIN" not in all_that_is_sent(reading)
    assert said(reading, "encrypted_files_needed", "config/rates.txt").rank == "verdict"
    assert said(other, "files_encrypted").rank == "minor" and other.fit_for_verdict


@pytest.mark.parametrize("pattern", ["config/rates.txt", "./config/rates.txt", "rates.txt", "config/*.txt"])
def test_include_names_the_files_to_decrypt(encrypted, pattern):
    thread = encrypted.claude().prompt("Change it.").edit("config/rates.txt", "one", "two").reply()
    task = encrypted.task(thread, include=[pattern])
    assert task.baseline.decrypted == task.reference.files == ["config/rates.txt"]
    assert "include_unmatched" not in codes(task) and task.fit_for_verdict


def test_what_the_conversation_quotes_of_an_encrypted_file_is_masked(encrypted):
    encrypted.commit("Rates", {"config/rates.txt": "host: localhost\nlogin = tiger2024x\nthe margin is one third\n"})
    thread = encrypted.claude().prompt("What is there?").reply("It says: the margin is one third.")
    thread.prompt("Try tiger2024x on localhost.").edit("core.py", "return 1", "return 11").reply("Used tiger2024x.")

    task = encrypted.chunks(thread, [1])[1]

    assert [task.context[0].reply, task.prompts[0].text, task.reference.reply] == [
        "It says: [masked].",
        "Try [masked] on localhost.",
        "Used [masked].",
    ]
    assert "tiger" not in all_that_is_sent(task)
