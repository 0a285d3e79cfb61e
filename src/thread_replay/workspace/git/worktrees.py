"""A workspace: one run's worktree, in a repository of its own that borrows the objects of a base."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from thread_replay.records.base import Stored
from thread_replay.storage.files import read_record, write_record
from thread_replay.workspace.git.bases import Base
from thread_replay.workspace.git.commands import Git, copy_without_objects
from thread_replay.workspace.git.elsewhere import AgentRepository, whole_work
from thread_replay.workspace.git.settings import add_config
from thread_replay.workspace.git.snapshots import ignore_rule, snapshot
from thread_replay.workspace.git.trees import Trees

_AGENT_GIT_CONFIG = (
    ("core.hooksPath", os.devnull),
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
    ("user.name", "Agent"),
    ("user.email", "agent@localhost"),
)


@dataclass(frozen=True)
class Capture:
    patch: bytes
    files: list[str]
    tree: str
    ignored: list[str]
    too_large: list[str]


class Workspace(Stored):
    """The folders of one run. The record is saved with them, so that a patch can still be captured after a crash.

    The `slot` holds all that the agent can write: the worktree, its repository, a home and a temporary folder. `folder`
    is out of its reach, and holds our own repository for reading the worktree.
    """

    folder: Path
    slot: Path
    borrowed: list[Path] = Field(default_factory=list, description="Other slots, which the agent may only read.")
    name: str
    baseline_tree: str
    prepared_tree: str
    prepared_ignored: list[str]
    included: list[str] = Field(
        default_factory=list, description="Untracked files of the user's, maybe secret, and folders of dependencies."
    )
    submodules: list[str] = Field(default_factory=list)

    @classmethod
    def create(cls, folder: Path, slot: Path, base: Base, name: str, branch: str | None = None) -> Workspace:
        workspace = cls(
            folder=folder,
            slot=slot,
            borrowed=[base.folder],
            name=name,
            baseline_tree=base.tree,
            prepared_tree=base.tree,
            prepared_ignored=[],
            submodules=list(base.submodules),
        )
        root = workspace.root
        workspace.temporary.mkdir(parents=True)
        copy_without_objects(base.folder, folder / "trees")
        git = _agents_copy(base.folder, workspace.repository)
        git("worktree", "add", "--quiet", "--no-checkout", "-b", branch or base.branch, root, base.commit)
        Git(root).check_out()
        for path, repository in base.submodules.items():
            if repository:
                _agents_copy(repository, root / path / ".git")
                Git(root / path).check_out()
        workspace.trees.write(base.committed_tree, base.tree, root)
        workspace._save()
        return workspace

    @classmethod
    def empty(cls, folder: Path, slot: Path) -> Workspace:
        """A workspace without a repository, for trying the sandbox."""
        workspace = cls(folder=folder, slot=slot, name="empty", baseline_tree="", prepared_tree="", prepared_ignored=[])
        for path in (workspace.root, workspace.temporary):
            path.mkdir(parents=True)
        return workspace

    @classmethod
    def find(cls, folder: Path) -> Workspace | None:
        path = folder / "workspace.json"
        return read_record(path, cls) if path.exists() else None

    @property
    def root(self) -> Path:
        return self.slot / "work" / self.name

    @property
    def repository(self) -> Path:
        return self.slot / "git"

    @property
    def temporary(self) -> Path:
        return self.slot / "tmp"

    @property
    def home(self) -> Path:
        return self.slot / "home"

    @property
    def environment_script(self) -> Path:
        return self.slot / "environment.sh"

    @property
    def trees(self) -> Trees:
        return Trees(Git(self.folder / "trees"))

    @property
    def git_folders(self) -> list[Path]:
        return [self.repository, *self.repository.glob("worktrees/*")]

    def check_intact(self) -> None:
        """Raise OSError if the agent has swapped one of its folders for a link, which could open a denied folder."""
        for path in (self.root, self.temporary, *self.git_folders):
            if path.resolve() != self.slot.parent.resolve() / path.relative_to(self.slot.parent):
                raise OSError(f"{path} was replaced by a link.")

    def mark_prepared(self, included: Iterable[str] = ()) -> None:
        """Leave all that has changed so far out of the patch.

        The `included` files and folders stay out even once edited, are never read, and do not show in `git status`.
        """
        wanted = {path.rstrip("/") for path in included}
        if wanted and (added := sorted(wanted - self.trees.sizes(self.baseline_tree).keys() - set(self.included))):
            self.included += added
            self._hide_from_status(added)
        prepared = snapshot(self.trees, self.root, self.baseline_tree, self.included)
        self.prepared_tree, self.prepared_ignored = prepared.tree, prepared.ignored
        self._save()

    def capture(self) -> Capture:
        """The agent's work as a patch against the baseline, committed or not, and wherever in its repository."""
        trees = self.trees
        self.check_intact()
        self.root.mkdir(parents=True, exist_ok=True)
        theirs = AgentRepository(self.repository.resolve(), self.slot.resolve())
        found = whole_work(trees, theirs, self.root.resolve(), self.prepared_tree, self.included)
        tree, files = found.tree, found.changed
        if self.prepared_tree != self.baseline_tree:
            tree = trees.with_changes(self.baseline_tree, self.prepared_tree, tree, lambda p: p not in self.included)
            files = trees.changed_files(self.baseline_tree, tree)
        ignored = sorted(set(found.ignored) - set(self.prepared_ignored))
        return Capture(trees.diff(self.baseline_tree, tree), files, tree, ignored, found.too_large)

    def _hide_from_status(self, paths: list[str]) -> None:
        lists = {"": self.repository} | {f"{path}/": self.root / path / ".git" for path in self.submodules}
        for prefix, git_folder in lists.items():
            file = git_folder / "info/exclude"
            rules = "".join(f"{ignore_rule(path.removeprefix(prefix))}\n" for path in paths if path.startswith(prefix))
            # An install script may have left a link in the way, which would lead out of the slot.
            if rules and git_folder.is_dir() and file.resolve().is_relative_to(self.slot.resolve()):
                file.parent.mkdir(exist_ok=True)
                with file.open("ab") as exclude:
                    exclude.write(os.fsencode(rules))

    def _save(self) -> None:
        write_record(self.folder / "workspace.json", self)


def _agents_copy(repository: Path, copy: Path) -> Git:
    git = copy_without_objects(repository, copy)
    add_config(copy, _AGENT_GIT_CONFIG)
    return git
