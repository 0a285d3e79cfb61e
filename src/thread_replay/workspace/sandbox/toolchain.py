"""The parts of the user's home that their compilers, interpreters and package managers need to read."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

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
    *("PIP_CERT", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH"),
)


def in_home(name: str, home: Path, env: Mapping[str, str]) -> Path:
    """Where the user has what tools usually keep at `name` in the home folder."""
    for start, variable in _MOVED_BY.items():
        if env.get(variable) and Path(name).is_relative_to(start):
            return Path(env[variable].partition(":")[0], Path(name).relative_to(start))
    return home / name


def well_known_folders(home: Path, env: Mapping[str, str]) -> dict[str, Path]:
    """By the name under which tools look for them in the home folder."""
    paths = {name: in_home(name, home, env) for name in _IN_HOME}
    paths[GO_MODULES] = in_home("go/pkg/mod/cache/download", home, env)
    return {name: path for name, path in paths.items() if os.path.exists(path)}


def program_folders(home: Path, env: Mapping[str, str]) -> set[Path]:
    """The installations behind PATH, and behind the links in it, such as pipx and uv make."""
    found = {Path(path) for name in _NAMED_BY for path in env.get(name, "").split(":") if os.path.isabs(path)}
    for entry in map(Path, filter(os.path.isabs, env.get("PATH", "").split(":"))):
        found.update(_installations(entry, home, follow=entry.is_relative_to(home)))
    return {path for path in found if os.path.exists(path) and not home.is_relative_to(path)}


def _installations(programs: Path, home: Path, *, follow: bool) -> Iterator[Path]:
    prefix = _prefix(programs, home)
    yield prefix
    if os.path.exists(prefix / "pyvenv.cfg"):
        yield _prefix((programs / "python").resolve().parent, home)
    with suppress(OSError):
        links = [path for path in programs.iterdir() if path.is_symlink() and os.path.exists(path)] if follow else []
        for target in {link.resolve() for link in links if not link.resolve().is_relative_to(prefix)}:
            if _prefix(target.parent, home) == target.parent:
                yield target  # a lone script, perhaps in a checkout
            else:
                yield from _installations(target.parent, home, follow=False)


def _prefix(programs: Path, home: Path) -> Path:
    """The folder above `bin`, where that is an installation and not a checkout or a folder of many things."""
    if "node_modules" in programs.parts:
        modules = Path(*programs.parts[: programs.parts.index("node_modules") + 1])
        return programs if os.path.exists(modules.parent / ".git") else modules
    above = programs.parent
    is_checkout = os.path.exists(above / ".git") and not os.path.isdir(above / "Cellar")  # Homebrew is one too
    installed = any(os.path.isdir(above / name) for name in ("lib", "libexec")) and not is_checkout
    return above if installed and above not in (home, home / ".local") else programs
