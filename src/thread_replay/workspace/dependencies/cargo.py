"""Rust's Cargo."""

import os
import re
from pathlib import Path
from typing import Any

from thread_replay.text import read_text
from thread_replay.workspace.dependencies.copying import copy, remove
from thread_replay.workspace.dependencies.files import dig
from thread_replay.workspace.dependencies.project import Installation, Project, Step
from thread_replay.workspace.sandbox.toolchain import in_home

_GIT_SOURCE = re.compile(r'source = "git\+[^"?#]*/([\w.-]+?)(?:\.git)?/?[?#]')


class CargoProject(Project):
    language = "rust"
    manifests = r"Cargo\.toml"
    sources = r"\.rs$|Cargo\.toml$"
    manager = "cargo"

    @property
    def command(self) -> str:
        settings = "".join(self.files.text(self.folder / ".cargo" / name) for name in ("config.toml", "config"))
        is_vendored = re.search(r"(?m)^\s*directory\s*=", settings)
        return "cargo fetch" if any(self._declared.values()) and not is_vendored else ""

    @property
    def inputs(self) -> object:
        return self.files.hashes([self.folder / "Cargo.lock"]), self._declared

    @property
    def has_members(self) -> bool:
        return "workspace" in self.files.table(self.folder / "Cargo.toml")

    @property
    def is_locked(self) -> bool:
        return self.has("Cargo.lock")

    @property
    def installed_as(self) -> list[str]:
        names = (dig(self.files.table(path), "package").get("name") for path in self._declared)
        return [f"*/{name}-[0-9]*.crate" for name in names if name]

    def begin(self, installation: Installation) -> list[Step]:
        theirs = in_home(".cargo/registry", installation.user_home, installation.user_env)
        ours = installation.workspace.home / ".cargo/registry"
        for name in ("index", "cache"):
            (ours / name).mkdir(parents=True)
        installation.seed_cache(".cargo/registry/index")
        own_lock = installation.checkout / self.folder / "Cargo.lock"
        if not self.is_locked and os.path.isfile(own_lock):  # libraries keep theirs out of git
            copy(own_lock.resolve(), installation.workspace.root / self.folder / "Cargo.lock")
        lock = installation.workspace.root / self.folder / "Cargo.lock"
        text = read_text(lock, "replace") if lock.is_file() else ""
        for name, version in re.findall(r'name = "([\w-]+)"\s+version = "([\w.+-]+)"\s+source', text):
            for crate in theirs.glob(f"cache/*/{name}-{version}.crate"):
                copy(crate, ours / crate.relative_to(theirs))
        # The user's other clones stay behind: one may be of this very project, with the answer in it.
        clones = in_home(".cargo/git/db", installation.user_home, installation.user_env)
        for name in set(_GIT_SOURCE.findall(text)):
            installation.seed_cache(*(f".cargo/git/db/{each.name}" for each in clones.glob(f"{name}-{'?' * 16}")))
        return [Step(f"{self.command} --offline || {self.command}", online=True, required=True)]

    def finish(self, installation: Installation) -> list[Path]:
        workspace = installation.workspace
        registry = workspace.home / ".cargo/registry"
        if registry.resolve() == registry:
            remove(registry / "src")  # unpacked again as needed
        made_lock = [] if self.is_locked else [workspace.root / self.folder / "Cargo.lock"]
        return [registry, workspace.home / ".cargo/git", *made_lock]

    @property
    def _declared(self) -> dict[str, list[object]]:
        """The dependencies from outside the repository, by manifest."""
        paths = self.files.matching(self.folder, r"(^|/)Cargo\.toml$")
        return {path: _outside_dependencies(self.files.table(path)) for path in paths}


def _outside_dependencies(table: dict[str, Any]) -> list[object]:
    found: list[object] = []
    for key in table:
        if key.endswith("dependencies"):
            found += [(name, spec) for name, spec in dig(table, key).items() if "path" not in dig(spec)]
        else:
            found += _outside_dependencies(dig(table, key))
    return found
