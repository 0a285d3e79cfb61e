"""Reading the user's own checkout."""

import os
from collections.abc import Mapping
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.workspace.git import Git, repository_root
from thread_replay.workspace.trees import Trees


def find_repository(caller: Caller, typed: str | None) -> Path:
    """The repository that `typed` names, or the one the caller is working in. It has at least one commit."""
    if not (typed or caller.at_work):
        raise Refusal("The working folder is not a git repository, or is gone.", "Give the path of one as `repo`.")
    folder = caller.path(typed or ".")
    root = repository_root(folder)
    if root is None:
        cause = f"{folder} is not a git repository." if folder.exists() else f"The repository {folder} does not exist."
        raise Refusal(cause, "Give the path of one as `repo`. Nothing ever runs in your own folder.")
    if not Git(root).maybe("rev-list", "--max-count=1", "--all"):
        raise Refusal(f"The repository {root} has no commit.", "Commit something to start from.")
    return root


def find_commit(repo: Path, revision: str) -> str:
    commit = Git(repo).commit(revision)
    if commit is None:
        raise Refusal(
            f"Unknown base or commit {revision!r} in {repo}.", "Name a branch, a tag or a commit that it has."
        )
    return commit


def uncommitted_tree(repo: Path, trees: Trees, head: str, env: Mapping[str, str]) -> str:
    """`head` with all that the user's own `git status` lists, so that their ignore rules hold."""
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules")
    paths = [entry[3:] for entry in Git(repo, user_env=env).fields("status", *options) if not entry.endswith("/")]
    with trees.index(head) as index:
        git = Git(repo, index.env).with_env(GIT_DIR=trees.git.folder, GIT_WORK_TREE=repo)
        listing = b"".join(os.fsencode(path) + b"\0" for path in paths)
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listing)
        return git("write-tree")
