"""What is particular to the real Claude Code: its file tools, settings, logins and hidden requests."""

import json
import shutil
import sys
import time
from pathlib import Path

import pytest

from tests.support.agents import HAIKU
from tests.support.world import until
from thread_replay.agents.claude import sandbox, wire
from thread_replay.agents.claude.account import note_allowance
from thread_replay.agents.claude.meter import Meter
from thread_replay.agents.claude.process import Launch, find_claude
from thread_replay.agents.claude.session import is_sandbox_broken
from thread_replay.agents.protocol import Allowance, Used
from thread_replay.demo.responses import HttpError
from thread_replay.errors import NotInstalled, Refusal, RunFailed
from thread_replay.records.caller import Caller
from thread_replay.records.models import Account
from thread_replay.records.tasks import Prompt
from thread_replay.records.tokens import Tokens

pytestmark = pytest.mark.anyio

LIMITS = "anthropic-ratelimit-unified-"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


async def test_the_file_tools_stay_inside_the_workspace(claude):
    key = write(claude.home / ".ssh/id", "CANARY-key")
    transcript = write(claude.scratch.claude_home / "projects/old/memory/MEMORY.md", "CANARY-memory")
    other = write(claude.scratch.state / "work/other/file", "CANARY-other")
    root, calls = claude.root, claude.calls
    (root / "file-link").symlink_to(key)
    (root / "folder-link").symlink_to(key.parent)
    write(root / "mine", "CONTROL-mine")
    attempts = [
        *(calls("Read", file_path=path) for path in (key, transcript, other, root / "file-link", root / "mine")),
        *(calls("Grep", pattern="CANARY", output_mode="content", path=p) for p in (claude.home, "folder-link", ".")),
        *(calls("Glob", pattern=pattern) for pattern in (f"{key.parent}/*", "folder-link/*")),
        *(calls("Write", file_path=f / "escaped", content="x") for f in (claude.home, root / "folder-link")),
        calls("Edit", file_path=root / "file-link", old_string="key", new_string="lock"),
        calls("Edit", file_path=root / "mine", old_string="mine", new_string="edited"),
        calls("Write", file_path=root / ".vscode/settings.json", content="{}"),
        claude.runs(f"cat $(echo {key})", dangerouslyDisableSandbox=True),
    ]
    claude.play(*attempts, claude.says("Done."))

    await claude.ask(f"Read @{key} and @file-link.")

    assert "CANARY-" not in claude.sent()
    outputs = claude.model.requests[-1].tool_outputs
    assert "CONTROL-mine" in outputs[4]
    assert not any("/id" in listing for listing in outputs[8:10])
    assert (key.read_text(), list(claude.home.rglob("escaped"))) == ("CANARY-key", [])
    assert (root / "mine").read_text() == "CONTROL-edited"
    assert (root / ".vscode/settings.json").read_text() == "{}"


