"""Try tasks with no model: prepare each workspace, and run git and the tests there.

`MODE` rehearses a whole preview, as a batch of its own. A decision rehearses each task just before it pays for one.
"""

from anyio import to_thread

from thread_replay.agents.codex.sandbox import run_sealed
from thread_replay.api.comparisons import CompareRequest, RehearsalComparison, TaskSummary
from thread_replay.api.rehearsals import Rehearsed, RehearseRequest
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace, seal_of
from thread_replay.errors import Refusal, RunFailed
from thread_replay.planning.mode import Mode
from thread_replay.planning.planner import Planner
from thread_replay.records.base import Stored
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.records.wording import counted
from thread_replay.scoring.outputs import Suite
from thread_replay.scoring.tests import comparison
from thread_replay.scoring.tests.testing import Tester
from thread_replay.storage.batch import Batch

REHEARSAL = "rehearsal"
OUTPUT = "rehearsal.json"
GIT_SECONDS = 120
_USES_GIT = "git status --short && git log -1 --oneline && git commit --quiet --allow-empty --message=Rehearsal"


class Rehearsal(Stored):
    """What one task's rehearsal found, as stored in rehearsal.json."""

    result: Rehearsed
    output: str = ""


async def plan(request: RehearseRequest, planner: Planner) -> Plan:
    """Plan one free run for each task of a preview."""
    previewed = planner.store.previewed_plan(request.key)
    return Plan(
        mode=REHEARSAL,
        title=f"Rehearsal of {counted(len(previewed.tasks), 'task')}",
        tasks=previewed.tasks,
        runs=[RunSpec(kind=REHEARSAL, task=task.id, label="Rehearsal") for task in previewed.tasks],
        prices={},
        accounts=[],
        cap_usd=0,
        run_seconds=previewed.run_seconds,
        allowance_share=previewed.allowance_share,
        details={"key": request.key, "preview": previewed.model_dump(mode="json", exclude={"tasks"})},
    )


def rehearsed_plan(rehearsal: Plan) -> Plan:
    """The plan that was previewed. A rehearsal keeps it, because a preview expires."""
    if not isinstance(preview := rehearsal.details.get("preview"), dict):
        raise Refusal("This rehearsal did not keep its preview.", "Preview and rehearse again.")
    return Plan.model_validate({**preview, "tasks": rehearsal.tasks})


async def rehearse_in_batch(job: Job) -> None:
    """Rehearse a task of a decision. Where its workspace does not work, the run is skipped and the task passed over."""
    try:
        found = await _rehearse(job)
    except RunFailed as failure:
        if failure.kind not in ("setup", "workspace"):
            raise
        found = Rehearsed(task=job.task.id, works=False, problem=str(failure), remedy=_setup_remedy(job.task))
    if not found.works:
        job.skip(" ".join(filter(None, (found.problem, found.remedy))))


def _setup_remedy(task: Task) -> str:
    """The remedy for a setup that failed, which names the place that its command came from."""
    if task.preparation.command_was_typed:
        return "Correct the `setup` command that you typed on the page, under Set up."
    return 'Mend that, or give the repository a `setup` command in your settings. `setup = "none"` installs nothing.'


def passed_over(batch: Batch) -> dict[str, str]:
    """By task, why a decision passed it over after its rehearsal."""
    rehearsed = ((spec, run) for spec, run in batch.each(role="rehearsal") if run.started_at)
    return {spec.task: run.error or "" for spec, run in rehearsed if run.state == "skipped"}


async def perform(job: Job) -> None:
    """Rehearse one task. A workspace that cannot be prepared ends the run, as it would a model's."""
    await _rehearse(job)


async def _rehearse(job: Job) -> Rehearsed:
    async with open_workspace(job, capture=False) as workspace:
        seal = await seal_of(job, workspace)
        git = await run_sealed(job.caller, seal, _USES_GIT, GIT_SECONDS, job.observe)
    if git.exit_code != 0:
        raise RunFailed("sandbox", f"git does not work in the sandbox: {git.output.strip()[-300:]}")
    suite, works = await _tests(job)
    problem = " ".join(filter(None, (suite.note, *job.run.notes))) or None
    remedy = suite.remedy or ("If that matters, give the repository a `setup` command." if problem else None)
    result = Rehearsed(task=job.task.id, works=works, tests=suite.result, problem=problem, remedy=remedy)
    job.save_output(OUTPUT, Rehearsal(result=result, output=suite.output))
    return result


async def _tests(job: Job) -> tuple[Suite, bool]:
    """Run the baseline's suite. Returns its result, and whether a contender's could be believed."""
    if not job.task.test:
        return Suite(note="It has no test command, so only a review can judge it.", remedy="Give one as `test`."), True
    tester = await Tester.of(job, job.task.test)
    baseline = await tester.on(tester.versions.baseline)
    # A suite may fail on the baseline because the task is to mend that. Then the historical result passes it.
    reference = await tester.on(tester.reference) if tester.reference and baseline.exit_code else None
    found = comparison.compare(
        comparison.Runs(baseline, baseline, reference), rely_on_setup=job.task.preparation.is_needed
    )
    job.run.notes = list(dict.fromkeys(job.run.notes + baseline.notes))
    suite = found.result.model_copy(update={"result": found.baseline.result})
    if found.result.result == "passed" and not found.by_name:
        suite.remedy = "A `test` command that runs a common test runner tells more."
    elif found.result.result == "failed":
        mended = found.reference and found.reference.result == "passed"
        suite.note = None if mended else "The suite fails before any change."
        suite.remedy = (
            None if mended else "If it passes in your checkout, its output in the report shows what it lacks."
        )
    return suite, found.result.result is not None


async def compare(batch: Batch, request: CompareRequest) -> RehearsalComparison:
    """What a rehearsal has found so far, and what to do next."""
    task = batch.find_task(request.task) if request.task else None
    found = [each.result for each in await to_thread.run_sync(rehearsals, batch, task)]
    if not batch.ended:
        next_step = "Tasks appear here as they are done. Wait with status."
    elif all(each.works for each in found):
        next_step = f"It works. After the user's yes to its cap, start the preview's key {batch.plan.details['key']}."
    else:
        next_step = "Give the user each problem with its remedy. After a change, preview and rehearse again."
    tasks = [TaskSummary.of(batch.tasks[each.task]) for each in found]
    return RehearsalComparison(
        batch=batch.id, state=batch.record.state, rehearsal=found, tasks=tasks, next_step=next_step
    )


def rehearsals(batch: Batch, task: str | None = None) -> list[Rehearsal]:
    """The findings for each task whose rehearsal has ended. It reads files."""
    ended = ((spec, run) for spec, run in batch.each(task=task) if run.ended)
    return [batch.output(run.id, OUTPUT, Rehearsal) or _cut_short(batch.tasks[spec.task], run) for spec, run in ended]


def _cut_short(task: Task, run: Run) -> Rehearsal:
    remedies = {"setup": _setup_remedy(task), "sandbox": "Run `thread-replay doctor`."}
    remedy = remedies.get(run.failure or "", "Rehearse it again.")
    return Rehearsal(result=Rehearsed(task=task.id, works=False, problem=run.error, remedy=remedy))


MODE = Mode(RehearseRequest, plan, perform, compare, is_tryout=True)
