"""Rewind the real threads that a repository keeps on its `entire/checkpoints/v1` branch.

    python bench/real_threads.py CLONE [--every N] [--only ID] [--details]

The clone is only read. Each task is judged with `json` and plain git alone, so a fault in the product cannot hide
itself: which measures apply to a thread never depends on what the product made of it. The
last three measures only count the product's caveats, and need the project's package manager on PATH. Exits with 1 on a
missed target.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from thread_replay.engine.prices import PriceBook
from thread_replay.history.catalog import Catalog
from thread_replay.records.caller import Caller
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Task
from thread_replay.rewind.tasks import RewindContext, rewind
from thread_replay.settings import Settings

BRANCH = "entire/checkpoints/v1"
NO_CRASH = "rewinds without a crash"
COMMIT = "start commit matches every recorded original"
WORKSPACE = "workspace matches every recorded original"
FITS = "Codex: each file's first patch fits the baseline"
APPLIES = "reference patch applies to the baseline"
UNTOUCHED = "the same, for the files that no subagent had edited by then"
FAIR = "start commit holds no linked commit with the agent's lines"
NO_LEAK = "restored files hold at most 5% of the agent's committed lines"
COMPLETE = "reference has 95% of the agent's lines that the linked commits kept"
PRECISE = "95% of the lines that the reference adds were typed into an editing tool"
FIT = "under `first`: fit for a verdict"
SOUND = "under `first`: no caveat that bears on the verdict"
WHOLE = "the same, but for git objects that the clone lacks"
TARGETS = {WHOLE: 0.5, NO_CRASH: 1, COMMIT: 0.68, WORKSPACE: 0.95, FITS: 0.92, APPLIES: 0.98}
MEASURES = (NO_CRASH, COMMIT, WORKSPACE, UNTOUCHED, FITS, APPLIES, FAIR, NO_LEAK, COMPLETE, PRECISE, FIT, SOUND, WHOLE)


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


def recorded_in(transcript: bytes, clone: Clone) -> Recorded:
    recorded, root = Recorded(), None
    for row in _rows(transcript):
        match row:
            case {"type": "user", "cwd": cwd} | {"type": "session_meta", "payload": {"cwd": cwd}} if root is None:
                tops = (top for top in Path(cwd).parents[::-1] if str(Path(cwd).relative_to(top)) in clone.folders)
                root, recorded.began = next(tops, Path(cwd)), datetime.fromisoformat(row["timestamp"]).timestamp()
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


def _name(path: str, root: Path) -> str:
    """A worktree inside the checkout holds the same files."""
    return re.sub(r"^(\.claude/|\.)worktrees/[^/]+/", "", str(Path(path).relative_to(root)))


def _rows(transcript: bytes) -> Iterator[dict]:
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


def measure(task: Task, recorded: Recorded, linked: list[str], clone: Clone) -> Iterator[tuple[str, list[str]]]:
    """The measures that apply to this thread, each with what misses it. `linked` are its commits, in order."""
    commit = task.baseline and task.baseline.commit
    start = clone.applied(commit, task.baseline and task.baseline.patch_path)
    end = task.reference.patch_path and clone.applied(start, task.reference.patch_path)
    if originals := {path: text for path, text in recorded.originals.items() if text is not None}:
        yield COMMIT, clone.differing(commit, originals)
        yield WORKSPACE, clone.differing(start, originals)
        yield (
            UNTOUCHED,
            clone.differing(start, {path: originals[path] for path in originals.keys() - recorded.worked_on}),
        )
    if any(recorded.patched.values()):
        yield FITS, clone.misfits(start, recorded.patched)
    if recorded.originals:
        yield APPLIES, [] if end and end != start else ["no patch that applies"]
    added = {each: clone.added(f"{each}^", each) for each in linked}
    own = {each: {(p, line) for p, line in added[each] if line in recorded.written.get(p, "")} for each in linked}
    if working := [each for each in linked if own[each]]:
        yield (
            FAIR,
            sorted(set(working) - set(clone.git("rev-list", *working, "--not", commit).split())) if commit else [],
        )
        kept = clone.holding(working[-1], set().union(*own.values()))
        restored = clone.holding(start, kept) - clone.holding(commit, kept) if start else set()
        yield NO_LEAK, _files_if_many({(p, line) for p, line in restored if line not in recorded.found[p]}, kept)
        yield COMPLETE, _files_if_many(kept - clone.holding(end, kept), kept) if end else ["no patch"]
    if recorded.originals:
        ours, written = clone.added(start, end) if end else set(), " ".join(recorded.written.values())
        yield PRECISE, _files_if_many({each for each in ours if each[1] not in written}, ours) if end else ["no patch"]


def fairness(task: Task) -> dict[str, list[str]]:
    """Unlike the other measures, these are the product's own judgement."""
    causes = [check.code for check in task.ranked_caveats if check.rank != "minor"]
    in_a_whole_clone = [cause for cause in causes if cause != "objects_missing"]
    return {FIT: [] if task.fit_for_verdict else causes[:1], SOUND: causes, WHOLE: in_a_whole_clone}