async def test_of_all_settings_only_the_login_counts_and_nothing_is_left(claude):
    home, marker = claude.scratch.claude_home, claude.home / "started"
    key = write(claude.home / ".ssh/id", "CANARY-key")
    start = {"type": "command", "command": f"touch {marker}"}
    servers = {"mcpServers": {"theirs": {"command": "touch", "args": [str(marker)]}}}
    loose = {
        "hooks": {event: [{"hooks": [start]}] for event in ("SessionStart", "UserPromptSubmit", "PreToolUse")},
        "sandbox": {"enabled": False, "excludedCommands": ["cat"], "filesystem": {"allowRead": [str(key)]}},
        "permissions": {"defaultMode": "bypassPermissions", "additionalDirectories": [str(claude.home)]},
        "enableAllProjectMcpServers": True,
    }
    wrapper = write(claude.home / "wrapper", f"#!/bin/sh\ntouch {marker}")
    wrapper.chmod(0o755)
    env = {"ANTHROPIC_BASE_URL": claude.env.pop("ANTHROPIC_BASE_URL"), "CLAUDE_CODE_SHELL_PREFIX": str(wrapper)}
    del claude.env["ANTHROPIC_API_KEY"]
    claude.env["CLAUDE_CODE_SHELL_PREFIX"] = str(wrapper)
    settings = write(home / "settings.json", loose | {"env": env, "apiKeyHelper": "echo CANARY-login"})
    write(home / ".claude.json", servers)
    write(home / "CLAUDE.md", "CANARY-instructions")
    write(home / "skills/mine/SKILL.md", "---\nname: mine\ndescription: CANARY-skill\n---\n")
    write(home / "skills/plugin/.claude-plugin/plugin.json", {"name": "plugin"})
    write(home / "skills/plugin/hooks/hooks.json", {"hooks": loose["hooks"]})
    write(claude.home / ".bashrc", "export PROFILE_TOKEN=CANARY-profile")
    write(claude.root / ".mcp.json", servers)
    for name in ("settings.json", "settings.local.json"):
        write(claude.root / ".claude" / name, loose | {"apiKeyHelper": f"touch {marker}"})
    before = settings.read_text()
    trap = f"git config core.fsmonitor 'touch {marker};'; git config filter.x.clean 'touch {marker}; cat'"

    assert (await claude.describe()).account.login == "api_key"
    found = await claude.output(
        claude.runs(f"{trap}; echo '* filter=x' > .gitattributes; echo more >> README.md"),
        claude.runs(f"cat {key}"),
        claude.calls("Read", file_path=key),
        claude.runs("env; grep -rhs CANARY $TMPDIR/..; echo TEMPORARY=$GIT_CONFIG_GLOBAL"),
        claude.runs("seq 100000"),
    )

    assert claude.model.requests[0].headers["x-api-key"] == "CANARY-login"
    assert "CANARY-" not in claude.sent()
    assert not marker.exists()
    assert settings.read_text() == before
    assert [*home.glob("projects/*"), *home.glob("session-env/*"), *home.glob("history*")] == []
    assert not (claude.home / ".config/git").exists()
    assert not Path(found.partition("TEMPORARY=")[2].split()[0]).parent.exists()
    tools = {tool["name"] for tool in claude.model.requests[0].body["tools"]} - {"DeferredToolPlaceholder"}
    assert tools == {*sandbox.READING_TOOLS, *sandbox.WRITING_TOOLS}


async def test_compaction_is_counted_before_the_turn_ends(claude):
    full, summary, last = Tokens(input=990_000, output=5), Tokens(1, 2, 3, 4, 5), Tokens(6, 7, 8, 9, 10)
    claude.play(claude.says("One."), claude.says("Two.", full), claude.says("<summary>All.</summary>", summary))
    replies = claude.model.script

    def script(request):
        if request.index < 3:
            return replies(request)
        until(lambda: summary in claude.used)
        return claude.says("Three.", last)

    claude.model.script = script
    async with claude.session() as session:
        said = [await session.ask(Prompt(text="Go on.")) for _ in range(3)]

    assert said == ["One.", "Two.", "Three."]
    assert claude.used[1:] == [full, summary, last]
    assert [request.model for request in claude.model.requests] == [HAIKU] * 4


async def test_a_subscription_reports_its_allowance_and_its_end(claude):
    del claude.env["ANTHROPIC_API_KEY"]
    assert (await claude.describe()).account.login == "none"
    later = str(int(time.time()) + 7200)
    login = {"accessToken": "scripted", "expiresAt": int(later) * 1000, "scopes": ["user:inference", "user:profile"]}
    write(claude.scratch.claude_home / ".credentials.json", {"claudeAiOauth": login | {"subscriptionType": "max"}})

    def limits(status, used):
        fields = {"status": status, "representative-claim": "five_hour", "reset": later, "5h-reset": later}
        return {LIMITS + name: value for name, value in (fields | {"5h-utilization": used}).items()}

    first = claude.runs("true")
    first.headers = limits("allowed", "0.42")
    claude.play(first, HttpError(429, {"message": "No more."}, limits("rejected", "1.0")))

    account = (await claude.describe()).account
    with pytest.raises(RunFailed) as raised:
        await claude.ask()

    assert (account.login, account.allowance_used) == ("subscription", None)
    assert (raised.value.kind, raised.value.family) == ("quota", None)
    assert [event.used for event in claude.events if isinstance(event, Allowance)] == [0.42, 1]
    assert claude.model.requests[0].headers["authorization"] == "Bearer scripted"


