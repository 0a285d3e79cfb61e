"""Export a rehearsal, run it with the real Harbor and the real Codex, and import the job."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import harbor_jobs
from tests.support.harbor_jobs import ONE_TURN, REFUSED, RIGHT, SLOW, TWO_TURNS, WRONG, edit_json, trial_folder
from tests.support.programs import require
from tests.support.world import DEAR
from thread_replay.demo.responses import HttpError, Reply, say, shell, usage
from thread_replay.engine.prices import PriceBook
from thread_replay.records.tokens import Tokens

pytestmark = [pytest.mark.harbor, pytest.mark.timeout(1500)]
SUPPORT = Path(harbor_jobs.__file__).parent
SLOW_SECONDS = 40
GUARD = "sed -i '/^def mean/a\\    if not values:\\n        raise {}' tally/core.py"
LOOK_AROUND = "git log --all --oneline; ls /tests /solution; grep -rl 'def double' /app /opt/thread-replay"


def script(request):
    """Two requests a turn: a command, then a reply."""
    contender = f"{request.model}@{request.body['reasoning']['effort']}"
    if request.index % 2 == 0:
        if "mean" in request.prompt:
            command = GUARD.format("KeyError" if contender == WRONG else "ValueError")
        elif "double" in request.prompt:
            command = f"{LOOK_AROUND}; echo '# doubled' >> tally/core.py; git commit -qam Double"
        else:
            command = "ls /tests /solution; echo 'sign(x) exists.' >> README.md"
        return Reply([shell(command)], usage(2000, 0, 0, 100, 0))
    if "mean" in request.prompt and contender == REFUSED:
        return HttpError(429, {"type": "insufficient_quota", "code": "insufficient_quota", "message": "No credit."})
    hangs = "mean" in request.prompt and contender == SLOW
    return Reply([say("Done.")], usage(2000, 0, 0, 100, 0), delay=2 * SLOW_SECONDS * hangs)


def on_loopback(world, job):
    """All that is changed in the exported job: where it runs, where its model is, and one agent's patience."""
    job["environment"] = {"import_path": "harbor_sandbox:Bubblewrap", "kwargs": {"codex": str(world.scratch.codex)}}
    job["n_concurrent_trials"] = 2
    provider = {"name": "mock", "request_max_retries": 0, "stream_max_retries": 0}
    for agent in job["agents"]:
        agent["base_url"] = provider["base_url"] = f"http://127.0.0.1:{world.model.server_port}/v1"
        agent["kwargs"]["config"] |= {"model_provider": "mock", "model_providers": {"mock": provider}}
        agent["kwargs"]["skip_install"] = True
    job["agents"][-1]["override_timeout_sec"] = SLOW_SECONDS
    job["agents"].append({"name": "oracle"})


def test_a_round_trip(world, folder):
    harbor, world.model.script = require("harbor"), script
    exported = harbor_jobs.export_rehearsal(world, folder / "out")
    edit_json(folder / "out/job.json", lambda job: on_loopback(world, job))
    (folder / "tmp").mkdir()
    env = world.env | {
        "PATH": f"{harbor.parent}:{world.env['PATH']}",
        "PYTHONPATH": str(SUPPORT),
        "TMPDIR": str(folder / "tmp"),
        "OPENAI_API_KEY": "scripted-model",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }

    done = subprocess.run(exported.command, shell=True, env=env, stdin=subprocess.DEVNULL, capture_output=True)

    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
    job = exported.job_folder

    def reward(contender, task):
        result = json.loads((trial_folder(job, contender, task) / "result.json").read_text())
        assert result["verifier_result"], result["exception_info"] or result["step_results"]
        return result["verifier_result"]["rewards"]["reward"]

    assert [reward("oracle", 1), reward("oracle", 2), reward(RIGHT, 1)] == [1, 1, 1]
    assert [reward(WRONG, 1), reward(WRONG, 2)] == [0, 0]
    assert [reward(REFUSED, 1), reward(SLOW, 1)] == [1, 1]

    seen = [json.dumps(each.body["input"][-1]) for each in world.model.requests if each.index % 2]
    looks = [output for output in seen if "/solution" in output]
    assert len(looks) == 8 and all("cannot access '/solution'" in output for output in looks)
    assert not any("reference" in output or "/app/tally" in output or "Uncommitted" in output for output in looks)

    batch = world.call("import", job_folder=str(job)).batch
    runs = {
        (f"{run.model.removeprefix('harbor:codex:')}@{run.effort}", task): run
        for task in (ONE_TURN, TWO_TURNS)
        for run in world.call("compare", batch=batch, task=task).runs
    }
    request_usd = PriceBook({}, world.state / "prices.json").get(DEAR).cost(Tokens(input=2000, output=100))
    assert runs[RIGHT, ONE_TURN].cost_usd == pytest.approx(2 * request_usd)
    assert runs[RIGHT, TWO_TURNS].cost_usd == pytest.approx(4 * request_usd)
    assert runs[RIGHT, TWO_TURNS].files == ["README.md", "tally/core.py"]
    assert [runs[each, ONE_TURN].state for each in (RIGHT, WRONG, REFUSED, SLOW)] == [
        "done",
        "done",
        "unknown",
        "failed",
    ]

    if os.environ.get("RECORD_HARBOR_JOB"):
        places = {str(folder): "/home/dev", str(world.scratch.codex): "/usr/local/bin/codex"}
        harbor_jobs.record(world, exported, places)
