"""The runs of a task share one base, which they can only read, and which goes when they are done."""

from tests.support.scripts import output_of, runs_then_says
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.workspace.git.commands import Git


def packs(world):
    return list(world.slots.glob("?/?/?/open/**/*.pack"))


def test_a_base_is_shared_sealed_and_released(world):
    git = Git(world.repo)
    for name in ("first", "second"):
        (world.repo / name).write_text(f"ANSWER-{name}")
        git("add", name)
        git("commit", f"--message=Add the {name}")
    probe = f"""
        objects=$(cat $(git rev-parse --git-common-dir)/objects/info/alternates)
        touch $objects/planted && echo WROTE
        for base in {world.slots}/?/?/?/open; do
            git --git-dir=$base cat-file --batch-all-objects --batch | grep -a ANSWER-
            git --git-dir=$base cat-file -e {git("rev-parse", "HEAD~2")} && echo READ
        done
        """
    later = Gate(runs_then_says("true"))
    earlier = Gate(runs_then_says(f"({probe}) 2>/dev/null"))
    world.model.script = lambda request: (earlier if "first" in request.prompt else later)(request)
    try:
        batch = world.start(
            threads=[], commits=["HEAD~2..HEAD"], repo=str(world.repo), models=[CHEAP, DEAR], cap_usd=50
        )
        until(lambda: earlier.waiting == later.waiting == 2)
        assert len(packs(world)) == 2
        earlier.open()
        until(lambda: world.call("status", batch=batch).counts.get("done") == 2)
        assert len(packs(world)) == 1
    finally:
        earlier.open()
        later.open()

    assert world.finish(batch).state == "complete"
    seen = "".join(output_of(r) for r in world.model.requests if "first" in r.prompt and r.index == 1)
    assert (seen.count("READ"), "WROTE" in seen, "ANSWER-" in seen) == (2, False, False)
    assert packs(world) == []
