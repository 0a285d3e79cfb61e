"""How the paths in a transcript map to the files of a repository."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from thread_replay.agents.transcripts.actions import Edit, Read
from thread_replay.agents.transcripts.threads import Thread
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.sandbox.view import real

_HOME = re.compile(r"/(Users|home)/[^/]+|/root(?=/)")
NESTED_WORKTREE = re.compile(r"(\.claude/worktrees|\.worktrees)/[^/]+/")


@dataclass(frozen=True)
class PathMap:
    repo: Path | None
    """The checkout as it is today. None for a folder outside git."""
    root: Path
    """The top of the checkout as the thread knew it."""
    subfolder: str = ""
    worktrees: tuple[Path, ...] = ()
    """Others that the thread edited files in. Their files are the repository's."""
    was_named: bool = False
    """The person said where the repository is."""

    @cached_property
    def is_original(self) -> bool:
        """Whether the checkout is still where the thread knew it."""
        return self.repo is not None and real(self.root) == self.repo

    def relative(self, recorded: str) -> str | None:
        """A recorded path as git names it: "" for the top, and None for what belongs to no commit of this one."""
        name = self._below_the_top(recorded)
        return None if name is None or self._in_another_repository(name) else name

    def in_inner_repository(self, recorded: str) -> str | None:
        """A recorded path from the top, if it lies in a repository within this one."""
        name = self._below_the_top(recorded)
        return name if name and self._in_another_repository(name) else None

    def _below_the_top(self, recorded: str) -> str | None:
        path = self._absolute(recorded)
        roots = (*self.worktrees, self.root, self.repo)
        root = next((root for root in roots if root and path.is_relative_to(root)), None)
        if root is None or "\0" in recorded:
            return None
        name = "/".join(path.relative_to(root).parts)
        nested = NESTED_WORKTREE.match(f"{name}/")
        name = name[nested.end() :] if nested else name
        if self.repo:
            target = real(self.repo / name)  # an edit through a link changes its target
            if not target.is_relative_to(self.repo):
                return None
            name = "/".join(target.relative_to(self.repo).parts)
        return None if ".git" in name.lower().split("/") else name

    def worktree_of(self, recorded: str) -> Path | None:
        """The other worktree that holds a path, or None for the checkout that the thread began in."""
        path = self._absolute(recorded)
        return next((top for top in self.worktrees if path.is_relative_to(top)), None)

    def _absolute(self, recorded: str) -> PurePosixPath:
        """Normalise a recorded path. `~` is taken for the home folder that the checkout lay in."""
        home = _HOME.match(str(self.root)) if recorded.startswith("~/") else None
        return PurePosixPath(os.path.normpath(home[0] + recorded[1:] if home else recorded))

    def holds(self, recorded: str) -> bool:
        return self.relative(recorded) is not None

    def _in_another_repository(self, name: str) -> bool:
        folders = PurePosixPath(name).parents[:-1]
        return self.repo is not None and any(os.path.lexists(self.repo / folder / ".git") for folder in folders)


def path_map_for(repo: Path, cwd: Path, thread: Thread) -> PathMap:
    """The map for a thread that ran in `cwd`, and whose repository is `repo` today.

    If the checkout is gone, its top is taken to be the folder from which most recorded paths are tracked files.
    """
    if real(cwd).is_relative_to(repo):
        below = real(cwd).relative_to(repo).parts
        is_deleted_worktree = not os.path.lexists(cwd) and not _was_tracked(repo, "/".join(below))
        if not is_deleted_worktree:
            return PathMap(
                repo, cwd.parents[len(below) - 1] if 0 < len(below) < len(cwd.parts) else cwd, "/".join(below)
            )
    known = set((Git(repo).maybe("ls-tree", "-r", "-t", "-z", "--name-only", "HEAD") or "").split("\0"))
    paths = {cwd, *(Path(action.path) for action in thread.actions if isinstance(action, Edit | Read))}
    votes = Counter(root for path in sorted(paths) for root in path.parents if str(path.relative_to(root)) in known)
    was_in_git = thread.start.commit or thread.branch not in (None, "", "HEAD")
    tops = (cwd, *cwd.parents, repo, *(() if was_in_git else votes))
    roots = [root for root in tops if root.is_relative_to(cwd) or root in cwd.parents]
    root = max(roots, key=votes.__getitem__)
    if repo.is_relative_to(cwd) and not votes:
        root = repo
    return PathMap(repo, root, "/".join(cwd.relative_to(root).parts) if cwd.is_relative_to(root) else "")


def _was_tracked(repo: Path, folder: str) -> bool:
    return bool(Git(repo).maybe("rev-list", "--max-count=1", "--all", "--", f":(literal){folder}"))