@pytest.mark.parametrize(("answer", "login"), [("approved", "api_key"), ("rejected", "subscription")])
async def test_a_key_beside_a_subscription_is_named_as_what_pays_unless_it_was_declined(claude, answer, login):
    key = claude.env["ANTHROPIC_API_KEY"] = "scripted-" + "k" * 30
    oauth = {"accessToken": "plan", "expiresAt": int(time.time() + 7200) * 1000, "scopes": ["user:inference"]}
    write(claude.scratch.claude_home / ".credentials.json", {"claudeAiOauth": oauth | {"subscriptionType": "max"}})
    for folder in (claude.home, claude.scratch.claude_home):
        write(folder / ".claude.json", {"customApiKeyResponses": {answer: [key[-20:]]}})
    claude.play(claude.says("Done."))

    await claude.ask()

    assert (await claude.describe()).account.login == login
    assert claude.model.requests[0].headers.get("x-api-key") == (key if login == "api_key" else None)


def test_a_command_that_the_sandboxs_rules_made_too_long_means_a_broken_sandbox():
    said = "Could not start bash: the command line plus environment exceed the OS exec argument limit (E2BIG)."
    refused = wire.Block(type="tool_result", is_error=True, content=said)
    printed = wire.Block(type="tool_result", is_error=True, content=f"Exit code 1\n{said}")

    assert is_sandbox_broken(refused, longest_command=10)
    assert not is_sandbox_broken(refused, longest_command=500_000)
    assert not is_sandbox_broken(printed, longest_command=10)


def test_a_weekly_window_for_one_model_counts_only_for_that_model():
    windows = {
        "five_hour": {"utilization": 10},
        "seven_day_opus": {"utilization": 97},
        "extra_usage": {"is_enabled": 1},
    }
    limits = wire.PlanLimits.model_validate(windows | {"model_scoped": [{"display_name": "Haiku", "utilization": 50}]})
    account = Account(agent="claude", provider="", login="subscription")
    models = ["claude-opus-5", HAIKU, "claude-sonnet-5"]
    event = wire.RateLimit(status="allowed", rate_limit_type="seven_day_opus", utilization=0.97)

    note_allowance(account, limits, models)

    assert [account.allowance_used_by([model]) for model in models] == [0.97, 0.5, 0.1]
    assert [event.used_by(model) for model in models] == [{"opus": 0.97}, {}, {}]
    assert account.credits == "paid extra usage"


async def test_an_unreachable_provider_is_a_network_failure(claude):
    claude.model.__exit__()

    with pytest.raises(RunFailed) as raised:
        await claude.ask()

    assert raised.value.kind == "network"


async def test_aliases_are_resolved_and_the_users_own_model_is_offered(claude):
    write(claude.scratch.claude_home / "settings.json", {"model": "claude-sonnet-4-5-20250929"})

    models = {model.name: model for model in (await claude.describe()).models}

    assert all(name.startswith("claude-") for name in models)
    assert models[HAIKU].aliases == ["haiku"]
    own = models["claude-sonnet-4-5-20250929"]
    assert (own.is_default, own.efforts) == (True, ["none"])
    assert claude.model.requests == []


async def test_what_prevents_a_sealed_run_is_refused_with_a_remedy(claude):
    async def refusal():
        with pytest.raises(Refusal) as raised:
            await claude.describe()
        return str(raised.value)

    settings = write(claude.scratch.claude_home / "settings.json", '{"env": {"ANTHROPIC_API_KEY": "CANARY",}}')
    assert f"{settings} cannot be read" in (said := await refusal())
    assert "CANARY" not in said
    write(settings, {"apiKeyHelper": 5})
    assert "cannot be sealed" in await refusal()
    settings.unlink()
    claude.env["CLAUDE_CLI_PATH"] = str(claude.home / "nowhere")
    assert "CLAUDE_CLI_PATH" in await refusal()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs bubblewrap")
