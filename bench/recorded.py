"""What a clone and its transcripts show, read with `json` and plain git alone. real_threads.py judges tasks by it."""

import json
import math
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

BRANCH = "entire/checkpoints/v1"


class Clone:
    """Plain git, with an index and a store for new objects outside the clone."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.env = folder, {"PATH": os.environ["PATH"]}
        objects = self.git("rev-parse", "--path-format=absolute", "--git-path", "objects").strip()
        if not objects or not self.git("rev-parse", "--show-toplevel"):
            raise SystemExit(f"{folder} is not a git checkout. Give the path of an ordinary clone.")
        (scratch / "objects").mkdir()
        self.env |= {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
        self.env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = objects
        self.folders = set(self.git("ls-tree", "-rd", "--name-only", "HEAD").splitlines())

    def run(self, *words: str | Path) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["git", "-C", self.folder, *words], env=self.env, capture_output=True, check=False)

    def git(self, *words: str | Path) -> str:
        return self.run(*words).stdout.decode(errors="replace").replace("\r\n", "\n")

    def differing(self, tree: str | None, files: dict[str, str]) -> list[str]:
        return [path for path in files if not tree or self.git("cat-file", "blob", f"{tree}:{path}") != files[path]]

    def misfits(self, tree: str | None, expected: dict[str, list[str]]) -> list[str]:
        """The files that lack one of the runs of whole lines expected in them."""
        texts = {path: f"\n{self.git('cat-file', 'blob', f'{tree}:{path}')}\n" for path in expected}
        return [path for path, runs in expected.items() if not all(f"\n{run}\n" in texts[path] for run in runs)]

    def applied(self, tree: str | None, patch: Path | None) -> str | None:
        """None where the patch does not apply."""
        if not tree or not patch:
            return tree
        self.git("read-tree", tree)
        return None if self.run("apply", "--cached", patch).returncode else self.git("write-tree").strip()

    def added(self, before: str, after: str) -> set[tuple[str, str]]:
        """Each new line with its file, but for those too short to tell anything."""
        found, path = set(), ""
        for line in self.git("diff-tree", "-r", "-U0", "-M", before, after).split("\n"):
            if line.startswith("+++ b/"):
                path = line[6:].rstrip("\t")
            elif line.startswith("+") and len(words := _spaced(line[1:])) > 8:
                found.add((path, words))
        return found

    def holding(self, tree: str, lines: set[tuple[str, str]]) -> set[tuple[str, str]]:
        texts = {path: self.git("cat-file", "blob", f"{tree}:{path}") for path in {path for path, _ in lines}}
        return lines & {(path, _spaced(line)) for path, text in texts.items() for line in text.split("\n")}


@dataclass
class Session:
    transcript: str = ""
    size: int = 0
    checkpoints: set[str] = field(default_factory=set)
    """Entire names one in a trailer of each commit that the thread's work went into."""


def sessions_in(clone: Clone) -> dict[str, Session]:
    """Each checkpoint has the transcript so far, so the largest is taken."""
    listing = clone.git("ls-tree", "-rl", BRANCH) or clone.git("ls-tree", "-rl", f"origin/{BRANCH}")
    if not listing:
        raise SystemExit(f"{clone.folder} has no branch {BRANCH}. Fetch it first.")
    entries = {path: meta.split()[2:] for meta, path in (line.split("\t") for line in listing.splitlines())}
    sessions: dict[str, Session] = defaultdict(Session)
    for folder in (path.removesuffix("full.jsonl") for path in entries if path.endswith("/full.jsonl")):
        blob, size = entries[f"{folder}full.jsonl"]
        if size.isdigit():  # otherwise the clone lacks it
            note = json.loads(clone.git("cat-file", "blob", entries.get(f"{folder}metadata.json", [""])[0]) or "{}")
            session = sessions[str(note.get("session_id"))[-36:]]  # older ones have a date before the id
            session.checkpoints.add(note.get("checkpoint_id"))
            if int(size) > session.size:
                session.transcript, session.size = blob, int(size)
    return sessions


def commits_by_checkpoint(clone: Clone) -> dict[str, list[tuple[int, str]]]:
    """With the time of authoring. A squash names several checkpoints, and is left out."""
    found = defaultdict(list)
    layout = "--format=%H %at %(trailers:key=Entire-Checkpoint,valueonly,separator=%x20)"
    for commit, authored, *checkpoints in map(str.split, clone.git("log", "--all", "--no-merges", layout).splitlines()):
        if len(checkpoints) == 1:
            found[checkpoints[0]].append((int(authored), commit))
    return found


