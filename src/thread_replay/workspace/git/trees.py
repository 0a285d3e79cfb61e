"""Build and compare git trees in a repository of our own, which borrows another's objects and never writes there."""

from __future__ import annotations

import io
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from thread_replay.workspace.git.commands import Git, GitError, borrow_objects, init_bare, nul_separated, printable

SUBMODULE = "160000"


@dataclass(frozen=True)
class Entry:
    """A file, a link or a submodule in a tree."""

    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE

    @staticmethod
    def listing(entries: Mapping[str, Entry]) -> bytes:
        """The entries as `git update-index --index-info` reads them."""
        return nul_separated(f"{entry.mode} {entry.id}\t{path}" for path, entry in entries.items())


Files = dict[str, Entry]
"""A tree's entries, by path."""


@dataclass(frozen=True)
class Trees:
    """Operations on the trees of one repository. Every `tree` argument may also be a commit."""

    git: Git

    @classmethod
    def create(cls, folder: Path, borrow_from: Path | None) -> Trees:
        git = init_bare(folder, Git(borrow_from).hashing() if borrow_from else "sha1")
        if borrow_from:
            borrow_objects(folder, Git(borrow_from).common_folder())
        return cls(git)

    @classmethod
    @contextmanager
    def scratch(cls, borrow_from: Path | None) -> Iterator[Trees]:
        with tempfile.TemporaryDirectory() as folder:
            yield cls.create(Path(folder), borrow_from)

    @classmethod
    @contextmanager
    def temporary(cls, hashing: str, parent: Path | None = None) -> Iterator[Trees]:
        """An empty repository in `parent`, for as long as the block lasts."""
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            yield cls(init_bare(Path(folder), hashing))

    def sharing_objects(self) -> Trees:
        """A repository inside this one that reads and writes the same objects, and has settings of its own."""
        git = init_bare(Path(tempfile.mkdtemp(dir=self.git.folder)), self.git.hashing())
        shutil.rmtree(git.folder / "objects")
        (git.folder / "objects").symlink_to((self.git.folder / "objects").resolve())
        return Trees(git)

    def empty(self) -> str:
        return self.git("mktree")

    def read(self, tree: str, path: str) -> bytes | None:
        try:
            return self.git.raw("cat-file", "blob", f"{tree}:{path}")
        except GitError:
            return None

    def sizes(self, tree: str) -> dict[str, int | None]:
        """Each file's size in bytes, by path. A submodule has none."""
        entries = (entry.split("\t", 1) for entry in self.git.fields("ls-tree", "-r", "-z", "--long", tree))
        return {path: None if meta.startswith(SUBMODULE) else int(meta.split()[3]) for meta, path in entries}

    def files(self, tree: str) -> Files:
        entries = (entry.split("\t", 1) for entry in self.git.fields("ls-tree", "-r", "-z", tree))
        return {path: Entry(*meta.split()[::2]) for meta, path in entries}

    def contents(self, blobs: Iterable[str]) -> dict[str, bytes]:
        wanted = set(blobs)
        asked = "".join(f"{blob}\n" for blob in wanted).encode()
        answers = io.BytesIO(self.git.raw("cat-file", "--batch=%(objectsize)", stdin=asked) if wanted else b"")
        return {blob: answers.read(int(answers.readline()) + 1)[:-1] for blob in wanted}

    def changes(self, before: str, after: str) -> dict[str, tuple[Entry | None, Entry | None]]:
        """Each path that differs, with what it was and what it is."""

        def entry(mode: str, name: str) -> Entry | None:
            return Entry(mode, name) if int(mode) else None

        fields = self.git.fields("diff-tree", "-r", "-z", before, after)
        rows = zip((meta[1:].split() for meta in fields[::2]), fields[1::2], strict=True)
        return {path: (entry(meta[0], meta[2]), entry(meta[1], meta[3])) for meta, path in rows}

    def with_entries(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """`tree` with these entries. None deletes."""
        if not entries:
            return self.git("rev-parse", f"{tree}^{{tree}}")
        kept = {path: entry for path, entry in entries.items() if entry}
        with self.index(tree) as git:
            if deleted := entries.keys() - kept.keys():
                no_object = Entry("0", "0" * len(git("rev-parse", tree)))
                kept = dict.fromkeys(deleted, no_object) | kept
            git("update-index", "-z", "--index-info", stdin=Entry.listing(kept))
            return git("write-tree")

    def with_changes(self, tree: str, before: str, after: str, only: Callable[[str], bool] = bool) -> str:
        """`tree`, taking from `after` each file that differs between `before` and `after`."""
        changes = self.changes(before, after)
        return self.with_entries(tree, {path: new for path, (_, new) in changes.items() if only(path)})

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

    def write(self, before: str, after: str, folder: Path) -> None:
        """Turn the files of `before` in `folder` into those of `after`, leaving all others alone."""
        if before == after:
            return
        changes = self.changes(before, after)
        deleted = [path for path, (_, new) in changes.items() if new is None]
        written = [path for path, (_, new) in changes.items() if new]
        with self.index(before) as index:
            git = Git(folder, index.env).with_env(
                GIT_DIR=self.git.folder, GIT_WORK_TREE=folder, GIT_LITERAL_PATHSPECS="1"
            )
            for paths in filter(None, (deleted, written)):  # in turn, since on a Mac two names can be one file
                options = ("--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
                git("restore", f"--source={after}", *options, stdin=nul_separated(paths))

    @contextmanager
    def index(self, tree: str) -> Iterator[Git]:
        """Git with a throwaway index that holds `tree`."""
        with tempfile.TemporaryDirectory(dir=self.git.folder) as folder:
            git = self.git.with_env(GIT_INDEX_FILE=Path(folder, "index"))
            git("read-tree", tree)
            yield git
