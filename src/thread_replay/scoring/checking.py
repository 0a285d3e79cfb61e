"""The life of a check: the test command on one result, and on the trees that it is measured against."""

import time
from dataclasses import dataclass, replace

from anyio import to_thread

from thread_replay.agents.codex.sandbox import run_sealed
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace, seal_of
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.base import digest
from thread_replay.records.files import read_record, write_record
from thread_replay.scoring.discovery import narrowed
from thread_replay.scoring.evidence import TESTS_FILE, Suite, SuiteResults, subjects
from thread_replay.scoring.suites import Execution, excused, hangs, read_suite
from thread_replay.scoring.versions import Versions, known_reference
from thread_replay.workspace.git import GitError


async def check(job: Job) -> None:
    [subject] = subjects(job.batch, job.spec)
    if job.batch.runs[subject].state != "done":
        job.skip("There is no finished result to test.")
        return
    assert job.task.test, "checks are planned only for tasks with a test command"
    versions = await Versions.of(job)
    tree = await to_thread.run_sync(versions.patched, job.batch.patch_path(subject))
    known = known_reference(job.task)
    reference_tree = await to_thread.run_sync(versions.patched, known.patch_path) if known else None
    tester = _Tester(job, versions, job.task.test)
    baseline = await tester.on(versions.baseline)
    reference = await tester.on(reference_tree) if reference_tree else None
    result, blameless = await tester.on(tree), excused(baseline, reference)
    checked = SuiteResults(
        result=read_suite(result, blameless),
        baseline=read_suite(baseline, blameless),
        reference=read_suite(reference, blameless) if reference else None,
    )
    if hangs(result, baseline, reference):
        checked.result.result = "failed"
    elif checked.result.result == checked.baseline.result == "failed":
        checked.result.note = "The suite fails on the baseline too."
    if reference_tree:
        checked.reference_tests, checked.reference_test_files = await tester.reference_tests(reference_tree, tree)
    job.save_output(TESTS_FILE, checked)


@dataclass(frozen=True)
class _Tester:
    job: Job
    versions: Versions
    command: str

    async def on(self, tree: str) -> Execution:
        """A command is run once on each distinct tree of a batch, by the first check that needs it."""
        task = self.job.task
        key = digest((tree, self.command, task.repo, task.subfolder, task.preparation))
        path = self.job.batch.work_folder / "suites" / f"{key}.json"
        async with self.job.context.locks[key]:
            if not path.exists():
                write_record(path, await self._execute(tree))
        return read_record(path, Execution)

    async def reference_tests(self, reference: str, result: str) -> tuple[Suite | None, list[str]]:
        """The reference's new tests on a result, and their files. They count only if the change is what passes them."""
        files = await to_thread.run_sync(self.versions.new_tests, reference)
        theirs = replace(self, command=narrowed(self.command, files, self.job.task.subfolder))

        async def on(tree: str) -> Suite:
            return read_suite(await theirs.on(await to_thread.run_sync(self.versions.with_tests_of, tree, reference)))

        if files and (await on(reference)).result == "passed" and (await on(self.versions.baseline)).result == "failed":
            return await on(result), files
        return None, []

    async def _execute(self, tree: str) -> Execution:
        job, minutes = self.job, self.job.context.settings.test_minutes
        try:
            # The setup runs outside the sandbox, so it must be over before any file that a model wrote is there.
            async with open_workspace(job, capture=False) as workspace:
                await to_thread.run_sync(self.versions.write, tree, workspace.root)
                seal = await seal_of(job, workspace)
                async with job.context.cores:
                    job.show(f"Testing: {self.command}")
                    began = time.monotonic()
                    finished = await run_sealed(job.caller, seal, self.command, minutes * 60, job.observe)
                    share = (time.monotonic() - began) / (minutes * 60)
        except (RunFailed, Refusal, GitError) as error:
            return Execution(problem=f"The tests could not be started: {error}")
        if finished.exit_code is None:
            problem = f"The tests took over {minutes:g} minutes (test_minutes)."
            return Execution(output=finished.output, problem=problem, share_of_limit=1)
        return Execution(exit_code=finished.exit_code, output=finished.output, share_of_limit=min(share, 0.99))
