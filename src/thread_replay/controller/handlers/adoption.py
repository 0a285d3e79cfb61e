"""Changing the default model of the person's agent, on request and with a way back."""

import threading
from collections import Counter
from difflib import unified_diff
from pathlib import Path

from anyio import to_thread

from thread_replay.agents.registry import AGENTS
from thread_replay.agents.settings import read_config, replace_config
from thread_replay.api.adoption import Adoption, AdoptRequest
from thread_replay.api.comparisons import CompareRequest
from thread_replay.controller.reports import comparison_of
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.agents import AgentName
from thread_replay.records.caller import Caller
from thread_replay.records.model_names import undated_name
from thread_replay.records.models import Contender, ModelChoice
from thread_replay.storage.batch import Batch

BACKUP = ".before-adopt-"
_one_at_a_time = threading.Lock()


async def adopt(service: Service, caller: Caller, request: AdoptRequest) -> Adoption:
    if request.undo:
        if request.model:
            raise Refusal("`undo` puts back what was there before, and takes no `model`.", "Leave out one of the two.")
        return await to_thread.run_sync(_undo, caller, request.yes)
    batch = await service.batch(request.batch)
    contender = _named(batch, request.model) if request.model else await _recommended(batch)
    if contender.variant:
        cause = f"{contender.label} is a variant, whose instructions, skills and servers `adopt` does not install."
        raise Refusal(cause, "Add them to your project or agent yourself.")
    if contender.model.local is None:
        raise Refusal(f"{contender.label} ran in an agent that `adopt` does not configure.", "Set it there yourself.")
    await _require_same_provider(batch, contender.model, caller)
    if not request.model:
        await _require_compared_default(batch, contender.model, caller)
    return await to_thread.run_sync(_adopt, contender.model, caller, request.yes)


async def _recommended(batch: Batch) -> Contender:
    advice = (await comparison_of(batch, CompareRequest())).recommendation
    if not (advice and advice.label):
        cause = f"Batch {batch.id} recommends no switch. {advice.reason if advice else ''}".strip()
        raise Refusal(cause, "To adopt one of its models anyway, give `model`.")
    return _named(batch, advice.label)


def _named(batch: Batch, typed: str) -> Contender:
    """The one contender of the batch that `typed` names."""
    contenders = {spec.contender.label: spec.contender for spec in batch.plan.work if spec.contender}
    wanted = typed.strip().lower()
    matches = [each for label, each in contenders.items() if label.lower() == wanted]
    matches = matches or [each for each in contenders.values() if each.model.model.lower() == wanted]
    if len(matches) != 1:
        cause = f"{typed!r} names {'several' if matches else 'none'} of the models of batch {batch.id}."
        raise Refusal(cause, f"Choose from: {', '.join(contenders)}.")
    return matches[0]


async def _require_compared_default(batch: Batch, model: ModelChoice, caller: Caller) -> None:
    """Refuse to replace a default that the batch neither ran nor took most of its tasks from."""
    agent = AGENTS[model.agent]
    typed, effort = agent.settings.defaults_in(read_config(agent.settings.path(caller)))
    offered = (await agent.describe(caller)).models
    name = typed and typed.partition("[")[0]  # a suffix such as [1m] only selects a context window
    default = next((each.name for each in offered if (name in each.aliases if name else each.is_default)), name)

    ran = [spec for spec, run in batch.each(role="work") if run.state == "done"]
    references = [task.reference for task in (batch.tasks[id] for id in {spec.task for spec in ran}) if task.reference]
    held = Counter(undated_name(each.main_model) for each in references if each.main_model)
    compared = {name for name, count in held.items() if 2 * count >= len(references)}
    compared |= {undated_name(spec.model.name) for spec in ran if spec.model and effort in (None, spec.model.effort)}
    if not default or undated_name(default) not in compared:
        today = f"{default}@{effort}" if default and effort else default or "a model that could not be read"
        cause = f"Your default is {today}, which batch {batch.id} never compared with {model.label}."
        raise Refusal(cause, f"To replace it anyway, give `model` {model.label}. Nothing was changed.")


async def _require_same_provider(batch: Batch, model: ModelChoice, caller: Caller) -> None:
    """Refuse where the agent now uses another provider than the batch did, which may not have the model at all."""
    for then in (account for account in batch.plan.accounts if account.agent == model.agent):
        now = (await AGENTS[model.agent].describe(caller)).account
        if now.provider != then.provider:
            cause = f"{model.label} was measured at {then.provider}, but your agent now uses {now.provider}."
            raise Refusal(cause, "Go back to that provider, or compare again on this one. Nothing was changed.")


def _adopt(model: ModelChoice, caller: Caller, write: bool) -> Adoption:
    settings = AGENTS[model.agent].settings
    path = settings.path(caller)
    with _one_at_a_time:
        before = read_config(path)
        after = settings.with_defaults(before, settings.defaults_for(model))
        result = _unwritten_change(path, before, after)
        if write and after != before:
            result.backup = path.with_name(f"{path.name}{BACKUP}{max(_backups(path), default=0) + 1}")
            replace_config(path, before, after, result.backup)
            way_back = "`thread-replay adopt --undo` is the way back."
            result.written, result.next_step = True, f"New {AGENTS[model.agent].title} threads use it. {way_back}"
    return result


def latest_adoption(caller: Caller) -> tuple[Path, AgentName] | None:
    """The backup that an undo would restore from, and its agent."""
    found = ((_backups(agent.settings.path(caller)), name) for name, agent in AGENTS.items())
    latest = [(backups[max(backups)], name) for backups, name in found if backups]
    return max(latest, key=lambda each: each[0].stat().st_mtime_ns, default=None)


def _undo(caller: Caller, write: bool) -> Adoption:
    """Put back the model and effort from before the latest adoption, and keep all that has changed since."""
    with _one_at_a_time:
        if not (latest := latest_adoption(caller)):
            raise Refusal("No adoption is left to undo.", "Set the model in your agent's configuration.")
        backup, settings = latest[0], AGENTS[latest[1]].settings
        path = settings.path(caller)
        original, current = read_config(backup), read_config(path)
        if settings.provider_in(original) != settings.provider_in(current):
            cause = f"{path} names another provider than at the adoption, which may not have the earlier model."
            raise Refusal(cause, f"Set the model by hand: {backup} has the earlier one. Nothing was changed.")
        untouched = settings.with_defaults(original, settings.defaults_in(current)) == current
        after = original if untouched else settings.with_defaults(current, settings.defaults_in(original))
        result = _unwritten_change(path, current, after)
        if write:
            replace_config(path, current, after or settings.empty)
            backup.unlink()
            result.written, result.next_step = True, "The earlier model and effort are back."
    return result


def _unwritten_change(path: Path, before: str, after: str) -> Adoption:
    """The change as a diff, without the lines around it, which may hold keys."""
    diff = "\n".join(unified_diff(before.splitlines(), after.splitlines(), str(path), str(path), n=0, lineterm=""))
    next_step = "Nothing was changed. To make this change, give `--yes`." if diff else "It says this already."
    return Adoption(path=path, diff=diff, written=False, next_step=next_step)


def _backups(path: Path) -> dict[int, Path]:
    """The backups that adoptions made of a config file, by number."""
    found = {each.name.rpartition(BACKUP)[2]: each for each in path.parent.glob(f"{path.name}{BACKUP}*")}
    return {int(number): each for number, each in found.items() if number.isdecimal()}
