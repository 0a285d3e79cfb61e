"""Run a command on one of a task's trees, in the workspace and the environment that an agent would have."""

from __future__ import annotations

import time
from dataclasses import dataclass

from anyio import to_thread

from thread_replay.agents.codex.sandbox import run_sealed
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace, preparer_of, seal_of
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.base import digest
from thread_replay.scoring.tests.suites import Execution
from thread_replay.scoring.versions import Versions, known_reference
from thread_replay.storage.files import read_record, write_record
from thread_replay.workspace.dependencies.discovery import project_of
from thread_replay.workspace.dependencies.files import Files
from thread_replay.workspace.dependencies.project import Project
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.sandbox.seal import Seal


@dataclass(frozen=True)
class Tester:
    job: Job
    versions: Versions
    reference: str | None
    command: str

    @classmethod
    async def of(cls, job: Job, command: str) -> Tester:
        versions, known = await Versions.of(job), known_reference(job.task)
        reference = await to_thread.run_sync(versions.patched, known.patch_path) if known else None
        return cls(job, versions, reference, command)

    async def on(self, tree: str) -> Execution:
        """A command is run once on each distinct tree of a batch, by the first run that needs it."""
        task = self.job.task
        source = await to_thread.run_sync(self._dependencies_for, tree)
        key = digest((tree, source, self.command, task.repo, task.subfolder, task.preparation))
        path = self.job.batch.work_folder / "suites" / f"{key}.json"
        async with self.job.context.locks[key]:
            if not path.exists():
                execution = await self._execute(tree, source)
                if tree != source:
                    await to_thread.run_sync(self._note_differences, execution, tree, source)
                write_record(path, execution)
        return read_record(path, Execution)

    def _dependencies_for(self, tree: str) -> str:
        """The tree whose dependencies it gets. Nothing is fetched for a model."""
        baseline = self.versions.baseline
        if tree == baseline or not (self.reference and self.job.task.preparation.infers):
            return baseline
        before = _inputs(self._projects_in(baseline))
        both_changed = all(_inputs(self._projects_in(each)) != before for each in (tree, self.reference))
        return self.reference if both_changed else baseline

    def _note_differences(self, execution: Execution, tree: str, source: str) -> None:
        """Between what `tree` would install and what it got, which is what `source` installs."""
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
        job, minutes, began = self.job, self.job.context.settings.test_minutes, time.monotonic()
        job.show(f"Testing: {self.command}")
        finished = await run_sealed(job.caller, seal, self.command, minutes * 60, job.observe)
        share = (time.monotonic() - began) / (minutes * 60)
        if finished.exit_code is None:
            problem = f"The tests took over {minutes:g} minutes (test_minutes)."
            return Execution(output=finished.output, problem=problem, share_of_limit=1)
        return Execution(exit_code=finished.exit_code, output=finished.output, share_of_limit=min(share, 0.99))


def _inputs(projects: list[Project]) -> list[object]:
    return [project.inputs if project.command else None for project in projects]
