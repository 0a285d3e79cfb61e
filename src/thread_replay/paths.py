"""Where Thread Replay keeps things."""

import os
from pathlib import Path

import platformdirs

from thread_replay.errors import Refusal

APP = "thread-replay"


def state_folder() -> Path:
    return _own_home() or platformdirs.user_state_path(APP).resolve()


def config_file() -> Path:
    return (_own_home() or platformdirs.user_config_path(APP)) / "config.toml"


def address_file(state: Path) -> Path:
    return state / "controller.json"


def lock_file(state: Path) -> Path:
    return state / "controller.lock"


def log_file(state: Path) -> Path:
    return state / "controller.log"


def _own_home() -> Path | None:
    home = os.environ.get("THREAD_REPLAY_HOME")
    try:
        return Path(home).expanduser().resolve() if home else None
    except OSError as error:
        cause = f"THREAD_REPLAY_HOME ({home}) is a relative path, and the current folder is gone."
        raise Refusal(cause, "Give it as a full path.") from error
