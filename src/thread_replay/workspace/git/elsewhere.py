"""Find the work that an agent left outside its worktree: in another worktree, on another branch, or in a stash.

The agent could write its repository, so git never runs there. Its refs and objects are read as plain files, and never
through a link, which could lead to the user's later commits.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from thread_replay.workspace.git.commands import GitError, printable
from thread_replay.workspace.git.snapshots import Snapshot, snapshot, too_large
from thread_replay.workspace.git.trees import Entry, Trees

_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_STASH = "refs/stash"


@dataclass(frozen=True)
class AgentRepository:
    """An agent's git folder, as it left it. Its paths are free of links."""

    folder: Path
    slot: Path

    @cached_property
    def refs(self) -> dict[str, str]:
        """The commits of its branches and of its latest stash."""
        packed = (line.partition(" ") for line in _text(self.folder / "packed-refs").splitlines())
        refs = {name: commit for commit, _, name in packed}
        refs |= {str(file.relative_to(self.folder)): _text(file) for file in _files(self.folder / "refs")}
        wanted = (name for name in refs if name == _STASH or name.startswith("refs/heads/"))
        return {name: refs[name] for name in wanted if _HASH.fullmatch(refs[name])}

    @cached_property
    def worktrees(self) -> dict[Path, str]:
        """The commit that each worktree in the slot has checked out, by its folder."""
        found = {}
        for entry in self.folder.glob("worktrees/*"):
            folder = Path(os.path.normpath(entry / _text(entry / "gitdir"))).parent
            head = _text(entry / "HEAD")
            commit = self.refs.get(head.removeprefix("ref: "), head)
            if _HASH.fullmatch(commit) and folder.is_relative_to(self.slot) and _is_plain(folder / ".git"):
                found[folder] = commit
        return found

    def copy_objects_to(self, trees: Trees) -> None:
        for file in _files(self.folder / "objects"):
            name = file.relative_to(self.folder)
            if name.parts[1] != "info" and not (target := trees.git.folder / name).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)


def whole_work(trees: Trees, theirs: AgentRepository, root: Path, prepared: str, skipped: Collection[str]) -> Snapshot:
    """The files in `root`, which began as the tree `prepared`, together with the work left in other places.

    Another worktree counts unless it clashes with what was found before it. A branch or a stash may be an abandoned
    try, so the latest counts only where no work was found at all.
    """
    others = {folder: commit for folder, commit in theirs.worktrees.items() if folder != root}
    nested = [str(folder.relative_to(root)) for folder in others if folder.is_relative_to(root)]
    found = snapshot(trees, root, prepared, [*skipped, *nested])
    ignored = [path for path in found.ignored if not any(f"{name}/".startswith(path) for name in nested)]
    found, head = replace(found, ignored=ignored), theirs.worktrees.get(root)
    if head is None or not (others or set(theirs.refs.values()) - {head}):
        return found
    theirs.copy_objects_to(trees)
    search, tips = _Search(trees, head, prepared, skipped), {*others.values(), *theirs.refs.values()}
    latest_first = trees.git.maybe("rev-list", "--date-order", "--ignore-missing", *sorted(tips), "^HEAD") or ""
    commits = [commit for commit in (*latest_first.split(), trees.git("rev-parse", "HEAD")) if commit in tips]
    for commit in commits:
        for folder in (folder for folder in others if others[folder] == commit):
            with suppress(GitError):
                found = search.adding(found, commit, snapshot(trees, folder, commit, skipped))
    for commit in commits:
        with suppress(GitError):
            tree = commit
            if commit == theirs.refs.get(_STASH) and (untracked := trees.git.commit(f"{commit}^3")):
                tree = trees.with_entries(commit, trees.files(untracked))
            found = search.adding(found, commit, Snapshot(tree, [], [], []), only_if_idle=True)
    return found


@dataclass(frozen=True)
class _Search:
    trees: Trees
    head: str
    """The commit that the agent's own worktree has checked out."""
    prepared: str
    skipped: Collection[str]

    def adding(self, found: Snapshot, commit: str, other: Snapshot, *, only_if_idle: bool = False) -> Snapshot:
        """`found` with the changes that `other`, which sits on `commit`, has made since it parted from the head."""
        trees = self.trees
        trees.git("merge-base", "--is-ancestor", "HEAD", commit)  # raises for a look at an older commit
        fork = trees.git("merge-base", self.head, commit)
        here, there = trees.changes(fork, found.tree), trees.changes(fork, other.tree)
        # Ignoring the folder of worktrees is a step towards the work, and not the work itself.
        done = {path for path in trees.changes(self.prepared, found.tree) if not path.endswith(".gitignore")}
        clashes = (path for path in done & here.keys() & there.keys() if here[path] != there[path])
        if any(clashes) or (only_if_idle and done & here.keys()):
            return found
        before, after = trees.sizes(fork), trees.sizes(other.tree)
        left_out = too_large({path: (after.get(path) or 0) - (before.get(path) or 0) for path in there})
        skipped = tuple(f"{path}/" for path in (*self.skipped, *left_out))
        entries = {
            path: self._merged(here[path][1], old, new) if path in here else new
            for path, (old, new) in there.items()
            if not f"{path}/".startswith(skipped) and not any(entry and entry.is_submodule for entry in (old, new))
        }
        tree = trees.with_entries(found.tree, entries)
        large = [*found.too_large, *other.too_large, *map(printable, left_out)]
        return Snapshot(tree, trees.changed_files(self.prepared, tree), [*found.ignored, *other.ignored], large)

    def _merged(self, here: Entry | None, old: Entry | None, new: Entry | None) -> Entry | None:
        """`new`, with the uncommitted change that the task began with, which a new worktree lacks."""
        if not (here and old and new) or here == new:
            return new
        git = self.trees.git
        with tempfile.TemporaryDirectory(dir=git.folder) as folder, suppress(GitError):  # binary files do not merge
            files = [Path(folder, name) for name in ("here", "old", "new")]
            for file, entry in zip(files, (here, old, new), strict=True):
                file.write_bytes(git.raw("cat-file", "blob", entry.id))
            merged = git.raw("merge-file", "-p", "--theirs", *files)
            return replace(new, id=git("hash-object", "-w", "--stdin", stdin=merged))
        return new


def _is_plain(path: Path) -> bool:
    return os.path.realpath(path) == str(path) and path.is_file()


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):
        if _is_plain(path):
            with path.open("rb") as file:
                return os.fsdecode(file.read(2**24)).strip()
    return ""


def _files(folder: Path) -> Iterator[Path]:
    return filter(_is_plain, (Path(parent, name) for parent, _, names in os.walk(folder) for name in names))
