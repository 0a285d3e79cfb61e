"""What the benchmarks share: a scratch world, a stopwatch and one way to report."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import platformdirs
from codex_cli_bin import bundled_codex_path

from tests.support.corpus import add_history, add_repository
from tests.support.world import World
from thread_replay.demo.responses import Reply, ScriptedResponses, in_order, say
from thread_replay.demo.scratch import Scratch
from thread_replay.workspace.folders import remove_folder


@contextmanager
def scratch_world(history=True):
    parent = platformdirs.user_cache_path("thread-replay-tests", ensure_exists=True)
    scratch = Scratch(Path(tempfile.mkdtemp(dir=parent)).resolve(), bundled_codex_path())
    try:
        add_repository(scratch)
        scratch.codex_home.mkdir()
        if history:
            add_history(scratch)
        with ScriptedResponses(in_order(Reply([say("Done.")]))) as model, World(scratch, model) as world:
            yield world
    finally:
        remove_folder(scratch.home)


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def report(name, ours, baseline, target, unit="s"):
    """Print the medians of two lists of measurements, and their ratio against its target."""
    scale = {"s": 1, "ms": 1000, "MB": 1}[unit]
    ratio = median(ours) / median(baseline)
    verdict = f", target {target}x: {'met' if ratio <= target else 'MISSED'}"
    both = " against ".join(f"{median(timings) * scale:.2f} {unit}" for timings in (ours, baseline))
    print(f"{name}: {both}, {ratio:.2f}x{verdict}")
