"""Try the sandbox before any money is spent. A model without a working shell would spend, and seem to have failed."""

import os
import shlex
import socket
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio
from anyio import to_thread

from thread_replay.agents.base import Agent
from thread_replay.agents.codex.sandbox import ProfileForbidden
from thread_replay.agents.registry import AGENTS
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.agents import HOST_AGENT
from thread_replay.records.base import new_id
from thread_replay.records.caller import Caller
from thread_replay.records.plans import Plan
from thread_replay.records.recent import Recent
from thread_replay.records.tasks import Task
from thread_replay.settings import Settings
from thread_replay.workspace.dependencies.activation import installed_copies, interpreters
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.sandbox.access import Access
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.sandbox.system import PREFIXES
from thread_replay.workspace.sandbox.toolchain import is_shared
from thread_replay.workspace.slots import Slots

PROBE_SECONDS = 60
_REMEDY = (
    "On Linux, allow unprivileged user namespaces: Ubuntu 24.04 needs AppArmor's bwrap-userns-restrict profile, and "
    "WSL must be version 2. Do not run Thread Replay inside another sandbox. If no program may run from /var/tmp, set "
    "THREAD_REPLAY_SLOTS to another folder outside your home. If a program lacks a file, add that to `readable`."
)
_LEAKS, _WORKS = "can be read", "The shell works."
_SCRIPT = """\
set -e
for path in {unreadable}; do
  [ -z "$(head -c1 "$path" 2>/dev/null)" ] || {{ echo "$path {leaks}"; exit 1; }}
done
(: >/dev/tcp/127.0.0.1/{port}) 2>/dev/null || :
git init -q --template= tried; cd tried; mktemp >/dev/null
echo "#!/bin/sh" >made; chmod +x made; ./made; git status --short >/dev/null
echo {works}
"""
_HOST = AGENTS[HOST_AGENT]
_passed = Recent[bool](seconds=60)


async def check_sandbox(plan: Plan, caller: Caller, state: Path, settings: Settings) -> list[str]:
    """Refuse a plan whose models could not work sealed. Returns any warnings about the sandbox."""
    agents = {spec.model.agent for spec in plan.own_runs if spec.model}
    access = await access_for(plan.tasks, caller, state, settings)
    for agent in sorted(agents - {HOST_AGENT}):
        await probe_agent(AGENTS[agent], access, caller, state)
    try:
        access = await probed(access, caller, state)
    except Refusal as refusal:
        if HOST_AGENT in agents:
            raise
        needed = any(task.test or task.preparation.installs for task in plan.tasks)
        return [f"Tests and installs need Codex's sandbox. {refusal}"] * needed
    if access.own_loopback or not any(task.test and not task.preparation.network for task in plan.tasks):
        return []
    return ["This sandbox cannot tell a test's own port from your other servers, so a suite that opens one is unknown."]


async def access_for(tasks: Sequence[Task], caller: Caller, state: Path, settings: Settings) -> Access:
    """What these tasks' commands may read: also their Pythons, but no installed copy of their own code."""
    repos = sorted({repo for task in tasks for repo in task.roots})
    projects = [project for task in tasks for project in task.preparation.projects]

    def gather() -> Access:
        access = Access.of(caller, state, repos, settings)
        readable = (*access.readable, *(path for path in interpreters(tasks) if not is_shared(path, access.home)))
        copies = installed_copies(projects, (*readable, *PREFIXES))
        return replace(access, readable=readable, copies=tuple(copies))

    return await to_thread.run_sync(gather)


async def probed(access: Access, caller: Caller, state: Path, *, afresh: bool = False) -> Access:
    """Try Codex's sandbox, and refuse if it fails or leaks. Returns `access` with its `own_loopback` set."""
    key = _key(access, caller, _HOST.program(caller), caller.codex_home / "config.toml")
    if afresh or (own_loopback := _passed.get(key)) is None:
        own_loopback = _passed.keep(key, await _offers_own_loopback(access, caller, state))
    return replace(access, own_loopback=own_loopback)


async def probe_agent(agent: Agent, access: Access, caller: Caller, state: Path) -> None:
    """Refuse where an agent's shell does not work under the seal, or the seal does not hold there."""
    key = _key(access, caller, agent.program(caller))
    if not _passed.get(key):
        await _probe(agent, access, caller, state)
        _passed.keep(key, True)


def _key(access: Access, caller: Caller, *files: Path) -> str:
    return Recent.key([caller.env, sorted(access.private), sorted(access.readable)], files)


async def _offers_own_loopback(access: Access, caller: Caller, state: Path) -> bool:
    """True if the sandbox works with a loopback of its own. Never on macOS, where one open port opens them all."""
    if sys.platform == "linux":
        with suppress(Refusal):
            await _probe(_HOST, replace(access, own_loopback=True), caller, state)
            return True
    await _probe(_HOST, access, caller, state)
    return False


async def _probe(agent: Agent, access: Access, caller: Caller, state: Path) -> None:
    folder, slots = state / "work" / f"probe-{new_id()}", Slots.of(state)
    try:
        with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as temporary:
            workspace = Workspace.empty(folder, await to_thread.run_sync(slots.take, folder))
            seal = Seal(workspace, workspace.root, access)
            other_slot = await to_thread.run_sync(slots.take, folder / "other")
            samples = _samples(seal, [folder, other_slot, Path(temporary)])
            port, script = listener.getsockname()[1], workspace.temporary / "probe.sh"
            script.write_bytes(os.fsencode(_SCRIPT.format(unreadable=samples, port=port, leaks=_LEAKS, works=_WORKS)))
            output = await agent.try_command(caller, seal, f"bash {shlex.quote(str(script))}", PROBE_SECONDS)
            reached = _was_reached(listener)
    except ProfileForbidden as error:
        remedy = "Ask your administrator to add it to allowed_permission_profiles, or use only `claude:` models."
        raise Refusal(str(error), remedy) from error
    except (RunFailed, GitError) as error:
        raise Refusal(f"The sandbox does not start for {agent.title}: {error}", _REMEDY) from error
    finally:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(slots.release, folder)
    if output is None:
        return
    if reached or _LEAKS in output:
        leak = "it can reach this machine's servers" if reached else output.strip()[-300:]
        raise Refusal(f"The sandbox does not hold: {leak}.", f"Upgrade {agent.title}, and check its managed settings.")
    if _WORKS not in output:
        raise Refusal(f"Commands do not work in the sandbox of {agent.title}: {output.strip()[:300]}", _REMEDY)


def _samples(seal: Seal, folders: list[Path]) -> str:
    """Files that must be unreadable, quoted for a shell: a new one in each of `folders`, and some of the user's."""
    planted = [folder / "probe" for folder in folders]
    for path in planted:
        path.write_text("unreadable")
    view, access = seal.view(), seal.access
    files = (*planted, *access.private, *(folder / "HEAD" for folder in access.git_folders))
    return shlex.join(
        str(file) for file in files if os.access(file, os.R_OK) and file.is_file() and not view.shows(file)
    )


def _was_reached(listener: socket.socket) -> bool:
    listener.setblocking(False)
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True
