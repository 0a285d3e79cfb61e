"""Folders that are installed once, outside the source tree, and removed when old and unused. Standard library only.

A folder is named by a hash of what went into it, and never changes after its `ready` file appears. Whoever uses it
holds a shared lock on that file. Only stderr is written to, since stdout may be carrying a protocol.
"""

import fcntl
import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = os.path.realpath(sys.executable)  # the real one, should we be running in a virtual environment
SPARE_COPIES = 2
LOG_LINES = 15
# Python runs this line of a .pth file as it starts, so a detached controller also marks its copy as in use.
_HOLD = "import fcntl, os, sys; p = sys.prefix + '/ready'; os.path.exists(p) and fcntl.flock(os.open(p, 0), 1)\n"


def cache_folder() -> Path:
    if given := os.environ.get("THREAD_REPLAY_CACHE"):
        return Path(given).expanduser().resolve()
    default = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or default).resolve() / "thread-replay"


def provide(kind: str, inputs: list[bytes], what: str, install: Callable[[Path], None]) -> Path:
    """The folder that `install` fills for these inputs. It is kept for as long as this process lives."""
    digest = hashlib.sha256()
    for part in (os.fsencode(PYTHON), sys.version.encode(), *inputs):  # an update may replace Python in its place
        digest.update(b"%d:%b" % (len(part), part))
    folder = cache_folder() / kind / digest.hexdigest()[:16]
    try:
        if not _hold(folder):
            _install_once(folder, what, install)
    except OSError as error:
        sys.exit(f"Cannot install {what} in {folder.parent}: {error}.\nFix that, or set THREAD_REPLAY_CACHE.")
    except KeyboardInterrupt:
        sys.exit("\nThe installation goes on in the background.")
    with suppress(OSError):  # a copy still runs where the cache is read-only, as in a sandbox
        os.utime(folder)
    return folder


def make_venv(folder: Path, project: Path, *requirements: str) -> None:
    """A virtual environment, at the versions in the project's constraints.txt."""
    import shutil
    import venv

    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    # pip spends much of its time compiling modules that are never imported, and Codex waits only 30 s for a server.
    if uv := shutil.which("uv") or shutil.which(Path.home() / ".local/bin/uv"):
        installer = [uv, "pip", "install", "--python", python]
    elif _succeeds(PYTHON, "-I", "-m", "pip", "--python", python, "--version"):
        installer = [PYTHON, "-I", "-m", "pip", "--python", python, "install", "--no-compile"]
    elif _succeeds(python, "-I", "-m", "ensurepip"):
        installer = [python, "-I", "-m", "pip", "install", "--no-compile"]
    else:
        sys.exit(f"{PYTHON} has no pip. Install uv, or your system's python3-venv package.")
    run(*installer, "--constraint", "constraints.txt", *requirements, cwd=project)
    (next(folder.glob("lib/*/site-packages")) / "in-use.pth").write_text(_HOLD)


def run(*command: str | Path, cwd: Path) -> None:
    import subprocess  # slow to import, and a warm start needs none

    # It inherits the installation lock, so nobody clears its folder while it still writes there.
    if code := subprocess.call(command, cwd=cwd, close_fds=False):
        sys.exit(f"{Path(command[0]).name} ended with status {code}.")


def _succeeds(*command: str | Path) -> bool:
    import subprocess

    return subprocess.call(command, close_fds=False) == 0


def _hold(folder: Path) -> bool:
    try:
        ready = os.open(folder / "ready", os.O_RDONLY)
    except FileNotFoundError:
        return False
    fcntl.flock(ready, fcntl.LOCK_SH)
    os.set_inheritable(ready, True)
    return (folder / "ready").exists()  # it may have been reclaimed while we waited


def _install_once(folder: Path, what: str, install: Callable[[Path], None]) -> None:
    print(f"Installing {what} in {folder}. This happens once.", file=sys.stderr, flush=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    log = folder.with_name("install.log")
    with folder.with_name("install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _hold(folder):
            return
        os.set_inheritable(lock.fileno(), True)
        if (installer := os.fork()) == 0:
            _install_detached(folder, log, install)
        os.waitpid(installer, 0)
        if not _hold(folder):
            tail = "\n".join(log.read_text(errors="replace").splitlines()[-LOG_LINES:])
            sys.exit(f"{tail}\n\nCould not install {what}. Fix the above and try again. The full log is {log}.")


def _install_detached(folder: Path, log: Path, install: Callable[[Path], None]) -> None:
    """Never returns. Codex kills a server that is slow to start; this goes on, and the next start finds it done."""
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), 1)
        os.dup2(1, 2)
        os.chdir(folder.parent)  # an upgrade may delete the folder we started in
        _reclaim(folder.parent)
        folder.mkdir()
        install(folder)
        (folder / "ready").touch()
    except BaseException as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _reclaim(shelf: Path) -> None:
    """Remove unfinished folders, and all but the most recently started of those that nothing is using."""
    import shutil

    finished = sorted(shelf.glob("*/ready"), key=lambda ready: ready.parent.stat().st_mtime, reverse=True)
    for ready in finished[SPARE_COPIES:]:
        with suppress(BlockingIOError), ready.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            ready.unlink()
    for folder in shelf.iterdir():
        if folder.is_dir() and not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
