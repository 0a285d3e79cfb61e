"""Start a controller that outlives its client."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.paths import address_file, log_file, state_folder

# The controller outlives its client and serves others, so it inherits no secrets. Each call brings its own.
_INHERITED = (
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "PYTHONPATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "THREAD_REPLAY_SLOTS",
)
_OWN = {"PYDANTIC_DISABLE_PLUGINS": "1"}  # looking for them is slow, and they would see every prompt


class Detached(subprocess.Popen[bytes]):
    def __del__(self) -> None:
        """Popen warns when it is dropped while its process runs. This process is meant to outlive us."""
        self.poll()


_started_early: dict[Path, Detached] = {}


def start_early() -> None:
    """Start a controller if there is none, so that it loads while the client does. The first call reports any fault."""
    with suppress(OSError, Refusal):
        if not address_file(state := state_folder()).exists():
            _started_early[state] = start_controller(state, os.environ)


def start_controller(state: Path, env: Mapping[str, str]) -> Detached:
    """Start a controller, or hand over the early one. Of several started at once, one serves and the others leave."""
    if early := _started_early.pop(state, None):
        return early
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    state.chmod(state.stat().st_mode & 0o700)
    with log_file(state).open("ab") as log:
        return Detached(
            [sys.executable, "-P", "-m", "thread_replay.controller", str(state)],
            cwd="/",
            env={name: env[name] for name in _INHERITED if name in env} | _OWN,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Codex kills its plugins' process groups when it exits
        )
