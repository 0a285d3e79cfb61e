"""The user's package managers' settings, such as a company's mirror, without their credentials."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from thread_replay.secrets import holds_a_secret
from thread_replay.text import read_text
from thread_replay.workspace.sandbox.toolchain import in_home
from thread_replay.workspace.sandbox.user_shell import matches, without_login

_FILES = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc", ".cargo/config.toml", ".config/go/env"),
    *(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
    *("Library/Application Support/pip/pip.conf", "Library/Application Support/go/env"),
)
_MOVED_BY = {
    ".npmrc": "NPM_CONFIG_USERCONFIG",
    ".pip/pip.conf": "PIP_CONFIG_FILE",
    ".config/uv/uv.toml": "UV_CONFIG_FILE",
}
# Logins, and places to write or programs to run, which the seal would not allow.
_LEFT_OUT = re.compile(
    r"auth|token|passw|secret|credential|username|\bkey(file)?\s*=|\bclient.cert"
    r"|^\s*(prefix|user|target|[\w-]*(cache|store|global|target)[\w-]*|rustc-wrapper|GOPATH|GOBIN)\s*[=:\"]",
    re.IGNORECASE,
)


def registry_settings(home: Path, env: Mapping[str, str]) -> dict[str, str]:
    """The text of each settings file without its credentials, by its name in the home folder."""
    moved = {name.upper(): value for name, value in env.items()}
    paths = {name: Path(moved.get(_MOVED_BY.get(name, "")) or in_home(name, home, env)) for name in _FILES}
    return {
        name: _public(read_text(path, "replace"))
        for name, path in paths.items()
        if os.path.isfile(path) and os.access(path, os.R_OK)
    }


def local_sources(settings: Iterable[str], variables: Mapping[str, str]) -> set[Path]:
    """The folders of packages and the certificates that the settings name."""
    values = [value for name, value in variables.items() if matches(name, "*INDEX*", "*FIND_LINKS", "*CONSTRAINT")]
    named = (
        path for text in (*settings, *values) for path in re.findall(r"""(?:^|[\s="']|file://)(/[^\s"',]+)""", text)
    )
    paths = {Path(path) for path in named if os.path.exists(path)}
    return {path.parent if path.name == "simple" else path for path in paths}  # an index links to files beside it


def _public(text: str) -> str:
    lines = map(without_login, text.splitlines())
    return "".join(f"{line}\n" for line in lines if not (_LEFT_OUT.search(line) or holds_a_secret(line)))
