"""Rewind the real threads that a repository keeps on its `entire/checkpoints/v1` branch.

    python bench/real_threads.py CLONE [--turns] [--every N] [--only ID] [--details]
    python bench/real_threads.py --linear

The clone is only read. Files are judged with `json` and plain git alone, so a fault in the product cannot hide itself.
The measures on caveats count the product's own, and need the project's package manager on PATH. `--turns` measures
single turns in place of whole threads, and `--linear` times threads of 10 and 100 turns. Exits with 1 on a missed
target. The target on memory needs a controller, and is measured by `python -m bench.long_thread`.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from recorded import Clone, Recorded, Session, commits_by_checkpoint, recorded_in, rows_in, sessions_in

from thread_replay.agents.transcripts.threads import turn_starts
from thread_replay.engine.prices import PriceBook
from thread_replay.history.catalog import Catalog
from thread_replay.records.caller import Caller
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Task
from thread_replay.rewind.context import RewindContext
from thread_replay.rewind.tasks import rewind, rewind_turns
from thread_replay.settings import Settings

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
TURN_MATCHES = "of those turns, the workspace matches every recorded original and first patch"
SOUND_SPEND, MOST_GROWTH = 0.4, 1.5
TARGETS = {TURN_MATCHES: 0.95, WHOLE: 0.5, NO_CRASH: 1, COMMIT: 0.68, WORKSPACE: 0.95, FITS: 0.92, APPLIES: 0.98}
MEASURES = (NO_CRASH, COMMIT, WORKSPACE, UNTOUCHED, FITS, APPLIES, FAIR, NO_LEAK, COMPLETE, PRECISE, FIT, SOUND, WHOLE)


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
    catalog, began = (
        Catalog({"claude": scratch / "claude", "codex": scratch / "codex"}, scratch / "cache"),
        time.process_time(),
    )
    catalog.refresh(prices)
    megabytes, seconds = sum(session.size for session in sessions.values()) / 1e6, time.process_time() - began
    listed = f"{len(catalog.entries())} threads, listed in {seconds:.1f} s of CPU"
    print(f"{len(sessions)} transcripts of {megabytes:.0f} MB hold {listed}.")
    return catalog


def run(clone: Clone, scratch: Path, options: argparse.Namespace) -> bool:
    sessions, prices = sessions_in(clone), PriceBook({})
    chosen = [name for name in sorted(sessions)[:: options.every] if name.startswith(tuple(options.only or [""]))]
    catalog = catalog_of({name: sessions[name] for name in chosen}, clone, scratch, prices)
    around = _context(scratch, prices)
    return (measure_turns if options.turns else measure_threads)(catalog, sessions, clone, around, options.details)


def _context(scratch: Path, prices: PriceBook) -> RewindContext:
    caller = Caller(env={"PATH": os.environ["PATH"]}, folder=scratch, home=scratch, config_file=scratch / "config.toml")
    return RewindContext(caller, Settings(), prices, scratch / "blobs")


def measure_threads(
    catalog: Catalog, sessions: dict[str, Session], clone: Clone, around: RewindContext, details: bool
) -> bool:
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
        recorded = recorded_in(rows_in(clone.run("cat-file", "blob", session.transcript).stdout), clone)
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
        if details:
            missed = (f"MISSED: {name}: {', '.join(misses[:5])}" for name, misses in measured.items() if misses)
            summary = f"{entry.id} {seconds[-1]:.2f} s, {', '.join(described)}"
            print(summary, *missed, *task.caveats, sep="\n    ", flush=True)
    print(", ".join(f"{kind}: {count}" for kind, count in sorted(kinds.items())))
    if seconds:
        print(f"CPU to read and rewind a thread: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s.")
    return all([report(name, met) for name, met in results.items()])  # noqa: C419


def measure_turns(
    catalog: Catalog, sessions: dict[str, Session], clone: Clone, around: RewindContext, details: bool
) -> bool:
    """Git objects that the clone lacks are the fault of the copy, so that one caveat is not counted."""
    spend, turns, by_code, matches, seconds, count = Counter[str](), Counter[str](), Counter[str](), [], 0.0, 0
    for entry in catalog.entries():
        began, thread = _cpu_seconds(), catalog.thread(entry.id)
        overrides = dict.fromkeys(range(1, len(thread.turns) + 1), Override(repo=str(clone.folder)))
        tasks = [each.task for each in rewind_turns(thread, list(overrides), around, overrides)]
        seconds, count = seconds + _cpu_seconds() - began, count + len(tasks)
        spend["all"] += max(entry.cost_usd or 0, sum(task.reference.cost_usd or 0 for task in tasks))
        rows = list(rows_in(clone.run("cat-file", "blob", sessions[entry.id].transcript).stdout))
        starts = turn_starts(thread.turns)
        for task, since, until in zip(tasks, starts, [*starts[1:], math.inf], strict=True):
            recorded, usd = recorded_in(rows, clone, since, until), task.reference.cost_usd or 0
            if not (recorded.originals or task.reference.files):
                continue
            grave = [check for check in task.ranked_caveats if check.rank != "minor"]
            codes = {check.code for check in grave} - {"objects_missing"}
            spend.update({"editing": usd, "sound": 0 if codes else usd, "sound here": 0 if grave else usd})
            turns.update({"editing": 1, "sound": not codes})
            by_code.update(dict.fromkeys(codes, usd))
            misses = _unlike_the_originals(task, recorded, clone)
            matches += [not misses] if not codes and misses is not None else []
            if details:
                lines = [f"{check.code}: {check.text}" for check in grave] + [f"MISSED: {misses}"] * bool(misses)
                print(f"{task.id} ${usd:.2f} {task.title[:70]}", *lines, sep="\n    ", flush=True)
    total = spend["all"] or math.inf
    print(f"{count} turns cost ${spend['all']:.2f}, and took {seconds / max(count, 1):.3f} s of CPU each to rewind.")
    print(f"{turns['editing']} editing turns hold {spend['editing'] / total:.1%}. By caveat on the verdict:")
    print(*(f"    {usd / total:6.1%} {code}" for code, usd in by_code.most_common()), sep="\n")
    is_met = spend["sound"] / total >= SOUND_SPEND
    print(
        f"{turns['sound']} editing turns with no caveat on the verdict: ${spend['sound']:.2f}, "
        f"{spend['sound'] / total:.1%} of spend (target {SOUND_SPEND:.0%}: {'met' if is_met else 'MISSED'}); "
        f"{spend['sound here'] / total:.1%} in this copy"
    )
    return report(TURN_MATCHES, matches) and is_met


def _unlike_the_originals(task: Task, recorded: Recorded, clone: Clone) -> list[str] | None:
    """The files of a turn's workspace that differ from what it recorded of them. None if it recorded nothing."""
    originals = {path: text for path, text in recorded.originals.items() if text is not None}
    if not originals and not any(recorded.patched.values()):
        return None
    start = task.baseline and clone.applied(task.baseline.commit, task.baseline.patch_path)
    return clone.differing(start, originals) + clone.misfits(start, recorded.patched)


