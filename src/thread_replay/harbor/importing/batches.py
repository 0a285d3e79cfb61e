"""Store a job as a batch that has ended. Its runs count as inherited, so that no cap is charged with them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from thread_replay.engine.events import log_event
from thread_replay.engine.prices import PriceBook
from thread_replay.engine.states import natural_end
from thread_replay.harbor.importing.formats import AgentSettings
from thread_replay.harbor.importing.job_folder import JobFolder, TrialFolder, damaged
from thread_replay.harbor.importing.trials import ImportedRun, TaskFiles, imported_run, unfinished_run
from thread_replay.planning.planner import refuse_too_many
from thread_replay.records.agents import HOST_AGENT
from thread_replay.records.base import digest, new_id, now
from thread_replay.records.caller import Caller
from thread_replay.records.models import Contender, ModelChoice
from thread_replay.records.plans import TRIAL, Plan, RunSpec
from thread_replay.records.runs import BatchRecord
from thread_replay.records.wording import counted
from thread_replay.replay.design import Options
from thread_replay.replay.sources import require_baselines
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import write_bytes, write_record
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.git.working_form import working_form_of

TrialsByRun = dict[str, TrialFolder]


def key_of(job: JobFolder) -> str:
    """An import's key, which is the same for the same trials wherever their folder is."""
    return digest((job.export.id, len(job.planned), sorted(trial.result.id for trial in job.finished)))


def write_batch(job: JobFolder, state: Path, prices: PriceBook, caller: Caller) -> Batch:
    """Write a job's plan and runs to the state folder. It blocks, and the caller saves the batch's record."""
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


def _plan(job: JobFolder, prices: PriceBook) -> tuple[Plan, TrialsByRun]:
    """A plan with equally many runs for each contender and task, and the finished trial behind each that has one."""
    exported, contenders = job.export.plan, contenders_of(lock.agent for lock in job.planned)
    wanted = Counter((lock.task.name, digest(lock.agent)) for lock in job.planned)
    finished: defaultdict[tuple[str, str], list[TrialFolder]] = defaultdict(list)
    for trial in job.finished:
        finished[cell := (trial.lock.task.name, digest(trial.lock.agent))].append(trial)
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
                spec = RunSpec(kind=TRIAL, task=task, model=contender.model, variant=contender.variant)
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
    """The export's options, with every trial made and with the models under Harbor's names."""
    options = Options.of(exported)
    options.strategy = "all"
    options.usual = [model.label for model in models if model.local and model.local.label in options.usual]
    return options


def _runs(job: JobFolder, plan: Plan, made: TrialsByRun, prices: PriceBook, caller: Caller) -> Iterator[ImportedRun]:
    concealed = {each.task: each.concealed for each in job.export.tasks.values()}
    trials: defaultdict[str, TrialsByRun] = defaultdict(dict)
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


def contenders_of(agents: Iterable[AgentSettings]) -> dict[str, Contender]:
    """Each agent's contender, by the digest of its settings. Two that differ only in other settings are numbered."""
    alike: defaultdict[ModelChoice, list[str]] = defaultdict(list)
    for key, agent in {digest(agent): agent for agent in agents}.items():
        alike[_model_of(agent)].append(key)
    return {
        key: Contender(model=model, variant=f"settings-{number}" if len(keys) > 1 else None)
        for model, keys in alike.items()
        for number, key in enumerate(keys, 1)
    }


def _model_of(agent: AgentSettings) -> ModelChoice:
    effort = agent.options.get("reasoning_effort")
    return ModelChoice(
        agent=agent.ours or HOST_AGENT,
        name=(agent.model_name or "none").rpartition("/")[2],
        effort=effort if isinstance(effort, str) and effort.isalnum() else "default",
        harbor_agent=agent.program,
    )
