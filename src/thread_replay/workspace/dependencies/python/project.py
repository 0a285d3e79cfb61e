"""How a Python project's virtualenv is made."""

import os
import re
import shlex
from functools import cached_property
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from thread_replay.workspace.dependencies.files import dig
from thread_replay.workspace.dependencies.project import Installation, Project, Step
from thread_replay.workspace.dependencies.python.requirements import (
    Declared,
    declared_in,
    listed_in,
    local_folder,
    parsed,
)
from thread_replay.workspace.dependencies.python.virtualenvs import (
    NAMES,
    Environment,
    copy_environment,
    use_workspace_code,
)
from thread_replay.workspace.git.worktrees import Workspace

BUILD_TOOLS = ".python-build"
"""In a workspace's home: what builds the project there, without the network."""
_NOTHING_DECLARED = "python3 -m venv .venv"
_MAKES_FILES = re.compile(
    r"scm|vcs|versioneer|cython|maturin|rust|scikit.build|meson|pybind|ext_modules|\bscripts\s*=", re.IGNORECASE
)
_NOT_THE_PROJECT = ("tests", "test", "docs", "examples", "scripts", "benchmarks", "setup", "conftest")
_SITE_PACKAGES = (  # below a toolchain's folder
    *(f"{within}lib/python*/*-packages" for within in ("", "*/", "versions/*/", "envs/*/", "installs/python/*/")),
    "python*/site-packages",
)
_CACHES = {
    "uv": (".cache/uv",),
    "pip": (".cache/pip", "Library/Caches/pip"),
    "poetry": tuple(
        f"{top}/pypoetry/{part}" for top in (".cache", "Library/Caches") for part in ("cache", "artifacts")
    ),
}


