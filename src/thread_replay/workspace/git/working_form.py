"""A commit's files as a run sees them: filtered but not decrypted, and with the files of its submodules among them.

Workspaces, their patches, tests and reviews all use this working form. The stored form, with its pointers and its links
to submodules, is met only in what comes from the user's repository or goes back there.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from thread_replay.records.tasks import Baseline, Task
from thread_replay.workspace.git.checkouts import Checkout
from thread_replay.workspace.git.filters import Filters
from thread_replay.workspace.git.trees import Files, Trees


@dataclass(frozen=True)
class WorkingForm:
    checkout: Checkout
    commit: str
    trees: Trees
    """A scratch repository with the checkout's settings, which borrows its objects and those of its submodules."""
    restored: str
    """The commit with the baseline's uncommitted changes, as they were recorded."""
    decrypted: Collection[str] = ()

    @classmethod
    @contextmanager
    def of(cls, checkout: Checkout, baseline: Baseline, parent: Path | None = None) -> Iterator[WorkingForm]:
        """Open a baseline's working form for the block. Its scratch repositories are made in `parent`."""
        with Trees.temporary(checkout.hashing, parent) as trees:
            checkout.lend_to(trees)
            commit = baseline.commit or trees.git("commit-tree", "-m", "Start", trees.empty())
            patch = baseline.patch_path.read_bytes() if baseline.patch_path else b""
            yield cls(checkout, commit, trees, trees.with_patch(commit, patch) if patch else commit, baseline.decrypted)

    @cached_property
    def filters(self) -> Filters:
        return Filters(self.checkout, self.trees, self.commit, self.restored, self.decrypted)

    @cached_property
    def stored(self) -> Files:
        return self.trees.files(self.commit)

    @cached_property
    def smudged(self) -> Files:
        """The commit's own files whose working form differs."""
        return {path: entry for path, entry in self.filters.smudged(self.stored).items() if entry != self.stored[path]}

    @cached_property
    def submodules(self) -> dict[str, WorkingForm | None]:
        """Each submodule's working form, by path. None where the user has no copy with the pinned commit."""
        pins = {path: entry.id for path, entry in self.stored.items() if entry.is_submodule}
        return {path: self._submodule(self.commit, path, commit) for path, commit in pins.items()}

    @cached_property
    def committed(self) -> Files:
        files = {path: entry for path, entry in (self.stored | self.smudged).items() if not entry.is_submodule}
        for path, submodule in self.submodules.items():
            files |= _beneath(path, submodule.committed if submodule else {})
        return files

    @cached_property
    def baseline(self) -> Files:
        return self._changed(self.committed, self.commit, self.restored)

    def with_recorded(self, patch: bytes) -> Files:
        """The baseline with a patch that was made from the user's commits or from a transcript, as a reference is."""
        return self._changed(self.baseline, self.restored, self.trees.with_patch(self.restored, patch))

    @property
    def has_encryption(self) -> bool:
        return any(form.filters.encrypting for _, form in self.walk())

    def encrypted(self, files: Files, *trees: str) -> set[str]:
        """The paths among `files` that are marked for encryption: here, in a submodule, or in one of `trees`."""
        found = self.filters.encrypted(files, *trees)
        for folder, submodule in self.submodules.items():
            if submodule:
                found |= {f"{folder}/{path}" for path in submodule.encrypted(within(folder, files))}
        return found

    def tree(self, files: Files) -> str:
        differing = {path: entry for path, entry in files.items() if self.stored.get(path) != entry}
        return self.trees.with_entries(self.commit, dict.fromkeys(self.stored.keys() - files.keys()) | differing)

    def walk(self, path: str = "") -> Iterator[tuple[str, WorkingForm]]:
        """Itself and its submodules at any depth, parents first, each after its path with a closing slash."""
        yield path, self
        for name, submodule in self.submodules.items():
            if submodule:
                yield from submodule.walk(f"{path}{name}/")

    def _submodule(self, tree: str, path: str, commit: str) -> WorkingForm | None:
        checkout = self.checkout.submodule(path, submodule_names(self.trees, tree).get(path), commit)
        if checkout is None:
            return None
        trees = self.trees.sharing_objects()
        checkout.lend_to(trees)
        decrypted = [name.removeprefix(f"{path}/") for name in self.decrypted if name.startswith(f"{path}/")]
        return WorkingForm(checkout, commit, trees, commit, decrypted)

    def _changed(self, files: Files, before: str, after: str) -> Files:
        """`files` with the changes between two recorded trees, but for plain text that must stay encrypted."""
        if before == after:
            return files
        changes = self.trees.changes(before, after)
        # A transcript shows working files. So only content that the user's repository holds can be in stored form.
        written = {path: new for path, (_, new) in changes.items() if new and not new.is_submodule}
        stored = self.filters.already_stored(written) if self.filters.may_apply or self.has_encryption else {}
        if self.has_encryption:
            for path in self.encrypted(written).difference(stored, self.decrypted):
                del written[path], changes[path]
        written |= self.filters.smudged(stored)
        files = {path: entry for path, entry in files.items() if path not in changes} | written
        for path, (old, new) in changes.items():
            if new and new.is_submodule:
                if moved := self._submodule(after, path, new.id):
                    files = _without(path, files) | _beneath(path, moved.committed)
            elif old and old.is_submodule and not within(path, written):  # or else a thread wrote inside it
                files = _without(path, files)
        return files


@contextmanager
def working_form_of(task: Task, env: Mapping[str, str]) -> Iterator[WorkingForm]:
    """Open a task's working form, also where it starts in an empty folder and has no repository."""
    assert task.baseline
    with ExitStack() as stack:
        exists = task.repo and (task.repo / ".git").exists()
        repo = task.repo if task.repo and exists else stack.enter_context(Trees.temporary("sha1")).git.folder
        yield stack.enter_context(WorkingForm.of(Checkout.read(repo, env), task.baseline))


def working_patch(task: Task, recorded: Path, env: Mapping[str, str]) -> bytes:
    """A reference's patch as a run would have made it."""
    assert task.baseline
    if task.repo is None or not (task.repo / ".git").exists():
        return recorded.read_bytes()
    with WorkingForm.of(Checkout.read(task.repo, env), task.baseline) as form:
        return form.trees.diff(form.tree(form.baseline), form.tree(form.with_recorded(recorded.read_bytes())))


def submodule_names(trees: Trees, tree: str) -> dict[str, str]:
    """The name that .gitmodules gives each submodule, by path."""
    listed = trees.git.maybe("config", "-z", f"--blob={tree}:.gitmodules", "--get-regexp", r"\.path$") or ""
    pairs = (entry.partition("\n") for entry in listed.split("\0")[:-1])
    return {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in pairs}


def within(folder: str, files: Files) -> Files:
    """The files in a folder, by their paths from there."""
    return {path[len(folder) + 1 :]: entry for path, entry in files.items() if path.startswith(f"{folder}/")}


def _beneath(folder: str, files: Files) -> Files:
    return {f"{folder}/{path}": entry for path, entry in files.items()}


def _without(folder: str, files: Files) -> Files:
    return {path: entry for path, entry in files.items() if not path.startswith(f"{folder}/")}
