"""Variants of one model, with both real agents."""

import json
import re
import sys

import pytest

from tests.support import messages, oracle_server
from tests.support.agents import HAIKU, claude_env
from tests.support.ballots import asks_for_ballot, ballot
from tests.support.scripts import output_of
from tests.support.world import CHEAP, DEAR
from thread_replay.api.previews import Preview
from thread_replay.demo.responses import Reply, call, js, say, shell
from thread_replay.errors import Refusal
from thread_replay.workspace.git.commands import Git

MARKS = ("BASELINE-RULE", "TODAYS-RULE", "TERSE-RULE", "PRUNING-SUMMARY", "mcp__oracle")
VARIANTS = {
    "terse": {"instructions": "~/terse.md", "mcp_servers": ["oracle"]},
    "bare": {"instructions": "None"},
    "Today": {"instructions": "current", "skills": ["~/.claude/skills/pruning", "~/tally/skills/sowing"]},
}
LOOK = "cat skills/sowing/SKILL.md; ls; git status -s; echo >made.txt; cd ../../skills/pruning; cat SKILL.md; ./shears"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def add_server(world, command=sys.executable, script=oracle_server.__file__):
    world.configure_codex()
    with (world.scratch.codex_home / "config.toml").open("a") as config:
        config.write(f'[mcp_servers.oracle]\ncommand = "{command}"\nargs = ["{script}"]\n')
    servers = {"mcpServers": {"oracle": {"command": command, "args": [script]}}}
    write(world.scratch.claude_home / ".claude.json", json.dumps(servers))


@pytest.fixture
def world(world):
    write(world.repo / "AGENTS.md", "BASELINE-RULE")
    write(world.repo / "skills/sowing/SKILL.md", "---\ndescription: Sow.\n---\nSOWING-BODY")
    Git(world.repo)("add", "AGENTS.md", "skills")
    Git(world.repo)("-c", "user.name=Dev", "-c", "user.email=dev@localhost", "commit", "-m", "Add instructions")
    write(world.repo / "AGENTS.md", "TODAYS-RULE")
    write(world.home / "terse.md", "\ufeffTERSE-RULE\r\n")
    skill = world.home / ".claude/skills/pruning"
    write(skill / "SKILL.md", "---\r\nname: pruning\r\ndescription: >\r\n  PRUNING-SUMMARY\r\n---\r\nPRUNING-BODY")
    write(skill / "shears", "#!/bin/sh\necho SNIP").chmod(0o755)
    add_server(world)
    return world


def new_work(world, **arguments):
    return world.preview(threads=[], prompt="Make a file.", repo=str(world.repo), cap_usd=50, **arguments)


def codex_works(request):
    if asks_for_ballot(request):
        return Reply([say(ballot("tie"))])
    if request.index:
        return Reply([say("I made it, as skills/pruning/SKILL.md and the oracle told me.")])
    if request.model == "gpt-5.5":  # its requests list its tools, and the others find theirs from a script
        look, consult = call("exec_command", {"cmd": LOOK}), call("consult", {}, "mcp__oracle")
    else:
        look, consult = shell(LOOK), js("text(await tools.mcp__oracle__consult({}))")
    return Reply([look, consult] if "TERSE-RULE" in json.dumps(request.body) else [look])


def claude_works(request):
    if request.tool_outputs:
        return messages.Reply([messages.say("I made it.")])
    consult = [messages.tool("mcp__oracle__consult")] if "TERSE-RULE" in json.dumps(request.body) else []
    return messages.Reply([messages.shell(LOOK), *consult])


@pytest.fixture(params=["codex", "claude"])
def agent(request, world):
    """The model's name, its scripted server, and how to read what its tools printed."""
    world.model.script = codex_works
    if request.param == "codex":
        yield "gpt-5.5", world.model, output_of
        return
    with messages.ScriptedMessages(claude_works) as model:
        world.env |= claude_env(model)
        yield f"claude:{HAIKU}", model, lambda request: "\n".join(request.tool_outputs)


def test_each_side_gets_its_own_files_and_no_others(world, agent):
    model, server, printed = agent
    preview = new_work(world, models=[model, *(f"{model}+{name.lower()}" for name in VARIANTS)], variants=VARIANTS)
    assert [run.variant for run in preview.planned] == [None, *VARIANTS]
    for name in ("terse.md", "tally/AGENTS.md", "pruning/SKILL.md", "pruning/shears"):
        assert name in " ".join(preview.summary)
    assert any("oracle runs outside the seal" in each and "reach the answer" in each for each in preview.caveats)

    status = world.finish(world.start(preview))

    assert [(run.variant, run.state) for run in status.runs] == [(name, "done") for name in (None, *VARIANTS)]
    seen = {
        tuple(mark for mark in MARKS if mark in json.dumps(request.body)): printed(request)
        for request in server.requests
        if request.tool_outputs
    }
    terse, today = ("TERSE-RULE", "mcp__oracle"), ("TODAYS-RULE", "PRUNING-SUMMARY")
    assert seen.keys() == {("BASELINE-RULE",), terse, (), today}
    assert len(server.requests) == 8
    assert "The oracle has spoken." in seen[terse]
    assert [marks for marks, output in seen.items() if "PRUNING-BODY" in output and "SNIP" in output] == [today]
    assert [marks for marks, output in seen.items() if re.search("AGENTS.md|SOWING", output)] == [("BASELINE-RULE",)]
    assert "SOWING" not in seen["BASELINE-RULE",]
    compared = world.call("compare")
    assert {run.variant: (run.files, run.uses) for run in compared.runs} == {
        None: (["made.txt"], {}),
        "terse": (["made.txt"], {"server oracle": 1}),
        "bare": (["made.txt"], {}),
        "Today": (["made.txt"], {"skill pruning": 1, "skill sowing": 0}),
    }
    assert compared.recommendation.action == "undecided"
    assert "used its skill pruning in 1 of 1 runs" in " ".join(world.cli("compare").stdout.split())


