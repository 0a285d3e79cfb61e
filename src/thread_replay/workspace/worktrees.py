"""A workspace: one run's worktree, in a repository of its own that borrows the objects of a base."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from thread_replay.records.base import Stored
from thread_replay.records.files import read_record, write_bytes, write_record
from thread_replay.workspace.bases import Base
from thread_replay.workspace.git import Git, copy_without_objects
from thread_replay.workspace.snapshots import snapshot
from thread_replay.workspace.trees import Trees

_AGENT_GIT_CONFIG = f"""
[core]
hooksPath = {os.devnull}
[commit]
gpgsign = false
[tag]
gpgsign = false
[user]
name = Agent
email = agent@localhost
"""


@dataclass(frozen=True)
class Capture:
    patch: bytes
    files: list[str]
    tree: str
    ignored: list[str]
    too_large: list[str]


class Workspace(Stored):
    """Saved beside what it describes, so that a patch can still be captured after a crash.

    slot/            all that the agent can write: the worktree, its repository, a home and a temporary folder
    folder/trees/    our own repository, for reading the worktree
    """

    folder: Path
    slot: Path | None = Field(None, description="Missing in the first release, which worked in folder/open.")
    borrowed: list[Path] = Field(default_factory=list, description="Other slots, which the agent may only read.")
    name: str
    baseline_tree: str
    prepared_tree: str
    prepared_ignored: list[str]
    included: list[str] = Field(default_factory=list, description="Untracked files of the user's, maybe secret.")

    @classmethod
    def create(cls, folder: Path, slot: Path, base: Base, name: str, branch: str = "main") -> Workspace:
        workspace = cls(
            folder=folder, slot=slot, name=name, baseline_tree=base.tree, prepared_tree=base.tree, prepared_ignored=[]
        )
        workspace.temporary.mkdir(parents=True)
        workspace.borrowed.append(base.folder)
        copy_without_objects(base.folder, workspace.repository)
        with (workspace.repository / "config").open("a") as config:
            config.write(_AGENT_GIT_CONFIG)
        Git(workspace.repository)(
            "worktree", "add", "--quiet", "--no-checkout", "-b", branch, workspace.root, base.commit
        )
        Git(workspace.root).check_out(base.tree, base.commit)
        copy_without_objects(base.folder, folder / "trees")
        workspace._save()
        return workspace

    @classmethod
    def find(cls, folder: Path) -> Workspace | None:
        path = folder / "workspace.json"
        return read_record(path, cls) if path.exists() else None

    @property
    def reachable(self) -> Path:
        return self.slot or self.folder / "open"

    @property
    def root(self) -> Path:
        return self.reachable / "work" / self.name

    @property
    def repository(self) -> Path:
        return self.reachable / "git"

    @property
    def temporary(self) -> Path:
        return self.reachable / "tmp"

    @property
    def trees(self) -> Trees:
        return Trees(Git(self.folder / "trees"))

    @property
    def git_folders(self) -> list[Path]:
        return [self.repository, *self.repository.glob("worktrees/*")]

    def check_intact(self) -> None:
        """An agent can swap its folders for links, and following one would open a denied folder."""
        for path in (self.root, self.temporary, *self.git_folders):
            if path.resolve() != self.reachable.parent.resolve() / path.relative_to(self.reachable.parent):
                raise OSError(f"{path} was replaced by a link.")

    def mark_prepared(self, included: Iterable[str] = ()) -> None:
        """Leave all that has changed so far out of the patch. The `included` files stay out, even once edited."""
        prepared = snapshot(self.trees, self.root, self.baseline_tree)
        self.prepared_tree, self.prepared_ignored = prepared.tree, prepared.ignored
        if wanted := set(included):
            self.included = sorted(wanted - self.trees.sizes(self.baseline_tree).keys())
            literal = (re.sub(r"([^\w/])", r"\\\1", path) for path in self.included)
            write_bytes(self.repository / "info/exclude", os.fsencode("".join(f"/{path}\n" for path in literal)))
        self._save()

    def capture(self) -> Capture:
        """The agent's work as a patch against the baseline, committed or not."""
        trees = self.trees
        self.check_intact()
        self.root.mkdir(parents=True, exist_ok=True)
        found = snapshot(trees, self.root, self.prepared_tree)
        tree = found.tree
        if self.prepared_tree != self.baseline_tree:
            tree = trees.with_changes(self.baseline_tree, self.prepared_tree, tree, lambda p: p not in self.included)
        ignored = sorted(set(found.ignored) - set(self.prepared_ignored))
        return Capture(
            trees.diff(self.baseline_tree, tree),
            trees.changed_files(self.baseline_tree, tree),
            tree,
            ignored,
            found.too_large,
        )

    def _save(self) -> None:
        write_record(self.folder / "workspace.json", self)
