"""Lay out a job as a batch that has ended. Its runs count as inherited, so that no cap is charged with them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from thread_replay.engine.events import log_event
from thread_replay.engine.prices import PriceBook
from thread_replay.engine.states import natural_end
from thread_replay.harbor.importing.contenders import contenders_of, settings_key
from thread_replay.harbor.importing.job_folder import JobFolder, TrialFolder, damaged
from thread_replay.harbor.importing.trials import ImportedRun, TaskFiles, imported_run, unfinished_run
from thread_replay.planning.planner import counted, refuse_too_many
from thread_replay.records.base import digest, new_id, now
from thread_replay.records.caller import Caller
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import BatchRecord
from thread_replay.replay.design import Options
from thread_replay.replay.sources import require_baselines
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import write_bytes, write_record
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.git.working_form import working_form_of

Made = dict[str, TrialFolder]
"""The trial behind each run, by the run's id."""


def key_of(job: JobFolder) -> str:
    """The same for the same trials, wherever their folder is."""
    return digest((job.export.id, len(job.planned), sorted(trial.result.id for trial in job.finished)))


def lay_out(job: JobFolder, state: Path, prices: PriceBook, caller: Caller) -> Batch:
    """It blocks, and the batch exists only once its record is saved."""
    plan, made = _plan(job, prices)
    require_baselines(plan.tasks)
    repos = sorted({task.repo for task in plan.tasks if task.repo})
    record = BatchRecord(id=new_id(), key=key_of(job), mode=plan.mode, title=plan.title, cap_usd=0, repos=repos)
    batch = Batch(record, plan, state)
    try:
        for imported in _runs(job, plan, made, prices, caller):
            _save(batch, imported)
        write_record(batch.folder / "plan.json", plan)
    except BaseException:
        remove_folder(batch.folder)
        raise
    record.state, record.ended_at = natural_end(batch.each()), now()
    return batch


def _plan(job: JobFolder, prices: PriceBook) -> tuple[Plan, Made]:
    """Each contender gets as many runs of each task, whatever the job has got to."""
    exported, contenders = job.export.plan, contenders_of(lock.agent for lock in job.planned)
    wanted = Counter((lock.task.name, settings_key(lock.agent)) for lock in job.planned)
    finished: defaultdict[tuple[str, str], list[TrialFolder]] = defaultdict(list)
    for trial in job.finished:
        finished[cell := (trial.lock.task.name, settings_key(trial.lock.agent))].append(trial)
        if len(finished[cell]) > wanted[cell]:
            raise damaged(trial.path, "it is not among the trials in the job's lock.json")
    names, repeats = {name for name, _ in wanted}, max(wanted.values())
    refuse_too_many(len(names) * len(contenders) * repeats)
    ids = {name: each.task for name, each in job.export.tasks.items() if name in names}
    controls = {(spec.task, spec.model.model) for spec in exported.work if spec.model and spec.details.get("control")}
    runs, made = [], {}
    for name, task in ids.items():
        for repeat in range(repeats):
            for key, contender in contenders.items():
                spec = RunSpec(kind="task", task=task, model=contender.model, variant=contender.variant)
                local = contender.model.local
                spec.details["control"] = local is not None and (task, local.model) in controls
                runs.append(spec)
                if repeat < len(finished[name, key]):
                    made[spec.id] = finished[name, key][repeat]
    models, kept = [each.model for each in contenders.values()], set(ids.values())
    plan = Plan(
        mode="replay",
        title=f"{counted(len(ids), 'task')} on {counted(len(contenders), 'model')}, from Harbor",
        tasks=[task for task in exported.tasks if task.id in kept],
        skipped_tasks=exported.skipped_tasks,
        runs=runs,
        inherited=[spec.id for spec in runs],
        prices={model.model: price for model in models if (price := prices.get(model.name))},
        accounts=[],
        cap_usd=0,
        run_seconds=exported.run_seconds,
        allowance_share=exported.allowance_share,
        recent_spend=exported.recent_spend,
        details=_options(exported, models).model_dump(mode="json"),
    )
    return plan, made


def _options(exported: Plan, models: list[ModelChoice]) -> Options:
    """As previewed, but Harbor makes every trial, and names the models in its own way."""
    options = Options.of(exported)
    options.strategy = "all"
    if (usual := options.usual) is not None:
        options.usual = [model.label for model in models if model.local and model.local.label in usual]
    return options


def _runs(job: JobFolder, plan: Plan, made: Made, prices: PriceBook, caller: Caller) -> Iterator[ImportedRun]:
    concealed = {each.task: each.concealed for each in job.export.tasks.values()}
    trials: defaultdict[str, Made] = defaultdict(dict)
    for spec in plan.runs:
        if spec.id in made:
            trials[spec.task][spec.id] = made[spec.id]
        else:
            yield unfinished_run(spec.id)
    for task in (task for task in plan.tasks if task.id in trials):
        with working_form_of(task, caller.env) as form:
            files = TaskFiles(form.trees, form.tree(form.baseline), concealed[task.id])
            yield from (imported_run(run, trial, task, files, prices) for run, trial in trials[task.id].items())


def _save(batch: Batch, imported: ImportedRun) -> None:
    run, folder = imported.run, batch.run_folder(imported.run.id)
    batch.runs[run.id] = run
    write_record(folder / "run.json", run)
    if imported.patch is not None:
        write_bytes(folder / "patch.diff", imported.patch)
    for event in imported.events:
        log_event(folder, event)
