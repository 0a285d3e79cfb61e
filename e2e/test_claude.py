"""Claude Code in whole batches: beside Codex, as reviewer, under the cap, and when the controller dies."""

import json
import os
import signal

import psutil
import pytest

from tests.support.agents import HAIKU, claude_env, name_of
from tests.support.corpus import SIMPLE
from tests.support.messages import Reply, ScriptedMessages, say, shell, tool
from tests.support.world import CHEAP, until
from thread_replay.records.tokens import Tokens
from thread_replay.scoring.judge.ballots import Ballot

MODEL = f"claude:{HAIKU}"


@pytest.fixture
def anthropic(world):
    with ScriptedMessages(script=None) as model:
        world.env |= claude_env(model)
        yield model


def test_one_batch_mixes_both_agents_and_claude_code_reviews_it(world, anthropic):
    def script(request):
        if request.model == HAIKU:
            steps = [shell("echo BETTER > made.txt && git add -A && git commit -m Made"), say("Made it.")]
            return Reply([steps[request.index]], Tokens(10_000, 20_000, 3_000, 4_000, 500))
        brief = request.texts("user")[-1]
        winner = "A" if brief.find("+BETTER") < brief.find("+made") else "B"
        return Reply([tool("StructuredOutput", **dict.fromkeys(Ballot.model_fields, "Clearer.") | {"winner": winner})])

    anthropic.script = script
    history = sorted(world.scratch.claude_home.glob("projects/**/*"))

    preview = world.call(
        "preview",
        prompt="Make a file.",
        repo=str(world.repo),
        models=[CHEAP, "claude:haiku@high"],
        reviewer="claude:fable",
        test="none",
        cap_usd=20,
    )
    assert anthropic.requests == []
    status = world.finish(world.start(preview))

    assert {each.provider: each.login for each in preview.providers}["anthropic (127.0.0.1)"] == "api_key"
    assert status.state == "complete"
    runs = {run.model: run for run in world.call("compare", task=preview.tasks[0].id).runs}
    assert [(run.files, run.verdict) for run in (runs[CHEAP], runs[MODEL])] == [
        (["made.txt"], "loss"),
        (["made.txt"], "win"),
    ]
    assert runs[MODEL].cost_usd == pytest.approx(2 * (1000 + 200 + 375 + 800 + 250) / 1e6)
    reviews = [request for request in anthropic.requests if request.model != HAIKU]
    assert len(reviews) == 2 + 2, "one real pair and one with a known answer, in both orders"
    assert not any(name in json.dumps(request.texts("user")) for request in reviews for name in (HAIKU, CHEAP))
    assert world.call("compare").review_usd > 0
    assert sorted(world.scratch.claude_home.glob("projects/**/*")) == history


def test_the_cap_ends_a_run_that_never_would(world, anthropic):
    anthropic.script = lambda request: Reply([shell("echo more >> log.txt")], Tokens(output=200_000))  # $0.10 each

    status = world.replay(models=[MODEL], cap_usd=0.55)

    assert (status.state, status.runs[0].state) == ("capped", "stopped")
    assert status.reported_usd == pytest.approx(0.6) == status.spent_usd
    assert len(anthropic.requests) == 6


@pytest.mark.parametrize("ending", ["stopped", "interrupted"])
def test_neither_a_stop_nor_a_killed_controller_leaves_it_working(world, anthropic, ending):
    anthropic.script = lambda request: Reply([shell("echo half > half.txt; setsid sleep 600 & sleep 600")])
    world.start(models=[MODEL], cap_usd=1)
    controller = psutil.Process(world.controller_pid())
    until(lambda: list(map(name_of, controller.children(recursive=True))).count("sleep") == 2)
    family = controller.children(recursive=True)

    # No call follows the kill until all have ended: a new controller would end them itself.
    world.call("stop") if ending == "stopped" else os.kill(controller.pid, signal.SIGKILL)
    until(lambda: not any(map(name_of, family)), "its processes to end")

    status = world.finish()
    assert (status.state, len(anthropic.requests)) == (ending, 1)
    assert status.runs[0].assumed_usd > 0
    assert world.call("compare", task=SIMPLE[0]).runs[0].files == ["half.txt"]


def test_without_claude_code_only_its_models_are_refused(world):
    world.env["CLAUDE_CLI_PATH"] = str(world.home / "nowhere")

    refused = world.cli("preview", "--threads", SIMPLE[0], "--models", "claude:haiku")

    assert refused.returncode != 0
    assert "Claude Code was not found" in refused.stderr
    assert CHEAP in [row.model for row in world.call("models").models]
    assert world.preview().runs == 1
