"""A real Codex for the demo: the user's own, or one fetched once into the cache."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from thread_replay.agents.codex.binary import find_codex
from thread_replay.errors import Refusal
from thread_replay.paths import APP
from thread_replay.records.caller import Caller

PACKAGE, VERSION = "openai-codex-cli-bin", "0.173.0"


def cache_folder() -> Path:
    given = os.environ.get("THREAD_REPLAY_CACHE")
    return (Path(given).expanduser() if given else platformdirs.user_cache_path(APP)).resolve()


def find_or_fetch_codex(caller: Caller, tell: Callable[[str], None]) -> Path:
    try:
        return find_codex(caller)
    except Refusal:
        if caller.env.get("CODEX_CLI_PATH"):
            raise
    folder = cache_folder() / f"codex-{VERSION}"
    if not folder.exists():
        tell(f"No Codex was found. Fetching {PACKAGE} {VERSION} (about 175 MB) into {folder}.")
        _fetch(folder)
    return folder / "codex_cli_bin/bin/codex"


def _fetch(folder: Path) -> None:
    """Install Codex into `folder`, which appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix="fetching-") as temporary:
        staged = Path(temporary, "codex")
        installer = _installer(Path(temporary, "venv"))
        _run(*installer, "--no-deps", "--target", staged, f"{PACKAGE}=={VERSION}")
        if not folder.exists():  # another demo may have been quicker
            staged.rename(folder)


def _installer(venv: Path) -> list[str | Path]:
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    # Our own environment may have no pip, but the Python that it was made from usually has.
    for python in (sys.executable, os.path.realpath(sys.executable)):
        if subprocess.run([python, "-I", "-m", "pip", "--version"], capture_output=True).returncode == 0:
            return [python, "-I", "-m", "pip", "install"]
    _run(sys.executable, "-I", "-m", "venv", venv)
    return [venv / "bin/pip", "install"]


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = (done.stderr or done.stdout).strip()[-500:]
        raise Refusal(f"Could not fetch Codex: {said}", "Install it (npm install -g @openai/codex), and try again.")
