"""A replay as a person makes it, from the terminal and through the tools."""

import json
import re
import sys

import pytest
from codex_cli_bin import bundled_codex_path
from mcp import Client, StdioServerParameters

from tests.support.corpus import THREADS, add_history, add_repository, thread_id
from tests.support.scripts import runs_then_says
from tests.support.world import CHEAP, DEAR, World
from thread_replay.demo.responses import Reply, ScriptedResponses, say, shell
from thread_replay.demo.scratch import Scratch
from thread_replay.workspace.git.commands import Git


def test_prompts_go_one_turn_at_a_time_from_the_start_commit(world):
    thread = THREADS["claude-three-commits"]

    def script(request):
        turn = thread["prompts"].index(request.prompt)
        if request.index % 2:
            return Reply([say(f"Turn {turn} is done.")])
        commit = "; git add -A; git commit -m Turn" if turn < 2 else ""
        return Reply([shell(f"git rev-parse HEAD > turn{turn}.txt{commit}")])

    world.model.script = script

    status = world.replay(threads=[thread["id"]], models=[f"{DEAR}@high"])

    assert [request.prompt for request in world.model.requests[::2]] == thread["prompts"]
    assert {(r.model, r.body["reasoning"]["effort"]) for r in world.model.requests} == {(DEAR, "high")}
    assert status.spent_usd == pytest.approx(6 * (700 * 5 + 200 * 0.5 + 100 * 6.25 + 50 * 30) / 1e6)
    (run,) = world.call("compare", task=thread["id"][:6]).runs
    assert (run.files, run.reply) == (["turn0.txt", "turn1.txt", "turn2.txt"], "Turn 2 is done.")
    Git(world.repo)("checkout", "--quiet", thread["start_commit"])
    Git(world.repo)("apply", run.patch_path)
    assert (world.repo / "turn0.txt").read_text().strip() == thread["start_commit"]


def test_the_terminal_goes_from_listing_to_comparison(world):
    names = ("claude-subagent", "claude-old-version", "claude-unknown-model")
    assert "clamp" in world.cli("threads", "subagent", "--source", "claude").stdout
    assert CHEAP in world.cli("models").stdout
    assert "Have a subagent" in world.cli("inspect", thread_id(names[0])[:8]).stdout

    preview = world.cli("preview", *map(thread_id, names), "--model", CHEAP, "--reviewer=none", "--test=none").stdout
    assert "3 runs" in preview
    assert world.cli(*re.search(r"thread-replay (start .*)", preview)[1].split()).returncode == 0
    assert "complete: 3 done" in world.cli("watch").stdout
    assert "at least" in world.cli("compare").stdout

    (totals,) = json.loads(world.cli("compare", "--json").stdout)["models"]
    assert (totals["effort"], totals["planned"], totals["done"], totals["paired"]) == ("medium", 3, 3, 1)
    assert totals["historical_usd"] == pytest.approx(THREADS[names[0]]["cost_state_usd"])
    assert totals["replay_usd"] == pytest.approx(world.call("status").runs[0].cost_usd)
    assert totals["excluded"] == {"historical_lower_bound": 1, "historical_cost_unknown": 1}
    assert totals["at_least"]["paired"] == 1

    refused = world.cli("status", "nope")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "Unknown batch" in refused.stderr


@pytest.mark.anyio
@pytest.mark.parametrize("protocol", ["auto", "legacy"])
async def test_tools_are_annotated_brief_and_refuse_in_words(world, protocol):
    server = StdioServerParameters(command=sys.executable, args=["-m", "thread_replay", "mcp"], env=world.env)
    server.env |= {"PLUGIN_ROOT": str(world.repo)}  # as under Codex, which names no workspace outside git
    async with Client(server, mode=protocol) as client:
        homeless = await client.call_tool("setup_replay_preview", {"prompt": "Go.", "models": [CHEAP]})
        assert "working folder is not a git repository" in homeless.content[0].text
        hints = {
            tool.name.removeprefix("setup_replay_"): tool.annotations for tool in (await client.list_tools()).tools
        }
        assert hints["threads"].read_only_hint
        assert (hints["preview"].destructive_hint, hints["preview"].open_world_hint) == (False, False)
        assert hints["start"].open_world_hint

        threads = (await client.call_tool("setup_replay_threads", {"limit": 500})).structured_content["threads"]
        models = [f"{model}@{effort}" for model in (CHEAP, DEAR) for effort in ("low", "medium", "high")]
        arguments = {"threads": [each["id"] for each in threads], "models": models, "cap_usd": 50}
        preview = (await client.call_tool("setup_replay_preview", arguments)).structured_content
        assert preview["runs"] == 108
        assert len(json.dumps(preview, separators=(",", ":"))) < 8000
        assert any("of 108" in note for note in preview["omitted"])

        refused = await client.call_tool("setup_replay_inspect", {"thread": "nope"})
        assert refused.is_error
        assert "Unknown thread 'nope'" in refused.content[0].text
        as_text = await client.call_tool("setup_replay_preview", arguments | {"models": json.dumps(models)})
        assert as_text.structured_content["key"] == preview["key"]
        bad = await client.call_tool("setup_replay_preview", arguments | {"cap_usd": -1})
        assert "Bad argument cap_usd" in bad.content[0].text
        misspelled = await client.call_tool("setup_replay_stop", {"run_id": "1"})
        assert misspelled.is_error
        assert "Unknown argument run_id" in misspelled.content[0].text


def test_a_home_with_spaces_and_accents_works(folder):
    scratch = Scratch(folder / "Zoë's home", bundled_codex_path())
    add_repository(scratch)
    add_history(scratch)
    script = runs_then_says(f'cat "{scratch.repo}/README.md" > found.txt || echo sealed > sealed.txt')

    with ScriptedResponses(script) as model, World(scratch, model) as world:
        run = world.replay().runs[0]
        assert world.call("compare", task=run.task).runs[0].files == ["found.txt", "sealed.txt"]
