"""Read a folder into a git tree without trusting it.

An agent can write its workspace's git config, and `git add` there would run the hooks, filters and monitors that it
names. So the folder is only ever the work tree of a repository that the agent could not reach.
"""

from dataclasses import dataclass
from pathlib import Path

from thread_replay.workspace.git import Git, printable
from thread_replay.workspace.trees import SUBMODULE, Trees


@dataclass(frozen=True)
class Snapshot:
    tree: str
    ignored: list[str]


def snapshot(trees: Trees, folder: Path, tracked: str) -> Snapshot:
    """The files in `folder`. Those in the tree `tracked` count even where .gitignore matches them."""
    submodules = [f":(exclude,literal){path}" for path, mode in trees.modes(tracked).items() if mode == SUBMODULE]
    with trees.index(tracked) as index:
        git = Git(folder, index.env).with_env(GIT_DIR=trees.git.folder, GIT_WORK_TREE=folder)
        _open_nested_repositories(git)
        git("add", "--all", "--", ".", *submodules)
        ignored = git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return Snapshot(git("write-tree"), [printable(path) for path in ignored])


def _open_nested_repositories(git: Git) -> None:
    """Git descends into a nested repository only when the index has an entry beneath it."""
    opened: set[str] = set()
    while (
        nested := {p for p in git.fields("ls-files", "-z", "--others", "--exclude-standard") if p[-1] == "/"} - opened
    ):
        blob = git("hash-object", "-w", "--stdin")
        for folder in nested:
            git("update-index", "--add", "--replace", "--cacheinfo", "100644", blob, f"{folder}.placeholder")
        opened |= nested
