"""JavaScript and TypeScript: npm, pnpm, Yarn and Bun."""

import json
import os
import re
import shlex
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from thread_replay.text import read_text
from thread_replay.workspace.dependencies.copying import copy, relocate, remove
from thread_replay.workspace.dependencies.files import dig
from thread_replay.workspace.dependencies.project import Installation, Project, Step
from thread_replay.workspace.git.worktrees import Workspace

_LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_NEEDED = ("dependencies", "devDependencies")
_SECTIONS = (*_NEEDED, "optionalDependencies", "peerDependencies", "overrides", "resolutions", "pnpm", "workspaces")
_SETTINGS = r"^(\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml|\.?pnpmfile\.c?js|bunfig\.toml)$"
_END_UP_INSTALLED = r"patches/.*\.(patch|diff)$|\.prisma$"
_IS_NO_BUILD = re.compile(r"|.*\b(husky|lefthook|simple-git-hooks|only-allow)\b[^&|;]*(\|\| .*)?")
_LACKS_A_BUILD = re.compile(
    r"Failed to resolve entry for package|(Cannot find|ENOENT|Failed to (load|resolve)).*\b(dist|build|lib|out)\b"
)
_VERSIONS = ("", "versions/node/*/")
_OWN_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")
_CACHES = {
    "npm": (".npm/_cacache",),
    "yarn": (".cache/yarn", "Library/Caches/Yarn"),
    "bun": (".bun/install/cache",),
}
_KEPT_OF_HOME = (".corepack", ".pnpm/.tools", ".yarn/berry", ".cache/pnpm/.tools")  # the manager that it pins
_KEPT_OF_YARN = (".pnp.cjs", ".pnp.loader.mjs", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz")
# node-gyp would download the headers that Node comes with.
_WITH_HEADERS = """export npm_config_nodedir="$(node -p 'path.join(process.execPath, "../..")')"; """


class NodeProject(Project):
    language = "node"
    manifests = r"package\.json"
    sources = r"\.([cm]?[jt]sx?|vue|svelte|css)$|package\.json$"
    runtimes = ("node",)

    @cached_property
    def manager(self) -> str:
        pinned = self._pinned.partition("@")[0]
        return pinned if pinned in _LOCKFILES.values() else _LOCKFILES.get(self._lockfile or "", "npm")

    @property
    def command(self) -> str:
        if not self._has_dependencies and not self.has_members:
            return ""
        if self.manager == "npm":
            # A lockfile that has fallen behind its package.json stops only `npm ci`.
            install = "npm install --no-save --ignore-scripts --no-audit --prefer-offline"
            return f"npm ci --ignore-scripts --no-audit --prefer-offline || {install}" if self._lockfile else install
        if self._is_modern_yarn:
            return "yarn install --mode=skip-build"
        unchanged = {"pnpm": "--no-frozen-lockfile", "yarn": "--pure-lockfile", "bun": "--no-save"}[self.manager]
        return f"{self.manager} install {unchanged} --ignore-scripts{' --prefer-offline' * (self.manager != 'bun')}"

    @property
    def inputs(self) -> object:
        sections = {
            str(folder): [package.get(key) for key in (*_SECTIONS, "name", "bin")]
            for folder, package in self._packages.items()
        }
        return self._pinned, sections, self.files.hashes(self._read_whole)

    @property
    def has_members(self) -> bool:
        return bool(self._member_patterns)

    @property
    def is_locked(self) -> bool:
        return self._lockfile is not None

    @property
    def installed_as(self) -> list[str]:
        names = (package.get("name") for package in self._packages.values() if "bin" in package)
        tools = ("npm", "corepack", self.manager)
        return [f"{within}lib/node_modules/{name}" for name in names if name not in tools for within in _VERSIONS]

    @cached_property
    def installed_files(self) -> dict[str, str]:
        paths = self.files.matching(self.folder, _END_UP_INSTALLED)
        for folder, package in self._packages.items():
            versions = (str(each) for section in _NEEDED for each in dig(package, section).values())
            for version in (each for each in versions if each.startswith("file:")):
                paths.append(local := os.path.normpath(folder / version.removeprefix("file:")))
                if self.manager != "npm":  # which links to a folder, where the others copy it
                    paths += self.files.matching(local, "")
        return self.files.hashes(paths)

    def own_copies(self, installation: Installation) -> list[Path]:
        return [installation.checkout / self.folder / "node_modules"]

    def begin(self, installation: Installation) -> list[Step]:
        installation.seed_cache(".cache/node/corepack", to=".corepack")
        installation.seed_cache(".local/share/pnpm/.tools", "Library/pnpm/.tools", to=".pnpm/.tools")
        if self._matches(installation.checkout):
            self._copy_from(installation.checkout, installation.workspace.root)
            return [Step(f"{self.manager} --version", online=True)] if self._pinned else []
        installation.seed_cache(*_CACHES.get(self.manager, ()))
        if self.manager == "pnpm":
            installation.seed_cache(".local/share/pnpm/store", "Library/pnpm/store", to=".pnpm/store")
        rebuild = {"pnpm": "pnpm --recursive rebuild", "yarn": "yarn rebuild" if self._is_modern_yarn else ""}
        scripts = _WITH_HEADERS + (rebuild.get(self.manager) or "npm rebuild")
        return [Step(self.command, online=True, required=True), Step(scripts, online=False)]

    def finish(self, installation: Installation) -> list[Path]:
        workspace = installation.workspace
        modules = [workspace.root / folder / "node_modules" for folder in self._packages]
        for folder in (path for path in modules if path.resolve() == path):
            for name in (".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".astro"):  # compiled from the project
                remove(folder / name)
        untracked = (name for name in _KEPT_OF_YARN if not self.files.matching(self.folder, f"^{re.escape(name)}"))
        return [
            *modules,
            *(workspace.root / self.folder / name for name in untracked),
            *(workspace.home / name for name in _KEPT_OF_HOME),
        ]

    def missing_output(self, printed: str) -> str | None:
        can_build = "build" in dig(self._manifest, "scripts")
        return f"{self._runner} build" if can_build and _LACKS_A_BUILD.search(printed) else None

    def build_command(self, workspace: Workspace, setup: str) -> str | None:
        commands = [
            f"(cd {shlex.quote(os.path.relpath(folder, self.folder))} && {self._runner} {name})"
            for folder, package in reversed(self._packages.items())
            for name in _OWN_SCRIPTS
            if not all(map(_IS_NO_BUILD.fullmatch, str(dig(package, "scripts").get(name, "")).split("&&")))
        ]
        if "build" in dig(self._manifest, "scripts") and re.search(r"\bbuild\b", setup):
            commands.append(f"{self._runner} build")
        return f"{_WITH_HEADERS}{'; '.join(commands)}" if commands else None

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        return self.files.table(self.folder / "package.json")

    @cached_property
    def _packages(self) -> dict[PurePosixPath, dict[str, Any]]:
        """Each package.json by its folder: this package's first, then its members'."""
        members = self.files.members(self.folder, "package.json", self._member_patterns)
        return {folder: self.files.table(folder / "package.json") for folder in (self.folder, *members)}

    @cached_property
    def _member_patterns(self) -> object:
        of_pnpm = self.files.table(self.folder / "pnpm-workspace.yaml").get("packages")
        own = dig(self._manifest, "workspaces").get("packages") or self._manifest.get("workspaces")
        return (of_pnpm or own) if self.manager == "pnpm" else (own or of_pnpm)

    @property
    def _runner(self) -> str:
        return "yarn run" if self._is_modern_yarn else "bun run" if self.manager == "bun" else "npm run"

    @property
    def _pinned(self) -> str:
        return str(self._manifest.get("packageManager", ""))

    @cached_property
    def _lockfile(self) -> str | None:
        present = [name for name in _LOCKFILES if self.has(name)]
        return min(present, key=lambda name: not self._pinned.startswith(_LOCKFILES[name]), default=None)

    @property
    def _is_modern_yarn(self) -> bool:
        pinned = re.match(r"yarn@[2-9]", self._pinned)
        return self.manager == "yarn" and bool(pinned or "__metadata:" in self.files.text(self.folder / "yarn.lock"))

    @property
    def _has_dependencies(self) -> bool:
        return any(dig(self._manifest, section) for section in (*_NEEDED, "optionalDependencies"))

    @property
    def _read_whole(self) -> list[str]:
        """The files in which any change can change what gets installed."""
        lockfile = [str(self.folder / self._lockfile)] if self._lockfile else []
        return [*lockfile, *self.files.matching(self.folder, _SETTINGS), *self.installed_files]

    def _matches(self, checkout: Path) -> bool:
        """Whether the user's node_modules holds just what this tree's lockfile asks for."""
        for path in self._read_whole:
            if _text(checkout / path) != self.files.text(path):
                return False
        lock = self.files.text(self.folder / (self._lockfile or ""))
        for folder, package in self._packages.items():
            theirs = _table(checkout / folder / "package.json")
            for section in _NEEDED:
                if dig(theirs, section) != dig(package, section):
                    return False
                if not all(self._is_installed(name, checkout, folder, lock) for name in dig(package, section)):
                    return False
        return self._agrees_with_lockfile(checkout / self.folder)

    def _is_installed(self, name: str, checkout: Path, folder: PurePosixPath, lock: str) -> bool:
        places = (checkout / each / "node_modules" / name for each in (folder, self.folder))
        found = next((place for place in places if os.path.isfile(place / "package.json")), None)
        if found is None or self._lockfile not in ("yarn.lock", "bun.lock") or found.is_symlink():
            return found is not None
        version = re.escape(str(_table(found / "package.json").get("version")))
        return bool(re.search(rf'{re.escape(name)}@((npm:)?{version}"|.*:\s+version "{version}")', lock))

    def _agrees_with_lockfile(self, theirs: Path) -> bool:
        if self._lockfile == "pnpm-lock.yaml":
            return _text(theirs / "node_modules/.pnpm/lock.yaml") == _text(theirs / self._lockfile)
        locked = dig(self.files.table(self.folder / str(self._lockfile)), "packages") if self.manager == "npm" else {}
        return os.path.isdir(theirs / "node_modules") and all(
            _table(theirs / path / "package.json").get("version") == entry.get("version")
            for path, entry in locked.items()
            if "node_modules/" in path and not (entry.get("optional") or entry.get("link") or entry.get("peer"))
        )

    def _copy_from(self, checkout: Path, root: Path) -> None:
        folders = [folder / "node_modules" for folder in self._packages]
        present = [folder for folder in folders if os.path.isdir(checkout / folder)]
        for folder in present:
            copy((checkout / folder).resolve(), root / folder)
        relocate([root / folder for folder in present], {checkout: root})


def _text(path: Path) -> str | None:
    return read_text(path, "replace") if os.path.isfile(path) else None


def _table(path: Path) -> dict[str, Any]:
    try:
        return dig(json.loads(_text(path) or "{}"))
    except ValueError:
        return {}
