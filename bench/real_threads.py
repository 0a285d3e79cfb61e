"""Rewind the real Claude Code threads that a repository keeps on its `entire/checkpoints/v1` branch.

    python bench/real_threads.py CLONE [--every N] [--only ID] [--details]

The clone is only read. What the transcripts show of the files is parsed here, apart from the readers under test.
"""

import argparse
import json
import statistics
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.costs.prices import PriceBook
from thread_replay.history.catalog import Catalog
from thread_replay.records.caller import Caller
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Task
from thread_replay.rewind.repository import Repository, unix_text
from thread_replay.rewind.tasks import Surroundings, rewind
from thread_replay.settings import Settings
from thread_replay.workspace.git import Git, GitError
from thread_replay.workspace.trees import Trees

BRANCHES = ("entire/checkpoints/v1", "origin/entire/checkpoints/v1")
TARGETS = {
    "commit matches every recorded original": 0.68,
    "workspace matches every recorded original": 0.95,
    "reference patch applies to the baseline": 0.85,
}


@dataclass
class Session:
    transcript: str = ""
    size: int = 0
    checkpoints: set[str] = field(default_factory=set)


def sessions_in(git: Git) -> tuple[dict[str, Session], int]:
    """Each checkpoint has the transcript so far, so the largest is taken. Also counts those that the clone lacks."""
    branch = next(filter(git.commit, BRANCHES), None)
    if branch is None:
        raise SystemExit(f"{git.folder} has no branch {BRANCHES[0]}. Fetch it first.")
    entries = {path: meta.split()[2:] for meta, path in (e.split("\t") for e in git.fields("ls-tree", "-rlz", branch))}
    folders = [path.removesuffix("full.jsonl") for path in entries if path.endswith("/full.jsonl")]
    present = [folder for folder in folders if entries[f"{folder}full.jsonl"][1].isdigit()]
    with Trees.scratch(git.folder) as trees:
        notes = Repository(git.folder, trees).files(git.commit(branch), (f"{name}metadata.json" for name in present))
    sessions: dict[str, Session] = defaultdict(Session)
    for folder in present:
        note, (blob, size) = json.loads(notes[f"{folder}metadata.json"] or "{}"), entries[f"{folder}full.jsonl"]
        session = sessions[str(note.get("session_id"))[-36:]]  # older ones have a date before the id
        session.checkpoints.add(note.get("checkpoint_id", ""))
        if int(size) > session.size:
            session.transcript, session.size = blob, int(size)
    return sessions, len(folders) - len(present)


def recorded_originals(transcript: Path) -> dict[str, str | None]:
    """Each edited file as it was before its first edit, or None where the thread created it."""
    originals: dict[str, str | None] = {}
    for line in transcript.read_bytes().split(b"\n"):
        if b'"originalFile"' in line or b'"type":"create"' in line:
            try:
                result = json.loads(line)["toolUseResult"]
                originals.setdefault(result["filePath"], result.get("originalFile") or None)
            except (ValueError, KeyError, TypeError):
                continue
    return originals


def measure(task: Task, transcript: Path, repository: Repository, own_commits: list[str]) -> Iterator[tuple[str, bool]]:
    """The measures that apply to this thread, and whether it meets each."""
    root, trees = (task.former_roots or [repository.git.folder])[0], repository.trees
    recorded = recorded_originals(transcript)
    edited = {str(Path(path).relative_to(root)): text for path, text in recorded.items() if root in Path(path).parents}
    originals = {path: unix_text(text) for path, text in edited.items() if text is not None}
    commit = task.baseline and task.baseline.commit
    start = commit and _applied(trees, commit, task.baseline.patch_path)
    if originals:
        yield (
            "commit matches every recorded original",
            bool(commit) and repository.files(commit, originals) == originals,
        )
        yield (
            "workspace matches every recorded original",
            bool(start) and repository.files(start, originals) == originals,
        )
    if edited:
        patch = task.reference.patch_path
        yield "reference patch applies to the baseline", bool(start and patch and _applied(trees, start, patch))
    if commit and own_commits:
        outside = repository.git("rev-list", *own_commits, "--not", commit).split()
        yield "baseline holds none of the thread's checkpointed commits", set(own_commits) <= set(outside)


