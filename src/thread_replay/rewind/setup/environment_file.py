"""Read the setup script from the file in which Codex keeps a repository's local environment."""

import sys
from pathlib import Path

from pydantic import JsonValue

from thread_replay.records.base import Record
from thread_replay.records.toml import load_toml

ENVIRONMENT_FILE = ".codex/environments/environment.toml"


class Script(Record):
    script: str = ""


class Setup(Script):
    darwin: Script = Script()
    linux: Script = Script()
    win32: JsonValue = None


class Environment(Record):
    setup: Setup = Setup()
    version: JsonValue = None
    name: JsonValue = None
    actions: JsonValue = None
    cleanup: JsonValue = None


def setup_script(path: Path) -> str:
    """This platform's script, or else the general one.

    The file is Codex's and may gain keys. So an unknown key is refused only where there is no script, which it may
    have been meant to give.
    """
    setup = load_toml(path, Environment, extra="ignore").setup
    script = (setup.darwin if sys.platform == "darwin" else setup.linux).script.strip() or setup.script.strip()
    if not script:
        load_toml(path, Environment)
    return script
