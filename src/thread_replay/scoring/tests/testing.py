"""The life of a test run: the test command on one result, and on the trees that it is measured against."""

from __future__ import annotations

import shutil
import time
from dataclasses import dataclass, field, replace

from anyio import to_thread

from thread_replay.agents.codex.sandbox import run_sealed
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace, preparer_of, seal_of
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.base import digest
from thread_replay.records.outcomes import known_reference
from thread_replay.scoring.outputs import TESTS_FILE, Suite, subjects
from thread_replay.scoring.tests.comparison import Runs, compare, is_contested, read_reference_tests, reference_tests
from thread_replay.scoring.tests.discovery import is_runnable, narrowed
from thread_replay.scoring.tests.old_tests import edited_tests, with_old_tests, with_untouched_tests
from thread_replay.scoring.tests.runners import ReportHooks
from thread_replay.scoring.tests.suites import EXHAUSTED, Execution, best_of, stops_early
from thread_replay.scoring.tests.weakening import is_test
from thread_replay.scoring.versions import Versions
from thread_replay.storage.files import read_record, write_record
from thread_replay.workspace.dependencies.discovery import project_of
from thread_replay.workspace.dependencies.files import Files
from thread_replay.workspace.dependencies.project import Project
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.sandbox.seal import Seal

NEARLY_FULL = 2**30
"""With fewer bytes free, a suite that says it has no room is believed."""


@dataclass(frozen=True)
class _ReferenceTests:
    """How a result does in the reference's new tests."""

    suite: Suite | None = None
    files: list[str] = field(default_factory=list)
    all_pass: bool = False
    """The older tests in those files pass too, as far as they do on the reference."""


async def run_tests(job: Job) -> None:
    """Test one result beside the baseline and the reference, twice if a failure could decide, and store that."""
    [subject] = subjects(job.batch, job.spec)
    if job.batch.runs[subject].state != "done":
        job.skip("There is no finished result to test.")
        return
    assert job.task.test, "test runs are planned only for tasks with a test command"
    tester = await Tester.of(job, job.task.test)
    tree = await to_thread.run_sync(tester.versions.patched, job.batch.patch_path(subject))
    rely_on_setup, new_tests = job.task.preparation.is_needed, any(map(is_test, job.batch.runs[subject].files))
    runs = await _runs(tester, tree)
    theirs = await _reference_tests(tester, tree, runs)
    look_closer = await _may_hide_a_failure(tester, tree, theirs.files if theirs.all_pass else [])
    runs = await _with_old_tests(tester, tree, runs, look_closer)
    found = compare(runs, rely_on_setup=rely_on_setup, new_tests=new_tests)
    if is_contested(found, runs):
        twice = replace(tester, tries=2)
        runs = await _with_old_tests(twice, tree, await _runs(twice, tree), look_closer)
        found = compare(runs, rely_on_setup=rely_on_setup, new_tests=new_tests)
        theirs = await _reference_tests(tester, tree, runs)  # now without the flaky ones
    found.reference_tests, found.reference_test_files = theirs.suite, theirs.files
    job.save_output(TESTS_FILE, found)


async def _runs(tester: Tester, tree: str) -> Runs:
    """Run the suite on the baseline, the reference and the result.

    The reference, or else the baseline, gets every try even if it passes. That shows that the machine still works.
    """
    baseline = await tester.on(tester.versions.baseline, until_it_passes=bool(tester.reference))
    reference = await tester.on(tester.reference) if tester.reference else None
    return Runs(await tester.on(tree), baseline, reference)


async def _reference_tests(tester: Tester, tree: str, runs: Runs) -> _ReferenceTests:
    """Run the reference's new tests on a result. They count only if the change is what passes them."""
    versions, reference = tester.versions, tester.reference
    if not (reference and (files := await to_thread.run_sync(versions.new_tests, reference))):
        return _ReferenceTests()

    async def on(code: str, tries: int = 1) -> Execution:
        mixed = await to_thread.run_sync(versions.with_tests_of, code, reference)
        return await replace(tester.only(files), tries=tries).on(mixed)

    standard = await on(reference)
    if standard.exit_code != 0 and not standard.passed:
        return _ReferenceTests()
    if (telling := reference_tests(standard, await on(versions.baseline))) is None:
        return _ReferenceTests()
    result = await on(tree)
    if result.failed & telling:
        result = await on(tree, tries=2)
    suite = read_reference_tests(result, standard, telling, runs)
    return _ReferenceTests(suite, files, all_pass=suite.result == "passed" and standard.passed <= result.passed)


