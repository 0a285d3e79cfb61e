"""The environment of the user's own shell, which their own agent had, and the part of it that a sealed command gets."""

import os
import pwd
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from thread_replay.records.caller import Caller
from thread_replay.records.recent import Recent
from thread_replay.secrets import is_secret_variable

STARTUP_SECONDS = 20
_STARTUP_FILES = (".zshenv", ".zprofile", ".zshrc", ".bash_profile", ".bashrc", ".profile", ".config/fish/config.fish")
# They describe one terminal, an agent or a way out of the sandbox, and not the user's tools.
_NOT_PASSED_ON = (
    *("_", "PWD", "OLDPWD", "SHLVL", "PS[1-4]", "PROMPT*", "TERM*", "COLORTERM", "FORCE_COLOR", "HIST*", "*PAGER"),
    *("ENV", "BASH_ENV", "ZDOTDIR", "DIRENV_*", "SSH_*", "DBUS_*", "DISPLAY", "WAYLAND_DISPLAY", "TMUX*", "VSCODE_*"),
    *("GIT_*", "CODEX_*", "CLAUDE*", "ANTHROPIC_*", "OPENAI_*", "THREAD_REPLAY_*", "PLUGIN_*"),
    *("UID", "EUID", "PPID", "SHELLOPTS", "BASHOPTS"),  # bash refuses to set these
)
_CORE = ("HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_*")
_ABOUT_A_REGISTRY = ("*INDEX*", "*REGISTRY*", "*PROXY", "PIP_FIND_LINKS", "UV_FIND_LINKS")
_captured = Recent[dict[str, str]](seconds=120)


def login_shell(caller: Caller) -> str:
    return caller.env.get("SHELL") or account_shell()


def account_shell() -> str:
    """The shell of the user's account. Codex runs commands in it, whatever SHELL says."""
    with suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_shell or "/bin/sh"
    return "/bin/sh"


def shell_environment(caller: Caller) -> dict[str, str]:
    """The caller's variables, after the shell's startup files have run. It has secrets, and it blocks.

    A desktop app never reads those files, and they are where nvm, pyenv and Homebrew get onto PATH.
    """
    files = [caller.path(caller.env.get("ZDOTDIR") or "~") / name for name in _STARTUP_FILES]
    key = Recent.key(caller.env, files)
    if known := _captured.get(key):
        return known
    found = _after_startup_files(caller)
    path = _merged_path(found.get("PATH", ""), caller.env.get("PATH", os.defpath))
    return _captured.keep(key, {**caller.env, **found, "PATH": path})


def without_secrets(env: Mapping[str, str], codex_config: Mapping[str, Any]) -> dict[str, str]:
    """The variables that a sealed command gets: no secret or provider's key, and none hidden from Codex's shell."""
    policy = codex_config.get("shell_environment_policy", {})
    filters = policy.get("filters", {})
    providers = codex_config.get("model_providers", {}).values()
    keys = [name for each in providers for name in (each.get("env_key"), *each.get("env_http_headers", {}).values())]
    hidden = [*policy.get("exclude", []), *(name for name, rule in filters.items() if rule == "exclude")]
    only = [*policy.get("include_only", []), *(name for name, rule in filters.items() if rule == "include")]
    inherited = _CORE if policy.get("inherit") in ("core", "none") else ("*",)
    kept = {name: value for name, value in env.items() if matches(name, *inherited) and not matches(name, *hidden)}
    kept |= {name: str(value) for name, value in policy.get("set", {}).items()}
    kept |= {name: without_login(value) for name, value in kept.items() if matches(name, *_ABOUT_A_REGISTRY)}
    return {
        name: value
        for name, value in kept.items()
        if name.isascii() and name.isidentifier() and (name == "PATH" or _may_pass(name, value, keys, only))
    }


def without_login(text: str) -> str:
    """Addresses without their user name and password."""
    return re.sub(r"(?<=://)[^\s/]*@", "", text)


def matches(variable: str, *patterns: str) -> bool:
    return any(fnmatchcase(variable.upper(), pattern.upper()) for pattern in patterns)


def _may_pass(name: str, value: str, provider_keys: list[str | None], only: list[str]) -> bool:
    if name in provider_keys or matches(name, *_NOT_PASSED_ON) or (only and not matches(name, *only)):
        return False
    # A service's address can be all that it takes to use it, and the seal could not reach it anyway.
    return not is_secret_variable(name, value) and (matches(name, *_ABOUT_A_REGISTRY) or not matches(name, "*_URL"))


def _after_startup_files(caller: Caller) -> dict[str, str]:
    """The variables of a login shell, or none if it fails. They go to a file, since startup files print and fork."""
    with tempfile.NamedTemporaryFile() as listing, suppress(OSError):
        # It appends, because `noclobber`, which Prezto sets, refuses to write over a file.
        command = [login_shell(caller), "-l", "-i", "-c", f"/usr/bin/env -0 >> {shlex.quote(listing.name)}"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            command, cwd=caller.home, env=caller.env, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        ) as shell:
            try:
                shell.wait(STARTUP_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
        entries = (entry.partition("=") for entry in listing.read().decode(errors="replace").split("\0"))
        return {name: value for name, _, value in entries if name}
    return {}


def _merged_path(of_shell: str, of_caller: str) -> str:
    """Join the shell's PATH and the caller's. Where a profile has reset it, only what the shell added goes first."""
    shell, own = of_shell.split(":"), of_caller.split(":")
    added = [entry for entry in shell if entry not in own and not entry.startswith(("/usr/", "/bin", "/sbin"))]
    entries = shell if set(own) <= set(shell) else [*added, *own, *shell]
    return ":".join(dict.fromkeys(filter(None, entries)))
