"""A seal as a Codex permission profile, and commands run under it without a model."""

import shlex
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.binary import find_codex, installation
from thread_replay.agents.codex.server import AppServer, app_server
from thread_replay.agents.protocol import Observer
from thread_replay.errors import RunFailed
from thread_replay.records.caller import Caller
from thread_replay.workspace.sandbox.environment import write_environment
from thread_replay.workspace.sandbox.pattern_paths import deny_rules, system_bwrap
from thread_replay.workspace.sandbox.seal import Seal

PROFILE = "thread-replay"
OUTPUT_BYTES = 2**20
MANAGED = f"Your organisation's Codex settings do not allow the permission profile `{PROFILE}`, which seals a run."
_TIMED_OUT = 124


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None when the time limit ended the command."""
    output: str


@asynccontextmanager
async def sealed_server(caller: Caller, seal: Seal, observe: Observer | None = None) -> AsyncIterator[AppServer]:
    workspace, program = seal.workspace, installation(find_codex(caller))
    workspace.check_intact()
    script = write_environment(seal, *(path.parent for path in _bundled(program, "codex-path/rg")))
    bwrap = system_bwrap(caller.env.get("PATH", "")) or next(iter(_bundled(program, "codex-resources/bwrap")), None)
    denied = deny_rules(seal.denied([program]), bwrap)
    # Codex's sandbox helper starts with these variables too, so none of them may lead it to what an agent wrote.
    first = {"PATH": caller.env.get("PATH", ""), "HOME": str(workspace.home), "BASH_ENV": str(script)}
    # The profile goes on the command line because `command/exec` ignores a thread's config.
    config = {
        "default_permissions": PROFILE,
        f"permissions.{PROFILE}": {"filesystem": _filesystem(seal, denied.rules), "network": _network(seal)},
        "features.network_proxy": _network(seal)["enabled"] and not seal.network,
        "shell_environment_policy": {"inherit": "none", "set": first, "include_only": list(first), "exclude": []},
        "features.shell_snapshot": False,  # a snapshot would export the secrets again
    }
    async with app_server(caller, workspace.temporary, workspace.temporary, config, observe, denied.wrapper) as server:
        managed = await server.request("configRequirements/read", None, wire.ConfigRequirementsReadResponse)
        if not managed.allows(PROFILE):
            raise RunFailed("sandbox", MANAGED)
        yield server


async def run_sealed(
    caller: Caller, seal: Seal, command: str, seconds: float, observe: Observer | None = None
) -> Finished:
    """Run a shell command with exactly an agent's access and environment."""
    script = shlex.quote(str(seal.workspace.environment_script))
    shell = shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"
    params = {
        "command": [shell, "-c", f"exec 2>&1\n. {script}\n{command}"],
        "cwd": str(seal.cwd),
        "permissionProfile": PROFILE,
        "timeoutMs": int(seconds * 1000),
        "outputBytesCap": OUTPUT_BYTES,
    }
    async with sealed_server(caller, seal, observe) as server:
        try:
            done = await server.request("command/exec", params, wire.CommandExecResponse)
        except RunFailed as error:
            if "timed out" in str(error):
                return Finished(None, "")
            raise
    return Finished(None if done.exit_code == _TIMED_OUT else done.exit_code, done.stdout + done.stderr)


def _filesystem(seal: Seal, denied: list[str]) -> dict[str, str]:
    workspace = seal.workspace
    # One writable folder, above the worktree. Codex would protect the git folders of a worktree that is named, so that
    # the agent could not commit, and each further one slows every command down by five mounts.
    access = {":root": "read", **dict.fromkeys(denied, "deny"), str(workspace.reachable): "write"}
    if seal.read_only:
        access |= {str(workspace.root.parent): "read", str(workspace.repository): "read"}
    return access


def _network(seal: Seal) -> dict[str, bool]:
    """With the network off, Codex forbids all sockets, which even Node's child processes need.

    Behind a proxy that is given no domains, a command has a network of its own instead, with nothing else on it.
    """
    return {"enabled": seal.network or seal.access.own_loopback}


def _bundled(program: Path, name: str) -> list[Path]:
    """A helper that comes with Codex, as its package or npm lays that out."""
    return [path for within in ("", "*/vendor/*/", "*/*/*/*/vendor/*/") for path in program.glob(within + name)]
