"""Changing the default model of the person's agent, on request and with a way back."""

import os
import shutil
from difflib import unified_diff
from pathlib import Path

from anyio import to_thread

from thread_replay.agents.claude.account import NO_EFFORT
from thread_replay.agents.defaults import KEYS, config_path, defaults_in, read_config, with_defaults
from thread_replay.api.adoption import Adoption, AdoptRequest
from thread_replay.api.comparisons import CompareRequest
from thread_replay.controller.modes import mode_named
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentName, Contender, ModelChoice
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import write_bytes

BACKUP = ".before-adopt-"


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
    return await to_thread.run_sync(_adopt, contender.model, caller, request.yes)


async def _recommended(batch: Batch) -> Contender:
    advice = (await mode_named(batch.plan.mode).compare(batch, CompareRequest())).recommendation
    if not (advice and advice.label):
        cause = f"Batch {batch.id} recommends no switch. {advice.reason if advice else ''}".strip()
        raise Refusal(cause, "To adopt one of its models anyway, give `model`.")
    return _named(batch, advice.label)


def _named(batch: Batch, typed: str) -> Contender:
    contenders = {spec.contender.label: spec.contender for spec in batch.plan.work if spec.contender}
    wanted = typed.strip().lower()
    matches = [each for label, each in contenders.items() if label.lower() == wanted]
    matches = matches or [each for each in contenders.values() if each.model.model.lower() == wanted]
    if len(matches) != 1:
        cause = f"{typed!r} names {'several' if matches else 'none'} of the models of batch {batch.id}."
        raise Refusal(cause, f"Choose from: {', '.join(contenders)}.")
    return matches[0]


def _adopt(model: ModelChoice, caller: Caller, write: bool) -> Adoption:
    path = config_path(model.agent, caller)
    before = read_config(path)
    effort = None if (model.agent, model.effort) == ("claude", NO_EFFORT) else model.effort
    after = with_defaults(before, model.agent, (model.name, effort))
    result = _shown(path, before, after)
    if write and after != before:
        result.backup = path.with_name(f"{path.name}{BACKUP}{max(_backups(path), default=0) + 1}")
        write_bytes(result.backup, before.encode())
        _replace(path, after)
        result.written = True
        result.next_step = (
            f"New {model.agent.capitalize()} threads use it. `thread-replay adopt --undo` is the way back."
        )
    return result


def _undo(caller: Caller, write: bool) -> Adoption:
    """Only the two keys go back, so that what the person has changed since then stays."""
    latest: dict[AgentName, Path] = {
        agent: backups[max(backups)] for agent in KEYS if (backups := _backups(config_path(agent, caller)))
    }
    if not latest:
        raise Refusal("No adoption is left to undo.", "Set the model in your agent's configuration.")
    agent = max(latest, key=lambda agent: latest[agent].stat().st_mtime_ns)
    path = config_path(agent, caller)
    original, current = read_config(latest[agent]), read_config(path)
    untouched = with_defaults(original, agent, defaults_in(current, agent)) == current
    after = original if untouched else with_defaults(current, agent, defaults_in(original, agent))
    result = _shown(path, current, after)
    if write:
        _replace(path, after or ("{}\n" if agent == "claude" else ""))
        latest[agent].unlink()
        result.written, result.next_step = True, "The earlier model and effort are back."
    return result


def _shown(path: Path, before: str, after: str) -> Adoption:
    """Without the lines around the change, which may hold keys."""
    diff = "\n".join(unified_diff(before.splitlines(), after.splitlines(), str(path), str(path), n=0, lineterm=""))
    next_step = "Nothing was changed. To make this change, give `--yes`." if diff else "It says this already."
    return Adoption(path=path, diff=diff, written=False, next_step=next_step)


def _backups(path: Path) -> dict[int, Path]:
    found = {each.name.rpartition(BACKUP)[2]: each for each in path.parent.glob(f"{path.name}{BACKUP}*")}
    return {int(number): each for number, each in found.items() if number.isdecimal()}


def _replace(path: Path, text: str) -> None:
    """Atomically, through any symbolic link, and with the file's permissions."""
    real = Path(os.path.realpath(path))
    draft = real.with_name(f".{real.name}.adopting")
    write_bytes(draft, text.encode())
    if real.exists():
        shutil.copymode(real, draft)
    draft.replace(real)
