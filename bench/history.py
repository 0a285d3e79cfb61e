"""Listing 1,000 transcripts of 500 MB, against `ccusage session --offline`, which must be on PATH."""

import json
import subprocess

from bench.bench import report, scratch_world, seconds
from bench.transcripts import write_history
from thread_replay.workspace.folders import remove_folder

ROUNDS = 11


def ccusage(world):
    done = subprocess.run(["ccusage", "session", "--offline", "--json"], env=world.env, capture_output=True, check=True)
    assert done.stdout.count(b"claude-sonnet-4-6") >= 1000


def whole(listing):
    assert (listing["total"], listing["indexing"]) == (1000, False)


def main():
    with scratch_world(history=False) as world:
        write_history(world.scratch, 1000)
        size = sum(path.stat().st_size for path in world.scratch.claude_home.rglob("*.jsonl"))
        print(f"{size / 1e6:.0f} MB of transcripts")

        def cold(action, controller):
            """No catalog. Under Codex the controller is up before the first call; in a new terminal it is not."""
            world.cli("quit")
            remove_folder(world.state)
            if controller:
                world.call("batches")
            return seconds(action)

        trials = {
            ("First page, cold, as a tool call", 1): lambda: cold(lambda: world.call("threads"), True),
            ("First page, cold, from a terminal", 1): lambda: cold(lambda: world.cli("threads", "--json"), False),
            ("Whole index, cold, as a tool call", 2): lambda: cold(
                lambda: whole(world.call("threads", query="fix").model_dump()), True
            ),
            ("Whole index, cold, from a terminal", 2): lambda: cold(
                lambda: whole(json.loads(world.cli("threads", "fix", "--json").stdout)), False
            ),
            ("Search, warm, as a tool call", 0.1): lambda: seconds(
                lambda: world.call("threads", query="ledger widget")
            ),
        }
        baseline, timings = [], {name: [] for name in trials}
        for _ in range(ROUNDS):
            baseline.append(seconds(lambda: ccusage(world)))
            for name, trial in trials.items():
                timings[name].append(trial())
        for (name, target), ours in timings.items():
            report(name, ours, baseline, target)


if __name__ == "__main__":
    main()
