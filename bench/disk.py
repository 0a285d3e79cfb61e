"""The disk that a batch takes with eight runs active, against eight plain worktrees, where history outweighs files."""

import random
import subprocess

from bench.bench import report, scratch_world
from tests.support.scripts import runs_then_says
from tests.support.world import CHEAP, Gate, until
from thread_replay.workspace.git.commands import Git

MODELS = [f"{CHEAP}@{effort}" for effort in ("low", "medium", "high", "xhigh")]
COMMITS, ASSET_BYTES, ACTIVE = 60, 2**20, 8


def megabytes(*folders):
    listed = subprocess.run(["du", "-sck", *folders], capture_output=True, text=True, check=True).stdout
    return int(listed.splitlines()[-1].split()[0]) * 1024 / 1e6


def main():
    with scratch_world(history=False) as world:
        git, noise = Git(world.repo), random.Random(0)
        for number in range(COMMITS):
            (world.repo / "asset.bin").write_bytes(noise.randbytes(ASSET_BYTES))
            git("add", "--all")
            git("commit", f"--message=Redraw the asset, take {number}")
        world.model.script = gate = Gate(runs_then_says("echo made > made.txt"), lambda request: request.index == 1)
        batch = world.start(threads=[], commits=["HEAD~4..HEAD"], repo=str(world.repo), models=MODELS, cap_usd=100)
        until(lambda: gate.waiting == ACTIVE)
        slots = world.slots
        bases = [head.parent for head in slots.glob("?/?/?/open/HEAD")]
        in_all, in_bases = megabytes(slots, world.state / "work"), megabytes(*bases)
        gate.open()
        assert world.finish(batch).counts["done"] == 16

        plain = [world.home / f"plain-{number}" for number in range(ACTIVE)]
        for folder in plain:
            git("worktree", "add", "--quiet", "--detach", folder)
        baseline = megabytes(*plain, world.repo / ".git/worktrees")
        print(f"In all: {in_all:.1f} MB, with {len(bases)} bases of {in_bases / len(bases):.1f} MB for 2 active tasks")
        report("Beside the bases", [in_all - in_bases], [baseline], target=2, unit="MB")


if __name__ == "__main__":
    main()
