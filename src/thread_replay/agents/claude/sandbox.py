"""A seal as Claude Code's settings. Its sandbox holds the shell, and `--restricted` holds the file tools."""

import re
import shlex
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thread_replay.agents.claude import wire
from thread_replay.agents.claude.login import Login
from thread_replay.agents.claude.process import Launch, find_claude
from thread_replay.errors import RunFailed
from thread_replay.records.caller import Caller
from thread_replay.workspace.sandbox.environment import write_environment
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.sandbox.user_shell import matches
from thread_replay.workspace.sandbox.view import Rules, View, entries, is_plain, real

# Subagents and the web tools are left out, as they are for Codex. They would also call other models.
READING_TOOLS = ("Bash", "Read", "Glob", "Grep")
WRITING_TOOLS = ("Edit", "Write", "NotebookEdit")
REQUIRED = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
BROKEN = "Sandbox is required but failed to initialize"

_NEEDED = ("PATH", "HOME", "PWD", "TMPDIR", "*_PROXY")  # by the sandbox itself, which sets them anew
# While a command runs, the Linux sandbox mounts a device over each of these that does not exist.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".gitconfig", ".gitmodules", ".ripgreprc"),
    *(".idea", ".vscode", ".mcp.json", ".claude/settings.json", ".claude/settings.local.json", ".claude/launch.json"),
    *(".claude/agents", ".claude/commands", ".claude/hooks", ".claude/skills", ".claude/workflows", ".claude/loop.md"),
    *(".claude/output-styles", ".claude/routines", ".claude/scheduled_tasks.json"),
)


@contextmanager
def sealed_launch(caller: Caller, seal: Seal, login: Login, private: Path, flags: list[str]) -> Iterator[Launch]:
    """How to start Claude Code under a seal, for as long as it runs."""
    sockets = private / "open"  # through which commands reach the network
    sockets.mkdir()
    seal.workspace.check_intact()
    view = seal.view([find_claude(caller), sockets])
    write_environment(seal, view)
    try:
        with seal.watched(view, lambda view: rules_for(view, real(seal.cwd))) as rules:
            yield _launch(seal, rules, login, sockets, flags)
    finally:
        _remove_placeholders(seal)


def rules_for(view: View, cwd: Path, platform: str = sys.platform) -> Rules:
    """Deny the whole disk, and reopen the view. Each deny rule takes 8 KB of the 1 MB that macOS allows a command.

    On Linux it covers each folder at the top of the disk. They are named, so that a new one shows as a new rule.
    macOS must be let through the links on the way and the folders above `cwd`. A path would open all that is in them,
    but a pattern opens only what it matches.
    """
    if platform == "linux":
        top = {Path(entry) for entry in entries(Path("/")) if entry.is_dir(follow_symlinks=False)}
        covered = filter(is_plain, top - view.readable - {Path("/dev"), Path("/proc")})
        return Rules.of(view.readable, ["/", *covered, *view.hidden])
    passed = filter(is_plain, (*view.links, *cwd.parents[:-1]))
    alone = (re.sub(r"[A-Za-z0-9](?=[^A-Za-z0-9]*$)", r"[\g<0>]", str(path)) for path in passed)
    return Rules.of([*view.readable, *(pattern for pattern in alone if "[" in pattern)], ["/", *view.hidden])


def _launch(seal: Seal, rules: Rules, login: Login, readable: Path, flags: list[str]) -> Launch:
    workspace = seal.workspace
    # The script unsets these too, but the environment that a command's shell began with can still be read.
    withheld = (name for name, value in login.env.items() if seal.access.variables.get(name) != value)
    secrets = [name for name in withheld if name.isascii() and name.isidentifier() and not matches(name, *_NEEDED)]
    sandbox = REQUIRED | {
        "autoAllowBashIfSandboxed": True,
        "filesystem": {
            "denyRead": rules.deny,
            "allowRead": rules.read,
            "allowWrite": [str(workspace.slot)],
            "denyWrite": [str(workspace.root.parent), str(workspace.repository)] if seal.read_only else [],
        },
        "network": {"allowedDomains": ["*"] if seal.network else [], "strictAllowlist": True},
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in secrets]},
    }
    tools = READING_TOOLS if seal.read_only else READING_TOOLS + WRITING_TOOLS
    permissions = ["--permission-mode=acceptEdits", "--permission-prompt-tool=stdio"]
    return Launch(
        cwd=seal.cwd,
        settings={"sandbox": sandbox},
        flags=[*flags, *permissions, f"--tools={','.join(tools)}", f"--add-dir={workspace.slot}"],
        env={
            "TMPDIR": str(readable),
            "GIT_CONFIG_GLOBAL": str(_git_config(readable)),
            "CLAUDE_ENV_FILE": str(_environment_file(readable.parent / "environment.sh", seal)),
        },
    )


def verify(settings: wire.Settings, launch: Launch) -> None:
    """Check the settings in force before any prompt, since an organisation's managed settings outrank ours."""
    sandbox, ours = settings.effective.sandbox, wire.Effective.model_validate(launch.settings).sandbox.filesystem
    faults = {
        "its sandbox is off": not sandbox.enabled or not sandbox.fail_if_unavailable,
        "commands may leave its sandbox": sandbox.allow_unsandboxed_commands or sandbox.excluded_commands,
        "its sandbox does not guard files": sandbox.filesystem.disabled
        or not set(ours.deny_read) <= set(sandbox.filesystem.deny_read),
        "its sandbox opens more of your files": not set(sandbox.filesystem.allow_read) <= set(ours.allow_read),
    }
    if fault := next((text for text, found in faults.items() if found), None):
        raise RunFailed("sandbox", f"With the settings in force, {fault}.")


def permits(seal: Seal, question: wire.Question) -> bool:
    """True if the seal allows what Claude Code asks about, such as a command it cannot parse or editing .vscode/*."""
    if question.tool_name in WRITING_TOOLS:
        path = seal.cwd / str(question.input.get("file_path") or question.input.get("notebook_path") or "/")
        return not seal.read_only and path.resolve().is_relative_to(seal.workspace.root.resolve())
    return question.tool_name == "Bash"


def _remove_placeholders(seal: Seal) -> None:
    """Delete the empty files that a killed Claude Code leaves as mount points, which would enter the patch."""
    root = seal.workspace.root
    folders = (folder for folder in (seal.cwd, *seal.cwd.parents) if folder.is_relative_to(root))
    for path in (folder / name for folder in folders for name in _PLACEHOLDERS):
        with suppress(OSError):
            found = path.lstat()
            inside = path.resolve().is_relative_to(seal.workspace.slot.resolve())
            if inside and stat.S_ISREG(found.st_mode) and not found.st_size and not found.st_mode & stat.S_IWUSR:
                path.unlink()


def _git_config(folder: Path) -> Path:
    """Write a git config that ignores the placeholders, for `git add -A` and to spare the user's own ignore file."""
    (folder / "ignore").write_text("".join(f"**/{name}\n" for name in _PLACEHOLDERS))
    (folder / "config").write_text(f"[core]\nexcludesFile = {folder / 'ignore'}\n")
    return folder / "config"


def _environment_file(path: Path, seal: Seal) -> Path:
    """Write the file that gives each command the seal's variables. It is read outside the sandbox, and run inside."""
    path.write_text(f". {shlex.quote(str(seal.workspace.environment_script))}\n")
    return path
