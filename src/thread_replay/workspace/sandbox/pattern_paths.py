"""Denying a path with `[`, `]`, `?` or `*` in it. Both agents take it for a pattern, which does not match the path."""

import re
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from thread_replay.errors import RunFailed

_PATTERN_CHARACTERS = re.compile(r"[][?*\\]")


@dataclass(frozen=True)
class DenyRules:
    rules: list[str]
    """For the agent's own sandbox."""
    wrapper: list[str]
    """Goes before the agent's command line, and hides what no rule can name."""


def deny_rules(denied: Iterable[Path], bwrap: Path | None, platform: str = sys.platform) -> DenyRules:
    """macOS matches patterns as files are opened. On Linux they miss files, so such a path is mounted over."""
    paths = list(map(str, denied))
    odd = [path for path in paths if _PATTERN_CHARACTERS.search(path) or not path.isprintable()]
    plain = [path for path in paths if path not in odd]
    if not odd:
        return DenyRules(plain, [])
    if platform == "darwin":
        patterns = [_PATTERN_CHARACTERS.sub("?", path) for path in odd]
        return DenyRules([*plain, *patterns, *(f"{pattern}/**" for pattern in patterns)], [])
    if bwrap is None:
        raise RunFailed("sandbox", f"Hiding {odd[0]!r} takes bubblewrap. Install it, or rename that path.")
    mounts = (["--tmpfs", path] if Path(path).is_dir() else ["--ro-bind", "/dev/null", path] for path in odd)
    return DenyRules(plain, [str(bwrap), "--dev-bind", "/", "/", *(word for mount in mounts for word in mount), "--"])


def system_bwrap(path: str) -> Path | None:
    found = shutil.which("bwrap", path=path)
    return Path(found) if found else None