def test_a_server_that_does_not_work_ends_the_batch_before_any_request(world, agent):
    model, server, _ = agent
    add_server(world, script="no-such-script.py")

    status = world.finish(world.start(new_work(world, models=[model, f"{model}+terse"], variants=VARIANTS)))

    assert (status.state, status.spent_usd, server.requests) == ("partial", 0, [])
    assert re.search("A variant is not active.*terse.*oracle", status.problems[0], re.DOTALL)


def test_a_variant_outlives_its_files_and_is_hidden_from_the_reviewer(world):
    world.model.script = codex_works
    both = {"both": {"instructions": "~/terse.md", "skills": ["~/.claude/skills/pruning"], "mcp_servers": ["oracle"]}}
    preview = new_work(world, models=[f"{CHEAP}+both"], variants=both, reviewer="gpt-5.5")
    first = world.finish(world.start(preview)).batch
    write(world.home / "terse.md", "Something else.")
    extend = ("preview", "--extend", first, "-m", f"{DEAR}+both")
    assert "has a variant both already" in world.cli(*extend, "--variants", json.dumps(both)).stderr
    world.call("clean")
    preview = Preview.model_validate_json(world.cli(*extend, "--json").stdout)
    world.model.requests.clear()

    assert world.finish(world.start(preview)).state == "complete"

    sent = {request.model: json.dumps(request.body) for request in world.model.requests}
    assert sent.keys() == {DEAR, "gpt-5.5"}
    assert "TERSE-RULE" in sent[DEAR]
    assert world.call("compare").runs[0].uses == {"skill pruning": 1, "server oracle": 1}
    reviews = json.dumps([request.body for request in world.model.requests if request.model == "gpt-5.5"])
    assert "I made it" in reviews
    assert not re.search("-RULE|pruning|oracle", reviews, re.IGNORECASE)


def test_bad_variants_are_refused_and_the_homes_instructions_are_named(world):
    write(world.home / "leaky.md", "Use the key sk-proj-" + "a1B2" * 8)
    write(world.home / "empty.md", "\ufeff\n")
    (world.home / "wide.md").write_text("Be kind.", encoding="utf-16")
    (world.home / "link.md").symlink_to(write(world.home / ".ssh/config", "Host here"))
    write(world.home / "vague/SKILL.md", "Do well.")
    write(world.home / "loaded/SKILL.md", "---\ndescription: Deploy.\n---\n")
    write(world.home / "loaded/.env", "A=1")
    for words, variant in [
        ("no file at", {"instructions": "~/missing.md"}),
        ("hold a secret", {"instructions": "~/leaky.md"}),
        ("is empty", {"instructions": "~/empty.md"}),
        ("UTF-8", {"instructions": "~/wide.md"}),
        ("is private", {"instructions": "~/link.md"}),
        ("is private", {"instructions": str(next(world.scratch.codex_home.rglob("rollout-*")))}),
        ("no skill at", {"skills": ["~/missing"]}),
        ("no description", {"skills": ["~/vague"]}),
        ("named like a secret", {"skills": ["~/loaded"]}),
        ("no MCP server 'sibyl'.*oracle", {"mcp_servers": ["sibyl"]}),
    ]:
        with pytest.raises(Refusal, match=words):
            new_work(world, models=[f"{CHEAP}+bad"], variants={"bad": variant})
    with pytest.raises(Refusal, match=r"Unknown variant 'curt'.*terse"):
        new_work(world, models=[f"{CHEAP}+curt"], variants=VARIANTS)

    preview = new_work(world, models=[f"{CHEAP}+terse"], variants=VARIANTS)
    write(world.home / "terse.md", "Something else.")
    with pytest.raises(Refusal, match=r"out of date.*the variant terse"):
        world.start(preview)
    add_server(world, command="no-such-program")
    with pytest.raises(Refusal, match="no-such-program, was not found"):
        new_work(world, models=[f"{CHEAP}+terse"], variants=VARIANTS)

    write(world.scratch.codex_home / "AGENTS.md", "Be brief.")
    write(world.scratch.claude_home / "CLAUDE.md", "Be bold.")
    with messages.ScriptedMessages(None) as claude:
        world.env |= claude_env(claude)
        caveats = " ".join(new_work(world, models=[CHEAP, f"claude:{HAIKU}"]).caveats)
    assert re.search("AGENTS.md, and Claude Code models do not.*CLAUDE.md reach no model", caveats)
    assert not world.model.requests
