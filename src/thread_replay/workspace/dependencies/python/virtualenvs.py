"""The user's Python environments, and a workspace's own. The user's are only ever read. It blocks."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from thread_replay.text import read_text
from thread_replay.workspace.dependencies.copying import copy, relocate, remove

NAMES = (".venv", "venv", "env", ".env")
_DESCRIBE = (  # it imports nothing from the folder that it runs in
    "import sys; sys.path = list(filter(None, sys.path)); import json; "
    "print(json.dumps([sys.executable, '%d.%d.%d' % sys.version_info[:3], sys.path]))"
)


@dataclass(frozen=True)
class Environment:
    """A Python with its installed packages: a virtualenv, or any other installation."""

    python: Path
    version: str
    site_packages: tuple[Path, ...]
    virtualenv: Path | None = None

    @classmethod
    def in_folder(cls, folder: Path) -> Environment | None:
        """The virtualenv in `folder`, if any. It is read and not run, since a repository can commit anything there."""
        if not (os.path.isfile(folder / "pyvenv.cfg") and os.path.exists(folder / "bin/python")):
            return None
        version = re.search(r"(?m)^version\w* *= *(\d+\.\d+(\.\d+)?)", read_text(folder / "pyvenv.cfg", "replace"))
        sites = tuple(folder.glob("lib/*/site-packages"))
        return cls((folder / "bin/python").resolve(), version[1], sites, folder) if version and sites else None

    @classmethod
    def on_path(cls, env: Mapping[str, str], folder: Path) -> Environment | None:
        """The Python that the user's shell starts in `folder`. Version managers choose it by the folder."""
        cwd = next(each for each in (folder, *folder.parents) if os.path.isdir(each))
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            if python := shutil.which("python3", path=env.get("PATH")):
                plain = {name: value for name, value in env.items() if name != "PYTHONPATH"}
                done = subprocess.run([python, "-Bc", _DESCRIBE], env=plain, cwd=cwd, capture_output=True, timeout=30)
                executable, version, path = json.loads(done.stdout)
                return cls(Path(executable), version, tuple(Path(each) for each in path if each.endswith("-packages")))
        return None

    @cached_property
    def installed(self) -> dict[str, Distribution]:
        found = reversed(list(distributions(path=list(map(str, self.site_packages)))))
        return {canonicalize_name(name): each for each in found if (name := _name_of(each))}

    def satisfies(self, requirement: Requirement) -> bool:
        versions = {"python_full_version": self.version, "python_version": ".".join(self.version.split(".")[:2])}
        if requirement.marker and not requirement.marker.evaluate(versions):
            return True
        found = self.installed.get(canonicalize_name(requirement.name))
        return found is not None and requirement.specifier.contains(found.version, prereleases=True)


def copy_environment(theirs: Environment, target: Path, checkout: Path, root: Path) -> None:
    """Copy a virtualenv to `target`. Any other installation, such as conda's, shows through a new one instead."""
    if theirs.virtualenv is None:
        subprocess.run([theirs.python, "-IBm", "venv", "--without-pip", target], capture_output=True, check=False)
        if not (sites := list(target.glob("lib/*/site-packages"))):
            raise OSError(f"{theirs.python} could not make a virtual environment.")
        # Its name sorts after those of the project's own path files, which must come first.
        added = "".join(f"import site; site.addsitedir({str(path)!r})\n" for path in theirs.site_packages)
        (sites[0] / "zz-user-packages.pth").write_text(added)
        _add_scripts(theirs, target)
        return
    copy(theirs.virtualenv.resolve(), target)
    activate = target / "bin/activate"
    recorded = re.findall(
        r"""VIRTUAL_ENV=["']?(/[^"'\n]+)""", read_text(activate, "replace") if activate.exists() else ""
    )
    spellings = (theirs.virtualenv, theirs.virtualenv.resolve(), *map(Path, recorded))
    pointers = [
        path
        for pattern in ("*.pth", "*.egg-link", "__editable__*", "_*_editable*.py", "*.dist-info/direct_url.json")
        for path in target.glob(f"lib/*/site-packages/{pattern}")
    ]
    relocate([target / "bin", *pointers], {checkout: root} | dict.fromkeys(spellings, target))


def use_workspace_code(virtualenv: Path, root: Path, names: Collection[str], import_folders: list[Path]) -> None:
    """Take out any installed copy of the project, which holds another version of it, and import from `root`.

    `names` are the project's distributions and what they are imported as.
    """
    ours = Environment.in_folder(virtualenv)
    if ours is None:
        return
    folders = list(import_folders)
    for name, installed in ours.installed.items():
        source, is_editable = origin(installed)
        inside = source is not None and source.is_relative_to(root) and source.is_dir()
        if inside or name in names:
            _strip(installed, virtualenv, keep_pointers=inside and is_editable)
        if source and inside and not is_editable:
            folders.append(source / "src" if (source / "src").is_dir() else source)
    site = ours.site_packages[0]
    if site.resolve().is_relative_to(virtualenv):
        for name in names:
            remove(site / name)
            remove(site / f"{name}.py")
        remove(site / "workspace.pth")
        (site / "workspace.pth").write_text("".join(f"{folder}\n" for folder in dict.fromkeys(folders)))


def origin(installed: Distribution) -> tuple[Path | None, bool]:
    """The local folder that it was installed from, and whether it is imported from there."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        record = json.loads(installed.read_text("direct_url.json") or "")
        if record["url"].startswith("file:"):
            return Path(unquote(urlsplit(record["url"]).path)), bool(record.get("dir_info", {}).get("editable"))
    return None, False


def _strip(installed: Distribution, virtualenv: Path, *, keep_pointers: bool) -> None:
    """Delete an installed package's code. Its metadata, without the README, and its entry-point scripts stay.

    Of an editable one, the pointers to its sources also stay: what it compiled or copied is of the user's version.
    """
    for file in installed.files or ():
        path = Path(os.path.normpath(str(installed.locate_file(file))))
        if not (path.resolve().is_relative_to(virtualenv) and path.is_file()):
            continue
        is_entry_point = path.parent.name == "bin" and path.name in installed.entry_points.names
        is_pointer = keep_pointers and len(file.parts) == 1 and path.suffix in (".pth", ".py")
        if file.name == "METADATA":
            headers = path.read_bytes().partition(b"\n\n")[0]
            path.unlink()
            path.write_bytes(headers + b"\n")
        elif not (is_pointer or is_entry_point or file.parts[0].endswith(".dist-info")):
            path.unlink()


def _add_scripts(theirs: Environment, target: Path) -> None:
    """Write scripts for the entry points, as the installation's own would start a Python without the workspace."""
    for installed in theirs.installed.values():
        for script in installed.entry_points.select(group="console_scripts"):
            path = target / "bin" / script.name
            if re.fullmatch(r"[\w.-]+", script.name) and script.attr and not os.path.lexists(path):
                start = f"import sys, {script.module}\nsys.exit(sys.modules['{script.module}'].{script.attr}())\n"
                path.write_text(f"#!{target}/bin/python\n{start}")
                path.chmod(0o755)


def _name_of(installed: Distribution) -> str | None:
    found = re.search(r"(?m)^Name: *(\S+)", installed.read_text("METADATA") or installed.read_text("PKG-INFO") or "")
    return found[1] if found else None
