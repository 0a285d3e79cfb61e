"""Find the repository that a thread worked in, which may have moved or been a worktree that is gone."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from thread_replay.history.actions import Command, Edit, Read
from thread_replay.history.threads import Thread
from thread_replay.workspace.git import Git, GitError, repository_root

MOST_SEARCHED = 40
_NESTED_WORKTREE = re.compile(r"(\.claude/worktrees|\.worktrees)/[^/]+/")


@dataclass(frozen=True)
class Place:
    repo: Path | None
    """The checkout as it is today. None for a folder outside git."""
    root: Path
    """The top of the checkout as the thread knew it."""
    subfolder: str = ""

    @cached_property
    def is_original(self) -> bool:
        return self.repo is not None and real(self.root) == self.repo

    def relative(self, recorded: str) -> str | None:
        """A recorded path as git names it: "" for the top, and None for what belongs to no commit of this one."""
        path = PurePosixPath(os.path.normpath(recorded))
        root = next((root for root in (self.root, self.repo) if root and path.is_relative_to(root)), None)
        if root is None or "\0" in recorded:
            return None
        name = "/".join(path.relative_to(root).parts)
        nested = _NESTED_WORKTREE.match(f"{name}/")
        name = name[nested.end() :] if nested else name
        if self.repo:
            target = real(self.repo / name)  # an edit through a link changes its target
            if not target.is_relative_to(self.repo) or self._in_another_repository(target):
                return None
            name = "/".join(target.relative_to(self.repo).parts)
        return None if ".git" in name.lower().split("/") else name

    def _in_another_repository(self, path: Path) -> bool:
        assert self.repo
        folders = path.parents[: len(path.parts) - len(self.repo.parts) - 1] if path != self.repo else ()
        return any(os.path.lexists(folder / ".git") for folder in folders)


def real(path: Path) -> Path:
    """Unlike `resolve`, this accepts a loop of links."""
    return Path(os.path.realpath(path))


def place_in(repo: Path, thread: Thread) -> Place:
    """Take for the top that folder, the thread's own or one above, under which its files have the names git knows."""
    cwd = Path(thread.cwd or repo)
    if os.path.isdir(cwd) and real(cwd).is_relative_to(repo):  # noqa: PTH112
        below = real(cwd).relative_to(repo).parts
        return Place(repo, cwd.parents[len(below) - 1] if 0 < len(below) < len(cwd.parts) else cwd, "/".join(below))
    git = Git(repo)
    if cwd.is_relative_to(repo) and git.maybe("rev-list", "-1", "--all", "--", f":(literal){cwd.relative_to(repo)}"):
        return Place(repo, repo, "/".join(cwd.relative_to(repo).parts))  # a subfolder that was deleted since
    known = set((git.maybe("ls-tree", "-r", "-t", "-z", "--name-only", "HEAD") or "").split("\0"))
    paths = {cwd, *(Path(action.path) for action in thread.actions if isinstance(action, Edit | Read))}

    def recognised(root: Path) -> int:
        return sum(str(path.relative_to(root)) in known for path in paths if path.is_relative_to(root))

    root = max((cwd, *cwd.parents), key=recognised)
    return Place(repo, root, "/".join(cwd.relative_to(root).parts))


def enclosing_repository(cwd: Path) -> Path | None:
    """The repository around the folder, or around what is left of its path."""
    return repository_root(_nearest(cwd))


def repository_elsewhere(thread: Thread, known: Sequence[Path], home: Path) -> Path | None:
    """For a folder that is gone: the repository, in use or nearby, that shows the most traces of the thread."""
    cwd = Path(thread.cwd or "")
    folders = dict.fromkeys(real(folder) for folder in (*known, *_nearby(cwd, home)))
    candidates = [folder for folder in folders if os.path.lexists(folder / ".git")]
    candidates.sort(key=lambda folder: not any(part.startswith(folder.name) for part in cwd.parts[-4:]))
    traces = {folder: _traces(Git(folder), thread, cwd) for folder in candidates[:MOST_SEARCHED]}
    return max((folder for folder in traces if traces[folder]), key=traces.__getitem__, default=None)


def was_a_worktree_of(repo: Path, thread: Thread) -> bool:
    """Otherwise `repo` may be the same checkout moved, or only a copy, and the user should say which."""
    git, cwd = Git(repo), Path(thread.cwd or "")
    return (
        _lists_worktree(git, cwd)
        or thread.branch != git.maybe("branch", "--show-current")
        or any("worktree" in part for part in cwd.parts)
    )


def _nearest(path: Path) -> Path:
    return next((folder for folder in (path, *path.parents) if os.path.isdir(folder)), Path("/"))  # noqa: PTH112


def _nearby(cwd: Path, home: Path) -> Iterator[Path]:
    yield from (home / name for name in reversed(cwd.parts[1:]))
    with suppress(OSError):
        yield from sorted(_nearest(cwd).iterdir())


def _lists_worktree(git: Git, cwd: Path) -> bool:
    listed = re.findall(r"^worktree (.+)$", git.maybe("worktree", "list", "--porcelain") or "", re.MULTILINE)
    return any(cwd.is_relative_to(folder) for folder in listed)


def _traces(git: Git, thread: Thread, cwd: Path) -> int:
    """How many of the thread's commits and files the repository has. Short hashes and short files prove little."""
    actions = thread.actions
    commits = [thread.start.commit, *(name for each in actions if isinstance(each, Command) for name in each.commits)]
    texts = [each.before for each in actions if isinstance(each, Edit) and each.before and len(each.before) > 30]
    names = [f"{name}^{{commit}}" for name in commits if name and re.fullmatch(r"[0-9a-f]{7,64}", name)]
    names += (hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest() for data in map(str.encode, texts[:20]))
    try:
        answers = git("cat-file", "--batch-check", stdin="\n".join(names).encode()).splitlines()
    except GitError:
        return 0
    return sum(len(answer.split()) == 3 for answer in answers) + 100 * _lists_worktree(git, cwd)
