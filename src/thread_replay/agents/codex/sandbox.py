"""A seal as a Codex permission profile, and commands run under it without a model."""

import shlex
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.binary import find_codex, installation
from thread_replay.agents.codex.server import AppServer, app_server
from thread_replay.agents.protocol import Observer
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.caller import Caller
from thread_replay.workspace.sandbox.complement import everything_but
from thread_replay.workspace.sandbox.environment import write_environment
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.sandbox.view import Rules, View, all_but, is_plain, is_within, real

PROFILE = "thread-replay"
OUTPUT_BYTES = 2**20
_TIMED_OUT = 124
_MINIMAL = tuple(map(Path, ("/bin", "/sbin", "/usr", "/etc", "/lib", "/lib64")))
"""What Codex's `:minimal` mounts on Linux. It is the only way to get /bin and /lib where those are links."""


class ProfileForbidden(RunFailed):
    def __init__(self) -> None:
        text = f"Your organisation's Codex settings do not allow the permission profile `{PROFILE}`, which seals a run."
        super().__init__("sandbox", text)


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None when the time limit ended the command."""
    output: str


@asynccontextmanager
async def sealed_server(caller: Caller, seal: Seal, observe: Observer | None = None) -> AsyncIterator[AppServer]:
    if refusal := seal.access.codex_refusal:
        raise Refusal(refusal.cause, refusal.remedy)
    workspace, program = seal.workspace, installation(find_codex(caller))
    workspace.check_intact()
    view = seal.view([program])
    script = write_environment(seal, view, *(path.parent for path in _bundled(program, "codex-path/rg")))
    # Codex's sandbox helper starts with these variables too, so none of them may lead it to what an agent wrote.
    first = {"PATH": caller.env.get("PATH", ""), "HOME": str(workspace.home), "BASH_ENV": str(script)}
    with seal.watched(view, rules_for) as rules:
        # The profile goes on the command line because `command/exec` ignores a thread's config.
        config = {
            "default_permissions": PROFILE,
            f"permissions.{PROFILE}": {"filesystem": _filesystem(seal, rules), "network": _network(seal)},
            "features.network_proxy": _network(seal)["enabled"] and not seal.network,
            "shell_environment_policy": {"inherit": "none", "set": first, "include_only": list(first), "exclude": []},
            "features.shell_snapshot": False,  # a snapshot would export the secrets again
        }
        async with app_server(caller, workspace.temporary, workspace.temporary, config, observe) as server:
            managed = await server.request("configRequirements/read", None, wire.ConfigRequirementsReadResponse)
            if not managed.allows(PROFILE):
                raise ProfileForbidden
            yield server


def rules_for(view: View, platform: str = sys.platform) -> Rules:
    """A view as Codex's rules. Linux mounts what is readable in an empty file system, and macOS denies the rest."""
    if platform == "darwin":
        return Rules.of([":root"], [*everything_but({*view.readable, *view.links}), *view.hidden])
    mounted = {folder: real(folder) for folder in _MINIMAL if folder.exists()}
    unwanted = all_but((path for path in mounted.values() if not is_within(path, view.readable)), view.readable)
    denied = {*view.hidden, *unwanted}
    if odd := next((path for path in denied if not is_plain(path)), None):
        raise RunFailed("sandbox", f"Codex cannot hide {str(odd)!r}, which it takes for a pattern. Rename it.")
    again = [name / path.relative_to(top) for name, top in mounted.items() for path in denied if top in path.parents]
    further = (path for path in view.readable if not is_within(path, mounted))  # each mount slows every command down
    return Rules.of([":minimal", *further], [*denied, *again])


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
    output = done.stdout + done.stderr
    if done.exit_code:
        output += "".join(f"\n{path}: Permission denied by the sandbox" for path in seal.view().withheld_in(output))
    return Finished(None if done.exit_code == _TIMED_OUT else done.exit_code, output)


def _filesystem(seal: Seal, rules: Rules) -> dict[str, str]:
    workspace = seal.workspace
    # One writable folder, above the worktree. Codex would protect the git folders of a worktree that is named, so that
    # the agent could not commit, and each further one slows every command down by five mounts.
    access = dict.fromkeys(rules.read, "read") | dict.fromkeys(rules.deny, "deny") | {str(workspace.slot): "write"}
    # Codex runs a command that the user's rules allow outside the sandbox, unless the profile denies some real path.
    (closed := workspace.slot.with_name("closed")).mkdir(exist_ok=True)
    access[str(closed)] = "deny"
    if seal.read_only:
        access |= {str(workspace.root.parent): "read", str(workspace.repository): "read"}
    return access


def _network(seal: Seal) -> dict[str, bool]:
    """The profile's network setting. Off forbids all sockets, which even Node's child processes need.

    So where it can, it is on behind a proxy without domains, which gives a command an empty network of its own.
    """
    return {"enabled": seal.network or seal.access.own_loopback}


def _bundled(program: Path, name: str) -> list[Path]:
    """A helper that comes with Codex, as its package or npm lays that out."""
    return [path for within in ("", "*/vendor/*/", "*/*/*/*/vendor/*/") for path in program.glob(within + name)]
