"""What the sealed commands of one batch get of the user's machine."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.settings import Settings
from thread_replay.workspace.sandbox.apple import developer_variables, stand_ins
from thread_replay.workspace.sandbox.private_paths import git_folders, private_paths, worktrees
from thread_replay.workspace.sandbox.registries import local_sources, registry_settings
from thread_replay.workspace.sandbox.system import DATA_IN_THE_SYSTEM, system_paths
from thread_replay.workspace.sandbox.toolchain import is_shared, program_folders, well_known_folders
from thread_replay.workspace.sandbox.user_shell import shell_environment, without_secrets
from thread_replay.workspace.sandbox.view import is_within, real
from thread_replay.workspace.slots import Slots


@dataclass(frozen=True)
class Access:
    home: Path
    readable: tuple[Path, ...]
    """All that may be read: the system, the toolchain and what the settings add."""
    private: tuple[Path, ...]
    """What may never be read, even inside `readable`."""
    variables: Mapping[str, str]
    copies: tuple[Path, ...] = ()
    """Installed copies of the project, which may hold the answer. They are private too."""
    checkouts: tuple[Path, ...] = ()
    """The user's checkouts. A variable that leads into one is made to lead into the workspace."""
    git_folders: tuple[Path, ...] = ()
    """The checkouts' git folders. They list the worktrees, which the user may add to at any time."""
    home_links: Mapping[str, Path] = field(default_factory=dict)
    home_files: Mapping[str, str] = field(default_factory=dict)
    """With `home_links`, what a workspace's own home folder begins with, by name."""
    own_loopback: bool = False
    """Whether the sandbox can give each command a loopback interface of its own."""
    codex_refusal: Refusal | None = None
    """Why nothing may run in Codex's sandbox, if it has failed its probe."""

    @classmethod
    def of(cls, caller: Caller, state: Path, repos: Iterable[Path], settings: Settings) -> Access:
        """Find what this caller's sealed commands get. It blocks, since it starts the user's shell and git."""
        home, env, checkouts = caller.home.resolve(), shell_environment(caller), tuple(repos)
        env = env | developer_variables(env)
        in_shell = caller.model_copy(update={"env": env})
        variables, files = without_secrets(env, caller.codex_config()), registry_settings(home, env)
        asked = [caller.path(typed) for typed in settings.readable]
        sources = (path for path in local_sources(files.values(), variables) if not is_shared(path, home))
        tools = {*program_folders(home, env), *sources, *asked}
        links = {str(path.relative_to(home)): path for path in sorted(tools) if home in path.parents}
        links |= well_known_folders(home, env)
        private = private_paths(caller, state, checkouts, settings.deny) + private_paths(in_shell, state, [], [])
        readable = (*system_paths(), *tools, *links.values())
        parents = _parents_to_hide(checkouts, readable, asked)
        return cls(
            home=home,
            readable=readable,
            private=(*private, *parents, *DATA_IN_THE_SYSTEM, Slots.of(state).folder.parent),
            variables=variables,
            checkouts=checkouts,
            git_folders=tuple(git_folders(checkouts)),
            home_links=links,
            home_files=files | stand_ins(env),
        )

    def private_now(self) -> list[Path]:
        """`private`, `copies`, and the worktrees that the user's repositories have at this moment."""
        return [*self.private, *self.copies, *(path for folder in self.git_folders for path in worktrees(folder))]


def _parents_to_hide(checkouts: Iterable[Path], readable: Iterable[Path], asked: Iterable[Path]) -> list[Path]:
    """The parent of each checkout that lies inside a readable folder. It is hidden, since it may hold other work."""
    opened, on_purpose = set(map(real, readable)), set(map(real, asked))
    folders = {real(checkout).parent for checkout in checkouts}
    unasked = (folder for folder in folders if is_within(folder, opened) and not is_within(folder, on_purpose))
    return [folder for folder in unasked if not any(path.is_relative_to(folder) for path in opened)]
