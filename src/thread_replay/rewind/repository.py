"""Questions about a repository's history, asked in batches. New objects go to a scratch repository beside it."""

from __future__ import annotations

import hashlib
import math
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from thread_replay.storage.files import keep_blob
from thread_replay.workspace.git.commands import Git, GitError
from thread_replay.workspace.git.trees import SUBMODULE, Trees

LARGEST_TEXT = 2**22
DAY = 86_400
READ_AHEAD = 21 * DAY
_OPAQUE = "\0"

Files = dict[str, str | None]
"""Text by path, with LF line ends, or None where there is no file. A binary file is a stand-in that names its blob."""


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    parent: str | None
    is_merge: bool
    authored: int
    committed: int
    subject: str

    @property
    def is_stash(self) -> bool:
        return bool(re.match(r"(WIP on|On|index on|untracked files on) [^:]+: ", self.subject))


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class ReflogEntry:
    old: str
    new: str
    at: int
    message: str


class Repository:
    """Answers questions about one repository, and remembers the answers."""

    def __init__(self, folder: Path | None, trees: Trees) -> None:
        self.trees = trees
        self.git = Git(folder) if folder else trees.git
        self._blobs: dict[tuple[str, str], str | None] = {}
        self._texts: dict[str | None, str | None] = {None: None}
        self._crlf: set[str] = set()
        self._lost: set[str | None] = set()
        self._committed: dict[tuple[str, str | None], str] = {}
        self._sizes: dict[str, int] = {}
        self._named: dict[str, Commit] = {}
        self._period: tuple[float, float] = (math.inf, -math.inf)
        self._in_period: list[Commit] = []
        self._changes: dict[str, list[Change]] = {}
        self._listing: tuple[str, dict[str, str]] = ("", {})
        self.moved_submodules: dict[str, set[str]] = defaultdict(set)
        """By commit, the submodules that `changes` left out."""
        self._reflogs: dict[str, list[ReflogEntry]] = {}

    @cached_property
    def is_shallow(self) -> bool:
        return (self.git.common_folder() / "shallow").exists()

    def commits(self, *revisions: str) -> list[Commit]:
        """What `git rev-list` finds. Revisions that do not exist find nothing."""
        listed = self.git.maybe("rev-list", "--ignore-missing", "--format=%x00%H%x00%P%x00%at%x00%ct%x00%s", *revisions)
        records = (line.split("\0", 5)[1:] for line in (listed or "").split("\n") if line.startswith("\0"))
        return [
            Commit(name, parents.partition(" ")[0] or None, " " in parents, int(made or 0), int(stored or 0), subject)
            for name, parents, made, stored, subject in records
        ]

    def stored_between(self, first: float, last: float) -> list[Commit]:
        """The commits of any branch or reflog with a committer's time in that period, latest first, without stashes.

        A wider period is read and kept, so that the turns of a thread do not each walk the history.
        """
        if first < self._period[0] or last > self._period[1]:
            self._period = min(first - READ_AHEAD, self._period[0]), max(last + READ_AHEAD, self._period[1])
            since, until = (max(int(each), 0) for each in self._period)
            found = self.commits("--all", "--reflog", f"--max-age={since}", f"--min-age={until}")
            self._in_period = [commit for commit in found if not commit.is_stash]
            self._named |= {commit.id: commit for commit in found}
        first, last = int(first), int(last)
        return [commit for commit in self._in_period if first <= commit.committed <= last]

    def named(self, *revisions: str) -> list[Commit]:
        """The commits that these revisions name. Those that do not exist are left out."""
        usable = [revision for revision in revisions if "\0" not in revision]
        if all(revision in self._named for revision in usable):
            return [self._named[revision] for revision in dict.fromkeys(usable)]
        found = self.commits("--no-walk=unsorted", "--end-of-options", *usable, "--")
        self._named |= {commit.id: commit for commit in found}
        return found

    def commit(self, revision: str | None) -> Commit | None:
        """The commit that a revision names, if there is one."""
        return next(iter(self.named(revision)), None) if revision else None

    def reflog(self, name: str) -> list[ReflogEntry]:
        """A ref's reflog. It is read from the file, since only that has the old hash, which shows where it has gaps."""
        if name not in self._reflogs:
            self._reflogs[name] = []
            with suppress(OSError, ValueError, IndexError, GitError):
                path = self.git.folder / self.git("rev-parse", "--git-path", f"logs/{name}")
                entries = [line.decode(errors="replace").partition("\t") for line in path.read_bytes().splitlines()]
                split = ((details.split(), message) for details, _, message in entries if details)
                self._reflogs[name] = [ReflogEntry(words[0], words[1], int(words[-2]), text) for words, text in split]
        return self._reflogs[name]

    def files(self, commit: str | None, paths: Iterable[str]) -> Files:
        wanted = list(paths)
        return self.files_at([commit], wanted)[commit] if commit else dict.fromkeys(wanted)

    def files_at(self, commits: Sequence[str], paths: Sequence[str]) -> dict[str, Files]:
        unknown = [(commit, path) for commit in commits for path in paths if (commit, path) not in self._blobs]
        layout = "--batch-check=%(objecttype) %(objectname) %(objectsize)"
        for key, answer in zip(
            unknown, self._ask(layout, [":".join(key) for key in unknown]).splitlines(), strict=True
        ):
            self._blobs[key] = None
            if answer.startswith(b"blob ") and not answer.endswith(b" missing"):
                _, blob, size = answer.decode().split()
                self._blobs[key], self._sizes[blob] = blob, int(size)
        self._load(self._blobs[key] for key in unknown)
        return {commit: {path: self._texts[self._blobs[commit, path]] for path in paths} for commit in commits}

    def blob(self, name: str) -> str | None:
        """The text of a blob, given the start of its hash."""
        found = self.trees.git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{blob}}")
        self._load([found])
        return self._texts[found]

    def is_lost(self, text: str | None) -> bool:
        """Whether a file's text is a stand-in for a blob that git lacks."""
        return text in self._lost

    def listing(self, commit: str) -> dict[str, str]:
        """Each path of a commit, with its mode, type, hash and size. The size of an object that git lacks is `BAD`."""
        if self._listing[0] != commit:
            entries = (entry.split("\t", 1) for entry in self.trees.git.fields("ls-tree", "-rzl", commit))
            self._listing = commit, {path: details for details, path in entries}
        return self._listing[1]

    def is_folder(self, commit: str, path: str) -> bool:
        return self._ask("--batch-check=%(objecttype)", [f"{commit}:{path}"]) == b"tree\n"

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that the checkout ignores today."""
        return _ignored(self.git, paths)

    def ignored_at(self, commit: str | None, changed: Files, paths: Collection[str]) -> set[str]:
        """Those of the paths that git ignores on a commit with these `changed` files, by the person's own rules too."""
        names = {str(folder / ".gitignore") for path in paths for folder in PurePosixPath(path).parents}
        with tempfile.TemporaryDirectory() as top:
            for name, text in (self.files(commit, names) | changed).items():
                if text:
                    Path(top, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(top, name).write_bytes(_encoded(text))
            return _ignored(Git(Path(top)).with_env(GIT_DIR=self.trees.git.folder, GIT_WORK_TREE=top), paths)

    def changes(self, commits: Sequence[Commit], paths: Sequence[str] = ()) -> dict[str, list[Change]]:
        """What each commit did to its parent's files, or to those of them that match `paths`."""
        if paths:
            return self._read_changes(commits, paths)
        self._changes |= self._read_changes([commit for commit in commits if commit.id not in self._changes], ())
        return {commit.id: self._changes[commit.id] for commit in commits}

    def _read_changes(self, commits: Sequence[Commit], paths: Sequence[str]) -> dict[str, list[Change]]:
        names = "".join(f"{commit.id}\n" for commit in commits).encode()
        command = ("diff-tree", "--stdin", "-r", "-z", "--root", "--always", "--no-renames", "--", *paths)
        fields = iter(os.fsdecode(self.git.raw(*command, stdin=names)).split("\0")[:-1] if names else ())
        entries, commit = [], ""
        for each in fields:
            if each.startswith(":"):
                entries.append((commit, next(fields), *each[1:].split()[:4]))
            else:
                commit = each
        for commit, path, *_ in (entry for entry in entries if SUBMODULE in entry[2:4]):
            self.moved_submodules[commit].add(path)
        entries = [entry for entry in entries if SUBMODULE not in entry[2:4]]
        self._load(blob for entry in entries for blob in entry[4:] if blob.strip("0"))
        changes: dict[str, list[Change]] = {commit.id: [] for commit in commits}
        for commit, path, _, mode, before, after in entries:
            changes[commit].append(Change(path, self._texts.get(before), self._texts.get(after)))
            self._committed[path, self._texts.get(after)] = f"{mode} {after}"
        return changes

    def write(self, parent: str | None, files: Mapping[str, str | None], executables: Collection[str] = ()) -> str:
        """A commit of `parent` with these files. They keep the modes and the line ends that they have there."""
        if not files:
            return parent or self.trees.git("commit-tree", "-m", "Start", self.trees.empty())
        modes = self._modes(parent, files) | dict.fromkeys(executables, "100755")
        self.files(parent, files)
        stream = [b"reset refs/heads/made\ncommit refs/heads/made\nmark :1\ncommitter a <a@b> 0 +0000\ndata 0\n"]
        stream += [f"from {parent}\n".encode()] if parent else []
        for path, text in sorted(files.items(), key=lambda each: each[1] is not None):
            crlf = self._blobs.get((parent or "", path)) in self._crlf
            stream.append(self._entry(path, text, modes.get(path, "100644"), crlf))
        return self.trees.git("fast-import", "--quiet", "--force", stdin=b"".join(stream) + b"\nget-mark :1\n")

    def keep_patch(self, before: str, after: str, blobs: Path) -> tuple[list[str], Path]:
        """The files that differ between two commits, and where the patch between them is now stored."""
        return self.trees.changed_files(before, after), keep_blob(blobs, self.trees.diff(before, after), ".diff")

    def merged(self, ours: str, base: str, theirs: str) -> str:
        """`ours` with the change from `base` to `theirs`, which wins where they conflict."""
        if any(text.startswith(_OPAQUE) for text in (ours, base, theirs)):
            return theirs
        paths = [self.trees.git.folder / name for name in ("ours", "base", "theirs")]
        for path, text in zip(paths, (ours, base, theirs), strict=True):
            path.write_bytes(_encoded(text))
        try:
            return self.trees.git.raw("merge-file", "-p", "--theirs", *paths).decode(errors="surrogateescape")
        except GitError:
            return theirs

    def _modes(self, commit: str | None, paths: Iterable[str]) -> dict[str, str]:
        literal = self.trees.git.with_env(GIT_LITERAL_PATHSPECS="1")
        wanted = list(paths)
        entries = literal.fields("ls-tree", "-r", "-z", commit, *wanted * (len(wanted) < 500)) if commit else []
        return {entry.partition("\t")[2]: entry[:6] for entry in entries}

    def _entry(self, path: str, text: str | None, mode: str, crlf: bool) -> bytes:
        quoted = '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'
        if text is None:
            return f"D {quoted}\n".encode()
        if (path, text) in self._committed or (text.startswith(_OPAQUE) and text[1:] in self._texts):
            return f"M {self._committed.get((path, text)) or f'{mode} {text[1:]}'} {quoted}\n".encode()
        data = _encoded(text.replace("\n", "\r\n") if crlf else text)
        return f"M {mode if mode.startswith('100') else '100644'} inline {quoted}\ndata {len(data)}\n".encode() + data

    def _load(self, blobs: Iterable[str | None]) -> None:
        """Read these blobs into `_texts`. One that is binary, very large or missing gets a stand-in."""
        unread = sorted({blob for blob in blobs if blob and blob not in self._texts})
        self._texts.update((blob, _OPAQUE + blob) for blob in unread)
        unsized = [blob for blob in unread if blob not in self._sizes]
        sizes = self._ask("--batch-check=%(objectsize)", unsized).splitlines()
        self._sizes |= {blob: int(size) for blob, size in zip(unsized, sizes, strict=True) if size.isdigit()}
        self._lost.update(_OPAQUE + blob for blob in unread if blob not in self._sizes)
        small = [(blob, size) for blob in unread if (size := self._sizes.get(blob, LARGEST_TEXT + 1)) <= LARGEST_TEXT]
        contents, start = self._ask("--batch=", [blob for blob, _ in small]), 1
        for blob, size in small:
            data, start = contents[start : start + size], start + size + 2
            if b"\0" not in data:
                self._texts[blob] = unix_text(data.decode(errors="surrogateescape"))
                self._crlf.update([blob] if data.count(b"\r\n") * 2 > data.count(b"\n") else [])

    def _ask(self, option: str, names: Sequence[str]) -> bytes:
        """Run `git cat-file` on names in the scratch repository, which has no remote that git could fetch from."""
        lines = b"".join(os.fsencode(name.replace("\n", " ").replace("\r", " ")) + b"\n" for name in names)
        return self.trees.git.raw("cat-file", option, "--buffer", stdin=lines) if names else b""


def _ignored(git: Git, paths: Iterable[str]) -> set[str]:
    names = b"".join(os.fsencode(f"./{path}") + b"\0" for path in paths)
    with suppress(GitError):  # also how git says "none"
        listed = git("check-ignore", "-z", "--stdin", "--no-index", stdin=names) if names else ""
        return {path.removeprefix("./") for path in listed.split("\0")[:-1]}
    return set()


def unix_text(text: str) -> str:
    """Return a text with LF line ends. Agents record a CRLF file with either line end."""
    return text.replace("\r\n", "\n")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def blob_name(text: str) -> str:
    """What git calls a file with this text, in a SHA-1 repository."""
    data = _encoded(text)
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()
