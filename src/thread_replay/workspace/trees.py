"""Build and compare git trees in a repository of our own, which borrows another's objects and never writes there."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from thread_replay.workspace.git import Git, GitError, borrow_objects, init_bare, printable

SUBMODULE = "160000"


@dataclass(frozen=True)
class Trees:
    """Every `tree` argument may also be a commit."""

    git: Git

    @classmethod
    def create(cls, folder: Path, borrow_from: Path | None) -> Trees:
        git = init_bare(folder, borrow_from)
        if borrow_from:
            borrow_objects(folder, Git(borrow_from).common_folder())
        return cls(git)

    @classmethod
    @contextmanager
    def scratch(cls, borrow_from: Path | None) -> Iterator[Trees]:
        with tempfile.TemporaryDirectory() as folder:
            yield cls.create(Path(folder), borrow_from)

    def empty(self) -> str:
        return self.git("mktree")

    def read(self, tree: str, path: str) -> bytes | None:
        try:
            return self.git.raw("cat-file", "blob", f"{tree}:{path}")
        except GitError:
            return None

    def sizes(self, tree: str) -> dict[str, int | None]:
        """In bytes. A submodule has none."""
        entries = (entry.split("\t", 1) for entry in self.git.fields("ls-tree", "-r", "-z", "--long", tree))
        return {path: None if meta.startswith(SUBMODULE) else int(meta.split()[3]) for meta, path in entries}

    def with_changes(self, tree: str, before: str, after: str, only: Callable[[str], bool] = bool) -> str:
        """`tree`, taking from `after` each file that differs between `before` and `after`."""
        fields = self.git.fields("diff-tree", "-r", "-z", before, after)
        changes = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        entries = (os.fsencode(f"{meta[1]} {meta[3]}\t{path}\0") for meta, path in changes if only(path))
        with self.index(tree) as git:
            git("update-index", "-z", "--index-info", stdin=b"".join(entries))
            return git("write-tree")

    def with_patch(self, tree: str, patch: bytes) -> str:
        if not patch:
            return self.git("rev-parse", f"{tree}^{{tree}}")
        with self.index(tree) as git:
            git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
            return git("write-tree")

    def diff(self, before: str, after: str) -> bytes:
        return self.git.raw("diff-tree", "-r", "-p", "--binary", "--full-index", "-M", before, after)

    def changed_files(self, before: str, after: str) -> list[str]:
        return [printable(path) for path in self.git.fields("diff-tree", "-r", "-z", "--name-only", before, after)]

    @contextmanager
    def index(self, tree: str) -> Iterator[Git]:
        """Git with a throwaway index that holds `tree`."""
        with tempfile.TemporaryDirectory(dir=self.git.folder) as folder:
            git = self.git.with_env(GIT_INDEX_FILE=Path(folder, "index"))
            git("read-tree", tree)
            yield git
