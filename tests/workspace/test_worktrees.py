"""Workspaces from awkward repositories, and patches from untrustworthy workspaces."""

import subprocess

import pytest

from thread_replay.records.tasks import Baseline
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.git.bases import build_base
from thread_replay.workspace.git.commands import Git, GitError
from thread_replay.workspace.git.trees import Trees
from thread_replay.workspace.git.worktrees import Workspace


def sh(folder, script):
    identity = {f"GIT_{who}_{what}": "dev" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    env = {"PATH": "/usr/bin:/bin:/usr/local/bin", "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1", **identity}
    subprocess.run(["sh", "-ec", script], cwd=folder, env=env, check=True, capture_output=True)


def workspace_of(folder, repo, revision="HEAD", **baseline):
    base = build_base(folder / "base", repo, Baseline(commit=Git(repo).commit(revision), basis="given", **baseline))
    return Workspace.create(folder / "run", folder / "slot", base, "project")


@pytest.fixture
def repo(folder):
    sh(
        folder,
        "git init -q repo; cd repo; seq 99 > a; echo b > b; echo '*.log' > .gitignore; git add -A; git commit -qm 1",
    )
    return folder / "repo"


def test_every_kind_of_change_survives_the_patch(folder, repo):
    workspace = workspace_of(folder, repo)
    sh(
        workspace.root,
        r"""
        git mv a renamed; git commit -qm moved; chmod +x b; ln -s b link; printf '\0\377' > binary
        printf 'x\r\n' > 'crlf é'; printf '\351\n' > latin; git init -q nested; echo n > nested/file; echo x > new.log
        """,
    )

    captured = workspace.capture()

    assert captured.files == ["a", "b", "binary", "crlf é", "latin", "link", "nested/file", "renamed"]
    assert captured.ignored == ["new.log"]
    with Trees.scratch(repo) as trees:
        assert trees.with_patch(Git(repo).commit("HEAD"), captured.patch) == captured.tree


def test_a_workspace_that_tampers_with_git_runs_nothing_and_hides_nothing(folder, repo):
    workspace = workspace_of(folder, repo)
    trap = f"touch {folder}/ran"
    sh(
        workspace.root,
        f"""
        echo changed > b; echo hidden > hidden; git update-index --assume-unchanged b
        common=$(git rev-parse --git-common-dir); mkdir -p $common/info; echo hidden > $common/info/exclude
        echo '* filter=x diff=x' > .gitattributes
        for key in core.fsmonitor filter.x.clean diff.x.command diff.external; do git config $key '{trap}'; done
        """,
    )

    assert workspace.capture().files == [".gitattributes", "b", "hidden"]
    assert not (folder / "ran").exists()


def test_a_workspace_swapped_for_a_link_is_not_followed(folder, repo):
    workspace = workspace_of(folder, repo)
    remove_folder(workspace.root)
    workspace.root.symlink_to(repo)

    with pytest.raises(OSError, match="link"):
        workspace.capture()


def test_enormous_files_are_named_and_left_out(folder, repo):
    workspace = workspace_of(folder, repo)
    sh(workspace.root, "for f in b huge; do dd if=/dev/zero of=$f bs=1 count=0 seek=5000000000; done; echo hi > small")

    captured = workspace.capture()

    assert (captured.files, captured.too_large) == (["small"], ["b", "huge"])


def test_restored_files_are_uncommitted_and_not_part_of_the_patch(folder, repo):
    sh(repo, "echo dirty > b; echo new > c; git add -N c; git diff > ../dirty.diff")
    workspace = workspace_of(folder, repo, patch_path=folder / "dirty.diff")

    assert Git(workspace.root)("status", "--short") == " M b\n?? c"
    assert workspace.capture().patch == b""


def test_what_setup_made_is_left_out_unless_the_agent_changed_it(folder, repo):
    workspace = workspace_of(folder, repo)
    sh(workspace.root, "echo setup > made; echo setup > b; echo setup >> a")
    workspace.mark_prepared()
    sh(workspace.root, "echo agent >> a")

    assert workspace.capture().files == ["a"]


@pytest.mark.parametrize(
    "making",
    [
        "git clone -q --depth 1 file://$PWD/repo odd",
        "cd repo; seq 9 > a; git commit -qam 2; git config uploadpack.allowFilter true; "
        "git clone -q --filter=blob:none file://$PWD ../odd",
        "git init -q --object-format=sha256 odd; cd odd; echo b > b; git add b; git commit -qm 1",
        "git clone -q repo odd; cd odd; git -c protocol.file.allow=always submodule add ../repo sub; git commit -m 2",
        "git clone -q repo odd; cd odd; echo 'b filter=lfs' > .gitattributes; git add -A; git commit -qm 2",
    ],
    ids=["shallow", "partial", "sha256", "submodule", "lfs"],
)
def test_awkward_repositories_give_a_working_workspace(folder, repo, making):
    sh(folder, making)
    workspace = workspace_of(folder, folder / "odd")
    sh(workspace.root, "git log; echo more >> b; git commit -qam more")

    assert workspace.capture().files == ["b"]


def test_global_hooks_and_signing_do_not_reach_a_workspace(folder, repo):
    workspace = workspace_of(folder, repo)
    sh(
        workspace.root,
        f"""
        export HOME={folder}; mkdir ~/hooks; printf '#!/bin/sh\\nexit 1' > ~/hooks/pre-commit; chmod +x ~/hooks/*
        git config --global core.hooksPath ~/hooks; git config --global commit.gpgsign true
        echo more >> b; git commit -qam more
        """,
    )

    assert Git(workspace.root)("log", "-1", "--format=%s") == "more"


def test_a_base_says_why_it_cannot_be_built(folder, repo):
    gone = Baseline(commit="1" * 40, basis="given")
    with pytest.raises(GitError, match="garbage-collected"):
        build_base(folder / "base", repo, gone)
    with pytest.raises(GitError, match="moved or deleted"):
        build_base(folder / "base", folder / "elsewhere", gone)
