"""Read the setup script from the file in which Codex keeps a repository's local environment."""

import sys
from pathlib import Path

from pydantic import ConfigDict, model_validator

from thread_replay.records.base import Record
from thread_replay.records.toml import closest_key, load_toml

ENVIRONMENT_FILE = ".codex/environments/environment.toml"
# Keys that are right elsewhere in this file, or that people write for a right one.
_LIKELY_MISTAKES = ("setup", "script", "darwin", "linux", "command", "run", "install", "mac", "macos", "osx")


class Table(Record):
    """The file is Codex's and may gain keys, so an unknown key is refused only where it seems to mean one of ours."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _drop_unrelated_keys(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        return {key: value for key, value in table.items() if closest_key(key, _LIKELY_MISTAKES)}


class Script(Table):
    script: str = ""


class Setup(Script):
    darwin: Script = Script()
    linux: Script = Script()


class Environment(Table):
    setup: Setup = Setup()


def setup_script(path: Path) -> str:
    """This platform's script, or else the general one. A file that cannot be read as meant is refused."""
    setup = load_toml(path, Environment).setup
    return (setup.darwin if sys.platform == "darwin" else setup.linux).script.strip() or setup.script.strip()
