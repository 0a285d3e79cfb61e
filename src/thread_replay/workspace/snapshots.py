"""Read a folder into a git tree without trusting it.

An agent can write its workspace's git config, and `git add` there would run the hooks, filters and monitors that it
names. So the folder is only ever the work tree of a repository that the agent could not reach.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from thread_replay.workspace.git import Git, printable
from thread_replay.workspace.trees import Trees

MOST_NEW_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Snapshot:
    tree: str
    ignored: list[str]
    too_large: list[str]


def snapshot(trees: Trees, folder: Path, tracked: str) -> Snapshot:
    """The files in `folder`. Those in the tree `tracked` count even where .gitignore matches them."""
    sizes = trees.sizes(tracked)
    submodules = [path for path, size in sizes.items() if size is None]
    with trees.index(tracked) as index:
        git = Git(folder, index.env).with_env(GIT_DIR=trees.git.folder, GIT_WORK_TREE=folder)
        too_large = _too_large(git, sizes, _untracked(git))
        git("add", "--all", "--", ".", *(f":(exclude,literal){path}" for path in (*submodules, *too_large)))
        ignored = git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return Snapshot(git("write-tree"), list(map(printable, ignored)), list(map(printable, too_large)))


def _too_large(git: Git, before: dict[str, int | None], new: list[str]) -> list[str]:
    """The files that grew the most, until the rest fit in a patch."""
    growths = []
    for path in (*before, *new):
        with suppress(OSError):  # deleted
            growths.append((max((git.folder / path).lstat().st_size - (before.get(path) or 0), 0), path))
    growths.sort()
    totals = accumulate(growth for growth, _ in growths)
    return [path for (_, path), total in zip(growths, totals, strict=True) if total > MOST_NEW_BYTES]


def _untracked(git: Git) -> list[str]:
    """Also inside nested repositories, into which git descends only when the index has an entry beneath them."""
    opened: set[str] = set()
    while True:
        paths = git.fields("ls-files", "-z", "--others", "--exclude-standard")
        nested = {path for path in paths if path.endswith("/")} - opened
        if not nested:
            return paths
        blob = git("hash-object", "-w", "--stdin")
        for folder in nested:
            git("update-index", "--add", "--replace", "--cacheinfo", "100644", blob, f"{folder}.placeholder")
        opened |= nested
