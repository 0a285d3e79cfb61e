"""The life of a check: the test command on one result, and on the trees that it is measured against."""

from anyio import to_thread

from thread_replay.agents.codex.sandbox import run_sealed
from thread_replay.engine.job import Job
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.base import digest
from thread_replay.records.files import read_record, write_record
from thread_replay.scoring.evidence import TESTS_FILE, Checked, subjects
from thread_replay.scoring.suites import Execution, excused, read_result, read_suite
from thread_replay.scoring.versions import Versions, known_reference
from thread_replay.workspace.git import GitError


async def check(job: Job) -> None:
    [subject] = subjects(job.batch, job.spec)
    if job.batch.runs[subject].state != "done":
        job.skip("There is no finished result to test.")
        return
    versions = await Versions.of(job)
    tree = await to_thread.run_sync(versions.patched, job.batch.patch_path(subject))
    known = known_reference(job.task)
    reference_tree = await to_thread.run_sync(versions.patched, known.patch_path) if known else None
    baseline = await _once(job, versions, versions.baseline)
    reference = await _once(job, versions, reference_tree) if reference_tree else None
    checked = Checked(
        result=read_result(await _once(job, versions, tree), baseline, reference),
        baseline=read_suite(baseline, excused(baseline, reference)),
        reference=reference and read_suite(reference, reference.obstacles),
    )
    if reference_tree and checked.reference and checked.reference.result == "passed":
        await _try_reference_tests(job, versions, reference_tree, tree, checked)
    job.save_output(TESTS_FILE, checked)


async def _try_reference_tests(job: Job, versions: Versions, reference: str, result: str, checked: Checked) -> None:
    """They say something about a result only if they fail without the change."""

    async def on(tree: str) -> Execution:
        return await _once(job, versions, await to_thread.run_sync(versions.with_tests_of, tree, reference))

    files = await to_thread.run_sync(versions.new_tests, reference)
    if files and read_suite(await on(versions.baseline)).result == "failed":
        checked.reference_tests, checked.reference_test_files = read_suite(await on(result)), files


async def _once(job: Job, versions: Versions, tree: str) -> Execution:
    """Each distinct tree is tested once in a batch, by the first check that needs it."""
    task = job.task
    key = digest((tree, task.test, task.repo, task.subfolder, task.preparation))
    path = job.batch.work_folder / "suites" / f"{key}.json"
    async with job.site.locks[key]:
        if not path.exists():
            write_record(path, await _execute(job, versions, tree))
    return read_record(path, Execution)


async def _execute(job: Job, versions: Versions, tree: str) -> Execution:
    assert job.task.test, "checks are planned only for tasks with a test command"
    minutes = job.site.settings.test_minutes
    try:
        # The setup runs outside the sandbox, so it must be over before any file that a model wrote is there.
        async with job.workspace(capture=False) as workspace:
            await to_thread.run_sync(versions.write, tree, workspace.root)
            seal = await job.seal(workspace)
            async with job.site.cores:
                job.show(f"Testing: {job.task.test}")
                finished = await run_sealed(job.caller, seal, job.task.test, minutes * 60, job.observe)
    except (RunFailed, Refusal, GitError) as error:
        return Execution(problem=f"The tests could not be started: {error}")
    if finished.exit_code is None:
        return Execution(output=finished.output, problem=f"The tests took over {minutes:g} minutes (test_minutes).")
    return Execution(exit_code=finished.exit_code, output=finished.output)
