"""A seal as a Codex permission profile, and commands run under it without a model."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.binary import find_codex, installation
from thread_replay.agents.codex.server import AppServer, app_server
from thread_replay.agents.protocol import Observer
from thread_replay.errors import RunFailed
from thread_replay.records.caller import Caller
from thread_replay.workspace.seal import SECRET_VARIABLES, Seal

PROFILE = "thread-replay"
OUTPUT_BYTES = 2**20
_TIMED_OUT = 124


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None when the time limit ended the command."""
    output: str


def sealed_server(
    caller: Caller, seal: Seal, observe: Observer | None = None
) -> AbstractAsyncContextManager[AppServer]:
    # The profile goes on the command line because `command/exec` ignores a thread's config.
    hidden = [*SECRET_VARIABLES, *_own_secrets(caller), "THREAD_REPLAY_*", "PLUGIN_*", "GIT_*", "OLDPWD"]
    config = {
        "default_permissions": PROFILE,
        f"permissions.{PROFILE}": {"filesystem": _filesystem(caller, seal), "network": {"enabled": seal.network}},
        "shell_environment_policy.ignore_default_excludes": False,
        "shell_environment_policy.exclude": hidden if seal.network else [*hidden, "*_PROXY"],
        "features.shell_snapshot": False,  # a snapshot would export the secrets again
    }
    return app_server(caller, seal.workspace.temporary, seal.workspace.temporary, config, observe)


async def run_sealed(
    caller: Caller, seal: Seal, command: str, seconds: float, observe: Observer | None = None
) -> Finished:
    """Run a shell command with exactly an agent's access."""
    params = {
        "command": ["/bin/sh", "-c", f"exec 2>&1\n{command}"],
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


def _own_secrets(caller: Caller) -> list[str]:
    """The variables that the user hides from Codex's shell, and their providers' keys, which can have any name."""
    config = caller.codex_config()
    providers = config.get("model_providers", {}).values()
    names = [name for each in providers for name in (each.get("env_key"), *each.get("env_http_headers", {}).values())]
    return [*filter(None, names), *config.get("shell_environment_policy", {}).get("exclude", [])]


def _filesystem(caller: Caller, seal: Seal) -> dict[str, str]:
    workspace = seal.workspace
    workspace.check_intact()
    access = {":root": "read"} | {str(path): "deny" for path in seal.denied([installation(find_codex(caller))])}
    # One writable folder, above the worktree. Codex would protect the git folders of a worktree that is named, so that
    # the agent could not commit, and each further one slows every command down by five mounts.
    access[str(workspace.reachable)] = "write"
    if seal.read_only:  # only a write entry reopens a path below a denied one
        access |= {str(workspace.root): "read", str(workspace.repository): "read"}
    return access
