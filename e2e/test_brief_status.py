"""Following a batch takes few calls, and few tokens."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.world import CHEAP, DEAR, Gate, until


def test_a_brief_status_is_small_and_its_wait_outlasts_the_end_of_one_run(world):
    fast = Gate(world.model.script, holds=lambda request: request.model == CHEAP)
    slow = world.model.script = Gate(fast, holds=lambda request: request.model == DEAR)
    world.start(models=[CHEAP, DEAR], cap_usd=20)
    until(lambda: fast.waiting and slow.waiting)

    with ThreadPoolExecutor(1) as client:
        waiting = client.submit(world.call, "status", brief=True, wait_seconds=45)
        fast.open()
        until(lambda: world.call("status").counts["done"] == 1)
        assert not waiting.done()
        slow.open()
    world.finish()

    printed = world.cli("status", "--brief", "--json").stdout
    spend = {"spent_usd", "reported_usd", "assumed_usd", "cap_usd"}
    assert json.loads(printed).keys() == {"batch", "state", "counts", "next_step", *spend}
    assert len(printed) < 1000
    assert "2 done" in world.cli("status", "--brief").stdout
