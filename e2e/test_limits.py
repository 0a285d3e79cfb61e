"""What is beyond a limit is refused by name, and the controller goes on serving."""

import pytest

from tests.support.world import CHEAP, DEAR
from thread_replay.errors import Refusal

SCORED = {"test": "true", "reviewer": "gpt-5.5"}


def test_requests_beyond_the_limits_are_refused(world):
    def new_work(prompt):
        return world.preview(threads=[], prompt=prompt, repo="tally", cap_usd=1)

    with pytest.raises(Refusal, match="10,200 runs; the limit is 10,000"):  # before any thread is looked up
        world.preview(threads=[f"thread-{n}" for n in range(51)], models=[CHEAP, DEAR], repeats=100)
    with pytest.raises(Refusal, match="12,020 runs"):  # tests and reviews count
        world.preview(threads=[f"thread-{n}" for n in range(20)], models=[CHEAP, DEAR], repeats=100, **SCORED)
    with pytest.raises(Refusal, match="1,000,001 characters; the limit is 1,000,000"):
        new_work("x" * 1_000_001)
    with pytest.raises(Refusal, match="over 8,000,000 bytes"):
        new_work("x" * 50_000_000)
    (world.home / "deep.json").write_text("[" * 100_000)
    deep = world.cli("preview", "--overrides", "@deep.json")
    assert (deep.returncode, deep.stderr.startswith("Cannot read overrides")) == (1, True)

    assert new_work("x" * 1_000_000).runs == 1
    assert world.model.requests == []
