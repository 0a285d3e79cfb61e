"""Read a job's folder, and check that its tasks are those that were exported. No path is taken from its files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from thread_replay.errors import Refusal
from thread_replay.harbor.export_record import Export, export_of, export_path
from thread_replay.harbor.importing.formats import JobLock, TrialLock, TrialResult
from thread_replay.records.base import Record
from thread_replay.storage.files import first_problem, read_record
from thread_replay.text import as_text

R = TypeVar("R", bound=Record)
LARGEST_FILE = 256 * 2**20


@dataclass(frozen=True)
class TrialFolder:
    """A trial that Harbor has finished, well or badly."""

    path: Path
    lock: TrialLock
    result: TrialResult


@dataclass(frozen=True)
class JobFolder:
    export: Export
    planned: list[TrialLock]
    finished: list[TrialFolder]
    """In the order in which they started."""


def read_job(folder: Path, state: Path) -> JobFolder:
    folder = folder.resolve()
    if not folder.is_dir():
        raise Refusal(f"There is no folder {folder}.", "Give the folder of a Harbor job.")
    if not (folder / "lock.json").exists():
        near = [path.parent for pattern in ("*/lock.json", "jobs/*/lock.json") for path in folder.glob(pattern)]
        jobs = [path for path in near if (path / "job.log").exists()]
        remedy = f"Did you mean {jobs[0]}?" if jobs else "Give the folder that holds its trials, with all of its files."
        raise Refusal(f"{folder} is not a Harbor job: it has no lock.json.", remedy)
    if (folder / "trial.log").exists():
        raise Refusal(f"{folder} is one trial, not a job.", f"Import {folder.parent}.")
    planned = read_json(folder / "lock.json", JobLock).trials
    export = _export_behind(planned, state)
    for lock in planned:
        _check_unaltered(lock, export)
    found = (_finished_trial(path.parent, export) for path in sorted(folder.glob("*/result.json")))
    finished = {trial.result.id: trial for trial in found if trial}  # a copy of a trial is not a repeat
    if contenders := [lock for lock in planned if not lock.agent.is_a_probe]:  # or the answer itself would compete
        planned, finished = contenders, {name: t for name, t in finished.items() if not t.lock.agent.is_a_probe}
    if not finished:
        raise Refusal(f"No trial in {folder} has finished.", "Let Harbor run, and import it then.")
    return JobFolder(export, planned, sorted(finished.values(), key=lambda trial: str(trial.result.started_at)))


def read_file(path: Path) -> bytes:
    """Read a plain file below the job's resolved folder. One that is huge or behind a link is refused."""
    if path.resolve() != path:
        raise damaged(path, "it is reached through a link, which could lead to any file of yours")
    if not path.is_file():
        raise damaged(path, "it is not a plain file" if path.exists() else "it is missing")
    if path.stat().st_size > LARGEST_FILE:
        raise damaged(path, f"it is larger than {LARGEST_FILE // 2**20} MB")
    return path.read_bytes()


def read_json(path: Path, kind: type[R]) -> R:
    try:
        return kind.model_validate_json(as_text(read_file(path), "replace"))
    except ValidationError as error:
        raise damaged(path, first_problem(error)) from error


def damaged(path: Path, why: str) -> Refusal:
    remedy = "Nothing was imported. Copy the job again, or move a damaged trial's folder out of it to import the rest."
    return Refusal(f"{path} is damaged or was altered: {why}.", remedy)


def _export_behind(planned: Sequence[TrialLock], state: Path) -> Export:
    name = planned[0].task.name
    if (export := export_of(name)) is None:
        raise _foreign(name)
    if not export_path(state, export).exists():
        cause = f"The job's tasks come from export {export}, which the state folder {state} does not know."
        raise Refusal(cause, "Import it on the machine, and with the THREAD_REPLAY_HOME, that exported them.")
    found = read_record(export_path(state, export), Export)
    for task in found.plan.tasks:
        task.find_files_in(state / "blobs")
    return found


def _check_unaltered(lock: TrialLock, export: Export) -> None:
    name = lock.task.name
    if name not in export.tasks:
        raise _foreign(name)
    if lock.task.digest != export.tasks[name].digest:
        cause = f"The task {name} was altered after its export, so its trials may be of other work."
        raise Refusal(cause, "Run the folder as it was written. To change its image, set `setup` and export anew.")
    if lock.extra_instructions or lock.user_agent:
        cause = f"The job altered the prompts of {name}, with extra instructions or a simulated user."
        raise Refusal(cause, "Run it without those.")


def _foreign(name: str) -> Refusal:
    cause = f"The job has a foreign task, {name[:100]!r}: a job's tasks must all come from one export of Thread Replay."
    return Refusal(cause, "Run the job.json that `export --format harbor` writes.")


def _finished_trial(path: Path, export: Export) -> TrialFolder | None:
    result = read_json(path / "result.json", TrialResult)
    if result.finished_at is None:
        return None
    lock = read_json(path / "lock.json", TrialLock)
    _check_unaltered(lock, export)
    if result.task_name != lock.task.name:
        raise damaged(path / "result.json", "it names another task than the trial's lock.json")
    return TrialFolder(path, lock, result)
