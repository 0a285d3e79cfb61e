"""Filtered files are in their working form in a workspace, and in their stored form in the user's repository."""

import pytest

from tests.support.checkouts import GIT_CRYPT, sh
from tests.support.programs import require
from thread_replay.errors import Refusal
from thread_replay.rewind.readiness.git_caveats import git_caveats
from thread_replay.workspace.git.commands import Git, GitError
from thread_replay.workspace.git.results import recreate
from thread_replay.workspace.git.working_form import working_form_of, working_patch

ROT13 = """
printf '#!/bin/sh\\ntr a-z n-za-m' > rot; chmod +x rot; echo '*.rot filter=rot' > .gitattributes
git config filter.rot.clean ./rot; git config filter.rot.smudge ./rot; echo hello > x.rot; git add -A; git commit -qm 2
"""


@pytest.fixture
def encrypted(user):
    require("git-crypt")
    user.sh(GIT_CRYPT)


def caveats(user):
    with working_form_of(user.task, user.env) as form:
        return " ".join(check.text for check in git_caveats(form))


def stored(user):
    return Git(user.repo).raw("cat-file", "--batch-all-objects", "--batch")


@pytest.mark.parametrize(
    ("name", "clean", "smudge"),
    [
        ("crypt", "./rot", "./rot"),
        ("mine", "./tools/sops", "./tools/sops"),
        ("mine", "echo U2FsdGVkX1; ./rot", "sed 1d | ./rot"),
    ],
    ids=["by its name", "by its command", "by what it stores"],
)
def test_an_encrypting_filter_is_not_run_for_a_workspace(user, name, clean, smudge):
    user.sh(
        f"""printf '#!/bin/sh\\ntr A-Z N-ZA-M' > rot; chmod +x rot; mkdir tools; cp rot tools/sops
        git config filter.{name}.clean '{clean}'; git config filter.{name}.smudge '{smudge}'
        echo 'keys filter={name}' > .gitattributes; echo PLAIN > keys; git add -A; git commit -qm 2"""
    )
    user.start()
    assert b"PLAIN" not in user.readable()
    user.start(decrypted=["keys"])
    assert user.agent("cat keys") == "PLAIN"


def test_a_result_can_move_ciphertext_and_add_secrets_but_not_edit_what_it_could_not_read(user, encrypted):
    user.start()
    assert b"PLAIN" not in user.readable() and user.agent("git status --short") == ""
    user.agent("echo PLAIN-two >> secret.txt")
    with pytest.raises(Refusal, match="saw only encrypted"):
        user.apply()

    user.agent("git checkout secret.txt; git mv secret.txt secret1; echo PLAIN-two > secret2")
    user.apply()

    assert b"PLAIN" not in stored(user)
    assert user.sh("git switch -q result; cat secret*") == "PLAIN-one\nPLAIN-two"


def test_plain_text_in_a_stored_baseline_does_not_reach_the_workspace(user, encrypted):
    user.sh("cd ~; echo PLAIN > secret2; git diff --no-index /dev/null secret2 > dirty || :")
    assert "+PLAIN" in (user.home / "dirty").read_text()
    user.start(patch_path=user.home / "dirty")
    assert b"PLAIN" not in user.readable()


def test_a_named_file_is_plain_in_the_workspace_and_encrypted_on_the_branch(user, encrypted):
    workspace = user.start(decrypted=["secret.txt"])

    assert user.agent("touch secret.txt; git status --short; git rev-parse HEAD") == user.base.commit
    assert "\n PLAIN-one\n+PLAIN-two" in user.agent("echo PLAIN-two | tee -a secret.txt > secret2; git diff")
    user.agent("git stash -q; git stash pop; echo > .gitattributes; git add -A; git commit -qm Mine")
    assert b"+PLAIN-two" in workspace.capture().patch
    assert (user.repo / ".git/git-crypt/keys/default").read_bytes() not in user.readable()
    user.apply("without-attributes")
    user.agent("git checkout HEAD~ .gitattributes")
    user.apply()
    assert b"PLAIN" not in stored(user)
    assert user.sh("git switch -q result; cat secret*") == "PLAIN-one\nPLAIN-two\nPLAIN-two"

    recreate(user.task, workspace.capture().patch, user.home / "again", user.env)
    assert sh("git status --short", user.home / "again", user.home) == " M secret.txt\n?? secret2"


