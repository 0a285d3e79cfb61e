"""Ask Codex for its models and login. No model is called."""

import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import anyio

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.binary import find_codex
from thread_replay.agents.codex.server import AppServer, app_server
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.caller import Caller
from thread_replay.records.models import Account, AgentInfo, ModelAllowance, OfferedModel
from thread_replay.records.recent import Recent

ANSWER_SECONDS = 40
USUAL_EFFORTS = ("low", "medium", "high")
REFUSED_EFFORTS = {
    "ultra": "it works through subagents, which are off in a run, so a lower effort would be measured under its name",
    "persistent": "it tells the model that it has a whole day, and a run ends at its time limit",
}
_answers = Recent[AgentInfo](seconds=60)


async def describe(caller: Caller) -> AgentInfo:
    """Find Codex's models and login. An answer is reused briefly while its binary and files are unchanged."""
    files = (find_codex(caller), caller.codex_home / "config.toml", caller.codex_home / "auth.json")
    key = Recent.key(sorted(caller.env), files)
    return _answers.get(key) or _answers.keep(key, await _ask(caller))


async def _ask(caller: Caller) -> AgentInfo:
    if not caller.codex_home.is_dir():
        raise Refusal(f"Codex has no login: {caller.codex_home} does not exist.", "Run `codex login`.")
    try:
        with tempfile.TemporaryDirectory() as folder, anyio.fail_after(ANSWER_SECONDS):
            async with app_server(caller, Path(folder), Path(folder), {}) as server:
                config = await server.request("config/read", {}, wire.ConfigReadResponse)
                account, models = await _account(server, config, caller), await _models(server)
                models += _unlisted(config, models)
                if account.login == "subscription":
                    with suppress(RunFailed):  # the allowance is then unknown until a run reports it
                        await _read_allowance(server, account, models)
                return AgentInfo(version=server.version, account=account, models=models)
    except (RunFailed, TimeoutError) as error:
        cause = f"{str(error).rstrip('.') or 'Codex did not answer'}."
        raise Refusal(cause, "Check that `codex` starts and is logged in, and upgrade it if it is old.") from error


async def _models(server: AppServer) -> list[OfferedModel]:
    models: list[wire.Model] = []
    cursor = None
    while True:
        page = await server.request("model/list", {"cursor": cursor}, wire.ModelListResponse)
        models += page.data
        if not (cursor := page.next_cursor):
            break
    return [
        _offered(
            model.model,
            [option.reasoning_effort for option in model.supported_reasoning_efforts],
            model.default_reasoning_effort,
            is_default=model.is_default,
        )
        for model in models
    ]


def _offered(name: str, efforts: list[str], default_effort: str, *, is_default: bool = False) -> OfferedModel:
    usable = [effort for effort in efforts if effort not in REFUSED_EFFORTS] or list(USUAL_EFFORTS)
    return OfferedModel(
        name=name,
        efforts=usable,
        default_effort=usable[-1] if default_effort in REFUSED_EFFORTS else default_effort,
        is_default=is_default,
        refused_efforts=REFUSED_EFFORTS,
    )


def _unlisted(config: wire.ConfigReadResponse, listed: list[OfferedModel]) -> list[OfferedModel]:
    """The model that the user's config names, such as another provider's, where Codex does not list it."""
    name, effort = config.config.get("model"), config.config.get("model_reasoning_effort") or "medium"
    if not name or any(model.name == name for model in listed):
        return []
    return [_offered(name, list(dict.fromkeys((*USUAL_EFFORTS, effort))), effort)]


async def _account(server: AppServer, config: wire.ConfigReadResponse, caller: Caller) -> Account:
    name, provider = config.provider
    host = urlsplit(provider.get("base_url") or "").hostname
    account = Account(agent="codex", provider=f"{name} ({host})" if host else name, login="provider")
    signed_in = await server.request("account/read", {}, wire.GetAccountResponse)
    if not signed_in.requires_openai_auth:
        if provider.get("env_key") and not caller.env.get(provider["env_key"]):
            account.login, account.missing_key = "none", provider["env_key"]
    elif signed_in.account is None:
        account.login = "none"
    elif signed_in.account.type == "chatgpt":
        account.login = "subscription"
    else:
        account.login = "api_key"
    return account


async def _read_allowance(server: AppServer, account: Account, models: list[OfferedModel]) -> None:
    buckets = (await server.request("account/rateLimits/read", None, wire.GetAccountRateLimitsResponse)).buckets
    account.allowance_used = next((bucket.used for bucket in buckets if bucket.is_shared), None)
    account.model_allowances = [
        ModelAllowance(model=model.name, used=bucket.used, separate=bucket.is_named_after(model.name))
        for model in models
        for bucket in buckets
        if bucket.is_for(model.name) and bucket.used is not None
    ]
    credits = next((bucket.credits for bucket in buckets if bucket.credits), None)
    if credits and (credits.unlimited or credits.has_credits):
        amount = "unlimited" if credits.unlimited else credits.balance
        account.credits = f"{amount} credits" if amount else "credits"
