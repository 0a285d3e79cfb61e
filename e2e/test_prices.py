import json

import pytest

from tests.support.corpus import thread_id
from tests.support.files import serving
from thread_replay.errors import Refusal


def test_prices_are_refreshed_on_request_and_a_failed_refresh_loses_nothing(world):
    model = {"id": "acme-coder-9", "match": {"equals": "acme-coder-9"}, "prices": {"input_mtok": 1, "output_mtok": 2}}
    table = world.home / "table.json"
    table.write_text(json.dumps([{"id": "openai", "name": "OpenAI", "api_pattern": "x", "models": [model]}]))
    thread = thread_id("codex-unknown-model-shell")
    assert "acme-coder-9" in next(check.message for check in world.call("doctor").checks if check.name == "prices")
    assert world.call("threads", query=thread).threads[0].cost_usd is None

    with serving(world.home) as address:
        world.configure(f'prices_url = "{address}/table.json"')
        assert "Refreshed on" in world.cli("prices", "--refresh").stdout
        table.unlink()
        with pytest.raises(Refusal, match="404"):
            world.call("prices", refresh=True)

    assert world.call("threads", query=thread).threads[0].cost_usd == pytest.approx(
        (2843 + 46928 + 357 + 2 * 865) / 1e6
    )