async def _may_hide_a_failure(tester: Tester, tree: str, passed_files: list[str]) -> bool:
    """Whether a result edited tests, and the cheapest check does not clear it.

    `passed_files` are the reference's test files, if the result's code passes them.
    """
    edited = await to_thread.run_sync(edited_tests, tester.versions, tree, tester.reference)
    ran_whole = bool(passed_files) and tester.only(passed_files).command == tester.command
    if all(path in passed_files or (ran_whole and is_test(path)) for path in edited):
        return False
    quick = tester.only(edited) if all(is_runnable(tester.command, path) for path in edited) else tester
    old = await quick.on(await tester.with_old_tests(tree))
    return old.exit_code != 0 or bool(old.failed)


async def _with_old_tests(tester: Tester, tree: str, runs: Runs, look_closer: bool) -> Runs:
    """Add runs of the baseline's own tests where they could tell more. While nothing fails, they cannot."""

    async def on(code: str) -> Execution:
        return await tester.on(await tester.with_old_tests(code), until_it_passes=True)

    if tree == tester.reference or runs.result.exit_code is None:
        return runs
    look_closer = look_closer or bool(runs.result.exit_code and not runs.result.ran)
    never_loaded = runs.baseline.stopped_short(runs.standard.ran) and bool(runs.standard.ran)
    if tester.reference and (look_closer or never_loaded or runs.due - runs.result.ran):
        runs = replace(runs, old_on_reference=await on(tester.reference))
    if look_closer or runs.due - runs.result.ran:
        runs = replace(runs, old_on_result=await on(tree))
    if look_closer and tester.reference and runs.old_on_reference and runs.due - runs.old_on_reference.ran:
        mixed = await to_thread.run_sync(with_untouched_tests, tester.versions, tree, tester.reference)
        runs = replace(runs, untouched_on_result=await tester.on(mixed, until_it_passes=True))
    return runs


