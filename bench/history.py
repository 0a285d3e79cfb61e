"""Listing 1,000 transcripts of 500 MB, against `ccusage session --offline`, which must be on PATH.

python -m bench.history [ROUNDS]
"""

import json
import subprocess
import sys

from bench.bench import report, scratch_world, seconds
from bench.transcripts import LONG_ROWS, MANY_ROWS, write_history
from thread_replay.workspace.folders import remove_folder

ROUNDS = 11
THREADS = 1000


def ccusage(world):
    done = subprocess.run(["ccusage", "session", "--offline", "--json"], env=world.env, capture_output=True, check=True)
    assert done.stdout.count(b"claude-sonnet-4-6") >= THREADS


def forget(world):
    """No controller and no catalog."""
    world.cli("quit")
    remove_folder(world.state)


def whole_index(world):
    """A search answers only once everything is indexed."""
    listing = world.call("threads", query="fix")
    assert (listing.total, listing.indexing) == (THREADS, False)


def from_a_terminal(world):
    forget(world)
    listings = []
    taken = seconds(lambda: listings.append(world.cli("threads", "--json")))
    assert json.loads(listings[0].stdout)["threads"]
    return {("First page, cold, from a terminal, with the controller's start", 2.5): taken}


def as_tool_calls(world):
    """Under Codex the controller is up before the first call."""
    forget(world)
    world.call("batches")
    first, rest = seconds(lambda: world.call("threads")), seconds(lambda: whole_index(world))
    return {
        ("First page, cold, as a tool call", 1): first,
        ("Indexing what follows the first page", 1.5): rest,
        ("Whole index, cold, as a tool call", 2): first + rest,
        ("Search, warm, as a tool call", 0.1): seconds(lambda: world.call("threads", query="ledger widget")),
    }


def measure(shape, rounds):
    with scratch_world(history=False) as world:
        write_history(world.scratch, THREADS, shape)
        size = sum(path.stat().st_size for path in world.scratch.claude_home.rglob("*.jsonl"))
        print(f"{THREADS:,} transcripts of {shape.rows} rows each, {size / 1e6:.0f} MB in all")
        baseline, timings = [], []
        for _ in range(rounds):
            baseline.append(seconds(lambda: ccusage(world)))
            timings.append(from_a_terminal(world) | as_tool_calls(world))
        for name, target in timings[0]:
            report(name, [each[name, target] for each in timings], baseline, target)


def main():
    for shape in (MANY_ROWS, LONG_ROWS):
        measure(shape, int(sys.argv[1]) if sys.argv[1:] else ROUNDS)


if __name__ == "__main__":
    main()