class PythonProject(Project):
    language = "python"
    manifests = r"pyproject\.toml|setup\.py|requirements[\w.-]*\.txt|requirements/[\w.-]+\.txt"
    sources = r"\.pyi?$|pyproject\.toml$"
    runtimes = ("python3",)

    @cached_property
    def manager(self) -> str:
        tools = dig(self.files.table(self.folder / "pyproject.toml"), "tool")
        if self.has("uv.lock") or dig(tools, "uv", "sources") or self.has_members:
            return "uv"
        return "poetry" if self.has("poetry.lock") or dig(tools, "poetry", "dependencies") else "pip"

    @cached_property
    def command(self) -> str:
        """The install: with the tools for development if they can be had, and else with just what the tests need."""
        fuller = self._command_for(declared_in(self.files, self.folder, with_tools=True))
        return " || ".join(dict.fromkeys((fuller, self._command_for(self._declared))))

    def _command_for(self, declared: Declared) -> str:
        if self.manager == "uv":
            chosen = [f"--extra={name}" for name in declared.extras] + [f"--group={name}" for name in declared.groups]
            flags = ["--frozen"] * self.is_locked + ["--all-packages"] * self.has_members
            return shlex.join(["uv", "sync", *flags, "--no-install-workspace", *chosen])
        if self.manager == "poetry":
            return "poetry install --no-root --all-extras"
        wanted = [*(f"-r{path}" for path in declared.lists), *declared.requirements]
        return shlex.join(["pip", "install", *wanted]) if wanted else _NOTHING_DECLARED

    @property
    def inputs(self) -> object:
        read = {str(self.folder / name) for name in ("uv.lock", "poetry.lock", ".python-version")}
        read |= set(self.files.matching(self.folder, r"^[^/]*requirements[^/]*(/[^/]+)?\.txt$"))
        members = {str(folder): (each.name, each.build) for folder, each in self._packages.items()}
        tools = dig(self.files.table(self.folder / "pyproject.toml"), "tool")
        unlocked = None if self.is_locked else (dig(tools, "poetry"), dig(tools, "uv"))
        listed = self._listed + [text for folder in self.local_packages for text in self._packages[folder].requirements]
        return self.command, listed, self.files.hashes(sorted(read)), members, unlocked, self.import_folders

    @property
    def declares_any(self) -> bool:
        return self.is_locked or bool(self._declared.requirements or self._listed)

    @property
    def has_members(self) -> bool:
        return "workspace" in dig(self.files.table(self.folder / "pyproject.toml"), "tool", "uv")

    @property
    def is_locked(self) -> bool:
        return self.has("uv.lock") or self.has("poetry.lock")

    @property
    def installed_as(self) -> list[str]:
        return [f"{site}/{name}{end}" for site in _SITE_PACKAGES for name in self._own_names for end in ("", ".py")]

    @cached_property
    def local_packages(self) -> list[PurePosixPath]:
        paths = filter(None, map(local_folder, self._listed))
        folders = (PurePosixPath(os.path.normpath(self.folder / path)) for path in paths)
        return [folder for folder in folders if folder != self.folder and self._is_package(folder)]

    @cached_property
    def import_folders(self) -> list[str]:
        return [str(self._import_folder(folder)) for folder in self._packages]

    def own_copies(self, installation: Installation) -> list[Path]:
        return [site for each in self.virtualenvs(installation) for site in each.site_packages]

    def begin(self, installation: Installation) -> list[Step]:
        root, own = installation.workspace.root, self.virtualenvs(installation)
        plain = self._plain_python(installation)
        needs_pytest = "pytest" in installation.test
        match = next((each for each in (*own, plain) if each and self._is_served_by(each, needs_pytest)), None)
        if match:
            copy_environment(match, root / self.folder / ".venv", installation.checkout, root)
            is_installed = match.virtualenv and all(each.name in match.installed for each in self._built.values())
            return [] if is_installed and not self._makes_files else self._build_tools()
        installation.seed_cache(*_CACHES[self.manager])
        steps = [Step(self._install(own[0].python if own else Path("python3")), online=True, required=True)]
        if needs_pytest:
            steps.append(Step(f".venv/bin/python -c 'import pytest' || {self._pip('pytest')}", online=True))
        return steps + self._build_tools()

    def finish(self, installation: Installation) -> list[Path]:
        workspace = installation.workspace
        self.point_at(workspace.root / self.folder / ".venv", workspace.root)
        downloaded = workspace.home / ".local/share/uv/python"
        return [workspace.root / self.folder / ".venv", workspace.home / BUILD_TOOLS, downloaded]

    def build_command(self, workspace: Workspace, setup: str) -> str | None:
        if not (self._built and (workspace.home / BUILD_TOOLS).is_dir()):
            return None
        packages = [f"-e./{os.path.relpath(folder, self.folder)}" for folder in self._built]
        tools = f'export PYTHONPATH="$HOME/{BUILD_TOOLS}" PATH="$HOME/{BUILD_TOOLS}/bin:$PATH"'
        return f"{tools}; {self._pip('--no-index', '--no-deps', '--no-build-isolation', *packages)}"

    def virtualenvs(self, installation: Installation) -> list[Environment]:
        """The user's virtualenvs that may be this project's: in its folder, the active one, and Poetry's."""
        folders = [installation.checkout / self.folder / name for name in NAMES]
        folders += map(Path, filter(None, [installation.user_env.get("VIRTUAL_ENV")]))
        for caches in (".cache", "Library/Caches") if self._declared.name else ():
            folders += (installation.user_home / caches / "pypoetry/virtualenvs").glob(f"{self._declared.name}-*-py*")
        return list(filter(None, map(Environment.in_folder, folders)))

    def point_at(self, virtualenv: Path, root: Path) -> None:
        """Make a virtualenv import this project from `root`, and from no installed copy."""
        names = [*self._own_names, *filter(None, (each.name for each in self._packages.values()))]
        use_workspace_code(virtualenv, root, names, [root / folder for folder in self.import_folders])

    @cached_property
    def _declared(self) -> Declared:
        return declared_in(self.files, self.folder)

    @cached_property
    def _packages(self) -> dict[PurePosixPath, Declared]:
        """This project first, then the members of its uv workspace and its local packages."""
        workspace = dig(self.files.table(self.folder / "pyproject.toml"), "tool", "uv", "workspace")
        members = self.files.members(self.folder, "pyproject.toml", workspace.get("members"))
        excluded = self.files.members(self.folder, "pyproject.toml", workspace.get("exclude"))
        members = [*(folder for folder in members if folder not in excluded), *self.local_packages]
        return {self.folder: self._declared} | {folder: declared_in(self.files, folder) for folder in members}

    def _is_package(self, folder: PurePosixPath) -> bool:
        return any(folder / name in self.files for name in ("pyproject.toml", "setup.py"))

    @property
    def _built(self) -> dict[PurePosixPath, Declared]:
        return {folder: each for folder, each in self._packages.items() if each.build}

    @property
    def _makes_files(self) -> bool:
        """Whether its build writes a version file, compiles or copies scripts, so that its sources are not enough."""
        return any(
            _MAKES_FILES.search(f"{each.build}{self.files.text(at / 'setup.py')}") for at, each in self._built.items()
        )

    def _import_folder(self, folder: PurePosixPath) -> PurePosixPath:
        for name in ("src", "lib", "python"):
            if self.files.matching(folder / name, r"\.py$") and folder / name / "__init__.py" not in self.files:
                return folder / name
        return folder

    @cached_property
    def _own_names(self) -> list[str]:
        """What its packages are imported as. Of lone modules, only one that is named like the project counts."""
        names = set()
        for folder, each in self._packages.items():
            top, module = self._import_folder(folder), (each.name or "").replace("-", "_")
            paths = self.files.matching(top, rf"^\w+/__init__\.py$|^{re.escape(module)}\.py$")
            names |= {PurePosixPath(path).relative_to(top).parts[0].removesuffix(".py") for path in paths}
        return sorted(names.difference(_NOT_THE_PROJECT))

    @property
    def _listed(self) -> list[str]:
        """The lines of its requirements files."""
        seen: set[str] = set()
        return [line for path in self._declared.lists for line in listed_in(self.files, str(self.folder / path), seen)]

    def _plain_python(self, installation: Installation) -> Environment | None:
        """The Python on PATH, if its version fits and all that the project asks for can be checked against it."""
        own = {os.path.relpath(folder, self.folder) for folder in self._packages}
        lines = [
            line
            for line in self._listed
            if not re.match(r"--(?!editable)|-[if]", line) and os.path.normpath(local_folder(line) or "/") not in own
        ]
        found = Environment.on_path(installation.user_env, installation.checkout / self.folder)
        wanted = parsed(f"python{self._declared.python}")
        fits = found and wanted and wanted.specifier.contains(found.version) and all(map(parsed, lines))
        return found if fits else None

    def _is_served_by(self, environment: Environment, needs_pytest: bool) -> bool:
        """Whether it has all that is declared, at the locked versions."""
        texts = [*(text for each in self._packages.values() for text in each.requirements), *self._listed]
        poetry = dig(self.files.table(self.folder / "pyproject.toml"), "tool", "poetry")
        for group in (poetry, dig(poetry, "group", "dev"), dig(poetry, "group", "test")):
            declared = dig(group, "dependencies") | dig(group, "dev-dependencies")
            texts += [
                name for name, how in declared.items() if name != "python" and dig(how).keys() <= {"version", "extras"}
            ]
        wanted = [*filter(None, map(parsed, texts)), *[Requirement("pytest")] * needs_pytest]
        own = {each.name for each in self._packages.values()}
        locked: dict[str, set[str]] = {}
        for package in self.files.table(self.folder / f"{self.manager}.lock").get("package", []):
            locked.setdefault(canonicalize_name(package["name"]), set()).add(package.get("version"))
        return all(environment.satisfies(each) for each in wanted if canonicalize_name(each.name) not in own) and all(
            each.version in locked[name] for name, each in environment.installed.items() if name in locked.keys() - own
        )

    def _install(self, python: Path) -> str:
        if self.manager == "uv":
            return f"export UV_LINK_MODE=copy; {self.command}"
        create = f"{shlex.quote(str(python))} -m venv .venv"
        # Debian's Python makes no pip without another package, and then the system's own must serve.
        bare = f"{{ {create} --clear --without-pip && export PIP_PYTHON=$PWD/.venv/bin/python; }}"
        install = self.command.replace(_NOTHING_DECLARED, ":")
        return f"{{ {create} || {bare}; }} && . .venv/bin/activate && {{ {install}; }}"

    def _build_tools(self) -> list[Step]:
        # Some backends ask for `editables` only once they run.
        wanted = [*dict.fromkeys(text for each in self._built.values() for text in each.build)]
        extra = ["editables"] * any("hatch" in text or "pdm" in text for text in wanted)
        target = f'"$HOME/{BUILD_TOOLS}"'
        install = f"{self._pip(*wanted, *extra)} --target {target} || ! rm -rf {target}"
        return [Step(install, online=True)] if wanted else []

    def _pip(self, *arguments: str) -> str:
        """The command that installs into .venv. That may have no pip, and then the next one on PATH serves."""
        if self.manager == "uv":
            return f"uv pip install --link-mode=copy --python .venv/bin/python {shlex.join(arguments)}"
        pip = 'PATH="$PWD/.venv/bin:$PATH" PIP_PYTHON="$PWD/.venv/bin/python" pip3'
        return f"{pip} install --retries=1 {shlex.join(arguments)}"
