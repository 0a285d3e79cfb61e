"""An agent has what the person's own agent had, and nothing else of theirs."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from tests.support.agents import CodexRig
from tests.support.machine import as_a_person, write
from tests.support.programs import require
from thread_replay.agents.codex.binary import installation
from thread_replay.agents.codex.sandbox import run_sealed
from thread_replay.demo.responses import Reply, say
from thread_replay.engine.sandbox_probe import probed
from thread_replay.errors import Refusal, RunFailed

pytestmark = pytest.mark.anyio
only_codex = pytest.mark.parametrize("rig", [CodexRig], indirect=True)

SOCKETS = """
const net = require("net");
const tell = (name, port) => new Promise(done => net.connect(port, "127.0.0.1")
  .on("connect", () => done(console.log(name + "=reached"))).on("error", () => done(console.log(name + "=refused"))));
const own = net.createServer().listen(0, "127.0.0.1", async () => {
  await tell("own", own.address().port);
  await tell("other", Number(process.argv[2]));
  console.log("child=" + require("child_process").execFileSync("echo", ["heard"]));
  process.exit();
});
"""


def use_zsh(rig, **etc):
    rig.env["SHELL"] = str(require("zsh"))
    rig.env["CODEX_CLI_PATH"] = str(as_a_person(rig.scratch.codex, rig.home / "codex", etc))
    rig.settings.readable.append(str(installation(rig.scratch.codex)))


async def test_under_zsh_a_command_has_the_users_tools_and_settings_without_their_secrets(rig):
    use_zsh(rig)
    write(rig.home / ".tools/v1/bin/greet", '#!/bin/sh\ncat "$(dirname "$0")/../lib/greeting"', executable=True)
    write(rig.home / ".tools/v1/lib/greeting", "tool=found\n")
    write(rig.home / ".npmrc", "registry=http://me:CANARY@127.0.0.1:1/\n//127.0.0.1:1/:_authToken=CANARY\n")
    startup = "echo Welcome; export PATH=~/.tools/v1/bin:$PATH FLAVOUR=plain MY_TOKEN=CANARY ACME_ID=CANARY"
    write(rig.home / ".zshrc", f"{startup} INNOCENT=glpat-CANARY{'a1' * 9} CODE={rig.scratch.repo}/tally")
    config = rig.scratch.codex_home / "config.toml"
    write(config, rig.model.config_toml() if config.exists() else "")
    with config.open("a") as file:
        file.write('[shell_environment_policy.filters]\n"acme_*" = "exclude"\n')
    write(rig.workspace.temporary / "sockets.js", SOCKETS)
    command = f"""cat > made.txt <<EOF
here=document
EOF
cat made.txt; greet; echo flavour=$FLAVOUR code=$CODE shell=${{ZSH_VERSION:+zsh}}; env; cat ~/.npmrc {rig.home}/.zshrc
mkdir -p ~/.cache/tool && echo cache=written; node $TMPDIR/sockets.js {rig.model.server_port}"""

    found = await rig.output(rig.runs(command))
    tested = (await run_sealed(rig.caller, rig.seal(), command, 60)).output

    expected = ["here=document", "tool=found", "flavour=plain", f"code={rig.root}/tally", "cache=written"]
    expected += ["registry=http://127.0.0.1:1/", "own=reached", "other=refused", "child=heard"]
    for output in (found, tested):
        assert [each for each in expected if each not in output] == []
        assert "CANARY" not in output
        assert "_proxy=" not in output.lower()
    assert "shell=zsh" in found
    assert not rig.root.is_relative_to(rig.home)  # or Yarn would come upon ~/.npmrc, and stop
    assert ".zshrc" not in rig.sent(0)


@only_codex
@pytest.mark.parametrize("model", ["gpt-5.6-luna", "gpt-5.5"])
async def test_codex_offers_only_the_tools_on_the_list_whatever_the_user_switched_on(rig, model):
    features = ("multi_agent_v2", "image_generation", "request_permissions_tool", "standalone_web_search", "artifact")
    write(
        rig.scratch.codex_home / "config.toml",
        rig.model.config_toml("\n".join(f"features.{name} = true" for name in features)),
    )
    rig.choice = rig.choice.model_copy(update={"name": model})

    await rig.output()

    body = rig.model.requests[0].body
    tools = body.get("tools") or [tool for item in body["input"] for tool in item.get("tools", [])]
    offered = {each.get("name") or each["type"] for tool in tools for each in tool.get("tools", [tool])}
    offered |= set(re.findall(r"### `(\w+)", json.dumps(tools)))
    allowed = {"exec", "wait", "exec_command", "write_stdin", "apply_patch", "view_image", "request_user_input"}
    assert {name for name in offered - allowed if "_mcp_resource" not in name} == set()
    assert "exec_command" in offered


@only_codex
async def test_a_run_that_another_model_answered_is_not_credited(rig):
    rig.play(Reply([say("Done.")], headers={"openai-model": "gpt-5.5"}))

    with pytest.raises(RunFailed, match=r"answered with gpt-5\.5") as raised:
        await rig.ask()

    assert raised.value.kind == "rerouted"


@only_codex
async def test_managed_settings_that_drop_the_seal_are_refused_before_any_request(rig):
    allowed = 'default_permissions = ":workspace"\n[allowed_permission_profiles]\n":workspace" = true\n'
    use_zsh(rig, **{"codex/requirements.toml": allowed})

    with pytest.raises(RunFailed, match="organisation"):
        await rig.ask()
    with pytest.raises(Refusal, match="allowed_permission_profiles"):
        await probed(rig.seal().access, rig.caller, rig.scratch.state)
    assert rig.model.requests == []


@only_codex
async def test_the_probe_finds_a_loopback_of_its_own_and_a_sandbox_that_does_not_start(rig):
    access = replace(rig.seal().access, own_loopback=False)
    assert (await probed(access, rig.caller, rig.scratch.state)).own_loopback

    error = "bwrap: setting up uid map: Permission denied"
    stub = f'#!/bin/sh\n[ "$1" = --help ] && exec {shutil.which("bwrap")} --help\necho "{error}" >&2; exit 1'
    rig.env["PATH"] = f"{write(rig.home / 'bin/bwrap', stub, executable=True).parent}:{rig.caller.env['PATH']}"

    with pytest.raises(Refusal, match="bwrap-userns-restrict"):
        await probed(access, rig.caller, rig.scratch.state)


async def test_a_mention_in_a_prompt_brings_in_nothing_from_the_users_home(rig):
    homes = (rig.scratch.codex_home, rig.scratch.claude_home, rig.home / ".agents")
    for number, home in enumerate(homes):
        write(
            home / f"skills/skill-{number}/SKILL.md",
            f"---\nname: skill-{number}\ndescription: A\n---\nPRIVATE-{number}",
        )
    notes = write(rig.home / "notes.md", "PRIVATE-NOTES")
    rig.play(rig.says("Done."))

    await rig.ask(f"Use $skill-0 and [$skill-2]({homes[2]}/skills/skill-2/SKILL.md) on @{notes} and @~/notes.md")
    await rig.ask("/skill-1")

    assert len(rig.model.requests) == 2
    assert re.findall(r"PRIVATE-\w+", rig.sent(0) + rig.sent(1)) == []
