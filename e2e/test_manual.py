"""The manual's commands work as they are written, with real ids in place of the words in capitals."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.corpus import thread_id
from tests.support.plugin import CACHE, ROOT, installer_env
from tests.support.world import CHEAP, DEAR, PATIENCE
from thread_replay.demo.responses import HttpError

PAGES = ("quickstart", "choosing", "verdict", "project", "money", "variants", "review-profiles", "thread-team")
PAGES += ("harbor", "privacy")  # the last one deletes the batch
TESTED_ELSEWHERE = ("scripts/run demo", "codex plugin ")  # in test_demo.py and test_plugin.py


def commands_on(page):
    """The commands in a page's shell blocks. An indented line goes on with the one before."""
    blocks = re.findall(r"```sh\n(.*?)\n```", page.read_text(), re.DOTALL)
    return [line for block in blocks for line in re.split(r"\n(?! )", block) if not line.startswith(TESTED_ELSEWHERE)]


def run(script, env, cwd):
    done = subprocess.run(
        ["sh", "-ec", script], env=env, cwd=cwd, input="", capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


def test_no_page_with_commands_is_left_out():
    assert {page.stem for page in ROOT.glob("docs/*.md") if commands_on(page)} == {*PAGES, "developing"}


@pytest.mark.slow
def test_every_command_runs(world):
    answer, thread = world.model.script, thread_id("codex-three-commits")
    world.model.script = lambda request: HttpError(500, {}) if request.model == DEAR else answer(request)
    preview = world.preview(threads=[thread], models=[CHEAP, DEAR])
    status = world.finish(world.start(preview))  # one run is done, and one is left to retry
    done = next(each for each in status.runs if each.state == "done")
    ids = {"THREAD": thread, "KEY": preview.key, "CAP": preview.cap_usd, "BATCH": status.batch}
    ids |= {"RUN": done.id, "TASK": done.task}
    env = world.env | {"PATH": f"{Path(sys.executable).parent}:{world.env['PATH']}"}
    run("git config user.name Test; git config user.email test@example.com", env, world.repo)

    for command in (command for page in PAGES for command in commands_on(ROOT / f"docs/{page}.md")):
        run(re.sub(rf"\b({'|'.join(ids)})\b", lambda word: str(ids[word[0]]), command), env, world.repo)
        if command.startswith("thread-replay rehearse"):
            assert world.finish().state == "complete"

    assert world.call("batches").batches == []


@pytest.mark.slow
def test_the_readme_leads_from_a_clone_to_the_price_of_a_decision(world):
    path = [folder for folder in world.env["PATH"].split(os.pathsep) if not Path(folder, "thread-replay").exists()]
    launcher = {"THREAD_REPLAY_CACHE": str(CACHE), "THREAD_REPLAY_PYTHON": os.path.realpath(sys.executable)}
    env = world.env | installer_env() | launcher | {"PATH": os.pathsep.join(path)}

    output = run("\n".join(commands_on(ROOT / "README.md")), env, ROOT)

    assert re.search(r"thread-replay start \w+ --cap-usd", output)
    assert not world.model.requests
