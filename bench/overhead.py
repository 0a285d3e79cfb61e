"""Sixteen runs, from start to last patch, against `git worktree add` and `codex exec` eight at a time."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.bench import report, scratch_world, seconds
from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP
from thread_replay.demo.responses import Reply, in_order, say, shell
from thread_replay.workspace.git.commands import Git

MODELS = [f"{CHEAP}@{effort}" for effort in ("low", "medium", "high", "xhigh")]
ROUNDS = 5


def ours(world, preview):
    status = world.finish(world.start(preview))
    assert status.counts["done"] == 16, status.problems


def by_hand(world, round):
    def run(folder):
        Git(folder)("reset", "--quiet", "--hard")
        command = [world.scratch.codex, "exec", "--ephemeral", "--disable=plugins", "--sandbox=workspace-write"]
        command += ["--model", CHEAP, "Go."]
        subprocess.run(command, cwd=folder, env=world.env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        Git(folder)("add", "--all")
        assert "made.txt" in Git(folder)("diff", "--cached")

    def added(number):  # one at a time, since worktrees of one repository race each other
        folder = world.home / f"by-hand-{round}-{number}"
        Git(world.repo)("worktree", "add", "--quiet", "--no-checkout", "--detach", folder)
        return folder

    with ThreadPoolExecutor(8) as lanes:
        list(lanes.map(run, map(added, range(16))))


def main():
    with scratch_world() as world:
        replies = ([shell("cat README.md")], [shell("echo made > made.txt")], [say("Done.")])
        world.model.script = in_order(*(Reply(items, delay=2) for items in replies))
        replayed, baseline = [], []
        for round in range(ROUNDS):
            preview = world.preview(threads=SIMPLE, models=MODELS, cap_usd=100, again=True)
            replayed.append(seconds(partial(ours, world, preview)))
            baseline.append(seconds(partial(by_hand, world, round)))
        report("16 runs", replayed, baseline, target=1.15)


if __name__ == "__main__":
    main()
