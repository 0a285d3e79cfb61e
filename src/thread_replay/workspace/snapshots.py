"""Read a folder into a git tree without trusting it.

An agent can write its workspace's git config, and `git add` there would run the hooks, filters and monitors that it
names. So the folder is only ever the work tree of a repository that the agent could not reach, and that has no filter.
"""

import hashlib
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

from thread_replay.workspace.git import Git, nul_separated, printable
from thread_replay.workspace.trees import Entry, Trees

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
    submodules = [path for path, size in sizes.items() if size is None]  # only in the first release's workspaces
    others = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={ignore_rule(p)}" for p in skipped))
    with trees.index(tracked) as index:
        git = Git(folder, index.env).with_env(GIT_DIR=trees.git.folder, GIT_WORK_TREE=folder)
        if respelt := _respelt(folder, sizes):
            git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(respelt))
        new = _untracked(git, others)
        too_large = _too_large(folder, sizes, new)
        unread = (*submodules, *(path for path in too_large if path in sizes))
        git("add", "--update", "--", *(f":(exclude,literal){path}" for path in unread))
        if added := set(new) - set(too_large):
            git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_separated(sorted(added)))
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
        list(map(printable, too_large)),
    )


def ignore_rule(path: str) -> str:
    """The rule that matches this file or folder, and no other."""
    return "/" + re.sub(r"([^\w/])", r"\\\1", path)


def _is_untouched(file: Path, old: Entry | None, new: Entry | None, size: int | None) -> bool:
    """Git would renormalise a file that was committed against its attributes, as with CRLF. That is no one's work."""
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


def _too_large(folder: Path, before: dict[str, int | None], new: list[str]) -> list[str]:
    """The files that grew the most, until the rest fit in a patch."""
    growths = []
    for path in (*before, *new):
        with suppress(OSError):  # deleted
            growths.append((max((folder / path).lstat().st_size - (before.get(path) or 0), 0), path))
    growths.sort()
    totals = accumulate(growth for growth, _ in growths)
    return [path for (_, path), total in zip(growths, totals, strict=True) if total > MOST_NEW_BYTES]


def _untracked(git: Git, command: tuple[str, ...]) -> list[str]:
    """Also inside nested repositories, into which git descends only when the index has an entry beneath them."""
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