def measure_growth(scratch: Path) -> bool:
    """Whether a turn of a long thread takes about as long to rewind as a turn of a short one."""
    each = {}
    for count in (10, 100):
        home, prices = scratch / str(count), PriceBook({})
        _write_thread(home, count)
        catalog = Catalog({"claude": home / "claude", "codex": home / "codex"}, home / "cache")
        catalog.refresh(prices)
        began = _cpu_seconds()
        found = rewind_turns(catalog.thread("long"), range(1, count + 1), _context(home, prices))
        each[count] = (_cpu_seconds() - began) / count
        sound = sum(one.task.fitness == "sound" and len(one.task.reference.files) == 1 for one in found)
        print(f"{count} turns, {sound} of them sound: {each[count] * count:.2f} s of CPU")
    growth = each[100] / each[10]
    print(f"A turn takes {growth:.2f} times as long in the long thread (target: at most {MOST_GROWTH}).")
    return growth <= MOST_GROWTH


def _write_thread(home: Path, count: int) -> None:
    """A repository, and a Claude Code thread in which each turn adds to a file, and every third commits."""
    repo, rows = home / "repo", []

    def git(*words: str) -> str:
        at = f"{1_790_000_000 + 60 * len(rows)} +0000"
        env = {"PATH": os.environ["PATH"], "GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at}
        command = ["git", "-C", repo, "-c", "user.name=dev", "-c", "user.email=dev@example.com", *words]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout

    def row(kind: str, content: object, **more: object) -> None:
        at = datetime.fromtimestamp(1_790_000_060 + 60 * len(rows), UTC).isoformat()
        message = {
            "id": f"m{len(rows)}",
            "model": "claude-sonnet-4-6",
            "content": content,
            "usage": {"input_tokens": 9},
        }
        place = {"uuid": str(len(rows)), "parentUuid": rows[-1]["uuid"] if rows else None, "cwd": str(repo)}
        rows.append({"type": kind, "timestamp": at, "message": message, **place, **more})

    def tool(name: str, given: dict, output: str = "", **more: object) -> None:
        row("assistant", [{"type": "tool_use", "id": f"t{len(rows)}", "name": name, "input": given}])
        row("user", [{"type": "tool_result", "tool_use_id": f"t{len(rows) - 1}", "content": output}], **more)

    repo.mkdir(parents=True)
    for number in range(7):
        (repo / f"{number}.py").write_text("# end\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*words)
    for number in range(count):
        path, new = repo / f"{number % 7}.py", f"step_{number} = {number}\n# end"
        outcome = {"filePath": str(path), "originalFile": path.read_text(), "oldString": "# end", "newString": new}
        path.write_text(path.read_text().replace("# end", new))
        row("user", f"Add step {number}.")
        tool("Edit", {"file_path": str(path), "old_string": "# end", "new_string": new}, toolUseResult=outcome)
        if number % 3 == 2:
            tool("Bash", {"command": f"git commit -am Step{number}"}, git("commit", "-am", f"Step{number}"))
        row("assistant", [{"type": "text", "text": "Done."}])
    (home / "claude/projects/repo").mkdir(parents=True)
    (home / "claude/projects/repo/long.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))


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
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("clone", type=Path, nargs="?")
    what.add_argument("--linear", action="store_true", help="time the turns of a short thread and of a long one")
    parser.add_argument("--turns", action="store_true", help="measure single turns")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth thread")
    parser.add_argument("--only", action="append", metavar="ID", help="take only the threads whose id starts so")
    parser.add_argument("--details", action="store_true", help="print each thread's misses and caveats")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        passed = measure_growth(top) if arguments.linear else run(Clone(arguments.clone.resolve(), top), top, arguments)
    sys.exit(not passed)
