"""Start a controller that outlives its client."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from thread_replay.paths import log_file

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


def start_controller(state: Path, env: Mapping[str, str]) -> Detached:
    """Of several that are started at once, one serves and the others leave."""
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
