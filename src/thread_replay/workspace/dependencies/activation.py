"""Make commands use a workspace's own dependencies and code, and no copy of them that the user has installed."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from thread_replay.records.tasks import Dependencies, Task
from thread_replay.workspace.dependencies.project import Installation, Project
from thread_replay.workspace.dependencies.python.project import PythonProject
from thread_replay.workspace.dependencies.python.virtualenvs import NAMES, Environment, copy_environment
from thread_replay.workspace.git.worktrees import Workspace

_LEAD_TO_THE_USERS = ("UV_PROJECT_ENVIRONMENT", "UV_SYSTEM_PYTHON", "PIP_USER", "PIP_TARGET", "PIP_PREFIX")


def setup_virtualenv(workspace: Workspace) -> Path:
    """Where the virtualenv that is active for a setup command lies: outside the worktree, which may get another."""
    return workspace.slot / "venv"


def environment_for_setup(installation: Installation, projects: Sequence[Project], task: Task) -> dict[str, str]:
    """A setup command's variables: the user's, with the workspace's own virtualenv active so that theirs stays."""
    workspace, env = installation.workspace, dict(installation.user_env)
    python = next((project for project in projects if isinstance(project, PythonProject)), None)
    if not (python or re.search(r"\b(pip|python|uv|poetry)", task.preparation.command or "")):
        return env
    own = python.virtualenvs(installation) if python else []
    if theirs := next(iter(own), None) or Environment.on_path(env, installation.checkout / task.subfolder):
        virtualenv = setup_virtualenv(workspace)
        copy_environment(theirs, virtualenv, installation.checkout, workspace.root)
        if python:
            python.point_at(virtualenv, workspace.root)
        env = {name: value for name, value in env.items() if name not in _LEAD_TO_THE_USERS}
        env |= {"VIRTUAL_ENV": str(virtualenv), "PATH": f"{virtualenv}/bin:{env.get('PATH', '')}"}
        env |= {"PYTHONDONTWRITEBYTECODE": "1"}
        if not (pip := virtualenv / "bin/pip").exists():  # uv makes none, and the next on PATH would be the user's
            other = shutil.which("pip3", path=installation.user_env.get("PATH")) or "pip3"
            into_ours = shlex.join([other, "--python", f"{virtualenv}/bin/python"])
            for path in (pip, pip.with_name("pip3")):
                path.write_text(f'#!/bin/sh\nexec {into_ours} "$@"\n')
                path.chmod(0o755)
    return env


def variables_for(workspace: Workspace, projects: Sequence[Dependencies]) -> dict[str, str]:
    """Return the variables that make a workspace's commands use its own virtualenv and code."""
    pythons = [project for project in projects if project.language == "python"]
    folders = [*(project.folder for project in pythons), "."]
    candidates = [
        *(workspace.root / folder / name for folder in folders for name in NAMES),
        setup_virtualenv(workspace),
    ]
    virtualenv = next((path for path in candidates if os.path.isfile(path / "pyvenv.cfg")), None)
    imports = [folder for project in pythons for folder in _first_on_import_path(project, virtualenv)]
    variables = {"PYTHONPATH": ":".join(str(workspace.root / each) for each in imports)} if imports else {}
    if virtualenv:
        variables |= {"PATH": str(virtualenv / "bin"), "VIRTUAL_ENV": str(virtualenv), "UV_NO_SYNC": "1"}
    if virtualenv == setup_virtualenv(workspace):
        variables["UV_PROJECT_ENVIRONMENT"] = str(virtualenv)
    return variables


def _first_on_import_path(project: Dependencies, virtualenv: Path | None) -> list[str]:
    """The project's folders to put on PYTHONPATH.

    A flat project's folder can hold a name of the standard library's. So it is put there only where another copy could
    be found sooner, such as the one that a setup's `pip install .` leaves.
    """
    if virtualenv is None or any(installed_copies([project], [virtualenv])):
        return project.import_folders
    return [folder for folder in project.import_folders if folder != project.folder]


def interpreters(tasks: Iterable[Task]) -> Iterator[Path]:
    """The Python installations behind the checkouts' virtualenvs, which need not be on PATH."""
    folders = {task.repo / each.folder for task in tasks if task.repo for each in task.preparation.projects}
    for found in (Environment.in_folder(folder / name) for folder in folders for name in NAMES):
        if found and any(found.python.parent.parent.glob("lib/p*/os.py")):
            yield found.python.parent.parent


def installed_copies(projects: Iterable[Dependencies], toolchain: Iterable[Path]) -> Iterator[Path]:
    """Yield the copies of these projects that are installed in a toolchain's folders, and may hold the answer."""
    patterns = {pattern for project in projects for pattern in project.installed_as}
    for folder in set(toolchain) if patterns else ():
        for pattern in patterns:
            yield from (path for path in folder.glob(pattern) if not path.is_symlink())
