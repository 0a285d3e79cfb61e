"""Export 1,000 tasks of one repository and import 5,000 trials, against a fifth of each: CPU time and disk.

Harbor does not run. Each trial is a copy of a recorded one, with a patch of its own.
"""

import hashlib
import json
import sys
import uuid

import psutil

from bench.bench import report, scratch_world
from tests.support.harbor_jobs import RECORDED, RIGHT, read_export, trial_folder
from tests.support.world import CHEAP
from thread_replay.workspace.git.commands import Git

EFFORTS = ("low", "medium", "high", "xhigh", "max")
FILES = 50
NEW_FILE = "diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n"


def add_commits(repo, count):
    """Each rewrites one of 50 files of 2 KB, so that the history grows and the checkout does not."""
    stream, parent = [], "from refs/heads/main^0\n"
    for number in range(-FILES, count):
        lines = (hashlib.sha256(f"{number} {line}".encode()).hexdigest() for line in range(30))
        text, message = "".join(f"# {line}\n" for line in lines), f"Rewrite a part, {number}"
        stream.append(
            f"commit refs/heads/many\ncommitter Dev <dev@example.com> {1_800_000_000 + number} +0000\n"
            f"data {len(message)}\n{message}\n{parent}"
            f"M 644 inline parts/{number % FILES}.py\ndata {len(text)}\n{text}\n"
        )
        parent = ""
    Git(repo)("fast-import", "--quiet", stdin="".join(stream).encode())


def write_job(export, job):
    recorded, locks = trial_folder(RECORDED, RIGHT), []
    lock, result = (json.loads((recorded / name).read_text()) for name in ("lock.json", "result.json"))
    rollout = next(recorded.rglob("rollout-*"))
    for name, task in export.tasks.items():
        for effort in EFFORTS:
            agent = lock["agent"] | {"kwargs": {"reasoning_effort": effort}}
            locks.append(lock | {"task": {"name": name, "digest": task.digest}, "agent": agent})
            patch = (
                f"diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+{name}{effort}\n"
            )
            files = {
                "lock.json": json.dumps(locks[-1]),
                "result.json": json.dumps(result | {"id": str(uuid.uuid4()), "task_name": name}),
                "artifacts/result/patch.diff": patch,
                "artifacts/result/patch.sha256": hashlib.sha256(patch.encode()).hexdigest(),
                rollout.relative_to(recorded): rollout.read_text(),
            }
            for path, text in files.items():
                (file := job / f"{name}__{effort}" / path).parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text)
    (job / "lock.json").write_text(json.dumps({"trials": locks}))


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def measure(world, tasks):
    """Per 1,000 tasks: the CPU seconds of the controller and its git processes, and the megabytes written."""
    models = [f"{CHEAP}@{effort}" for effort in EFFORTS]
    commits = {"threads": [], "commits": [f"many~{tasks}..many"], "repo": str(world.repo)}
    preview = world.preview(**commits, models=models, test="true", cap_usd=10_000)
    batch = world.call("rehearse", key=preview.key).batch
    world.call("stop", batch=batch)
    world.finish(batch)
    controller, out = psutil.Process(world.controller_pid()), world.home / f"export-{tasks}"

    def timed(name, **arguments):
        before = sum(controller.cpu_times()[:4])
        return world.call(name, **arguments), sum(controller.cpu_times()[:4]) - before

    exported, export_seconds = timed("export", batch=batch, format="harbor", output=str(out))
    export_size = megabytes(out)
    write_job(read_export(world, exported.harbor), exported.harbor.job_folder)
    imported, import_seconds = timed("import", job_folder=str(exported.harbor.job_folder))
    assert imported.counts == {"done": 5 * tasks} and not imported.unpriced_trials
    figures = export_seconds, export_size, import_seconds, megabytes(world.state / "batches" / imported.batch)
    return [1000 * figure / tasks for figure in figures]


def main(tasks=1000):
    with scratch_world() as world:
        add_commits(world.repo, tasks)
        small, large = measure(world, tasks // 5), measure(world, tasks)
    names = [("Export, CPU", "s"), ("Export, disk", "MB"), ("Import, CPU", "s"), ("Import, disk", "MB")]
    for (name, unit), ours, baseline in zip(names, large, small, strict=True):
        report(f"{name} per 1,000 tasks, in {tasks:,} against {tasks // 5}", [ours], [baseline], 1.2, unit)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
