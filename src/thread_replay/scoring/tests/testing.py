"""The life of a test run: the test command on one result, and on the trees that it is measured against."""

from dataclasses import replace

from anyio import to_thread

from thread_replay.engine.job import Job
from thread_replay.scoring.evidence import TESTS_FILE, Suite, subjects
from thread_replay.scoring.tests.discovery import narrowed
from thread_replay.scoring.tests.suites import read_suite, read_suites
from thread_replay.scoring.tests.tester import Tester
from thread_replay.scoring.tests.weakening import is_test


async def run_tests(job: Job) -> None:
    [subject] = subjects(job.batch, job.spec)
    if job.batch.runs[subject].state != "done":
        job.skip("There is no finished result to test.")
        return
    assert job.task.test, "test runs are planned only for tasks with a test command"
    tester = await Tester.of(job, job.task.test)
    tree = await to_thread.run_sync(tester.versions.patched, job.batch.patch_path(subject))
    baseline = await tester.on(tester.versions.baseline)
    reference = await tester.on(tester.reference) if tester.reference else None
    new_tests = any(map(is_test, job.batch.runs[subject].files))
    result, rely_on_setup = await tester.on(tree), job.task.preparation.is_needed
    found = read_suites(result, baseline, reference, rely_on_setup=rely_on_setup, new_tests=new_tests)
    if tester.reference:
        found.reference_tests, found.reference_test_files = await _reference_tests(tester, tester.reference, tree)
    job.save_output(TESTS_FILE, found)


async def _reference_tests(tester: Tester, reference: str, result: str) -> tuple[Suite | None, list[str]]:
    """The reference's new tests on a result, and their files. They count only if the change is what passes them."""
    versions = tester.versions
    files = await to_thread.run_sync(versions.new_tests, reference)
    theirs = replace(tester, command=narrowed(tester.command, files, tester.job.task.subfolder))

    async def on(tree: str) -> Suite:
        return read_suite(await theirs.on(await to_thread.run_sync(versions.with_tests_of, tree, reference)))

    if files and (await on(reference)).result == "passed" and (await on(versions.baseline)).result == "failed":
        return await on(result), files
    return None, []
