"""The parts of Linux and macOS that every command may read. People keep work beside them, as in /usr/local/src."""

import os
import re
import sys
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from thread_replay.text import read_text

_PACKAGE_MANAGERS = ("/opt/homebrew", "/opt/local", "/home/linuxbrew/.linuxbrew")
_EVERYWHERE = ("/bin", "/sbin", "/etc", "/etc/resolv.conf", "/nix/store", "/run/current-system/sw", *_PACKAGE_MANAGERS)
_ON_LINUX = (
    *("/lib", "/lib32", "/lib64", "/libx32", "/sys", "/gnu/store", "/var/cache/fontconfig"),
    *(f"/var/lib/{name}" for name in ("alternatives", "ca-certificates", "dpkg", "gems", "ghc", "texmf")),
)
_ON_MACOS = (
    *("/Applications", "/Library", "/dev", "/var/db", "/var/run", "/var/select"),
    *(f"/System/{name}" for name in ("Applications", "Cryptexes", "DriverKit", "iOSSupport", "Library")),
    *("/System/Volumes/Preboot", "/System/Volumes/Data/System"),
)
PREFIXES = (Path("/usr"), Path("/usr/local"))
_IN_A_PREFIX = (
    *("bin", "sbin", "lib", "lib32", "lib64", "libx32", "libexec", "include", "share", "etc", "man", "ssl", "games"),
    *("*-linux-*", "*-w64-mingw32", "Cellar", "Caskroom", "Frameworks", "Homebrew", "opt"),
)
_DARWIN_USER_CACHE_DIR = 65538
_SHARED_FOLDERS = re.compile(
    r"/|/(usr|usr/local|opt|srv|data|work|workspaces?|var/www)|(/private)?(/var)?/tmp"
    r"|/(mnt|Volumes|home|Users)(/[^/]+)?|(/run)?/media(/[^/]+){0,2}"
)
DATA_IN_THE_SYSTEM = (
    *(Path(prefix, "var") for prefix in _PACKAGE_MANAGERS),
    *map(Path, ("/Library/WebServer", "/Applications/MAMP/htdocs", "/Applications/XAMPP/xamppfiles/htdocs")),
    Path("/usr/share/nginx/html"),
)
"""Where databases and web servers keep the user's own files."""


def system_paths() -> list[Path]:
    """The readable system folders that this machine has."""
    paths = [*map(Path, _EVERYWHERE), *(path for prefix in PREFIXES for path in _installed_in(prefix))]
    if sys.platform == "darwin":
        paths += map(Path, _ON_MACOS)
        with suppress(OSError, ValueError):  # checking a certificate needs it
            paths.append(Path(os.confstr(_DARWIN_USER_CACHE_DIR) or "/dev", "mds"))
    else:
        paths += [*map(Path, _ON_LINUX), *_library_folders()]
    return [path for path in paths if os.path.exists(path)]


def holds_many_things(folder: Path) -> bool:
    """True for a drive, a home, or a folder such as /opt or /data. None of them is one tool's installation."""
    return bool(_SHARED_FOLDERS.fullmatch(str(folder)))


def _installed_in(prefix: Path) -> list[Path]:
    return [path for path in prefix.glob("*") if any(fnmatchcase(path.name, name) for name in _IN_A_PREFIX)]


def _library_folders() -> list[Path]:
    """Where the dynamic linker looks, such as CUDA's folder."""
    files = [file for file in Path("/etc/ld.so.conf.d").glob("*.conf") if os.access(file, os.R_OK)]
    named = (Path(line) for file in files for line in re.findall(r"(?m)^/\S+", read_text(file, "replace")))
    return [path for path in named if not holds_many_things(path)]
