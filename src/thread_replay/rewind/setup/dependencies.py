"""Find the projects whose dependencies a task needs, and say which of those it will lack."""

import re
import shutil
from collections.abc import Iterator
from pathlib import PurePosixPath

from thread_replay.records.caller import Caller
from thread_replay.records.tasks import Check, Task
from thread_replay.rewind.readiness.checks import caveat, listed
from thread_replay.workspace.dependencies.discovery import find_projects
from thread_replay.workspace.dependencies.files import Files
from thread_replay.workspace.dependencies.python.virtualenvs import NAMES
from thread_replay.workspace.git.trees import Trees
from thread_replay.workspace.sandbox.user_shell import shell_environment

_NOT_INFERRED = {"Gemfile": r"^\s*gem ", "composer.json": r'"require'}


def add_dependencies(task: Task, trees: Trees, caller: Caller, *, install: bool) -> None:
    """Record the task's projects and whether to install them, and add caveats for what will be missing. It blocks."""
    assert task.baseline and task.repo
    restored = task.baseline.patch_path.read_bytes() if task.baseline.patch_path else b""
    commit = task.baseline.commit or trees.empty()
    files = Files(trees.git, trees.with_patch(commit, restored) if restored else commit)
    projects = find_projects(files, task.repo, task.subfolder, task.reference.files if task.reference else [])
    task.preparation.projects = [project.record() for project in projects]
    task.preparation.infers = install and not task.preparation.command
    if not task.preparation.command:
        task.checks += _lacking(task, files, caller)


def _lacking(task: Task, files: Files, caller: Caller) -> Iterator[Check]:
    preparation = task.preparation
    paths = {
        str(PurePosixPath(folder, name)): sign
        for folder in ("", task.subfolder)
        for name, sign in _NOT_INFERRED.items()
    }
    missing = [path for path, sign in paths.items() if re.search(sign, files.text(path), re.MULTILINE)]
    missing += [each.place for each in preparation.projects if each.declares_any and not preparation.infers]
    if missing and not preparation.network:
        message = (
            f"The dependencies in {listed(missing)} may be missing: nothing installs them, and the network is off."
        )
        remedy = f'Install them with `setup` under [repos."{task.repo}"] in {caller.config_file}.'
        yield caveat("dependencies_not_installed", message, remedy, topic="Nothing installs some dependencies")
    for each in preparation.installs:
        assert task.repo
        has_own = any((task.repo / each.folder / name).is_dir() for name in ("node_modules", *NAMES))
        program = "python3" if each.manager == "pip" else each.manager
        if not has_own and not shutil.which(program, path=shell_environment(caller).get("PATH")):
            message = f"The dependencies in {each.place} will be missing: {program} is not on your PATH."
            yield caveat(
                "package_manager_missing",
                message,
                f"Install {program}, and preview again.",
                topic="A package manager is not on your PATH",
            )
