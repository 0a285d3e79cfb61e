"""The variables and the home folder of a sealed command, which are the same for every agent and for the tests.

The user's home is hidden, and tools want to write their caches there. So HOME is a folder of the workspace's slot, with
links to the user's toolchain in it. Its startup files take the place of the user's, whatever the shell.
"""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from thread_replay.workspace.prompt_paths import localise
from thread_replay.workspace.sandbox.apple import STAND_INS, ahead_of_apples
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.sandbox.toolchain import GO_MODULES
from thread_replay.workspace.sandbox.user_shell import matches
from thread_replay.workspace.sandbox.view import View

# These are dropped, so that each tool keeps its files under HOME.
_PLACES_TO_WRITE = (
    *("XDG_*_HOME", "XDG_RUNTIME_DIR", "*CACHE*", "*_STORE_DIR", "NPM_CONFIG_PREFIX", "NPM_CONFIG_USERCONFIG"),
    *("GOPATH", "GOBIN", "GOENV", "GOTMPDIR", "CARGO_HOME", "CARGO_TARGET_DIR", "RUSTC_WRAPPER", "GRADLE_USER_HOME"),
    *("BUN_INSTALL", "PIP_CONFIG_FILE", "PIP_USER", "PIP_TARGET", "PIP_PREFIX", "UV_CONFIG_FILE", "UV_SYSTEM_PYTHON"),
    *("UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV", "POETRY_VIRTUALENVS_*", "TMP", "TEMP"),
)
_LISTS_OF_PATHS = ("PATH", "PYTHONPATH")
_SET_BY_THE_AGENT = "PWD|SHLVL|TERM|NO_COLOR|*PAGER|GIT_EDITOR|GIT_CONFIG_*|CODEX_CI"
_OF_ITS_PROXY = "*_[Pp][Rr][Oo][Xx][Yy]|GIT_SSH_COMMAND"

# It runs once in each command, and not again in the shells which that starts.
_SCRIPT = """\
if [ -z "${{SEALED_PATH-}}" ]; then
  for name in $(/usr/bin/env | PATH=/usr/bin:/bin LC_ALL=C sed -n 's/^\\([A-Za-z][A-Za-z0-9_]*\\)=.*/\\1/p'); do
    case $name in {kept}) ;; *) unset "$name" ;; esac
  done 2>/dev/null
  export {assignments}
  {tmp_and_links}
fi
"""
_STARTUP_FILE = '. "$HOME/../environment.sh"\n'
_PROFILE = f"{_STARTUP_FILE}PATH=$SEALED_PATH\n"  # the system's profile has just reordered or reset it


def environment_of(seal: Seal) -> dict[str, str]:
    workspace, access = seal.workspace, seal.access
    home, temporary = workspace.home, workspace.temporary
    dropped = (*_PLACES_TO_WRITE, *(() if seal.network else ("*_PROXY",)))
    env = {
        name: localise(value, access.checkouts, access.home, workspace.root)
        for name, value in access.variables.items()
        if not matches(name, *dropped)
    }
    java = f"-Djava.io.tmpdir={shlex.quote(str(temporary))} -Duser.home={shlex.quote(str(home))}"
    env |= {
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "TMPPREFIX": str(temporary / "zsh"),  # where zsh keeps here-documents
        "JAVA_TOOL_OPTIONS": f"{env.get('JAVA_TOOL_OPTIONS', '')} {java}".strip(),  # Java ignores TMPDIR and HOME
        # Go passes over a worktree's .git file, and fails on the empty .git folder that Codex's sandbox puts above it.
        "GOFLAGS": f"{env.get('GOFLAGS', '')} -buildvcs=false".strip(),
        "PNPM_HOME": str(home / ".pnpm"),
        "npm_config_update_notifier": "false",
        "COREPACK_HOME": str(home / ".corepack"),
    }
    if not seal.network:  # so that they use what is there, or fail at once
        env |= {"UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true", "npm_config_offline": "true", "PIP_RETRIES": "0"}
        env["pnpm_config_offline"] = "true"
        env["GOPROXY"] = f"{(home / GO_MODULES).as_uri()},off"
    env["PATH"] = ahead_of_apples(str(home / STAND_INS), env)
    for name, value in seal.variables.items():
        env[name] = f"{value}:{env[name]}" if name in _LISTS_OF_PATHS and env.get(name) else value
    return env


def write_environment(seal: Seal, view: View, *agents_programs: Path) -> Path:
    """Fill the workspace's home folder, and return the script that gives a shell the seal's variables."""
    workspace, env = seal.workspace, environment_of(seal)
    # Codex mounts /bin as a folder of its own, where Python and others would not find the rest of their installation.
    path = [os.path.realpath(entry) if entry in ("/bin", "/sbin") else entry for entry in env["PATH"].split(":")]
    env["SEALED_PATH"] = env["PATH"] = ":".join([*path, *map(str, agents_programs)])
    script = _SCRIPT.format(
        kept=f"{_SET_BY_THE_AGENT}|{_OF_ITS_PROXY}" if seal.network else _SET_BY_THE_AGENT,
        assignments=" \\\n    ".join(f"{name}={shlex.quote(value)}" for name, value in env.items()),
        tmp_and_links=_tmp_and_links(view) if sys.platform == "linux" else "",
    )
    # An agent may have been here before. Renaming replaces a link that it left, where writing would follow it.
    with tempfile.NamedTemporaryFile(dir=workspace.slot, delete=False) as file:
        file.write(os.fsencode(script))
    if not (filled := workspace.folder / "home-is-filled").exists():
        _fill_home(seal)
        filled.touch()
    return Path(file.name).replace(workspace.environment_script)


def _tmp_and_links(view: View) -> str:
    """Commands that add /tmp and the view's links to the empty file system in which each command starts on Linux."""
    steps = ["[ -d /tmp ] || /bin/mkdir /tmp"]
    for link, target in sorted(view.links.items()):
        name, folder, to = (shlex.quote(str(path)) for path in (link, link.parent, target))
        steps.append(f"[ -e {name} ] || {{ /bin/mkdir -p {folder} && /bin/ln -sT -- {to} {name}; }}")
    return "\n  ".join(f"{step} 2>/dev/null || :" for step in steps)


def _fill_home(seal: Seal) -> None:
    """Write the startup files, settings and links. What prepared dependencies have brought stays."""
    home, access = seal.workspace.home, seal.access
    contents: dict[str, str | Path] = {".zshenv": _STARTUP_FILE, ".zprofile": _PROFILE, ".profile": _PROFILE}
    contents |= {**access.home_files, **dict(sorted(access.home_links.items()))}
    for name, content in contents.items():
        path = home / name
        if path.resolve() == home.resolve() / name and not os.path.lexists(path):  # so never through a link
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_text(content, encoding="utf-8")
                path.chmod(0o755 if content.startswith("#!") else 0o644)
