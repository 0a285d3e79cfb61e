"""A job that the real Harbor ran on two sample threads, recorded so that imports can be tested without Harbor."""

import json
import re
import shutil

from tests.support.corpus import DATA, thread_id
from tests.support.world import CHEAP, DEAR
from thread_replay.harbor.export_record import Export, export_of, export_path
from thread_replay.storage.files import read_record

RECORDED = DATA / "harbor-job"
ONE_TURN, TWO_TURNS = thread_id("claude-person-commits"), thread_id("codex-legacy")
# The scripted model does what the effort stands for here.
RIGHT, WRONG, REFUSED, SLOW = f"{DEAR}@medium", f"{CHEAP}@medium", f"{CHEAP}@high", f"{CHEAP}@low"
_KEPT = ("lock.json", "*/lock.json", "*/result.json", "**/artifacts/result/*", "**/rollout-*.jsonl")
_ROWS = ("session_meta", "turn_context", "event_msg", "token_usage_record")
_VENDOR_TEXT = ("base_instructions", "collaboration_mode", "exception_traceback")


def export_rehearsal(world, folder):
    preview = world.preview(threads=[ONE_TURN, TWO_TURNS], models=[RIGHT, WRONG, REFUSED, SLOW], test=None)
    batch = world.call("stop", batch=world.call("rehearse", key=preview.key).batch).batch  # its plan is enough
    return world.call("export", batch=batch, format="harbor", output=str(folder)).harbor


def read_export(world, exported):
    name = json.loads((exported.job_folder.parents[1] / "job.json").read_text())["tasks"][0]["path"]
    return read_record(export_path(world.state, export_of(name.removeprefix("tasks/"))), Export)


def record(world, exported, places):
    """Keep what an import reads, with placeholders for the export's names, and `places` replaced."""
    swaps = {real: placeholder for placeholder, real in _placeholders(read_export(world, exported)).items()} | places
    shutil.rmtree(RECORDED, ignore_errors=True)
    for path in (path for pattern in _KEPT for path in exported.job_folder.glob(pattern)):
        text = path.read_text()
        if path.suffix == ".json":
            text = json.dumps(json.loads(text, object_hook=_without_vendor_text)) + "\n"
        elif path.suffix == ".jsonl":
            rows = (json.loads(line, object_hook=_without_vendor_text) for line in text.splitlines())
            text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows if _is_kept(row))
        _write(RECORDED, path.relative_to(exported.job_folder), text, swaps)


def restore(world, exported, target):
    """The recorded job, as if it had been run on this export."""
    swaps = _placeholders(read_export(world, exported))
    for path in filter(lambda path: path.is_file(), RECORDED.rglob("*")):
        _write(target, path.relative_to(RECORDED), path.read_text(), swaps)
    return target


def trial_folder(job, contender, number=1):
    for path in job.glob("*/lock.json"):
        lock = json.loads(path.read_text())
        agent = lock["agent"]
        label = f"{agent.get('model_name')}@{agent['kwargs'].get('reasoning_effort')}"
        if contender in (agent["name"], label.removeprefix("openai/")) and int(lock["task"]["name"][-4:]) == number:
            return path.parent
    raise LookupError(contender)


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def _placeholders(export):
    digests = {f"DIGEST-{name[-4:]}": each.digest for name, each in export.tasks.items()}
    return digests | {"EXPORT-ID": export.id}


def _write(folder, name, text, swaps):
    def swapped(text):
        return re.sub("|".join(map(re.escape, swaps)), lambda found: swaps[found[0]], text)

    path = folder / swapped(str(name))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(swapped(text))


def _without_vendor_text(fields):
    return {name: value for name, value in fields.items() if name not in _VENDOR_TEXT}


def _is_kept(row):
    return row["type"] in _ROWS or "_call" in row["payload"].get("type", "")
