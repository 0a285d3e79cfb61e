"""A scratch home with the sample repository and the threads that were held in it."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec
import zstandard

from thread_replay.client import Client
from thread_replay.records.caller import Caller
from thread_replay.workspace.git.commands import Git

SAMPLE = Path(__file__).with_name("sample")
RECORDED_HOME = "/home/dev"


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
        """Nothing of the real home, and no keys."""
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

    def add_repository(self) -> None:
        self.home.mkdir(parents=True, exist_ok=True)
        Git(self.home)("clone", "--quiet", "--branch=main", SAMPLE / "tally.bundle", self.repo)
        Git(self.repo)("remote", "remove", "origin")
        for log in ("HEAD", "refs/heads/main"):
            shutil.copyfile(SAMPLE / "reflog-HEAD.txt", self.repo / ".git/logs" / log)

    def add_history(self, source: Path = SAMPLE) -> None:
        """Copy the `claude` and `codex` folders of `source`, as if their threads had been held in this home."""
        here = msgspec.json.encode(str(self.home))[1:-1]
        for name, home in (("claude", self.claude_home), ("codex", self.codex_home)):
            home.mkdir(parents=True, exist_ok=True)
            for path in filter(Path.is_file, (source / name).rglob("*")):
                copy = home / path.relative_to(source / name)
                copy.parent.mkdir(parents=True, exist_ok=True)
                opener = zstandard.open if path.suffix == ".zst" else open
                with opener(path, "rb") as original, opener(copy, "wb") as target:
                    target.write(original.read().replace(RECORDED_HOME.encode(), here))
