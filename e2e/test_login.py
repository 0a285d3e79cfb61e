"""Eight runs share one ChatGPT login, whose refresh token works once."""

import pytest

from tests.support.chatgpt_login import TokenEndpoint
from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.demo.responses import HttpError, Reply, say

DAY = 24 * 3600
NEAR_ITS_END = 8 * 60  # Codex would not renew it yet, but a long run would outlast it


@pytest.fixture
def endpoint(world):
    with TokenEndpoint(world) as endpoint:
        endpoint.log_in(DAY)
        yield endpoint


def preview_eight(world):
    return world.preview(threads=SIMPLE[:4], models=[CHEAP, DEAR], cap_usd=100)


def rejecting(token):
    def script(request):
        expired = request.headers["authorization"] == f"Bearer {token}"
        return HttpError(401, {"code": "token_expired"}) if expired else Reply([say("Done.")])

    return script


def test_a_login_near_its_end_is_renewed_once_before_the_runs(world, endpoint):
    preview = preview_eight(world)
    assert endpoint.presented == []
    world.model.script = rejecting(endpoint.log_in(NEAR_ITS_END))

    status = world.finish(world.start(preview))

    assert (status.counts["done"], endpoint.presented) == (8, ["first"])


def test_a_login_that_nears_its_end_during_the_runs_is_renewed_once(world, endpoint):
    preview = preview_eight(world)
    world.model.script = gate = Gate(rejecting(endpoint.log_in(DAY)))
    batch = world.start(preview)
    until(lambda: gate.waiting == 8, "eight requests")
    assert endpoint.presented == []
    endpoint.log_in(NEAR_ITS_END)
    until(lambda: "after first" in endpoint.file.read_text(), "the renewal, with every run held")
    gate.open()

    status = world.finish(batch)

    assert (status.counts["done"], endpoint.presented) == (8, ["first"])
    assert len({request.headers["authorization"] for request in world.model.requests}) == 2