def _applied(trees: Trees, tree: str, patch: Path | None) -> str | None:
    try:
        return trees.with_patch(tree, patch.read_bytes()) if patch else tree
    except GitError:
        return None


def commits_by_checkpoint(git: Git) -> dict[str, list[tuple[str, int]]]:
    """Entire names the checkpoint in a trailer of each commit that a thread's work went into."""
    found = defaultdict(list)
    layout = "--format=%H %at %(trailers:key=Entire-Checkpoint,valueonly,separator=%x20)"
    for commit, authored, *checkpoints in map(str.split, git("log", "--all", layout).splitlines()):
        for checkpoint in checkpoints:
            found[checkpoint].append((commit, int(authored)))
    return found


def run(clone: Path, scratch: Path, options: argparse.Namespace) -> None:
    git, prices = Git(clone), PriceBook({})
    sessions, absent = sessions_in(git)
    chosen = [name for name in sorted(sessions)[:: options.every] if name.startswith(tuple(options.only or [""]))]
    folder = scratch / "claude/projects/real"
    folder.mkdir(parents=True)
    for name in chosen:
        (folder / f"{name}.jsonl").write_bytes(git.raw("cat-file", "blob", sessions[name].transcript))
    catalog = Catalog(scratch / "claude", scratch / "codex", scratch / "cache")
    began = time.process_time()
    catalog.refresh(prices)
    megabytes, indexing = sum(sessions[name].size for name in chosen) / 1e6, time.process_time() - began
    print(f"{len(chosen)} transcripts of {megabytes:.0f} MB; the clone lacks {absent} checkpoints' transcripts.")
    print(f"{len(catalog.entries())} threads listed in {indexing:.1f} s of CPU.")
    caller = Caller(env={}, folder=scratch, home=scratch, config_file=scratch / "config.toml")
    around = Surroundings(caller, Settings(), prices, scratch / "blobs")
    checkpointed = commits_by_checkpoint(git)
    results: dict[str, list[bool]] = {name: [] for name in ("no crash", *TARGETS)}
    kinds, seconds = Counter[str](), []
    for entry in catalog.entries():
        began = time.monotonic()
        try:
            [found] = rewind(catalog.thread(entry.id), around, Override(repo=str(clone)))
        except Exception:
            traceback.print_exc()
            results["no crash"].append(False)
            continue
        seconds.append(time.monotonic() - began)
        task = found.task
        linked = (each for checkpoint in sessions[entry.id].checkpoints for each in checkpointed[checkpoint])
        own = [commit for commit, authored in linked if authored > entry.started_at.timestamp()]
        with Trees.scratch(clone) as trees:
            measured = dict(measure(task, folder / f"{entry.id}.jsonl", Repository(clone, trees), own))
        for name, met in {"no crash": True, **measured}.items():
            results.setdefault(name, []).append(met)
        basis = task.baseline.basis if task.baseline else "none"
        kinds.update([f"readiness {task.readiness}", f"baseline {basis}", f"reference {task.reference.basis}"])
        if options.details:
            missed = [name for name, met in measured.items() if not met]
            print(entry.id, f"{seconds[-1]:.2f} s", basis, task.reference.basis, missed, *task.caveats, sep="\n    ")
    report(results, kinds, seconds)


def report(results: dict[str, list[bool]], kinds: Counter[str], seconds: list[float]) -> None:
    for name, met in results.items():
        share, target = sum(met) / max(len(met), 1), TARGETS.get(name, 1)
        verdict = "met" if share >= target else "MISSED"
        print(f"{name}: {sum(met)} of {len(met)}, {share:.1%} (target {target:.0%}: {verdict})")
    print(", ".join(f"{kind}: {count}" for kind, count in sorted(kinds.items())))
    print(f"Reading and rewinding one thread: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth thread")
    parser.add_argument("--only", action="append", metavar="ID", help="take only the threads whose id starts so")
    parser.add_argument("--details", action="store_true", help="print each thread's misses and caveats")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        run(arguments.clone.resolve(), Path(temporary), arguments)
