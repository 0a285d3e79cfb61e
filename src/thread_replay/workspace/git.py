"""Run git without the user's global config, hooks or helpers. Calls block: keep them off the event loop."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.errors import Refusal

_ALWAYS = {
    "GIT_OPTIONAL_LOCKS": "0",  # even `git status` would otherwise rewrite the user's index
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone would otherwise call its remote and write to the user's repository
    "GIT_TERMINAL_PROMPT": "0",
}
_WITHOUT_USER = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Thread Replay",
    "GIT_AUTHOR_EMAIL": "thread-replay@localhost",
    "GIT_COMMITTER_NAME": "Thread Replay",
    "GIT_COMMITTER_EMAIL": "thread-replay@localhost",
}
_CONFIG: tuple[str, ...] = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.version=2",  # fetching a commit that no ref names needs it
)
_CONFIG_WITHOUT_USER = (f"core.excludesFile={os.devnull}", f"core.attributesFile={os.devnull}")  # they have defaults
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class GitError(Exception):
    """Git exited with an error, which is the message."""


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    user_env: Mapping[str, str] | None = field(default=None, repr=False)
    """A caller's environment, where their identity, ignore rules or credentials must apply. Hooks stay off."""

    def __call__(self, *args: str | Path, stdin: bytes | None = None) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin)).removesuffix("\n")

    def maybe(self, *args: str | Path) -> str | None:
        """The output, or None where git says no."""
        try:
            return self(*args)
        except GitError:
            return None

    def fields(self, *args: str | Path) -> list[str]:
        """The output of a command given `-z`."""
        return os.fsdecode(self.raw(*args)).split("\0")[:-1]

    def raw(self, *args: str | Path, stdin: bytes | None = None) -> bytes:
        try:
            import git  # raises when git is not on PATH, which only matters now
        except ImportError as error:
            raise Refusal("git was not found.", "Install git 2.32 or later and put it on PATH.") from error
        settings: tuple[str, ...]
        if self.user_env is None:
            env, settings = _WITHOUT_USER, (*_CONFIG, *_CONFIG_WITHOUT_USER)
        else:
            env, settings = {k: v for k, v in self.user_env.items() if k not in _REDIRECTS}, _CONFIG
        config = [word for setting in settings for word in ("-c", setting)]
        with tempfile.TemporaryFile() if stdin else Path(os.devnull).open("rb") as source:
            if stdin:
                source.write(stdin)
                source.seek(0)
            status, output, errors = git.Git().execute(
                ["git", "-C", str(self.folder), *config, *map(str, args)],
                istream=source,
                env={**env, **_ALWAYS, **self.env},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        if status:
            raise GitError(f"git {args[0]}: {printable(errors).strip() or f'exit status {status}'}")
        return bytes(output)

    def with_env(self, **env: str | Path) -> Git:
        return Git(self.folder, {**self.env, **{name: str(value) for name, value in env.items()}}, self.user_env)

    def check_out(self, tree: str, head: str) -> None:
        """Fill an empty work tree with `tree`, which shows as uncommitted changes to `head`."""
        self("read-tree", "--reset", "-u", tree)
        self("read-tree", "--reset", head)

    def commit(self, revision: str) -> str | None:
        """The full hash of the commit that `revision` names."""
        return self.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def common_folder(self) -> Path:
        """The git folder that all of the repository's worktrees share."""
        return Path(self("rev-parse", "--path-format=absolute", "--git-common-dir"))


def repository_root(folder: Path) -> Path | None:
    root = Git(folder).maybe("rev-parse", "--show-toplevel")
    return Path(root) if root else None


def init_bare(folder: Path, like: Path | None) -> Git:
    """A new repository that can hold the objects of `like`: SHA-1 and SHA-256 do not mix."""
    hashing = Git(like)("rev-parse", "--show-object-format") if like else "sha1"
    folder.mkdir(parents=True, exist_ok=True)
    git = Git(folder)
    git("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}", "--initial-branch=base")
    return git


def copy_without_objects(repository: Path, copy: Path) -> Git:
    """A repository with the same refs and settings, which reads the objects of the first and never writes there."""
    shutil.copytree(repository, copy, ignore=lambda folder, _: ["objects"] if Path(folder) == repository else [])
    borrow_objects(copy, repository)
    return Git(copy)


def borrow_objects(borrower: Path, lender: Path) -> None:
    """Both are git folders."""
    (borrower / "objects/info").mkdir(parents=True, exist_ok=True)
    with (borrower / "objects/info/alternates").open("ab") as alternates:
        alternates.write(os.fsencode(lender / "objects") + b"\n")


def printable(name: str) -> str:
    """File names are bytes. Records and pages hold only valid Unicode."""
    return os.fsencode(name).decode(errors="replace")
