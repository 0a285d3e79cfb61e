"""A batch of 1,000 runs against one of 100, beside 5 GB of history: status calls, time per run, memory and disk."""

import time
from collections import Counter

import psutil

from bench.bench import report, scratch_world, seconds
from bench.transcripts import write_history
from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP, until

IDLE_SECONDS = 20
MODELS = [f"{CHEAP}@{effort}" for effort in ("low", "medium", "high", "xhigh", "max")]


def batch_of(world, runs, controller):
    """The seconds of each status call, the seconds per run, and the controller's most memory."""
    preview = world.preview(threads=SIMPLE, repeats=runs // 20, models=MODELS, cap_usd=1000)
    began, calls, memory = time.perf_counter(), [], 0
    batch = world.start(preview)
    while (status := world.call("status", batch=batch, limit=16)).state == "running":
        time.sleep(0.5)
        calls.append(seconds(lambda: world.call("status", batch=batch, limit=16)))
        memory = max(memory, controller.memory_info().rss)
    assert status.counts["done"] == runs, status.problems
    return calls, (time.perf_counter() - began) / runs, max(memory, controller.memory_info().rss)


def main():
    with scratch_world() as world:
        write_history(world.scratch, 10_000)
        until(lambda: not world.call("threads", query="fix").indexing, "the index")
        controller = psutil.Process(world.controller_pid())
        small_calls, small_run, _ = batch_of(world, 100, controller)
        large_calls, large_run, memory = batch_of(world, 1000, controller)
        report("Status call, 1,000 runs against 100", large_calls, small_calls, target=2, unit="ms")
        report("Time per run, 1,000 runs against 100", [large_run], [small_run], target=1.2)
        print(f"Controller memory: {memory / 1e6:.0f} MB, target 250 MB: {'met' if memory < 250e6 else 'MISSED'}")

        time.sleep(2)
        before = sum(controller.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        print(f"Idle CPU over {IDLE_SECONDS} s: {sum(controller.cpu_times()[:2]) - before:.2f} s")

        for when in ("after the batches", "after clean"):
            sizes = Counter()
            for path in filter(lambda path: path.is_file(), world.state.rglob("*")):
                sizes[path.relative_to(world.state).parts[0]] += path.stat().st_size
            print(f"Disk {when}:", ", ".join(f"{name} {size / 1e6:.1f} MB" for name, size in sizes.most_common(4)))
            world.call("clean")


if __name__ == "__main__":
    main()