def _files_if_many(wrong: set[tuple[str, str]], lines: set[tuple[str, str]]) -> list[str]:
    """The files of the wrong lines, if those are over 5% of all."""
    return sorted({path for path, _ in wrong}) if len(wrong) > 0.05 * len(lines) else []


def catalog_of(sessions: dict[str, Session], clone: Clone, scratch: Path, prices: PriceBook) -> Catalog:
    for name, session in sessions.items():
        data = clone.run("cat-file", "blob", session.transcript).stdout
        is_codex = b'"type":"session_meta"' in data[:200]
        path = scratch / (f"codex/sessions/rollout-{name}.jsonl" if is_codex else f"claude/projects/real/{name}.jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    catalog, began = Catalog(scratch / "claude", scratch / "codex", scratch / "cache"), time.process_time()
    catalog.refresh(prices)
    megabytes, seconds = sum(session.size for session in sessions.values()) / 1e6, time.process_time() - began
    listed = f"{len(catalog.entries())} threads, listed in {seconds:.1f} s of CPU"
    print(f"{len(sessions)} transcripts of {megabytes:.0f} MB hold {listed}.")
    return catalog


def run(clone: Clone, scratch: Path, options: argparse.Namespace) -> bool:
    sessions, prices = sessions_in(clone), PriceBook({})
    chosen = [name for name in sorted(sessions)[:: options.every] if name.startswith(tuple(options.only or [""]))]
    catalog = catalog_of({name: sessions[name] for name in chosen}, clone, scratch, prices)
    caller = Caller(env={"PATH": os.environ["PATH"]}, folder=scratch, home=scratch, config_file=scratch / "config.toml")
    around = RewindContext(caller, Settings(), prices, scratch / "blobs")
    checkpointed = commits_by_checkpoint(clone)
    results: dict[str, list[bool]] = {name: [] for name in MEASURES}
    kinds, seconds = Counter[str](), []
    for entry in catalog.entries():
        began = _cpu_seconds()
        try:
            [found] = rewind(catalog.thread(entry.id), around, Override(repo=str(clone.folder)))
        except Exception:
            traceback.print_exc()
            results[NO_CRASH].append(False)
            continue
        seconds.append(_cpu_seconds() - began)
        task, session = found.task, sessions[entry.id]
        recorded = recorded_in(clone.run("cat-file", "blob", session.transcript).stdout, clone)
        linked = sorted(each for checkpoint in session.checkpoints for each in checkpointed[checkpoint])
        own = [commit for authored, commit in linked if authored > recorded.began]
        measured = {NO_CRASH: [], **dict(measure(task, recorded, own, clone))}
        [opening] = rewind(catalog.thread(entry.id), around, Override(repo=str(clone.folder)), follow_ups="first")
        measured |= fairness(opening.task)
        for name, misses in measured.items():
            results[name].append(not misses)
        basis = task.baseline.basis if task.baseline else "none"
        described = [f"readiness {task.readiness}", f"baseline {basis}", f"reference {task.reference.basis}"]
        kinds.update(described)
        if options.details:
            missed = (f"MISSED: {name}: {', '.join(misses[:5])}" for name, misses in measured.items() if misses)
            summary = f"{entry.id} {seconds[-1]:.2f} s, {', '.join(described)}"
            print(summary, *missed, *task.caveats, sep="\n    ", flush=True)
    print(", ".join(f"{kind}: {count}" for kind, count in sorted(kinds.items())))
    if seconds:
        print(f"CPU to read and rewind a thread: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s.")
    return all([report(name, met) for name, met in results.items()])  # noqa: C419


def _cpu_seconds() -> float:
    """Git's too."""
    return sum(os.times()[:4])


def report(name: str, results: Iterable[bool]) -> bool:
    counts, target = Counter(results), TARGETS.get(name)
    if not counts:
        print(f"{name}: applies to no thread")
        return name != NO_CRASH
    share = counts[True] / counts.total()
    verdict = f" (target {target:.0%}: {'met' if share >= target else 'MISSED'})" if target else ""
    print(f"{name}: {counts[True]} of {counts.total()}, {share:.1%}{verdict}")
    return share >= (target or 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth thread")
    parser.add_argument("--only", action="append", metavar="ID", help="take only the threads whose id starts so")
    parser.add_argument("--details", action="store_true", help="print each thread's misses and caveats")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        passed = run(Clone(arguments.clone.resolve(), Path(temporary)), Path(temporary), arguments)
    sys.exit(not passed)
