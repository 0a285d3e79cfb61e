"""The real scripts/run and the real installer, on a tiny project that is quick to build."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.plugin import ROOT
from tests.support.world import PATIENCE, until

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "tiny_backend"\nbackend-path = ["src"]\n'
PROGRAM = """\
import json, subprocess, sys
if sys.argv[1:] == ["detach"]:  # as the client starts the controller
    subprocess.Popen([sys.executable, "-c", "print(flush=True); input()"], start_new_session=True)
print(json.dumps({"edition": %d, "arguments": sys.argv[1:], "prefix": sys.prefix, "file": __file__}))
"""


class Project:
    def __init__(self, folder):
        self.root, self.home = folder / "the plugin", folder / "a home"
        self.shelf = self.home / "cache/thread-replay/installs"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "XDG_CACHE_HOME": str(self.home / "cache"),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }
        self.home.mkdir()
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        (self.root / "src/thread_replay").mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("tiny_backend.py"), self.root / "src")
        (self.root / "pyproject.toml").write_text(PYPROJECT)
        (self.root / "constraints.txt").touch()
        self.edit(1)

    def edit(self, edition):
        (self.root / "src/thread_replay/__main__.py").write_text(PROGRAM % edition)

    def start(self, *arguments, launcher=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [launcher or self.root / "scripts/run", *arguments]
        return subprocess.Popen(command, env=self.env, cwd=self.home, text=True, start_new_session=True, **pipes)

    def start_and_hold(self):
        (self.home / "hold").touch()
        process = self.start()
        until(self.builds, "the build to begin")
        return process

    def release(self):
        (self.home / "hold").unlink()

    def builds(self):
        notes = self.home / "builds"
        return [int(pid) for pid in notes.read_text().split()] if notes.exists() else []

    def only_on_path(self, *programs):
        (self.home / "bin").mkdir()
        for program in programs:
            (self.home / "bin" / program).symlink_to(shutil.which(program))
        self.env["PATH"] = str(self.home / "bin")
        return self.home / "bin"


@pytest.fixture
def project(folder):
    return Project(folder)


def answer(process):
    """All of stdout must be the program's own."""
    output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, errors
    return json.loads(output)


def complaint(process):
    output, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, output) == (1, "")
    return errors


def kill(process):
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate(timeout=PATIENCE)  # nothing that lives on may hold its pipes


def test_it_builds_once_outside_the_source_and_passes_arguments_on(project):
    before = sorted(project.root.rglob("*"))
    first = answer(project.start("two words", "", "$HOME", "--json"))
    (link := project.home / "thread-replay").symlink_to(project.root / "scripts/run")
    second = answer(project.start(launcher=link))

    assert first["arguments"] == ["two words", "", "$HOME", "--json"]
    assert Path(first["file"]).is_relative_to(project.shelf)
    assert (second["prefix"], len(project.builds())) == (first["prefix"], 1)
    assert sorted(project.root.rglob("*")) == before


def test_two_starts_at_once_share_one_build(project):
    first = project.start_and_hold()
    second = project.start()
    assert "Installing" in second.stderr.readline()
    project.release()
    assert answer(first) == answer(second)
    assert len(project.builds()) == 1


def test_the_install_outlives_a_killed_start_and_its_deleted_folder(project):
    kill(project.start_and_hold())
    moved = project.root.rename(project.root.with_name("elsewhere"))
    project.release()
    assert answer(project.start(launcher=moved / "scripts/run"))["edition"] == 1
    assert len(project.builds()) == 1


def test_a_killed_install_is_done_again(project):
    process = project.start_and_hold()
    kill(process)
    os.killpg(os.getpgid(project.builds()[0]), signal.SIGKILL)
    project.release()
    assert answer(project.start())["edition"] == 1
    assert len(project.builds()) == 2


def test_a_failed_install_says_why_and_can_be_tried_again(project):
    (project.home / "fail").touch()
    said = complaint(project.start())
    assert "the index is unreachable" in said
    assert str(project.shelf / "install.log") in said
    (project.home / "fail").unlink()
    assert answer(project.start())["edition"] == 1


def test_old_copies_are_reclaimed_unless_a_detached_process_uses_them(project):
    with project.start("detach") as user:
        lines = sorted([user.stdout.readline(), user.stdout.readline()])  # one from each process
        user.wait(PATIENCE)
        copies = [json.loads(lines[1])["prefix"]]
        for edition in (2, 3, 4, 5):
            project.edit(edition)
            started = answer(project.start())
            assert started["edition"] == edition
            copies.append(started["prefix"])
        assert [Path(copy).exists() for copy in copies] == [True, False, True, True, True]


def test_an_unwritable_cache_is_explained(project):
    (project.home / "cache").touch()
    assert "set THREAD_REPLAY_CACHE" in complaint(project.start())


def test_a_missing_or_old_python_is_explained_and_a_newer_one_is_found(project):
    tools = project.only_on_path("dirname", "readlink")
    assert "needs Python 3.11 or newer, but none was found" in complaint(project.start("mcp"))

    (tools / "python3").write_text("#!/bin/sh\necho 3.9\n")
    (tools / "python3").chmod(0o755)
    assert "needs Python 3.11 or newer, but python3 is 3.9" in complaint(project.start("mcp"))

    (tools / "python3.13").symlink_to(os.path.realpath(sys.executable))
    assert answer(project.start())["edition"] == 1  # and with pip, since uv is not on this PATH

    project.env["THREAD_REPLAY_PYTHON"] = str(tools / "gone")
    assert f"THREAD_REPLAY_PYTHON ({tools / 'gone'}) does not run" in complaint(project.start())


@pytest.mark.parametrize(
    "place",
    [
        ".local/bin/python3.12",
        ".local/bin/uv",
        ".cache/codex-runtimes/codex-primary-runtime/dependencies/python/bin/python3",
    ],
)
def test_a_python_that_a_desktop_apps_path_lacks_is_found(project, place):
    python, tools = os.path.realpath(sys.executable), project.only_on_path()
    (tools / "python3").write_text("#!/bin/sh\necho 3.9\n")
    (program := project.home / place).parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\necho {python}\n" if program.name == "uv" else f'#!/bin/sh\nexec {python} "$@"\n')
    for each in (tools / "python3", program):
        each.chmod(0o755)

    assert answer(project.start("-c", "print(1)", launcher=project.root / "scripts/with-python")) == 1


def test_it_starts_in_a_folder_that_was_deleted(project):
    script = 'mkdir gone && cd gone && rmdir ../gone && exec "$0" status'
    assert answer(project.start("-c", script, project.root / "scripts/run", launcher="sh"))["arguments"] == ["status"]
