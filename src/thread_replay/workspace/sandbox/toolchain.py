"""What the user's compilers, interpreters and package managers need to read, wherever they are installed."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from thread_replay.workspace.sandbox.system import holds_many_things, system_paths
from thread_replay.workspace.sandbox.view import entries, is_within, real

GO_MODULES = ".go-modules"
"""In a workspace's home: the user's downloaded modules, which Go reads as a proxy and unpacks into its own cache."""
_IN_HOME = (
    *(".nvm", ".volta", ".fnm", ".nodenv", ".bun/bin", ".deno/bin", ".yarn/bin", ".node-version", ".nvmrc"),
    *(".pyenv", ".rye", ".python-version", ".local/lib", "Library/Python", ".local/share/uv/python"),
    *(".asdf", ".tool-versions", ".proto", ".local/share/mise", ".config/mise", ".local/share/fnm"),
    *(".rustup", ".cargo/registry/index", ".cargo/registry/cache", ".goenv", "sdk"),
    *(".sdkman", ".jenv", ".m2/repository", ".rbenv", ".rvm", ".gem/ruby", ".dotnet/sdk", ".nuget/packages"),
    *(f"{caches}/{name}" for caches in (".cache", "Library/Caches") for name in ("ms-playwright", "puppeteer")),
)
_MOVED_BY = {
    ".cargo": "CARGO_HOME",
    "go/pkg/mod": "GOMODCACHE",
    "go": "GOPATH",
    ".local/share": "XDG_DATA_HOME",
    ".config": "XDG_CONFIG_HOME",
    ".cache": "XDG_CACHE_HOME",
}
_NAMED_BY = (
    *("JAVA_HOME", "GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "RBENV_ROOT", "NVM_DIR", "FNM_DIR", "VOLTA_HOME"),
    *("ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "CONDA_PREFIX", "UV_PYTHON_INSTALL_DIR", "DEVELOPER_DIR"),
    *("ANDROID_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("PIP_CERT", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "LIBRARY_PATH", "CPATH", "SDKROOT", "CUDA_HOME", "CUDA_PATH"),
    *("DOTNET_ROOT", "FLUTTER_ROOT", "ANDROID_SDK_ROOT", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "SDKMAN_DIR"),
    *("GEM_HOME", "GEM_PATH", "VCPKG_ROOT", "PLAYWRIGHT_BROWSERS_PATH", "PUPPETEER_CACHE_DIR", "CARGO_HTTP_CAINFO"),
)


def in_home(name: str, home: Path, env: Mapping[str, str]) -> Path:
    """Where the user has what tools usually keep at `name` in the home folder."""
    for start, variable in _MOVED_BY.items():
        if env.get(variable) and Path(name).is_relative_to(start):
            return Path(env[variable].partition(":")[0], Path(name).relative_to(start))
    return home / name


def well_known_folders(home: Path, env: Mapping[str, str]) -> dict[str, Path]:
    """The user's version managers and package caches, by the name under which tools look for them in the home."""
    paths = {name: in_home(name, home, env) for name in _IN_HOME}
    paths[GO_MODULES] = in_home("go/pkg/mod/cache/download", home, env)
    return {name: path for name, path in paths.items() if os.path.exists(path)}


def program_folders(home: Path, env: Mapping[str, str]) -> set[Path]:
    """The installations behind PATH, and behind the links in it, such as pipx and uv make."""
    found = {Path(path) for name in _NAMED_BY for path in env.get(name, "").split(":") if os.path.isabs(path)}
    system = set(map(real, system_paths()))
    for entry in map(Path, filter(os.path.isabs, env.get("PATH", "").split(":"))):
        installation = set() if is_within(real(entry), system) else set(_installation(entry, home))
        found |= installation
        covered = system | set(map(real, installation))
        for link in (Path(program) for program in entries(entry) if program.is_symlink() and os.path.isfile(program)):
            if not is_within(target := real(link), covered):
                found |= {link, *_behind_a_link(target, home)}
    return {path for path in found if os.path.exists(path) and not is_shared(path, home)}


def is_shared(folder: Path, home: Path) -> bool:
    """True for a folder of many things, such as /usr/local or the home, which is never opened for one tool's sake."""
    folder = real(folder)
    return holds_many_things(folder) or folder == home / ".local" or home.is_relative_to(folder)


def _installation(programs: Path, home: Path) -> Iterator[Path]:
    """The paths to open for a folder of programs: its installation or, if the user works in it, only the programs."""
    prefix = _prefix(programs, home)
    is_checkout = os.path.exists(programs / ".git")
    if prefix == programs and (is_checkout or is_shared(programs, home) or _holds_checkouts(programs)):
        yield from (Path(file) for file in entries(programs) if os.path.isfile(file) and os.access(file, os.X_OK))
    else:
        yield prefix
    if os.path.exists(prefix / "pyvenv.cfg"):
        yield from (programs / "python", _prefix(real(programs / "python").parent, home))


def _behind_a_link(program: Path, home: Path) -> Iterator[Path]:
    """The paths to open for a linked program: its installation, as in /opt, or nothing for a lone script."""
    is_unpacked = is_within(program, {Path("/opt"), Path("/usr/local")}) and "src" not in program.parts
    in_a_checkout = any(os.path.exists(folder / ".git") for folder in program.parents)
    if _prefix(program.parent, home) != program.parent or (is_unpacked and not in_a_checkout):
        yield from _installation(program.parent, home)


def _prefix(programs: Path, home: Path) -> Path:
    """The folder above `bin`, where that is an installation and not a checkout or a folder of many things."""
    if "node_modules" in programs.parts:
        modules = Path(*programs.parts[: programs.parts.index("node_modules") + 1])
        return programs if os.path.exists(modules.parent / ".git") else modules
    above = programs.parent
    if is_shared(above, home):
        return programs
    if programs.name == "shims" or os.path.isdir(above / "Cellar"):  # pyenv and Homebrew are checkouts themselves
        return above
    installed = any(os.path.isdir(above / name) for name in ("lib", "libexec"))
    return above if installed and not os.path.exists(above / ".git") and not _holds_checkouts(above) else programs


def _holds_checkouts(folder: Path) -> bool:
    return any(
        entry.is_dir(follow_symlinks=False) and os.path.exists(f"{entry.path}/.git") for entry in entries(folder)
    )
