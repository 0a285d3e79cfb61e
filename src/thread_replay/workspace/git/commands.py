"""Run git without the user's global config, hooks or helpers. Calls block: keep them off the event loop."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.errors import Refusal

SUBMODULES_FOLDER = "submodules"
"""Where a base keeps the repositories of its submodules."""

_ALWAYS = {
    "GIT_OPTIONAL_LOCKS": "0",  # even `git status` would otherwise rewrite the user's index
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone would otherwise call its remote and write to the user's repository
    "GIT_TERMINAL_PROMPT": "0",
}
_WITHOUT_USER = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": os.devnull,  # the global ignore and attributes files have defaults there
    "GIT_DEFAULT_REF_FORMAT": "files",  # a base's refs are written as such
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
    "safe.bareRepository=all",
    "maintenance.auto=false",
    "protocol.version=2",  # fetching a commit that no ref names needs it
)
_CONFIG_WITHOUT_USER = ("core.safecrlf=false", "diff.suppressBlankEmpty=false")  # a base has the user's settings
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

    def fields(self, *args: str | Path, stdin: bytes | None = None) -> list[str]:
        """The output of a command given `-z`."""
        return os.fsdecode(self.raw(*args, stdin=stdin)).split("\0")[:-1]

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

    def check_out(self) -> None:
        """Fill an empty work tree with HEAD."""
        self("read-tree", "--reset", "-u", "HEAD")

    def config(self) -> list[tuple[str, str]]:
        """Each key and value in force here, with includes followed, but without those that this class sets."""
        entries = [entry.partition("\n") for entry in self.fields("config", "--list", "-z")]
        ours = len(_CONFIG) + (len(_CONFIG_WITHOUT_USER) if self.user_env is None else 0)
        return [(key, value if assigned else "true") for key, assigned, value in entries[:-ours]]

    def commit(self, revision: str) -> str | None:
        """The full hash of the commit that `revision` names."""
        return self.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def hashing(self) -> str:
        return self("rev-parse", "--show-object-format")

    def common_folder(self) -> Path:
        """The git folder that all of the repository's worktrees share."""
        return Path(self("rev-parse", "--path-format=absolute", "--git-common-dir"))


def repository_root(folder: Path) -> Path | None:
    root = Git(folder).maybe("rev-parse", "--show-toplevel")
    return Path(root) if root else None


def init_bare(folder: Path, hashing: str) -> Git:
    """Make a bare repository. `hashing` is its object format, as SHA-1 and SHA-256 do not mix."""
    folder.mkdir(parents=True, exist_ok=True)
    git = Git(folder)
    git("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}", "--initial-branch=base")
    return git


def copy_without_objects(repository: Path, copy: Path) -> Git:
    """A repository with the same refs and settings, which reads the objects of the first and never writes there."""
    bulky = ("objects", SUBMODULES_FOLDER)
    shutil.copytree(repository, copy, ignore=lambda at, _: bulky if Path(at) == repository else (), dirs_exist_ok=True)
    borrow_objects(copy, repository)
    return Git(copy)


def borrow_objects(borrower: Path, lender: Path) -> None:
    """Let the git folder `borrower` read the objects of the git folder `lender`."""
    (borrower / "objects/info").mkdir(parents=True, exist_ok=True)
    with (borrower / "objects/info/alternates").open("ab") as alternates:
        alternates.write(os.fsencode(lender / "objects") + b"\n")


def nul_separated(paths: Iterable[str]) -> bytes:
    """The input of a command given `-z`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def printable(name: str) -> str:
    """A file name as valid Unicode, which is all that records and pages can hold."""
    return os.fsencode(name).decode(errors="replace")
