"""What the sealed commands of one batch get of the user's machine."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from thread_replay.records.caller import Caller
from thread_replay.settings import Settings
from thread_replay.workspace.sandbox.private_paths import private_paths
from thread_replay.workspace.sandbox.registries import local_sources, registry_settings
from thread_replay.workspace.sandbox.toolchain import program_folders, well_known_folders
from thread_replay.workspace.sandbox.user_shell import shell_environment, without_secrets
from thread_replay.workspace.slots import Slots

SHARED_TEMPORARY = ("/tmp", "/var/tmp")
_SYSTEM = ("/usr", "/opt", "/etc", "/nix", "/bin", "/lib", "/dev", "/proc", "/run", "/Applications", "/Library")


@dataclass(frozen=True)
class Access:
    home: Path
    slots: Slots
    private: tuple[Path, ...]
    """Never readable."""
    hidden: tuple[Path, ...]
    """Not readable, but for what is in `readable`."""
    readable: tuple[Path, ...]
    variables: Mapping[str, str]
    checkouts: tuple[Path, ...] = ()
    """A variable that leads into one of these is made to lead into the workspace."""
    home_links: Mapping[str, Path] = field(default_factory=dict)
    home_files: Mapping[str, str] = field(default_factory=dict)
    """With `home_links`, what a workspace's own home folder begins with, by name."""
    own_loopback: bool = False
    """Whether the sandbox can give each command a loopback interface of its own."""

    @classmethod
    def of(cls, caller: Caller, state: Path, repos: Iterable[Path], settings: Settings) -> Access:
        """It blocks."""
        home, env, checkouts = caller.home.resolve(), shell_environment(caller), tuple(repos)
        slots = Slots.of(state)
        in_shell = caller.model_copy(update={"env": env})
        variables, files = without_secrets(env, caller.codex_config()), registry_settings(home, env)
        asked = [caller.path(typed) for typed in settings.readable]
        tools = {*program_folders(home, env), *local_sources(files.values(), variables), *asked}
        links = {str(path.relative_to(home)): path for path in sorted(tools) if home in path.parents}
        links |= well_known_folders(home, env)
        private = private_paths(caller, state, checkouts, settings.deny) + private_paths(in_shell, state, [], [])
        temporary = map(caller.path, filter(None, (*SHARED_TEMPORARY, caller.env.get("TMPDIR"))))
        return cls(
            home=home,
            slots=slots,
            private=(*private, slots.folder),
            hidden=(home, *_linked_from(home), *temporary, slots.folder.parent),
            readable=(*tools, *links.values()),
            variables=variables,
            checkouts=checkouts,
            home_links=links,
            home_files=files,
        )

    def denied(self, needed: Iterable[Path]) -> list[Path]:
        """The outermost paths to deny. No folder above a `needed` path is among them: its other entries are."""
        needs, private = _resolved(needed), _resolved(self.private)
        opened = needs | {path for path in self._toolchain if private.isdisjoint((path, *path.parents))}
        parts = {*_around(private, needs), *_around(_resolved(self.hidden), opened, self.slots.idle_neighbours())}
        return sorted(path for path in parts if parts.isdisjoint(path.parents))

    @cached_property
    def _toolchain(self) -> set[Path]:
        return _resolved(self.readable) | _links_on_the_way(self.readable)


def _linked_from(home: Path) -> Iterator[Path]:
    """Folders that are part of the home in all but their place, such as ~/src on another disk."""
    for entry in _entries(home):
        if entry.is_symlink() and os.path.isdir(entry):
            target = Path(entry).resolve()
            if not home.is_relative_to(target) and not any(map(target.is_relative_to, _SYSTEM)):
                yield target


def _resolved(paths: Iterable[Path]) -> set[Path]:
    return {path.resolve() for path in set(paths) if os.path.exists(path)}


def _links_on_the_way(paths: Iterable[Path]) -> set[Path]:
    steps = {step for path in paths for step in (path, *path.parents)}
    return {step.parent.resolve() / step.name for step in steps if os.path.islink(step)}


def _around(paths: Iterable[Path], keep: set[Path], empty: Container[str] = ()) -> Iterator[Path]:
    """Each path itself or, where it holds some of `keep`, all the rest of it. One that cannot be listed goes whole."""
    above, waiting = {folder for kept in keep for folder in kept.parents}, list(paths)
    while waiting:
        if (path := waiting.pop()) in keep:
            continue
        entries = _entries(path) if path in above else []
        if not entries:
            yield path
        # A link's target has a rule of its own.
        waiting += (Path(entry) for entry in entries if not entry.is_symlink() and entry.path not in empty)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError):  # macOS keeps apps out of Documents and the like, until the user allows it
        return list(os.scandir(folder))
    return []
