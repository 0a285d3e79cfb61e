"""Installing this source tree the ways a user would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

from tests.support.world import PATIENCE
from thread_replay.workspace.git.commands import Git

ROOT = Path(__file__).resolve().parents[2]
PLUGIN = "thread-replay@thread-replay"
# Kept between tests and between runs, so that each version of the source is built once.
CACHE = platformdirs.user_cache_path("thread-replay-tests") / "cache"
FORWARDED = json.loads((ROOT / ".codex-plugin/plugin.json").read_text())["mcpServers"]["replay"]["env_vars"]
_FOR_DOWNLOADS = ("PIP_", "UV_", "SSL_", "REQUESTS_", "HTTP_", "HTTPS_", "ALL_PROXY", "NO_PROXY")


def installer_env():
    """What the launcher needs, beside a scratch home, to reach the package index."""
    inherited = {name: value for name, value in os.environ.items() if name.upper().startswith(_FOR_DOWNLOADS)}
    return inherited | {
        "THREAD_REPLAY_CACHE": str(CACHE),
        "THREAD_REPLAY_PYTHON": sys.executable,
        "PIP_CACHE_DIR": str(CACHE / "pip"),
        "UV_CACHE_DIR": str(CACHE / "uv"),
    }


def succeed(*command, env, cwd=None):
    """Run a command that must succeed, and return its output."""
    command = list(map(str, command))
    done = subprocess.run(
        command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=2 * PATIENCE
    )
    assert done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def copy_source(target):
    """The working tree, without what git ignores."""
    for name in Git(ROOT)("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
    return target


def install_plugin(world, source=None):
    """Install into the world's Codex home, and return Codex's copy. Configure Codex before this, not after."""
    source = source or copy_source(world.home.parent / "source")
    world.env |= installer_env()
    succeed(world.scratch.codex, "plugin", "marketplace", "add", ".", env=world.env, cwd=source)
    succeed(world.scratch.codex, "plugin", "add", PLUGIN, env=world.env, cwd=source)
    (manifest,) = world.scratch.codex_home.glob("plugins/cache/thread-replay/thread-replay/*/mcp.json")
    # Build now, so that no test races Codex's start-up limit on a slow machine.
    succeed(manifest.parent / "scripts/run", "--version", env=world.env)
    return manifest.parent