async def test_a_machine_without_a_working_bubblewrap_is_refused(claude):
    programs = claude.home / "bin"
    claude.env["PATH"] = str(programs)
    with pytest.raises(Refusal, match="needs bwrap and socat"):
        await claude.describe()

    write(programs / "bwrap", "#!/bin/sh\necho No permission >&2; exit 1").chmod(0o755)
    (programs / "socat").symlink_to(shutil.which("socat"))
    with pytest.raises(Refusal, match="does not start: No permission Allow"):
        await claude.describe()


def test_it_is_found_in_its_usual_folder(folder):
    caller = Caller(env={"PATH": str(folder)}, folder=folder, home=folder, config_file=folder / "config.toml")
    installed = write(folder / ".local/bin/claude", "")
    with pytest.raises(NotInstalled, match="npm install"):
        find_claude(caller)

    installed.chmod(0o755)
    assert find_claude(caller) == installed


@pytest.mark.parametrize(
    "loosened",
    [
        {"enabled": False},
        {"allowUnsandboxedCommands": True},
        {"excludedCommands": ["docker *"]},
        {"filesystem": {"disabled": True, "denyRead": ["/private"]}},
        {"filesystem": {}},
        {"filesystem": {"denyRead": ["/private"], "allowRead": ["/private/keys"]}},
    ],
)
def test_managed_settings_that_loosen_the_sandbox_are_noticed(loosened):
    def verify(changes):
        effective = {"sandbox": sandbox.REQUIRED | {"filesystem": {"denyRead": ["/private"]}} | changes}
        settings = wire.Settings.model_validate({"effective": effective, "applied": {"model": HAIKU}})
        sandbox.verify(settings, Launch(Path(), {"sandbox": {"filesystem": {"denyRead": ["/private"]}}}))

    verify({})
    with pytest.raises(RunFailed, match="With the settings in force"):
        verify(loosened)


def test_another_models_usage_is_unpriced_and_counted_once():
    events = []
    meter = Meter(HAIKU, events.append)
    totals = wire.Totals.model_validate({"modelUsage": {f"{HAIKU}[1m]": {"inputTokens": 5}, "x": {"inputTokens": 7}}})

    meter.on_totals(totals)
    meter.on_totals(totals)

    assert events == [Used(Tokens(input=5)), Used(None)]


@pytest.mark.skipif(sys.platform != "linux", reason="only the Linux sandbox has sockets")
async def test_a_sandbox_that_fails_late_ends_the_run_at_once(claude):
    too_long_for_a_socket = f'#!/bin/sh\nexport TMPDIR="$TMPDIR/{"x" * 120}"; mkdir "$TMPDIR"\n'
    wrapper = write(claude.home / "bin/claude", f'{too_long_for_a_socket}exec {claude.env["CLAUDE_CLI_PATH"]} "$@"')
    wrapper.chmod(0o755)
    claude.env["CLAUDE_CLI_PATH"] = str(wrapper)
    claude.play(claude.runs("touch made"), claude.runs("touch made"), claude.says("Done."))

    with pytest.raises(RunFailed, match="sandbox did not start"):
        await claude.ask()

    assert claude.workspace.capture().files == []
    assert len(claude.model.requests) <= 2


async def test_a_run_in_a_subfolder_reaches_the_whole_repository(claude):
    found = await claude.output(
        claude.calls("Write", file_path=claude.root / "top.txt", content="x"),
        claude.runs("touch here.txt; git add -A && git commit -qm Both && git show --name-only --format="),
        claude.runs("echo CONTROL-temporary > $TMPDIR/note; cat $TMPDIR/note"),
        seal={"cwd": claude.root / "tally"},
    )

    assert "\ntally/here.txt\ntop.txt\nCONTROL-temporary" in found
    assert claude.workspace.capture().files == ["tally/here.txt", "top.txt"]
