"""What every kind of project says about its dependencies."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import ClassVar

from thread_replay.records.base import digest
from thread_replay.records.tasks import Dependencies
from thread_replay.workspace.dependencies.copying import copy, is_smaller, remove
from thread_replay.workspace.dependencies.files import Files
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.sandbox.toolchain import in_home

LARGEST_CACHE = 2**29


@dataclass(frozen=True)
class Step:
    """A command that runs under the seal, in the project's folder."""

    command: str
    online: bool
    required: bool = False
    """If it fails, there are no dependencies. Otherwise the tests will show whether it mattered."""


@dataclass(frozen=True)
class Installation:
    """Where dependencies are being prepared, and where the user has their own."""

    workspace: Workspace
    checkout: Path
    user_home: Path
    user_env: Mapping[str, str]
    test: str

    def seed_cache(self, *names: str, to: str | None = None) -> None:
        """Start from a copy of the user's download cache, unless copying it would be slower than downloading."""
        for name in names:
            cache, target = in_home(name, self.user_home, self.user_env), self.workspace.home / (to or name)
            try:
                if os.path.isdir(cache) and is_smaller(cache, LARGEST_CACHE):
                    copy(cache.resolve(), target)
            except OSError:  # it is in use, or `sudo` has left files in it. Half of one could mislead its tool.
                remove(target)


class Project(ABC):
    """A folder with a manifest, as it is in one tree. Its methods block."""

    language: ClassVar[str]
    manifests: ClassVar[str]
    """A regular expression for the files that make a folder such a project."""
    sources: ClassVar[str]
    """And one for its source files."""
    runtimes: ClassVar[tuple[str, ...]] = ()
    """Programs beside the manager whose version matters to what gets installed."""

    def __init__(self, files: Files, folder: str) -> None:
        self.files = files
        self.folder = PurePosixPath(folder)

    @property
    @abstractmethod
    def manager(self) -> str:
        """The program that installs its dependencies."""

    @property
    @abstractmethod
    def command(self) -> str:
        """The command that installs them. It is empty where there is nothing to install."""

    @property
    @abstractmethod
    def inputs(self) -> object:
        """All that decides what gets installed. Trees that agree on it share one installation."""

    @property
    def declares_any(self) -> bool:
        return bool(self.command)

    @cached_property
    def place(self) -> str:
        return self.record().place

    @property
    def has_members(self) -> bool:
        """Whether it also installs for the projects below it that have no lockfile."""
        return False

    @cached_property
    def local_packages(self) -> list[PurePosixPath]:
        """The other folders of the repository that it names as dependencies, and so installs for."""
        return []

    @property
    def is_locked(self) -> bool:
        return True

    @property
    def installed_as(self) -> list[str]:
        """Patterns for copies of the project itself in a toolchain's folder. A later one holds the answer."""
        return []

    @property
    def installed_files(self) -> dict[str, str]:
        """The hashes of the repository's own files that an install copies, or makes something from."""
        return {}

    @property
    def import_folders(self) -> list[str]:
        return []

    def own_copies(self, installation: Installation) -> list[Path]:
        """Folders in which the user may have installed the same. Their times say when they last did."""
        return []

    @abstractmethod
    def begin(self, installation: Installation) -> list[Step]:
        """Bring in what the user already has, and return what is left to do."""

    @abstractmethod
    def finish(self, installation: Installation) -> list[Path]:
        """Return what each workspace is to get. It must hold nothing that was made from the project's own code."""

    def build_command(self, workspace: Workspace, setup: str) -> str | None:
        """The project's own install scripts, and its build if `setup` ran that. Each workspace runs them, offline."""
        return None

    def missing_output(self, printed: str) -> str | None:
        """The command that makes what a test suite, by what it `printed`, looked for in vain."""
        return None

    def record(self) -> Dependencies:
        return Dependencies(
            language=self.language,
            manager=self.manager,
            folder=str(self.folder),
            command=self.command,
            declares_any=self.declares_any,
            digest=digest(self.inputs),
            import_folders=self.import_folders,
            installed_as=self.installed_as,
        )

    def has(self, name: str) -> bool:
        return self.folder / name in self.files
