"""Brings files of older formats up to date as they are read. No other module knows an old shape.

A file is never rewritten for this, so one state folder may hold several formats. Format 1 has two shapes under one
number: an early one, and a later one with more fields and some new names.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from thread_replay.errors import Refusal
from thread_replay.records.base import FORMAT
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.work import work_digest
from thread_replay.storage.files import read_record

Json = dict[str, Any]
_OWN_FAULT = re.compile(
    r"^The (lens|validator|reviewer's ballot) |context[ _](length|window|size)|prompt is too long|output[ _]token",
    re.IGNORECASE,
)


def migrate(record: str, data: Json, path: Path) -> Json:
    """`data`, which was read from `path` for the record class of that name, in today's shape."""
    if record == "StateIndex":
        _index(data, path.parent)
    elif step := _FROM_FORMAT_1.get(record):
        step(data)
    if record == "Plan" and any(spec.get("failed_before") for spec in data["runs"]):
        _excuse_first_tries(data, next(each for each in path.parents if each.name in ("batches", "previews")).parent)
    return data | {"format": FORMAT}


def _index(index: Json, state: Path) -> None:
    batches = index.get("batches", {})
    for batch in batches.values():  # oldest first
        batch["work"] = None
        _builds_on(batch)
        with suppress(Refusal):  # a damaged batch is refused when it is opened
            plan = read_record(state / "batches" / batch["id"] / "plan.json", Plan)
            batch["work"] = work_digest(plan)
            batch["builds_on"] = batch["builds_on"] and batch["builds_on"] | {"kind": _kind(plan)}
        if batch["builds_on"]:
            earlier = batch["builds_on"]["batch"]
            batch["origin"] = batches.get(earlier, {}).get("origin") or earlier


def _kind(plan: Plan) -> str:
    return plan.builds_on.kind if plan.builds_on else "retry"


def _builds_on(data: Json, extension: str = "addition") -> None:
    retried, extended = data.pop("retry_of", None), data.pop("extends", None)
    earlier = retried or extended
    data["builds_on"] = {"batch": earlier, "kind": "retry" if retried else extension} if earlier else None


def _plan(plan: Json) -> None:
    looks = {spec["id"] for spec in plan["runs"] if spec["role"] == "decision"}  # runs that only looked at results
    plan["runs"] = [spec for spec in plan["runs"] if spec["id"] not in looks]
    plan["inherited"] = [run for run in plan.get("inherited", []) if run not in looks]
    for spec in plan["runs"]:
        _spec(spec)
        spec["after"] = [run for run in spec.get("after", []) if run not in looks]
    for task in (*plan.get("tasks", []), *plan.get("skipped_tasks", [])):
        _task(task)
    inherited = set(plan.get("inherited", []))
    adds_work = any(spec["role"] == "work" and spec["id"] not in inherited for spec in plan["runs"])
    _builds_on(plan, "addition" if adds_work else "rescore")
    briefing = ("summary", "receives", "follow_ups", "shared_runs", "likely_usd")
    plan["briefing"] = {name: plan[name] for name in briefing if name in plan}
    plan["briefing"]["caveats"] = [{"code": "stored", "text": text} for text in plan.get("caveats", [])]
    details = plan["details"]
    if plan["mode"] == "replay":
        details.setdefault("reviewer", next((s["model"] for s in plan["runs"] if s["role"] == "review"), None))
        if details.get("usual") is None:  # at first every control counted as what the person uses
            controls = (RunSpec.model_validate(spec) for spec in plan["runs"] if spec["details"].get("control"))
            details["usual"] = list(dict.fromkeys(spec.contender.label for spec in controls if spec.contender))
    if "preview" in details:  # a rehearsal's
        _plan(details["preview"])
    plan["format"] = FORMAT


def _spec(spec: Json) -> None:
    if spec["role"] == "check":
        spec["role"] = "tests"
    if measured := re.fullmatch(r"(.*), corrected by (\d+) finished runs?", spec["estimate"]["explanation"]):
        spec["estimate"] |= {"explanation": measured[1], "samples": int(measured[2])}


def _task(task: Json) -> None:
    """Give a task's checks their codes. They were grouped by their topic, or else by their words up to a colon."""
    for check in task.get("checks", []):
        _rename(check, message="text")
        check["rank"] = check.get("rank") or {"blocked": "unfit", "caveat": "verdict", "ok": "minor"}[check["level"]]
        check["topic"] = (check.get("topic") or check["text"].partition(": ")[0]).removesuffix(".")
        check["code"] = f"stored: {check['topic']}"


def _run(run: Json) -> None:
    """Tell the provider's failures from the model's. "model" stood for any error that was not listed."""
    if run.get("failure") == "model" and not _OWN_FAULT.search(run.get("error") or ""):
        run["failure"] = "provider"
    run["saw_decrypted"] = True


def _excuse_first_tries(plan: Json, state: Path) -> None:
    """Forget the first tries that failed by the provider's fault. Only the earlier batches tell which those were."""
    excused: dict[str, tuple[Json, float]] = {}
    earlier = plan["builds_on"] and plan["builds_on"]["batch"]
    with suppress(OSError, ValueError, Refusal):  # a batch was deleted, or is damaged
        while earlier:
            stored = json.loads((state / "batches" / earlier / "plan.json").read_bytes())
            for spec in stored["runs"]:
                path = state / "batches" / earlier / "runs" / spec["id"] / "run.json"
                if path.exists() and (run := read_record(path, Run)).failure == "provider":
                    excused[run.id] = spec, run.spend.charged_usd
            earlier = stored.get("retry_of") or stored.get("extends")
    for spec in plan["runs"]:
        excused.pop(spec["id"], None)  # it was taken over, and not made again
    for first, usd in excused.values():
        alike = (spec for spec in plan["runs"] if all(spec[key] == first[key] for key in ("task", "model", "variant")))
        if tries := next((spec["failed_before"] for spec in alike if usd in spec["failed_before"]), None):
            tries.remove(usd)


def _description(description: Json) -> None:
    _spec(description["spec"])
    _task(description["task"])


def _workspace(workspace: Json) -> None:
    """Give a workspace its slot. At first a run worked within its own folder."""
    workspace["slot"] = workspace.get("slot") or f"{workspace['folder']}/open"


def _team(team: Json) -> None:
    _rename(team, review_folder="leader_folder", review="leader_workspace")
    if team.get("leader_workspace"):
        _workspace(team["leader_workspace"])
    for worker in team["workers"]:
        _rename(worker, has_desk="has_workspace")


def _draft(node: Json) -> None:
    """Key a thread's edited prompts by turn. They were a list."""
    for name, value in node.items():
        if name == "prompts" and isinstance(value, list):
            node[name] = {str(turn): text for turn, text in enumerate(value)}
        elif isinstance(value, dict):
            _draft(value)


def _rename(data: Json, **names: str) -> None:
    data.update({new: data.pop(old) for old, new in names.items() if old in data})


_FROM_FORMAT_1: dict[str, Callable[[Json], None]] = {
    "Plan": _plan,
    "Export": lambda export: _plan(export["plan"]),
    "Run": _run,
    "RunDescription": _description,
    "Workspace": _workspace,
    "TeamRecord": _team,
    "SavedDraft": _draft,
}
