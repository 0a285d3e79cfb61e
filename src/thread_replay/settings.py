"""The user's config.toml."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from thread_replay.records.base import Record
from thread_replay.records.caller import Caller
from thread_replay.records.overrides import as_a_shell_reads_it
from thread_replay.records.toml import load_toml
from thread_replay.records.usage import Price


class Section(Record):
    model_config = ConfigDict(extra="forbid")


class RepoSettings(Section):
    setup: Annotated[str | None, AfterValidator(as_a_shell_reads_it)] = None
    test: Annotated[str | None, AfterValidator(as_a_shell_reads_it)] = None
    include: list[str] = Field(default_factory=list)


class Settings(Section):
    run_minutes: float = Field(30, gt=0, allow_inf_nan=False)
    allowance_share: float = Field(0.8, gt=0, le=1)
    approve_above_usd: float | None = Field(None, ge=0, allow_inf_nan=False)
    reviewer: str | None = None
    margin: float = Field(0.2, gt=0, le=1)
    test_minutes: float = Field(10, gt=0, allow_inf_nan=False)
    stall_minutes: float = Field(5, gt=0, allow_inf_nan=False)
    deny: list[str] = Field(default_factory=list)
    readable: list[str] = Field(default_factory=list)
    install_dependencies: bool = True
    prices: dict[str, Price] = Field(default_factory=dict)
    prices_url: str | None = None
    repos: dict[str, RepoSettings] = Field(default_factory=dict)

    def for_repo(self, repo: Path | None, caller: Caller) -> RepoSettings:
        """Folders are compared, not names: a Mac ignores case, and how an accent is encoded."""
        for typed, section in self.repos.items():
            with suppress(OSError):
                if repo and caller.path(typed).samefile(repo):
                    return section
        return RepoSettings()

    def missing_paths(self, caller: Caller) -> list[str]:
        """A mistyped path would otherwise deny or set up nothing, unnoticed."""
        return [
            f"{typed}, under `{key}` in {caller.config_file}, does not exist."
            for key, paths in (("deny", self.deny), ("readable", self.readable), ("repos", self.repos))
            for typed in paths
            if not os.path.lexists(caller.path(typed))
        ]


def load_settings(path: Path) -> Settings:
    return load_toml(path, Settings) if path.exists() else Settings()
