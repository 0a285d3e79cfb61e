"""The plugin, installed into a real Codex."""

import json
from pathlib import Path

import psutil
import pytest

from tests.support.corpus import SIMPLE
from tests.support.plugin import PLUGIN, ROOT, copy_source, install_plugin, installer_env, succeed
from tests.support.programs import require
from tests.support.user_codex import UserCodex
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay import __version__
from thread_replay.api import OPERATIONS

TOOLS = {operation.tool for operation in OPERATIONS.values() if operation.tool}


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def start_replay(threads, models):
    arguments = {"threads": threads, "models": models, "reviewer": "none", "test": "none", "cap_usd": 50}
    preview = yield "setup_replay_preview", arguments
    started = yield "setup_replay_start", {"key": preview["key"], "cap_usd": preview["cap_usd"]}
    return preview, (yield "setup_replay_status", {"batch": started["batch"]})


def one_call(tool, **arguments):
    return (yield tool, arguments)


def test_a_replay_started_in_codex_finishes_after_codex_has_exited(world, folder):
    source = copy_source(folder / "source")
    installed = install_plugin(world, source)
    assert files(installed) == files(source)
    gate = world.model.script = Gate(world.model.script)

    with UserCodex(world) as codex:
        preview, status = codex.converse(start_replay(SIMPLE[:2], [CHEAP, DEAR]))
        server = codex.server()
        until(lambda: gate.waiting == 4, "the runs to reach the model")
    assert (server["pluginId"], set(server["tools"])) == (PLUGIN, TOOLS)
    assert "Ask, and end your turn" in json.dumps(codex.requests[0].body["input"]), "the mention loads the skill"
    (approval,) = codex.approvals
    assert approval["_meta"]["tool_params"] == {"key": preview["key"], "cap_usd": preview["cap_usd"]}
    assert (preview["runs"], status["state"], codex.process.returncode) == (4, "running", 0)

    gate.open()
    finished = world.finish(status["batch"])  # from outside Codex, so the two share their state
    assert (finished.state, finished.controller_pid) == ("complete", status["controller_pid"])

    with UserCodex(world) as codex:
        comparison = codex.converse(one_call("setup_replay_compare"))
        here = codex.converse(one_call("setup_replay_threads", repo="."))
    assert [(row["model"], row["done"], row["paired"]) for row in comparison["models"]] == [(CHEAP, 2, 2), (DEAR, 2, 2)]
    assert {thread["repo"] for thread in here["threads"]} == {str(world.repo)}, "a path starts in Codex's workspace"


@pytest.mark.slow
def test_an_upgrade_during_a_batch_loses_nothing(world, folder):
    source = copy_source(folder / "source")
    old_folder = install_plugin(world, source)
    gate = world.model.script = Gate(world.model.script)
    with UserCodex(world) as codex:
        _, status = codex.converse(start_replay(SIMPLE[:1], [CHEAP]))
    until(lambda: gate.waiting, "the run to reach the model")
    old_python = psutil.Process(status["controller_pid"]).cmdline()[0]

    for name in ("plugin.json", ".codex-plugin/plugin.json", "src/thread_replay/__init__.py"):
        (source / name).write_text((source / name).read_text().replace(f'"{__version__}"', '"999.0.0"'))
    install_plugin(world, source)
    assert not old_folder.exists()

    with UserCodex(world) as codex:
        during = codex.converse(one_call("setup_replay_status"))
        assert (during["state"], during["controller_pid"]) == ("running", status["controller_pid"])
        gate.open()
        assert world.finish().state == "complete"
        after = codex.converse(one_call("setup_replay_status"))
    assert after["state"] == "complete"
    assert psutil.Process(after["controller_pid"]).cmdline()[0] != old_python, "the new version takes over once idle"


def test_mcp_inspector_lists_and_calls_the_tools(world):
    env = world.env | installer_env()
    passed_on = [word for name, value in env.items() if value for word in ("-e", f"{name}={value}")]
    inspect = (require("mcp-inspector"), "--cli", ROOT / "scripts/run", "mcp", *passed_on, "--method")
    succeed(ROOT / "scripts/run", "--version", env=env)

    listed = json.loads(succeed(*inspect, "tools/list", env=env))
    call = ("tools/call", "--tool-name", "setup_replay_inspect", "--tool-arg", f"thread={SIMPLE[0]}")
    thread = json.loads(succeed(*inspect, *call, env=env))["structuredContent"]

    assert {tool["name"] for tool in listed["tools"]} == TOOLS
    assert thread["prompts"] == ["Add variance(values), the population variance, with a test."]
    assert Path(thread["repo"]) == world.repo
