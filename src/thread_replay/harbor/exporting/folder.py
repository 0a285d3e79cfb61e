"""Write an export's folder, whole or not at all: its tasks, and a job file with an agent for each contender."""

import json
import math
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from thread_replay.agents.registry import AGENTS
from thread_replay.api.harbor import HarborFolder
from thread_replay.errors import Refusal
from thread_replay.harbor.export_record import Export, ExportedTask, export_path, task_name
from thread_replay.harbor.exporting.snapshots import Snapshots
from thread_replay.harbor.exporting.tasks import harbor_digest, task_files
from thread_replay.records.agents import KNOWN_AGENTS
from thread_replay.records.base import new_id
from thread_replay.records.caller import Caller
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.usage import Price
from thread_replay.records.wording import counted
from thread_replay.records.work import trials_of
from thread_replay.replay.rehearsal import REHEARSAL, rehearsed_plan
from thread_replay.replay.sources import require_baselines
from thread_replay.settings import load_settings
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import write_record
from thread_replay.workspace.git.working_form import working_form_of

JOB_FILE = "job.json"
JOBS_FOLDER = "jobs"
BUDGET_FACTOR = 3
AT_ONCE = 8


def export_folder(batch: Batch, target: Path, caller: Caller) -> HarborFolder:
    """Export a batch to the new folder `target`, and say what was left out of it. It blocks."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise Refusal(f"{target} exists and is not an empty folder.", "Name a new folder: this one may hold results.")
    if not target.parent.is_dir():
        raise Refusal(f"There is no folder {target.parent}.", "Make it, or choose another `output`.")
    whole = _replay_plan(batch)
    export = Export(id=new_id(), plan=_exportable_part(whole))
    require_baselines(export.plan.tasks)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as parent:
        draft = Path(parent, "export")
        draft.mkdir(mode=0o700)
        left_out, masked = _write_tasks(export, draft, caller)
        (draft / JOB_FILE).write_text(json.dumps(_job_settings(export), indent=2) + "\n")
        write_record(export_path(batch.state_folder, export.id), export)
        draft.replace(target)
    work = export.plan.work
    return HarborFolder(
        tasks=len(export.tasks),
        trials=len(work),
        estimate_usd=sum(spec.estimate.usd for spec in work),
        budgets_usd={model.label: usd for model, usd in _budgets(work).items()},
        left_out=sorted(left_out),
        masked=sorted(masked),
        caveats=list(_caveats(whole, export.plan, batch)),
        command=f"cd {shlex.quote(str(target))} && HARBOR_TELEMETRY=0 harbor run --config {JOB_FILE}",
        job_folder=target / JOBS_FOLDER / f"replay-{export.id}",
    )


def _replay_plan(batch: Batch) -> Plan:
    plan = rehearsed_plan(batch.plan) if batch.plan.mode == REHEARSAL else batch.plan
    if plan.mode != "replay":
        cause = f"Batch {batch.id} holds a {plan.mode}, and only a replay can run on Harbor."
        raise Refusal(cause, "Export a replay, or the rehearsal of one.")
    if plan.details.get("follow_ups") == "adapted":
        cause = f"Batch {batch.id} has a simulated user, which cannot run on Harbor."
        raise Refusal(cause, "Preview with `follow_ups` as verbatim or first, and rehearse that.")
    return plan


def _exportable_part(plan: Plan) -> Plan:
    """The plan without variants, imported runs, and tasks with an image in a follow-up.

    Such an image may show the answer, and Harbor could not hold it back until its turn.
    """
    tasks = {task.id: task for task in plan.tasks if not any(prompt.images for prompt in task.prompts[1:])}
    if not tasks:
        raise Refusal("Each task has an image in a follow-up, which Harbor cannot send.", "Use `follow_ups` first.")
    work = [spec for spec in plan.work if spec.task in tasks and not spec.variant and not spec.is_imported]
    if not work:
        cause = "Each contender is a variant or was imported, and neither can be exported."
        raise Refusal(cause, "Preview with a plain model, and rehearse that.")
    return plan.model_copy(update={"tasks": list(tasks.values()), "runs": work, "inherited": []})


def _write_tasks(export: Export, folder: Path, caller: Caller) -> tuple[set[str], set[str]]:
    """Write each task, and add it to `export`. Returns the files that were left out, and those that were masked."""
    plan, snapshots, left_out, masked = export.plan, Snapshots(), set[str](), set[str]()
    seconds = {spec.task: plan.seconds_for(spec) for spec in plan.work}
    test_seconds = load_settings(caller.config_file).test_minutes * 60
    for number, task in enumerate(plan.tasks, 1):
        with working_form_of(task, caller.env) as form:
            snapshot = snapshots.take(task, form)
        name = task_name(export.id, number)
        files = task_files(task, snapshot, caller.home, seconds.get(task.id, plan.run_seconds), test_seconds)
        for path, content in files.items():
            file = folder / "tasks" / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            file.chmod(0o755 if file.suffix == ".sh" else 0o644)
        concealed = sorted(snapshot.left_out | snapshot.masked)
        export.tasks[name] = ExportedTask(task=task.id, digest=harbor_digest(files), concealed=concealed)
        left_out |= snapshot.left_out | set(task.preparation.included_files)
        masked |= snapshot.masked
    return left_out, masked


def _caveats(whole: Plan, part: Plan, batch: Batch) -> Iterator[str]:
    if variants := dict.fromkeys(spec.contender.label for spec in whole.work if spec.variant and spec.contender):
        yield f"Variants cannot be exported, so the job is without {', '.join(variants)}."
    if lost := len(whole.tasks) - len(part.tasks):
        yield f"The job is without {counted(lost, 'task')} with an image in a follow-up, which Harbor cannot send."
    if online := sum(task.preparation.network for task in part.tasks):
        yield f"The network is open for {counted(online, 'task')}, as previewed, so an agent could fetch the answer."
    if untested := sum(not task.test for task in part.tasks):
        yield f"There is no test command for {counted(untested, 'task')}, so Harbor will give no reward there."
    if batch.plan.mode == REHEARSAL and (failed := sum(run.state != "done" for run in batch.runs.values())):
        yield f"The rehearsal has not finished {counted(failed, 'task')}. Compare it before you pay for them."


def _budgets(work: Sequence[RunSpec]) -> dict[ModelChoice, float]:
    """Each model's budget for a trial, in whole dollars. Harbor has one for all tasks, so the dearest decides."""
    found: dict[ModelChoice, float] = {}
    for spec in work:
        if spec.model:
            found[spec.model] = max(found.get(spec.model, 1), math.ceil(BUDGET_FACTOR * spec.estimate.usd))
    return found


def _job_settings(export: Export) -> dict[str, object]:
    """The job file's content. Its paths are relative, so that the folder can be copied to another machine."""
    plan = export.plan
    return {
        "job_name": f"replay-{export.id}",
        "jobs_dir": JOBS_FOLDER,
        "n_attempts": max(trial.repeat for trial in trials_of(plan.work).values()),
        "n_concurrent_trials": AT_ONCE,
        "agents": [_agent(model, plan.prices[model.model], usd) for model, usd in _budgets(plan.work).items()],
        "tasks": [{"path": f"tasks/{name}"} for name in export.tasks],
    }


def _agent(model: ModelChoice, price: Price, budget_usd: float) -> dict[str, object]:
    agent = AGENTS[model.agent]
    return {
        "name": KNOWN_AGENTS[model.agent].on_harbor,
        "model_name": f"{agent.provider_on_harbor}/{model.name}",
        "resume_trajectory": True,
        "kwargs": agent.options_on_harbor(model, price, budget_usd) | {"disable_web_search": True},
    }
