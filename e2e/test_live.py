"""One tiny run on the real model service, for anyone with a Codex login. Its cap is 50 cents.

THREAD_REPLAY_LIVE_HOME names a Codex home that is logged in, and THREAD_REPLAY_LIVE_MODEL may name the model.
"""

import os

import pytest

from tests.support.world import CHEAP


@pytest.mark.live
def test_a_real_model_edits_a_file_and_reports_its_usage(world):
    world.env["CODEX_HOME"] = os.environ["THREAD_REPLAY_LIVE_HOME"]
    model = os.environ.get("THREAD_REPLAY_LIVE_MODEL", f"{CHEAP}@low")
    prompt = "Create hello.txt holding the word hello. Do nothing else."

    status = world.replay(threads=[], prompt=prompt, repo="tally", models=[model], cap_usd=0.5)

    assert (status.state, status.unpriced_runs) == ("complete", 0), status.runs[0].error
    assert 0 < status.spent_usd < 0.5
    assert world.call("compare", task=status.runs[0].task).runs[0].files == ["hello.txt"]
