"""A scratch home, in which the product and the agents touch nothing of the person's."""

import os
from dataclasses import dataclass
from pathlib import Path

from thread_replay.client import Client
from thread_replay.records.caller import Caller


@dataclass(frozen=True)
class Scratch:
    home: Path
    codex: Path

    @property
    def repo(self) -> Path:
        return self.home / "tally"

    @property
    def codex_home(self) -> Path:
        return self.home / ".codex"

    @property
    def claude_home(self) -> Path:
        return self.home / ".claude"

    @property
    def state(self) -> Path:
        return self.home / "thread-replay"

    @property
    def env(self) -> dict[str, str]:
        """The environment of a process in this home. It has nothing of the real home, and no keys."""
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "CODEX_HOME": str(self.codex_home),
            "CLAUDE_CONFIG_DIR": str(self.claude_home),
            "THREAD_REPLAY_HOME": str(self.state),
            "CODEX_CLI_PATH": str(self.codex),
            "BROWSER": "",  # opens no browser, even on a Mac
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def client(self, **env: str) -> Client:
        config_file = self.state / "config.toml"
        return Client(self.state, Caller(env=self.env | env, folder=self.home, home=self.home, config_file=config_file))
