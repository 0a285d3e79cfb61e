"""A task's files as they may leave this machine: without history, and without what looks like a secret.

History could hold the answer or a deleted key, and a copy for each task would grow with the square of their count.
"""

import io
import tarfile
from dataclasses import dataclass, field

from thread_replay.records.outcomes import known_reference
from thread_replay.records.tasks import Task
from thread_replay.scoring.tests.weakening import is_test
from thread_replay.secrets import masked, named_like_a_secret
from thread_replay.workspace.git.commands import printable
from thread_replay.workspace.git.trees import Entry, Files, Trees
from thread_replay.workspace.git.working_form import WorkingForm


@dataclass(frozen=True)
class Snapshot:
    bundle: bytes
    """Two commits: the start commit's files, and on top of it the uncommitted ones."""
    reference_patch: bytes | None
    reference_tests: bytes | None
    """A tar archive of the test files that the reference added or changed."""
    left_out: set[str]
    masked: set[str]


@dataclass
class Snapshots:
    """Takes the snapshots of one export. It blocks."""

    _masked_contents: dict[str, bytes | None] = field(default_factory=dict)
    """Each blob's masked content, or None if it has no secret. A file is searched once, however many tasks have it."""

    def take(self, task: Task, form: WorkingForm) -> Snapshot:
        trees, known = form.trees, known_reference(task)
        versions = [form.committed, form.baseline]
        if known:
            versions.append(form.with_recorded(known.patch_path.read_bytes()) if known.patch_path else form.baseline)
        paths = {path: entry for files in versions for path, entry in files.items()}
        left_out = set(filter(named_like_a_secret, paths)) | form.encrypted(paths)
        kept = [{path: entry for path, entry in files.items() if path not in left_out} for files in versions]
        safe = [self._with_masks(trees, files) for files in kept]
        committed, baseline, *reference = map(form.tree, safe)
        changed = {path for old, new in zip(kept, safe, strict=True) for path in old if old[path] != new[path]}
        return Snapshot(
            bundle=_bundle(trees, committed, baseline),
            reference_patch=trees.diff(baseline, reference[0]) if reference else None,
            reference_tests=_new_tests(trees, safe[1], safe[2]) if reference else None,
            left_out=set(map(printable, left_out)),
            masked=set(map(printable, changed)),
        )

    def _with_masks(self, trees: Trees, files: Files) -> Files:
        unseen = {entry.id for entry in files.values()} - self._masked_contents.keys()
        self._masked_contents |= {blob: _masked(content) for blob, content in trees.contents(unseen).items()}
        return files | {
            path: Entry(entry.mode, trees.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content))
            for path, entry in files.items()
            if (content := self._masked_contents[entry.id])
        }


def _masked(content: bytes) -> bytes | None:
    if b"\0" in content:  # binary
        return None
    safe = masked(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    return None if safe == content else safe


def _bundle(trees: Trees, committed: str, baseline: str) -> bytes:
    start = trees.git("commit-tree", "-m", "Start", committed)
    trees.git("update-ref", "refs/heads/main", trees.git("commit-tree", "-m", "Uncommitted", "-p", start, baseline))
    return trees.git.raw("bundle", "create", "--quiet", "-", "main")


def _new_tests(trees: Trees, baseline: Files, reference: Files) -> bytes | None:
    tests = {p: entry for p, entry in reference.items() if entry != baseline.get(p) and entry.is_file and is_test(p)}
    if not tests:
        return None
    contents, archive = trees.contents(entry.id for entry in tests.values()), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for path, entry in tests.items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(contents[entry.id]), int(entry.mode[-3:], 8)
            tar.addfile(member, io.BytesIO(contents[entry.id]))
    return archive.getvalue()
