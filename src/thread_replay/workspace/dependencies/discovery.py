"""Find the projects in a tree that a task works in. It blocks."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from thread_replay.records.tasks import Dependencies
from thread_replay.workspace.dependencies.cargo import CargoProject
from thread_replay.workspace.dependencies.files import Files
from thread_replay.workspace.dependencies.go import GoProject
from thread_replay.workspace.dependencies.node import NodeProject
from thread_replay.workspace.dependencies.project import Project
from thread_replay.workspace.dependencies.python.project import PythonProject

KINDS: tuple[type[Project], ...] = (PythonProject, NodeProject, GoProject, CargoProject)
MOST_PROJECTS = 4
DEEPEST = 3
_SIDE_FOLDERS = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|samples?|demos?|templates?|benchmarks?|bench|tests?|__tests__|testdata|fixtures?"
    r"|vendor|third.party|website|requirements)(/|$)"
)


def find_projects(files: Files, checkout: Path, subfolder: str, changed: Sequence[str]) -> list[Project]:
    """The projects around the starting folder and those with `changed` files, or else also those below it.

    The one with the most changed sources is first.
    """
    start = PurePosixPath(subfolder)
    found = [project for kind in KINDS for project in _roots(kind, files, checkout)]

    def changes(project: Project) -> int:
        return sum(bool(re.search(project.sources, path)) and _nearest(found, project, path) for path in changed)

    def is_below(project: Project) -> bool:
        inner = os.path.relpath(project.folder, start)
        return start in project.folder.parents and inner.count("/") < DEEPEST and not _SIDE_FOLDERS.search(inner)

    chosen = [each for each in found if _nearest(found, each, str(start / "file")) or changes(each)]
    if not any(map(changes, chosen)):
        chosen += [each for each in found if each not in chosen and is_below(each)]
    return sorted(chosen, key=changes, reverse=True)[:MOST_PROJECTS]


def project_of(recorded: Dependencies, files: Files) -> Project:
    return next(kind for kind in KINDS if kind.language == recorded.language)(files, recorded.folder)


def _roots(kind: type[Project], files: Files, checkout: Path) -> list[Project]:
    """The projects of one kind, without those that a project above them installs for."""
    pattern = rf"(^|/)({kind.manifests})$"
    folders = {re.sub(pattern, "", path) for path in files.matching("", pattern)}
    if kind is PythonProject and any(os.path.isfile(checkout / name / "pyvenv.cfg") for name in (".venv", "venv")):
        folders |= {""} if not folders and files.matching("", r"\.py$") else set()
    projects = [
        kind(files, folder) for folder in sorted(folders) if not re.search(r"(^|/)(tests?|vendor)(/|$)", folder)
    ]
    workspaces = {project.folder for project in projects if project.has_members}
    served = {folder for project in projects for folder in project.local_packages if project.folder in folder.parents}
    projects = [project for project in projects if project.folder not in served]
    return [project for project in projects if project.is_locked or workspaces.isdisjoint(project.folder.parents)]


def _nearest(projects: list[Project], project: Project, path: str) -> bool:
    """Whether, of its kind, `project` is the innermost that holds `path`."""
    around = (each for each in projects if type(each) is type(project) and each.folder in PurePosixPath(path).parents)
    return max(around, key=lambda each: len(each.folder.parts), default=None) is project
