"""Check everything that a replay depends on, without calling a model."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from anyio import to_thread

from thread_replay.agents.registry import AGENTS
from thread_replay.api.base import Request
from thread_replay.api.upkeep import Diagnosis, Finding
from thread_replay.controller.service import Service
from thread_replay.engine.prices import AUTO_REVIEW, how_to_price, why_unpriced
from thread_replay.engine.sandbox_probe import access_for, probed
from thread_replay.errors import NotInstalled, Refusal
from thread_replay.records.agents import HOST_AGENT
from thread_replay.records.base import now
from thread_replay.records.caller import Caller
from thread_replay.records.model_names import makers_name, undated_name
from thread_replay.records.wording import counted
from thread_replay.workspace.git.commands import Git

WORTH_KEEPING = timedelta(days=90)
OLDEST_GIT = (2, 32)  # for GIT_CONFIG_GLOBAL


async def doctor(service: Service, caller: Caller, request: Request) -> Diagnosis:
    """Run each check. One returns a message and a remedy, which makes it a warning, or refuses, which is a problem."""
    findings = []
    for name, check in _CHECKS.items():
        try:
            message, remedy = await check(service, caller)
            findings.append(Finding(name=name, level="warning" if remedy else "ok", message=message, remedy=remedy))
        except Refusal as refusal:
            findings.append(Finding(name=name, level="problem", message=refusal.cause, remedy=refusal.remedy))
    ok = all(finding.level != "problem" for finding in findings)
    return Diagnosis(ok=ok, checks=findings, next_step="List your threads." if ok else "Apply the remedies.")


async def _git(service: Service, caller: Caller) -> tuple[str, str]:
    version = (await to_thread.run_sync(Git(service.store.folder), "version")).split()[2]
    if tuple(map(int, version.split(".")[:2])) < OLDEST_GIT:
        raise Refusal(f"git {version} is too old.", "Install git 2.32 or later.")
    return f"git {version}", ""


async def _host_agent(service: Service, caller: Caller) -> tuple[str, str]:
    agent = AGENTS[HOST_AGENT]
    return f"{agent.title} {(await agent.describe(caller)).version} at {agent.program(caller)}", ""


async def _login(service: Service, caller: Caller) -> tuple[str, str]:
    account = (await service.planner(caller).agent(HOST_AGENT)).account
    used = "" if account.allowance_used is None else f", {account.allowance_used:.0%} of the allowance used"
    return f"{account.provider}, {account.login.replace('_', ' ')} login{used}", ""


async def _sandbox(service: Service, caller: Caller) -> tuple[str, str]:
    state = service.store.folder
    access = await probed(
        await access_for([], caller, state, service.planner(caller).settings), caller, state, afresh=True
    )
    ports = "can" if access.own_loopback else "cannot"
    return f"a sealed command can use git in its workspace, cannot read your files, and {ports} open local ports", ""


async def _optional_agent(name: str, service: Service, caller: Caller) -> tuple[str, str]:
    """Check an agent that only its own models need. Nothing about it is worse than a warning."""
    agent = AGENTS[name]
    try:
        info = await service.planner(caller).agent(name)
    except NotInstalled:
        return f"{agent.title} is not installed; only `{name}:` models need it", ""
    except Refusal as refusal:
        return refusal.cause, refusal.remedy
    return f"{agent.title} {info.version} at {agent.program(caller)}, {info.account.login.replace('_', ' ')} login", ""


async def _state(service: Service, caller: Caller) -> tuple[str, str]:
    return f"{service.store.folder} holds {len(service.store.index.batches)} batch(es)", ""


async def _settings(service: Service, caller: Caller) -> tuple[str, str]:
    planner = service.planner(caller)
    if missing := planner.settings.missing_paths(caller):
        return " ".join(missing), "Correct or remove that."
    return f"{caller.config_file} is valid" if caller.config_file.exists() else "the defaults", ""


async def _history(service: Service, caller: Caller) -> tuple[str, str]:
    planner = service.planner(caller)
    await to_thread.run_sync(planner.catalog.refresh, planner.prices)
    threads, problems = planner.catalog.entries(), planner.catalog.problems()
    found = f"{counted(len(threads), 'thread')} in {' and '.join(map(str, planner.catalog.homes.values()))}"
    if not threads:
        return found, "If your history is elsewhere, set CLAUDE_CONFIG_DIR or CODEX_HOME. Or try `thread-replay demo`."
    if problems:
        return f"{found}; {counted(len(problems), 'problem')}, such as: {problems[0]}", "The rest can still be used."
    return ". ".join([found, *(notice.text for notice in planner.catalog.deleted_since(now() - WORTH_KEEPING))]), ""


async def _prices(service: Service, caller: Caller) -> tuple[str, str]:
    planner = service.planner(caller)
    used = {model for entry in planner.catalog.entries() for model in entry.models}
    unpriced = sorted(model for model in used if not planner.prices.get(model))
    note = f". {why_unpriced(AUTO_REVIEW)} Replays never use it." if AUTO_REVIEW in unpriced else ""
    if others := [model for model in unpriced if model != AUTO_REVIEW]:
        return f"no price for {', '.join(others)}{note}", how_to_price(others[0], caller.config_file)
    spellings = {name for model in used for name in (model.lower(), makers_name(model), undated_name(model))}
    if own := {key.lower().partition(" ")[0] for key in planner.settings.prices} - spellings:
        for agent in AGENTS:
            with suppress(Refusal):
                own -= {model.name.lower() for model in (await planner.agent(agent)).models}
    if own:
        cause = f"your settings price {', '.join(sorted(own))}, which no agent offers and no thread used"
        return cause, "Check the spelling."
    return f"prices for {'' if note else 'all '}{counted(len(used) - len(unpriced), 'model')} in your history{note}", ""


_CHECKS: dict[str, Callable[[Service, Caller], Awaitable[tuple[str, str]]]] = {
    "git": _git,
    HOST_AGENT: _host_agent,
    "login": _login,
    "sandbox": _sandbox,
    **{name: partial(_optional_agent, name) for name in AGENTS if name != HOST_AGENT},
    "state": _state,
    "settings": _settings,
    "history": _history,
    "prices": _prices,
}
