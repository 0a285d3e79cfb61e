"""The client behind a call. One controller serves many, and each brings its own homes and environment."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field

from thread_replay.records.agents import HOST_AGENT, KNOWN_AGENTS, AgentName
from thread_replay.records.base import Record, Stored
from thread_replay.text import read_text


class Caller(Record):
    """Who is calling, from where, and with which environment. It holds secrets, so it is never stored or logged."""

    env: dict[str, str] = Field(repr=False)
    folder: Path = Field(description="Where the person is working; relative paths start here.")
    at_work: bool = Field(True, description="False where the folder is only a fallback.")
    home: Path
    config_file: Path
    parent_codex: Path | None = Field(None, description="The Codex binary that started this client.")
    thread: str | None = Field(None, description="The calling Codex thread.")
    in_person: bool = Field(False, description="The call comes from the page, or was typed in a terminal.")
    unasked: bool = Field(False, description="It comes from a Codex that has not asked the person to approve it.")
    setup: dict[str, str] = Field(default_factory=dict, description="Setup commands typed on the page, by thread.")
    moved: dict[str, str] = Field(
        default_factory=dict, description="By a folder that is gone, its repository's path as it was typed on the page."
    )

    @property
    def agent_homes(self) -> dict[AgentName, Path]:
        return {
            name: self.path(self.env.get(agent.home_variable) or agent.home) for name, agent in KNOWN_AGENTS.items()
        }

    @property
    def usual_agent_homes(self) -> list[Path]:
        """The agents' homes without any variable. A home that was moved may have left a login there."""
        return [self.path(agent.home) for agent in KNOWN_AGENTS.values()]

    @property
    def codex_home(self) -> Path:
        return self.agent_homes[HOST_AGENT]

    def codex_config(self) -> dict[str, Any]:
        try:
            return tomllib.loads(read_text(self.codex_home / "config.toml"))
        except (OSError, ValueError):  # Codex itself reports a config that it cannot read
            return {}

    def moved_from(self, folder: Path) -> str | None:
        """The nearest of `moved` that a missing folder was in."""
        around = [gone for gone in self.moved if folder.is_relative_to(gone) and not os.path.lexists(folder)]
        return max(around, key=len, default=None)

    def path(self, typed: str | Path) -> Path:
        """A path as this caller means it."""
        path = Path(typed)
        return self.home.joinpath(*path.parts[1:]) if path.parts[:1] == ("~",) else self.folder / path


class Address(Stored):
    """controller.json: how to reach the running controller."""

    pid: int
    port: int
    token: str = Field(repr=False)
    build: tuple[int, ...]
