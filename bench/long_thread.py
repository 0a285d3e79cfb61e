"""The controller's memory while it previews one 500 MB transcript, and beside one that is past the limit. Linux only.

python -m bench.long_thread
"""

import re
import resource
import sys
from pathlib import Path

from bench.bench import scratch_world, seconds
from bench.transcripts import LONG_ROWS, MANY_ROWS, TURNS, write_long_thread
from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP

TARGET_MB = 600
CAP = 2**30


def peak_mb(world):
    status = Path(f"/proc/{world.controller_pid()}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def preview(shape, last_turn=False):
    with scratch_world(history=False) as world:
        name = write_long_thread(world.scratch, 500_000_000, shape)
        source = {"turns": [f"{name}:{TURNS}"]} if last_turn else {"threads": [name]}
        taken = seconds(lambda: world.call("preview", models=[CHEAP], **source))
        assert not world.call("threads").problems
        peak = peak_mb(world)
    verdict = f"target {TARGET_MB} MB: {'met' if peak < TARGET_MB else 'MISSED'}"
    what = f"{'the last turn of ' * last_turn}500 MB, outputs up to {shape.longest_output:,} bytes"
    print(f"Previewing {what}: {peak:.0f} MB, {taken:.0f} s, {verdict}")
    return peak < TARGET_MB


def beside_a_cut_transcript():
    with scratch_world() as world:
        write_long_thread(world.scratch, CAP + 2**26, MANY_ROWS)
        world.call("batches")
        resource.prlimit(world.controller_pid(), resource.RLIMIT_AS, (CAP, CAP))
        assert world.call("inspect", thread=SIMPLE[0]).fit_for_verdict and world.call("threads").problems
        print(f"Inspecting another thread beside a cut transcript, under a 1 GB cap: {peak_mb(world):.0f} MB")


def main():
    met = [preview(LONG_ROWS), preview(MANY_ROWS), preview(MANY_ROWS, last_turn=True)]
    beside_a_cut_transcript()
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
