"""Finding the user's own Codex."""

import os
import shutil
from pathlib import Path

from thread_replay.errors import NotInstalled, Refusal
from thread_replay.records.caller import Caller

# The desktop app was Codex.app before it became ChatGPT.app.
_IN_DESKTOP_APP = [
    f"Applications/{app}/Contents/Resources/{binary}"
    for app in ("ChatGPT.app", "Codex.app")
    for binary in ("codex-cli/bin/codex", "codex")
]


def find_codex(caller: Caller) -> Path:
    if given := caller.env.get("CODEX_CLI_PATH"):
        if not _runnable(caller.path(given)):
            raise Refusal(f"Codex was not found at CODEX_CLI_PATH ({given}).", "Correct or unset that variable.")
        return caller.path(given)
    on_path = shutil.which("codex", path=caller.env.get("PATH", ""))
    in_apps = [top / path for path in _IN_DESKTOP_APP for top in (Path("/"), caller.home)]
    for candidate in (caller.parent_codex, on_path, *in_apps):
        if candidate and _runnable(caller.path(candidate)):
            return caller.path(candidate)
    raise NotInstalled("Codex was not found.", "Install it (npm install -g @openai/codex), or set CODEX_CLI_PATH.")


def installation(binary: Path) -> Path:
    """What the sandbox must be able to read, since Codex starts itself and its helpers in there."""
    binary = binary.resolve()
    for parent in reversed(binary.parents):
        if parent.name == "@openai" or parent.suffix == ".app" or (parent / "codex-package.json").exists():
            return parent
    return binary


def _runnable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)
