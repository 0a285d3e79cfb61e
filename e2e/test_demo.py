"""`thread-replay demo`, from each way of installing it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from codex_cli_bin import bundled_codex_path

from tests.support.plugin import CACHE, ROOT, copy_source, installer_env, succeed
from tests.support.programs import require
from tests.support.world import PATIENCE, until
from thread_replay.demo.scratch import Scratch
from thread_replay.workspace.git.commands import Git


@pytest.fixture
def user(folder):
    """The environment of someone with a Codex, but no login and no history."""
    (home := folder / "home").mkdir()
    return Scratch(home, bundled_codex_path()).env | installer_env() | {"THREAD_REPLAY_CACHE": str(folder / "cache")}


def installed(requirement, folder, env):
    venv.create(folder / "venv", symlinks=True)
    pins = ("--constraint", ROOT / "constraints.txt")
    succeed(require("uv"), "pip", "install", "--python", folder / "venv/bin/python", *pins, requirement, env=env)
    return folder / "venv/bin/thread-replay"


def path_without(unwanted, folder):
    """A PATH with every program of ours but these."""
    folder.mkdir()
    programs = {path.name: path for each in reversed(os.get_exec_path()) for path in Path(each).absolute().glob("*")}
    for name in programs.keys() - unwanted:
        (folder / name).symlink_to(programs[name])
    return str(folder)


def read_results(env, *arguments):
    """The way the demo says to."""
    state = Path(env["THREAD_REPLAY_CACHE"], "demo/thread-replay")
    assert not (state / "controller.json").exists(), "the demo ends its controller"
    env, command = env | {"THREAD_REPLAY_HOME": str(state)}, (sys.executable, "-m", "thread_replay")
    try:
        return [json.loads(succeed(*command, *each, "--json", env=env)) for each in arguments]
    finally:
        succeed(*command, "quit", env=env)


def wording(text):
    """Without its line breaks, and without the figures and ids that differ from one demo to the next."""
    return re.sub(r"\b[0-9a-f]{10}\b|\d+", "N", " ".join(text.split()))


@pytest.mark.slow
def test_the_whole_demo_from_the_launcher(user, folder):
    (CACHE / "installs").mkdir(parents=True, exist_ok=True)
    (folder / "cache").mkdir()
    (folder / "cache/installs").symlink_to(CACHE / "installs")  # the other tests' build will do
    output = succeed(ROOT / "scripts/run", "demo", env=user)
    totals, status = read_results(user, ["compare"], ["status"])

    assert output.startswith("SCRIPTED DEMO") and output.count("SCRIPTED DEMO") == 2
    assert f"THREAD_REPLAY_HOME={folder}/cache/demo/thread-replay" in output and "margin of 50%" in output
    advice, (hasty, careful, used) = totals["recommendation"], totals["models"]
    assert (advice["action"], advice["model"]) == ("switch", careful["model"])
    assert (hasty["losses"], careful["ties"]) == (hasty["done"], careful["done"])
    assert totals["review_audit"]["trusted"] and used["done"] and advice["saving"]["basis"] == "control"
    assert advice["saving"]["summary"] in output and advice["scope"] in output
    assert status["counts"]["skipped"] > status["counts"]["done"], "it stops once it knows"
    assert list(Path(user["HOME"]).iterdir()) == [], "nothing of the user's is touched"
    for quoted in re.findall(r"```text\n(.*?)```", (ROOT / "docs/quickstart.md").read_text(), re.DOTALL):
        assert [part for part in quoted.split("\n\n") if wording(part) not in wording(output)] == []


@pytest.mark.slow
def test_the_demo_from_a_wheel_fetches_codex_where_there_is_none(user, folder):
    build = (require("uv"), "build", "--wheel", "--python", sys.executable, "--out-dir", folder)
    succeed(*build, copy_source(folder / "source"), env=user)
    shutil.rmtree(folder / "source")
    command = installed(next(folder.glob("*.whl")), folder, user)
    del user["CODEX_CLI_PATH"]
    user["PATH"] = path_without({"codex", "uv"}, folder / "bin")

    output = succeed(command, "demo", "--limit", "1", env=user, cwd=user["HOME"])

    assert f"Using {folder}/cache/codex-" in output
    assert read_results(user, ["status"])[0]["counts"]["done"]


@pytest.mark.slow
def test_the_demo_from_a_git_url(user, folder):
    git = Git(copy_source(folder / "source"))
    git("init", "--quiet")
    git("add", "--all")
    git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=Source")
    command = installed(f"git+{(folder / 'source').as_uri()}", folder, user)
    shutil.rmtree(folder / "source")

    succeed(command, "demo", "--limit", "1", env=user, cwd=user["HOME"])

    assert read_results(user, ["status"])[0]["counts"]["done"]


def test_an_interrupted_demo_stops_its_batch_and_a_second_one_is_refused_meanwhile(user, folder):
    command = [sys.executable, "-m", "thread_replay", "demo"]
    with subprocess.Popen(command, env=user, stdout=subprocess.DEVNULL) as first:
        until(lambda: any(folder.glob("cache/demo/thread-replay/batches/*/runs/*/events.jsonl")), "a run to begin")
        first.send_signal(signal.SIGSTOP)  # its models stand still, so it cannot finish
        try:
            second = subprocess.run(command, env=user, capture_output=True, text=True, timeout=PATIENCE)
        finally:
            first.terminate()
            first.send_signal(signal.SIGCONT)

    assert (second.returncode, second.stderr.splitlines()[0]) == (1, "Another demo is running.")
    assert first.returncode != 0
    assert read_results(user, ["status"])[0]["state"] == "stopped"
