"""Try the sandbox before any money is spent. A model whose shell does not work goes on, and ends its turn as usual."""

import shlex
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio
from anyio import to_thread

from thread_replay.agents.codex.binary import find_codex, installation
from thread_replay.agents.codex.sandbox import MANAGED, run_sealed
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.base import digest, new_id
from thread_replay.records.caller import Caller
from thread_replay.records.plans import Plan
from thread_replay.records.tasks import Task
from thread_replay.settings import Settings
from thread_replay.workspace.dependencies.activation import installed_copies, interpreters
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.sandbox.access import Access
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.slots import Slots

FRESH_SECONDS = 60
PROBE_SECONDS = 60
_REMEDY = (
    "On Linux, allow unprivileged user namespaces: Ubuntu 24.04 needs AppArmor's bwrap-userns-restrict profile, and "
    "WSL must be version 2. Do not run Thread Replay inside another sandbox. If no program may run from /var/tmp, set "
    "THREAD_REPLAY_SLOTS to another folder outside your home."
)
_SCRIPT = """\
set -e
[ -n "$BASH_VERSION" ] || {{ echo "bash was not found"; exit 1; }}
git init -q; echo "#!/bin/sh" >made; chmod +x made; ./made; git status --short >/dev/null
for path in {denied}; do
  if [ -d "$path" ]; then seen=$(ls -A "$path" 2>/dev/null) || :; else seen=$(head -c1 "$path" 2>/dev/null) || :; fi
  [ -z "$seen" ] || {{ echo "$path can be read"; exit 1; }}
done
(: >/dev/tcp/127.0.0.1/{port}) 2>/dev/null || :
"""
_passed: dict[str, tuple[float, bool]] = {}


async def check_sandbox(plan: Plan, caller: Caller, state: Path, settings: Settings, *, afresh: bool) -> list[str]:
    """Refuse a plan whose models could not work sealed. Returns what else to know of the sandbox."""
    try:
        access = await probed(await access_for(plan.tasks, caller, state, settings), caller, state, afresh=afresh)
    except Refusal as refusal:
        if any(spec.model and spec.model.agent == "codex" for spec in plan.own_runs):
            raise
        needed = any(task.test or task.preparation.installs for task in plan.tasks)
        return [f"Tests and installs need Codex's sandbox. {refusal}"] * needed
    if access.own_loopback or not any(task.test and not task.preparation.network for task in plan.tasks):
        return []
    return ["This sandbox cannot tell a test's own port from your other servers, so a suite that opens one is unknown."]


async def access_for(tasks: Sequence[Task], caller: Caller, state: Path, settings: Settings) -> Access:
    repos = sorted({repo for task in tasks for repo in task.roots})
    projects = [project for task in tasks for project in task.preparation.projects]

    def gather() -> Access:
        access = Access.of(caller, state, repos, settings)
        readable = (*access.readable, *interpreters(tasks))
        return replace(access, readable=readable, private=(*access.private, *installed_copies(projects, readable)))

    return await to_thread.run_sync(gather)


async def probed(access: Access, caller: Caller, state: Path, *, afresh: bool = False) -> Access:
    """`access`, with what the sandbox was found to offer. It refuses where the sandbox does not work or hold."""
    files = (find_codex(caller), caller.codex_home / "config.toml")
    key = digest(
        [caller.env, sorted(access.private), *((file, file.exists() and file.stat().st_mtime_ns) for file in files)]
    )
    if afresh or key not in _passed or time.monotonic() - _passed[key][0] > FRESH_SECONDS:
        _passed[key] = time.monotonic(), await _offers_own_loopback(access, caller, state)
    return replace(access, own_loopback=_passed[key][1])


async def _offers_own_loopback(access: Access, caller: Caller, state: Path) -> bool:
    """Only Linux has them. On macOS, a command that may use one port of 127.0.0.1 may use them all."""
    if sys.platform == "linux":
        with suppress(Refusal):
            await _probe(replace(access, own_loopback=True), caller, state)
            return True
    await _probe(access, caller, state)
    return False


async def _probe(access: Access, caller: Caller, state: Path) -> None:
    folder, slots = state / "work" / f"probe-{new_id()}", Slots.of(state)
    try:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            workspace = Workspace.empty(folder, await to_thread.run_sync(slots.take, folder))
            seal = Seal(workspace, workspace.root, access)
            script = _SCRIPT.format(denied=shlex.join(_samples(seal, caller)), port=listener.getsockname()[1])
            done = await run_sealed(caller, seal, script, PROBE_SECONDS)
            reached = _was_reached(listener)
    except (RunFailed, GitError) as error:
        if str(error) == MANAGED:
            remedy = "Ask your administrator to add it to allowed_permission_profiles, or use only `claude:` models."
            raise Refusal(MANAGED, remedy) from error
        raise Refusal(f"The sandbox does not start: {error}", _REMEDY) from error
    finally:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(slots.release, folder)
    if reached or "can be read" in done.output:
        leak = "it can reach this machine's servers" if reached else done.output.strip()[-300:]
        raise Refusal(f"The sandbox does not hold: {leak}.", "Upgrade Codex, and check its managed settings.")
    if done.exit_code != 0:
        raise Refusal(f"Commands do not work in the sandbox: {done.output.strip()[-300:]}", _REMEDY)


def _samples(seal: Seal, caller: Caller) -> list[str]:
    """The rules that hide something private. Trying those for every entry of the home folder would be slow."""
    private = [path.resolve() for path in seal.access.private]
    denied = seal.denied([installation(find_codex(caller))])
    return [str(rule) for rule in denied if any(path.is_relative_to(rule) for path in private)]


def _was_reached(listener: socket.socket) -> bool:
    listener.setblocking(False)
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True
