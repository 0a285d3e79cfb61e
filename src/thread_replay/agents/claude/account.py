"""Ask Claude Code for its models and login, and check that it can be sealed. No model is called."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import anyio

from thread_replay.agents.claude import sandbox, wire
from thread_replay.agents.claude.login import Login
from thread_replay.agents.claude.process import Launch, connect, find_claude, private_folder
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.caller import Caller
from thread_replay.records.models import Account, AgentInfo, ModelAllowance, OfferedModel
from thread_replay.records.recent import Recent

USUAL_EFFORT = "medium"
NO_EFFORT = "none"
_UNSEALED = "Claude Code cannot be sealed here."
_FIND_THE_SETTING = "Run `claude doctor` to find invalid or managed settings, or use Codex models."
_PROBE = ("--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc", "true")
_answers = Recent[AgentInfo](seconds=60)


async def describe(caller: Caller) -> AgentInfo:
    """Find Claude Code's models and login. An answer is reused briefly while its binary and login are unchanged."""
    login = Login.of(caller)
    files = (find_claude(caller), caller.agent_homes["claude"] / ".credentials.json")
    key = Recent.key(login, files)
    if known := _answers.get(key):
        return known
    if sys.platform == "linux":
        await _check_bubblewrap(caller)
    return _answers.keep(key, await _ask(caller, login))


async def _check_bubblewrap(caller: Caller) -> None:
    """Refuse where bubblewrap cannot run. Claude Code finds out only at the first command, when money is spent."""
    found = {name: shutil.which(name, path=caller.env.get("PATH", "")) for name in ("bwrap", "socat")}
    if missing := [name for name, path in found.items() if not path]:
        cause = f"{_UNSEALED} Its sandbox needs {' and '.join(missing)}."
        raise Refusal(cause, "Install the packages bubblewrap and socat.")
    probe = await anyio.run_process([str(found["bwrap"]), *_PROBE], env=caller.env, check=False)
    if probe.returncode:
        cause = f"{_UNSEALED} Its sandbox does not start: {probe.stderr.decode(errors='replace').strip()}"
        raise Refusal(cause, "Allow unprivileged user namespaces for bwrap, and do not run inside another sandbox.")


async def _ask(caller: Caller, login: Login) -> AgentInfo:
    try:
        with private_folder() as folder:
            launch = Launch(Path(folder), {"sandbox": sandbox.REQUIRED})
            async with connect(caller, login, Path(folder), launch) as claude:
                hello = await claude.request("initialize", wire.Initialized)
                settings = await claude.request("get_settings", wire.Settings)
                account, models = _account(hello.account, login), _models(hello.models, settings.applied)
                if account.login == "subscription":
                    with suppress(RunFailed):  # the allowance is then unknown until a run reports it
                        report = await claude.request("get_usage", wire.UsageReport, skip_behaviors=True)
                        note_allowance(account, report.rate_limits or wire.PlanLimits(), [m.name for m in models])
    except (RunFailed, ValueError) as error:
        if "sandbox required" in str(error):
            raise Refusal(f"{_UNSEALED} {error}", _FIND_THE_SETTING) from error
        raise Refusal(str(error), "Check that `claude` starts, and run `claude update` if it is old.") from error
    try:
        sandbox.verify(settings, launch)
    except RunFailed as error:
        raise Refusal(f"{_UNSEALED} {error}", _FIND_THE_SETTING) from error
    return AgentInfo(version=hello.claude_code_version, account=account, models=models)


def note_allowance(account: Account, limits: wire.PlanLimits, models: list[str]) -> None:
    account.allowance_used = limits.used
    account.model_allowances = [
        ModelAllowance(model=model, used=used) for model in models if (used := limits.used_by(model)) is not None
    ]
    account.credits = "paid extra usage" if limits.extra_usage and limits.extra_usage.is_enabled else None


def _account(found: wire.Account, login: Login) -> Account:
    if found.api_provider != "firstParty":
        return Account(agent="claude", provider=found.api_provider, login="provider")
    host = urlsplit(login.env.get("ANTHROPIC_BASE_URL", "")).hostname
    account = Account(agent="claude", provider=f"anthropic ({host})" if host else "anthropic", login="none")
    is_subscriber = found.subscription_type or found.token_source in ("claude.ai", "CLAUDE_CODE_OAUTH_TOKEN")
    if found.api_key_source != "none":  # a key is billed even beside a subscription
        account.login = "api_key"
    elif is_subscriber and found.token_source != "ANTHROPIC_AUTH_TOKEN":
        account.login = "subscription"
    elif found.token_source != "none":
        account.login = "provider"
    return account


def _models(rows: list[wire.Model], applied: wire.Applied) -> list[OfferedModel]:
    """The models behind Claude Code's aliases, such as `sonnet`. A run is pinned to the id, which has a price."""
    models: dict[str, OfferedModel] = {}
    for row in rows:
        name = wire.plain(row.resolved_model or row.value)
        is_default = name == wire.plain(applied.model)
        efforts = row.supported_effort_levels or [NO_EFFORT]
        usual = applied.effort if is_default and applied.effort else USUAL_EFFORT
        default = usual if usual in efforts else efforts[0]
        models.setdefault(name, OfferedModel(name=name, efforts=efforts, default_effort=default, is_default=is_default))
        if wire.plain(row.value) not in (name, *models[name].aliases):
            models[name].aliases.append(wire.plain(row.value))
    return list(models.values())