@dataclass
class Recorded:
    """What a transcript shows. Paths are from the top of the repository."""

    began: float = 0
    originals: dict[str, str | None] = field(default_factory=dict)
    """The first `originalFile` of each edited file, or None where there is none."""
    patched: dict[str, list[str]] = field(default_factory=dict)
    """The runs of lines that Codex's first patch to each file found there. A file that it added has none."""
    worked_on: set[str] = field(default_factory=set)
    """The files whose first original comes after an edit that recorded none, as a subagent's does."""
    written: dict[str, str] = field(default_factory=lambda: defaultdict(str))
    """The text that editing tools were told to put in each file."""
    found: dict[str, str] = field(default_factory=lambda: defaultdict(str))
    """The lines that edits quoted as being there already, and that no earlier edit had written."""


def recorded_in(rows: Iterable[dict], clone: Clone, since: float = 0, until: float = math.inf) -> Recorded:
    """What the rows between two times show."""
    recorded, root = Recorded(), None
    for row in rows:
        match row:
            case {"type": "user", "cwd": cwd} | {"type": "session_meta", "payload": {"cwd": cwd}} if root is None:
                tops = (top for top in Path(cwd).parents[::-1] if str(Path(cwd).relative_to(top)) in clone.folders)
                root, recorded.began = next(tops, Path(cwd)), _time(row)
        if not since <= _time(row) < until:
            continue
        for path, old, text in _typed_in(row):
            if root in Path(path).parents:
                name = _name(path, root)
                recorded.found[name] += " ".join(
                    line for line in map(_spaced, old.split("\n")) if line not in recorded.written[name]
                )
                recorded.written[name] += _spaced(text)
                if row["type"] == "progress" and name not in recorded.originals:
                    recorded.worked_on.add(name)
                elif row["type"] == "event_msg":  # Codex records no originals
                    recorded.originals[name] = None
            else:  # perhaps in another worktree
                recorded.written[path] += _spaced(text)
        for path, runs in _found_by_patch(row):
            if root in Path(path).parents:
                recorded.patched.setdefault(_name(path, root), runs)
        match row.get("toolUseResult"):
            case {"filePath": str(path), "structuredPatch": _, **rest} if root in Path(path).parents:
                original = rest.get("originalFile")
                name = _name(path, root)
                recorded.originals.setdefault(name, original.replace("\r\n", "\n") if original else None)
    return recorded


def _time(row: dict) -> float:
    try:
        return datetime.fromisoformat(row["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return 0


def _name(path: str, root: Path) -> str:
    """A worktree inside the checkout holds the same files."""
    return re.sub(r"^(\.claude/|\.)worktrees/[^/]+/", "", str(Path(path).relative_to(root)))


def rows_in(transcript: bytes) -> Iterator[dict]:
    for line in transcript.split(b"\n"):
        try:
            row = json.loads(line)
        except ValueError:
            continue
        if isinstance(row, dict):
            yield row


def _typed_in(row: dict) -> Iterator[tuple[str, str, str]]:
    """The path, the old text and the new text of each edit."""
    for path, change in _codex_changes(row).items():
        diff = change.get("unified_diff", "")
        yield path, re.sub(r"(?m)^\+.*", "", diff), change.get("content") or diff
    match row:
        case {"data": {"message": dict(relayed)}}:
            yield from _typed_in(relayed)
        case {"message": {"content": list(blocks)}}:
            calls = (block.get("input", {}) for block in blocks if block.get("name") in ("Edit", "Write"))
            for call in calls:
                new = call.get("new_string") or call.get("content", "")
                yield call.get("file_path", ""), call.get("old_string", ""), new


def _found_by_patch(row: dict) -> Iterator[tuple[str, list[str]]]:
    """The path and the old side of each hunk, or the whole of a file that was deleted."""
    for path, change in _codex_changes(row).items():
        hunks = re.split(r"(?m)^@@.*\n", change.get("unified_diff", "").replace("\r\n", "\n"))[1:]
        runs = ["\n".join(line[1:] for line in hunk.split("\n") if line[:1] in (" ", "-")) for hunk in hunks]
        if change.get("type") == "delete":
            runs = [change.get("content", "").replace("\r\n", "\n").removesuffix("\n")]
        yield path, [run for run in runs if run]
        if change.get("move_path"):
            yield change["move_path"], []


def _codex_changes(row: dict) -> dict[str, dict]:
    match row.get("payload"):
        case {"changes": dict(changes), "success": True} | {"item": {"changes": dict(changes), "status": "completed"}}:
            return changes
    return {}


def _spaced(text: str) -> str:
    """Formatters change the white space."""
    return " ".join(text.split())
