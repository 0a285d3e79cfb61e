"""The files that build a task's image: its Dockerfile, and the script that installs its dependencies."""

import json
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from thread_replay.harbor.export_record import ROOT
from thread_replay.records.tasks import Dependencies, Task

OURS = PurePosixPath("/opt/thread-replay")
"""Where the image keeps a copy of the task's `environment` folder."""
BASE_IMAGE = "python:3.12-bookworm"  # it also has git and a C compiler
_TOOLCHAINS = {
    "node": ["COPY --from=node:22-bookworm /usr/local/ /usr/local/", "COPY --from=node:22-bookworm /opt/ /opt/"],
    "go": [
        "COPY --from=golang:1-bookworm /usr/local/go/ /usr/local/go/",
        'ENV PATH="/usr/local/go/bin:$PATH" GOTOOLCHAIN="auto"',
    ],
    "rust": [
        "COPY --from=rust:1-bookworm /usr/local/cargo/ /usr/local/cargo/",
        "COPY --from=rust:1-bookworm /usr/local/rustup/ /usr/local/rustup/",
        'ENV PATH="/usr/local/cargo/bin:$PATH" CARGO_HOME="/usr/local/cargo" RUSTUP_HOME="/usr/local/rustup"',
    ],
}
_COREPACK = "npm install --global --force corepack && corepack enable"
_MANAGERS = {
    "uv": "pip install uv",
    "poetry": "pip install poetry",
    "pnpm": _COREPACK,
    "yarn": _COREPACK,
    "bun": "npm install --global bun",
}


def working_folder(task: Task) -> PurePosixPath:
    return ROOT / task.subfolder


def dockerfile(task: Task) -> str:
    projects = task.preparation.projects
    lines = [
        f"FROM {BASE_IMAGE}",
        *dict.fromkeys(line for project in projects for line in _TOOLCHAINS.get(project.language, ())),
        *dict.fromkeys(f"RUN {_MANAGERS[project.manager]}" for project in projects if project.manager in _MANAGERS),
        *(f"ENV {name}={json.dumps(value, ensure_ascii=False)}" for name, value in _python_variables(task).items()),
        # Codex runs its commands in a login shell, in which Debian resets PATH.
        "RUN echo \"export PATH='$PATH'\" > /etc/profile.d/thread-replay.sh",
        f"COPY . {OURS}/",
        f"RUN bash {OURS}/workspace.sh unpack && bash {OURS}/setup.sh && bash {OURS}/workspace.sh mark-prepared",
        f"WORKDIR {ROOT}",
    ]
    return "\n".join(lines) + "\n"


def setup_script(task: Task) -> str:
    return "\n".join(["set -e", "export CI=true", f"cd {ROOT}", *_setup_lines(task)]) + "\n"


def _setup_lines(task: Task) -> Iterator[str]:
    preparation = task.preparation
    yield f"mkdir -p {shlex.quote(str(working_folder(task)))}"
    if _python_projects(task):
        yield 'python3 -m venv "$VIRTUAL_ENV"'
    if preparation.command:
        yield f"export CODEX_SOURCE_TREE_PATH={ROOT} CODEX_WORKTREE_PATH={ROOT}"
        yield preparation.command
        return
    for project in preparation.installs:
        # As on this machine, only the project that the work is in must succeed.
        yield f"({project.shown_command})" + ("" if project == preparation.projects[0] else " || true")
        if project.language == "node":
            yield f"(cd {shlex.quote(project.folder)} && npm rebuild) || true"
    if _python_projects(task) and "pytest" in (task.test or ""):
        yield 'python -m pytest --version || /usr/local/bin/pip --python "$VIRTUAL_ENV/bin/python" install pytest'


def _python_projects(task: Task) -> list[Dependencies]:
    return [project for project in task.preparation.projects if project.language == "python"]


def _python_variables(task: Task) -> dict[str, str]:
    if not (projects := _python_projects(task)):
        return {}
    virtualenv = ROOT / projects[0].folder / ".venv"
    variables = {"VIRTUAL_ENV": str(virtualenv), "PATH": f"{virtualenv}/bin:$PATH", "UV_NO_SYNC": "1"}
    imports = [str(ROOT / folder) for project in projects for folder in project.import_folders]
    return variables | ({"PYTHONPATH": ":".join(imports)} if imports else {})
