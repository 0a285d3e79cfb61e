"""Reading the user's own checkout."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.workspace.git.commands import Git, borrow_objects, nul_separated, repository_root
from thread_replay.workspace.git.settings import GitSettings
from thread_replay.workspace.git.trees import Trees


@dataclass(frozen=True)
class Checkout:
    """A repository of the user's, or a submodule of one, as their own git sees it."""

    git: Git
    git_folder: Path
    """The git folder that all of its worktrees share."""
    own_git_folder: Path
    hashing: str
    config: dict[str, str] = field(repr=False)
    """Its whole config, credentials included. Only `settings` may reach a workspace."""
    settings: GitSettings

    @classmethod
    def read(cls, folder: Path, env: Mapping[str, str] | None) -> Checkout:
        """Read a repository's config. Without `env`, the user's global settings are left out."""
        return cls._read(Git(folder, user_env=env))

    @classmethod
    def _read(cls, git: Git) -> Checkout:
        questions = ("--path-format=absolute", "--git-common-dir", "--git-dir", "--show-object-format")
        common, own, hashing = git("rev-parse", *questions).split("\n")
        config = git.config()
        settings = GitSettings.gather(config, git.folder, Path(common), git.user_env or {})
        return cls(git, Path(common), Path(own), hashing, dict(config), settings)

    @property
    def folder(self) -> Path:
        return self.git.folder

    @property
    def env(self) -> Mapping[str, str] | None:
        return self.git.user_env

    def refs(self, *options: str) -> list[str]:
        """The lines of `git for-each-ref`. A replaced commit counts as it is stored, since a base holds that."""
        return self.git.with_env(GIT_NO_REPLACE_OBJECTS="1")("for-each-ref", *options).splitlines()

    def lend_to(self, trees: Trees) -> None:
        """Give a scratch repository these objects and settings."""
        borrow_objects(trees.git.folder, self.git_folder)
        self.settings.write_to(trees.git.folder)
        with suppress(FileNotFoundError):
            shutil.copyfile(self.git_folder / "shallow", trees.git.folder / "shallow")

    def submodule(self, path: str, name: str | None, commit: str) -> Checkout | None:
        """The user's copy that has `commit`: the one checked out, or one that git keeps from an earlier time."""
        copies = [Git(self.folder / path, user_env=self.env)] if (self.folder / path / ".git").exists() else []
        if name and not Path(name).is_absolute() and ".." not in Path(name).parts:
            kept = (folder / "modules" / name for folder in (self.own_git_folder, self.git_folder))
            copies += (Git(each, user_env=self.env).with_env(GIT_DIR=each, GIT_WORK_TREE=each) for each in kept)
        return next((self._read(git) for git in copies if git.commit(commit)), None)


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


def changed_submodules(repo: Path, env: Mapping[str, str]) -> list[str]:
    """The submodules that the user's own `git status` lists as changed."""
    entries = Git(repo, user_env=env).fields(
        "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=normal"
    )
    rows = (entry.split(" ", 8) for entry in entries if entry.startswith("1 "))
    return [row[8] for row in rows if row[2].startswith("S")]


def uncommitted_tree(repo: Path, trees: Trees, head: str, env: Mapping[str, str]) -> str:
    """`head` with all that the user's own `git status` lists, so that their ignore rules hold."""
    Checkout.read(repo, env).settings.write_to(trees.git.folder)
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules")
    paths = [entry[3:] for entry in Git(repo, user_env=env).fields("status", *options) if not entry.endswith("/")]
    with trees.index(head) as index:
        git = Git(repo, index.env).with_env(GIT_DIR=trees.git.folder, GIT_WORK_TREE=repo)
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_separated(paths))
        return git("write-tree")
