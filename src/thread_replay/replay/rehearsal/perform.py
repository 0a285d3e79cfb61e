"""The life of one task's rehearsal."""

from thread_replay.agents.codex.sandbox import run_sealed
from thread_replay.api.rehearsals import Rehearsed
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace, seal_of
from thread_replay.errors import RunFailed
from thread_replay.records.base import Stored
from thread_replay.records.tasks import Task
from thread_replay.scoring.evidence import Suite
from thread_replay.scoring.tests.comparison import Runs, compare
from thread_replay.scoring.tests.testing import Tester
from thread_replay.storage.batch import Batch

OUTPUT = "rehearsal.json"
GIT_SECONDS = 120
_USES_GIT = "git status --short && git log -1 --oneline && git commit --quiet --allow-empty --message=Rehearsal"


class Rehearsal(Stored):
    """rehearsal.json."""

    result: Rehearsed
    output: str = ""


async def perform(job: Job) -> None:
    """Rehearse one task. A workspace that cannot be prepared ends the run, as it would a model's."""
    await _rehearse(job)


async def rehearse_in_batch(job: Job) -> None:
    """Rehearse a task of a decision. Where its workspace does not work, the run is skipped and the task passed over."""
    try:
        found = await _rehearse(job)
    except RunFailed as failure:
        if failure.kind not in ("setup", "workspace"):
            raise
        found = Rehearsed(task=job.task.id, works=False, problem=str(failure), remedy=mend_the_setup(job.task))
    if not found.works:
        job.skip(" ".join(filter(None, (found.problem, found.remedy))))


def mend_the_setup(task: Task) -> str:
    """The remedy for a setup that failed, which names the place that its command came from."""
    if task.preparation.command_was_typed:
        return "Correct the `setup` command that you typed on the page, under Set up."
    return 'Mend that, or give the repository a `setup` command in your settings. `setup = "none"` installs nothing.'


def passed_over(batch: Batch) -> dict[str, str]:
    """By task, why a decision passed it over after its rehearsal."""
    rehearsed = ((spec, run) for spec, run in batch.each(role="rehearsal") if run.started_at)
    return {spec.task: run.error or "" for spec, run in rehearsed if run.state == "skipped"}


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
    """The baseline's suite, and whether a result's could be believed."""
    if not job.task.test:
        return Suite(note="It has no test command, so only a review can judge it.", remedy="Give one as `test`."), True
    tester = await Tester.of(job, job.task.test)
    baseline = await tester.on(tester.versions.baseline)
    # A suite may fail on the baseline because the task is to mend that. Then the historical result passes it.
    reference = await tester.on(tester.reference) if tester.reference and baseline.exit_code else None
    found = compare(Runs(baseline, baseline, reference), rely_on_setup=job.task.preparation.is_needed)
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
