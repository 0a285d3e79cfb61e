"""Reports, exports and metrics of a real batch."""

import csv
import json
import re

import psutil

from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP, DEAR, Gate, until


def test_reports_exist_mid_batch_and_after_a_crash_and_export_on_request(world):
    gate = world.model.script = Gate(world.model.script, holds=lambda request: request.model == DEAR)
    batch = world.start(threads=SIMPLE[:2], models=[CHEAP, DEAR], cap_usd=50)
    until(lambda: world.call("status").counts["done"] == 2 and gate.waiting == 2)
    folder = world.state / "batches" / batch

    early = world.call("compare")
    assert "snapshot of a running batch" in early.report_path.read_text()
    assert "made.txt" in early.report_path.read_text()
    assert not (folder / "metrics.json").exists()

    controller = psutil.Process(world.controller_pid())
    controller.kill()
    until(lambda: not world.controller_pid())
    world.configure(f'[prices."{CHEAP}"]\ninput = 777\noutput = 777\n')
    final = world.call("compare")
    assert final.state == "interrupted"
    assert final.report_path.read_text() == early.report_path.read_text()
    assert all(f'id="task-{task.id}"' in final.report_path.read_text() for task in final.tasks)

    written = (folder / "metrics.json").read_text()
    attempts = json.loads(written)["attempts"]
    first = world.call("compare", task=SIMPLE[0]).runs
    assert [(a["model"], a["state"], a["cost_usd"]) for a in attempts] == [
        (r.model, r.state, r.cost_usd) for r in first
    ]
    labels = {"replay", "interrupted", "done", "priced", "reported", CHEAP, DEAR, *(run.effort for run in first)}
    assert set(re.findall(r': "(.*)"', written)) <= labels

    assert world.cli("export", "--output", "runs.csv").stdout.strip() == str(world.home / "runs.csv")
    rows = list(csv.DictReader((world.home / "runs.csv").read_text().splitlines()))
    assert [row["state"] for row in rows] == ["done", "interrupted"] * 2
    refused = world.cli("export", "--output", "runs.csv", "--format", "json")
    assert (refused.returncode, "overwrite" in refused.stderr) == (1, True)
    assert (world.home / "runs.csv").read_text().startswith("task,")

    saved = json.loads(world.call("export", format="json", output=str(world.home)).path.read_text())
    assert saved["prices"][CHEAP]["input"] < 777
    assert (folder / "metrics.json").read_text() == written