@dataclass(frozen=True)
class Tester:
    """Runs a command on a task's trees, in the workspace and the environment that an agent would have."""

    job: Job
    versions: Versions
    reference: str | None
    command: str
    tries: int = 1

    @classmethod
    async def of(cls, job: Job, command: str) -> Tester:
        versions, known = await Versions.of(job), known_reference(job.task)
        reference = await to_thread.run_sync(versions.patched, known.patch_path) if known else None
        return cls(job, versions, reference, command)

    def only(self, files: list[str]) -> Tester:
        """A tester for just these test files, where the command can be given files."""
        return replace(self, command=narrowed(self.command, files, self.job.task.subfolder))

    async def with_old_tests(self, tree: str) -> str:
        return await to_thread.run_sync(with_old_tests, self.versions, tree, self.reference)

    async def on(self, tree: str, *, until_it_passes: bool = False) -> Execution:
        """Run the command on a tree up to `tries` times, and merge the runs."""
        source = await to_thread.run_sync(self._dependencies_for, tree)
        best = await self._once(tree, source, 0)
        for attempt in range(1, self.tries):
            if not (until_it_passes and best.exit_code == 0):
                best = best_of(best, await self._once(tree, source, attempt))
        return best

    async def _once(self, tree: str, source: str, attempt: int) -> Execution:
        """Make one attempt on a tree, unless another run of the batch has made it."""
        task = self.job.task
        key = digest((tree, source, attempt, self.command, task.repo, task.subfolder, task.preparation))
        path = self.job.batch.work_folder / "suites" / f"{key}.json"
        async with self.job.context.locks[key]:
            if not path.exists():
                execution = await self._execute(tree, source)
                if tree != source:
                    await to_thread.run_sync(self._note_differences, execution, tree, source)
                await to_thread.run_sync(write_record, path, execution)
        return await to_thread.run_sync(read_record, path, Execution)

    def _dependencies_for(self, tree: str) -> str:
        """The tree whose dependencies `tree` gets: the baseline or the reference. Nothing is fetched for a model."""
        baseline = self.versions.baseline
        if tree == baseline or not (self.reference and self.job.task.preparation.infers):
            return baseline
        before = _inputs(self._projects_in(baseline))
        both_changed = all(_inputs(self._projects_in(each)) != before for each in (tree, self.reference))
        return self.reference if both_changed else baseline

    def _note_differences(self, execution: Execution, tree: str, source: str) -> None:
        """Record how the dependencies that `tree` asks for differ from those of `source`, which it got."""
        wanted, got = self._projects_in(tree), self._projects_in(source)
        execution.other_dependencies = _inputs(wanted) != _inputs(got)
        changed = (
            own.installed_files.items() ^ other.installed_files.items() for own, other in zip(wanted, got, strict=True)
        )
        execution.stale_copies = sorted({path for files in changed for path, _ in files})

    def _projects_in(self, tree: str) -> list[Project]:
        recorded = self.job.task.preparation.projects
        if not recorded:
            return []
        files = Files(self.versions.trees.git, tree)
        return [project_of(project, files) for project in recorded]

    async def _execute(self, tree: str, dependencies_of: str) -> Execution:
        """One run, in a fresh workspace."""
        job = self.job
        try:
            async with open_workspace(job, setup=False, capture=False) as workspace:
                # A setup runs outside the sandbox, so it must be over before any file that a model wrote is there.
                preparer = preparer_of(job, workspace)
                await preparer.bring_dependencies(self.versions.trees, dependencies_of)
                await to_thread.run_sync(self.versions.write, tree, workspace.root)
                seal = await seal_of(job, workspace)
                async with job.context.cores:
                    await preparer.build()
                    execution = await self._run(seal)
                    if execution.exit_code and await preparer.make_missing_output(execution.text):
                        execution = await self._run(seal)
        except (RunFailed, Refusal, GitError, PermissionError) as error:
            return Execution(problem=f"The tests could not be started: {error}")
        return execution.model_copy(update={"notes": preparer.notes})

    async def _run(self, seal: Seal) -> Execution:
        """Run the command with the hooks that have its tests reported, or without them if it refuses those."""
        workspace = seal.workspace
        hooks = await to_thread.run_sync(ReportHooks.install, workspace.slot)
        execution = await self._run_sealed(seal, hooks.around(self.command))
        if execution.exit_code is None:
            return execution
        execution.tests = await to_thread.run_sync(hooks.read, workspace.root)
        if execution.exit_code and execution.tests is None and hooks.were_refused(execution.text):
            execution = await self._run_sealed(seal, self.command)
        if execution.exit_code and EXHAUSTED.search(execution.text) and _is_nearly_full(seal):
            return Execution(output=execution.output, problem="The disk filled up while the tests ran.")
        execution.stops_early = stops_early(self.command, execution.text)
        return execution

    async def _run_sealed(self, seal: Seal, script: str) -> Execution:
        job, minutes, began = self.job, self.job.context.settings.test_minutes, time.monotonic()
        job.show(f"Testing: {self.command}")
        finished = await run_sealed(job.caller, seal, script, minutes * 60, job.observe)
        share = (time.monotonic() - began) / (minutes * 60)
        if finished.exit_code is None:
            problem = f"The tests took over {minutes:g} minutes (test_minutes)."
            return Execution(output=finished.output, problem=problem, share_of_limit=1)
        return Execution(exit_code=finished.exit_code, output=finished.output, share_of_limit=min(share, 0.99))


def _is_nearly_full(seal: Seal) -> bool:
    return shutil.disk_usage(seal.workspace.slot).free < NEARLY_FULL


def _inputs(projects: list[Project]) -> list[object]:
    """What decides each project's installed dependencies."""
    return [project.inputs if project.command else None for project in projects]