@pytest.mark.parametrize(
    ("before", "work", "after"),
    [
        ("git-crypt lock", "echo PLAIN > secret2", ""),
        ("", "echo 'key filter=git-crypt' >> .gitattributes; echo PLAIN > key", ""),
        ("", "git mv secret.txt moved", ""),
        ("", "echo PLAIN >> secret.txt", "git-crypt lock"),
        ("", "echo PLAIN > secret2", "git config filter.git-crypt.clean false; git config filter.git-crypt.required 0"),
    ],
    ids=["locked", "new attribute", "moved out", "locked since", "broken filter"],
)
def test_what_cannot_be_encrypted_is_not_committed(user, encrypted, before, work, after):
    user.sh(before)
    user.start(decrypted=["secret.txt"])
    user.agent(work)
    user.sh(after)

    with pytest.raises((Refusal, GitError), match=r"plain text|Unlock|clean filter `git-crypt` failed"):
        user.apply()
    assert b"PLAIN" not in stored(user)


def test_a_filter_never_comes_from_what_a_model_wrote(user):
    user.sh(f"{ROT13} git config filter.other.clean 'touch ~/ran; cat'")
    user.start()
    assert user.agent("cat x.rot") == "hello"
    user.agent(
        f"echo 'touch {user.home}/ran' > rot; echo world >> x.rot; echo b > b; echo '* filter=other' > .gitattributes"
    )

    user.apply()

    assert user.sh("git show result:x.rot result:b") == "uryyb\njbeyq\nb"
    assert not (user.home / "ran").exists()


def test_a_reference_and_restored_files_take_the_form_of_a_result(user):
    user.sh(f"{ROT13} echo dirty > y.rot; git -c filter.rot.clean=cat diff --no-index /dev/null y.rot > ~/dirty || :")
    user.sh("echo world >> x.rot; git commit -qam 3; git diff HEAD~ HEAD > ~/reference")
    workspace = user.start("HEAD~", patch_path=user.home / "dirty")

    assert user.agent("echo world >> x.rot; cat y.rot") == "dirty"
    assert working_patch(user.task, user.home / "reference", user.env) == workspace.capture().patch
    user.apply()
    assert user.sh("git show result~:y.rot") == "qvegl"


def test_a_process_filter_is_spoken_to_by_git(user):
    require("git-lfs")
    user.sh("git config filter.big.process 'git-lfs filter-process'; echo '*.bin filter=big' > .gitattributes")
    user.sh("echo content > x.bin; git add -A; git commit -qm 2")
    user.start()

    assert user.agent("cat x.bin; echo more >> x.bin") == "content"
    user.apply()
    assert user.sh("git show result:x.bin").endswith("size 13")


def test_lfs_files_come_from_the_users_store_and_go_back_there(user):
    require("git-lfs")
    user.sh(
        """
        git lfs install; git lfs track '*.bin'; echo content > x.bin; echo lost > y.bin; git add -A; git commit -qm 2
        rm $(grep -rl lost .git/lfs/objects)
        """
    )
    files = sorted(user.repo.rglob("*"))
    workspace = user.start()

    assert sorted(user.repo.rglob("*")) == files
    assert caveats(user).endswith("as you lack them too: y.bin.")
    assert user.agent("head -qn1 *.bin") == "content\nversion https://git-lfs.github.com/spec/v1"
    assert sh("touch x.bin; git status --short", workspace.root, user.home) == ""
    user.agent("echo more >> x.bin; mv y.bin z.bin")
    user.apply()
    assert user.sh("git show result:x.bin") == user.sh("printf 'content\\nmore\\n' | git lfs pointer --file /dev/stdin")
    assert user.sh("git cat-file --filters result:x.bin") == "content\nmore"
    assert user.sh("git rev-parse result:z.bin") == user.sh("git rev-parse main:y.bin")
