"""Read a folder into a git tree without trusting it.

An agent can write its workspace's git config, and `git add` there would run the hooks, filters and monitors that it
names. So the folder is only ever the work tree of a repository that the agent could not reach, and that has no filter.
"""

import hashlib
import re
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

from thread_replay.workspace.git.commands import Git, GitError, nul_separated, printable
from thread_replay.workspace.git.trees import Entry, Trees

MOST_NEW_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Snapshot:
    tree: str
    changed: list[str]
    ignored: list[str]
    too_large: list[str]


def snapshot(trees: Trees, folder: Path, tracked: str, skipped: Iterable[str] = ()) -> Snapshot:
    """The files in `folder`. Those in the tree `tracked` count even where an ignore rule matches them.

    Any other that is in `skipped`, or beneath a folder that is, is not even listed.
    """
    sizes = trees.sizes(tracked)
    submodules = [path for path, size in sizes.items() if size is None]  # only in a worktree that the agent added
    others = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={ignore_rule(p)}" for p in skipped))
    with trees.index(tracked) as index:
        git = Git(folder, index.env).with_env(GIT_DIR=trees.git.folder, GIT_WORK_TREE=folder)
        if respelt := _respelt(folder, sizes):
            git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(respelt))
        new = _untracked(git, others)
        large = too_large(_growths(folder, sizes, new))
        unread = {*submodules, *large}
        try:
            _add(git, sizes.keys() & unread, set(new) - unread)
        except GitError:
            taken = _add_misencoded(git, {*sizes, *new} - unread)
            _add(git, sizes.keys() & unread | taken, set(new) - unread - taken)
        ignored = git.fields(*others, "--ignored", "--directory")
        tree = git("write-tree")
    changes = trees.changes(tracked, tree)
    untouched = {
        path: old for path, (old, new) in changes.items() if _is_untouched(folder / path, old, new, sizes.get(path))
    }
    return Snapshot(
        trees.with_entries(tree, untouched) if untouched else tree,
        [printable(path) for path in changes if path not in untouched],
        list(map(printable, ignored)),
        list(map(printable, large)),
    )


def too_large(growths: dict[str, int]) -> list[str]:
    """The files to leave out so that the rest fit in a patch: those that grew by the most bytes."""
    ordered = sorted((max(growth, 0), path) for path, growth in growths.items())
    totals = accumulate(growth for growth, _ in ordered)
    return [path for (_, path), total in zip(ordered, totals, strict=True) if total > MOST_NEW_BYTES]


def ignore_rule(path: str) -> str:
    """The rule that matches this file or folder, and no other."""
    return "/" + re.sub(r"([^\w/])", r"\\\1", path)


def _add(git: Git, tracked_but_unread: set[str], new: set[str]) -> None:
    git("add", "--update", "--", *(f":(exclude,literal){path}" for path in tracked_but_unread))
    if new:
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_separated(sorted(new)))


def _add_misencoded(git: Git, paths: set[str]) -> set[str]:
    """Add, as they are, the files that git refuses for not being in their `working-tree-encoding`."""
    fields = git.fields("check-attr", "-z", "--stdin", "working-tree-encoding", stdin=nul_separated(paths))
    encoded = (path for path, encoding in zip(fields[::3], fields[2::3], strict=True) if encoding != "unspecified")
    top = git.folder.resolve()  # a link could lead out of the seal
    files = (path for path in encoded if (top / path).is_file() and (top / path).resolve() == top / path)
    refused = {path for path in files if git.maybe("hash-object", "-w", "--", path) is None}
    for path in refused:
        blob = git("hash-object", "-w", "--no-filters", "--", path)
        mode = "100755" if (git.folder / path).stat().st_mode & stat.S_IXUSR else "100644"
        git("update-index", "--add", "--replace", "--cacheinfo", mode, blob, path)
    return refused


def _is_untouched(file: Path, old: Entry | None, new: Entry | None, size: int | None) -> bool:
    """True if a file still has its committed bytes, and only git's conversion of line ends made it differ."""
    if not (old and new and old.is_file and old.mode == new.mode and file.lstat().st_size == size) or file.is_symlink():
        return False
    hashing = "sha1" if len(old.id) == 40 else "sha256"
    return hashlib.new(hashing, f"blob {size}\0".encode() + file.read_bytes()).hexdigest() == old.id


def _respelt(folder: Path, tracked: Collection[str]) -> list[str]:
    """Files whose names changed only in letter case. With `core.ignoreCase`, git would not see the new name."""

    @cache
    def names_in(parent: str) -> tuple[set[str], set[str]]:
        with suppress(OSError):
            names = {child.name for child in (folder / parent).iterdir()}
            return names, {name.lower() for name in names}
        return set(), set()

    @cache
    def is_respelt(path: str) -> bool:
        parent, _, name = path.rpartition("/")
        exact, lowered = names_in(parent)
        return (name not in exact and name.lower() in lowered) or (bool(parent) and is_respelt(parent))

    return list(filter(is_respelt, tracked))


def _growths(folder: Path, before: dict[str, int | None], new: list[str]) -> dict[str, int]:
    growths = {}
    for path in (*before, *new):
        with suppress(OSError):  # deleted
            growths[path] = (folder / path).lstat().st_size - (before.get(path) or 0)
    return growths


def _untracked(git: Git, command: tuple[str, ...]) -> list[str]:
    """List the new files, also those in nested repositories, which git enters only if the index has a file there."""
    opened: set[str] = set()
    while True:
        paths = git.fields(*command)
        nested = {path for path in paths if path.endswith("/")} - opened
        if not nested:
            return paths
        blob = git("hash-object", "-w", "--stdin")
        for folder in nested:
            git("update-index", "--add", "--replace", "--cacheinfo", "100644", blob, f"{folder}.placeholder")
        opened |= nested
