"""Run a lens, which reports findings on a change, or a validator, which judges those findings."""

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from anyio import to_thread
from pydantic import JsonValue

from thread_replay.agents.protocol import Activity
from thread_replay.engine.conversations import assignment_of, converse
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace, seal_of
from thread_replay.errors import RunFailed
from thread_replay.records.tasks import Prompt
from thread_replay.records.wording import counted
from thread_replay.review import questions
from thread_replay.review.reading import opened_any, outside_reads
from thread_replay.review.records import LENS, OUTPUT, Brief, Claim, Output, output_of
from thread_replay.secrets import masked
from thread_replay.workspace.git.patches import file_changes
from thread_replay.workspace.git.worktrees import Workspace


async def perform(job: Job) -> None:
    await (_lens if job.spec.kind == LENS else _validator)(job)


async def _lens(job: Job) -> None:
    async with _change_view(job) as view:
        prompt = questions.lens_prompt(view.brief.instructions, view.diff, view.description)
        reply = await view.ask(prompt, questions.LENS_SCHEMA)
        if not view.output.opened:
            raise RunFailed("model", "The lens opened neither the diff nor any changed file, so it reviewed nothing.")
        for reported in questions.read_findings(reply):
            if claim := await to_thread.run_sync(view.locate, reported):
                view.output.claims.append(claim)
            else:
                view.output.dropped.append(reported.claim)
        if view.output.dropped and not view.output.claims:
            raise RunFailed("model", f"The lens gave {counted(len(view.output.dropped), 'finding')}, but no location.")


async def _validator(job: Job) -> None:
    finished = [run for run in job.spec.after if job.batch.runs[run].state == "done"]
    claims = [claim for run in finished for claim in output_of(job.batch, run).claims]
    if claims:
        async with _change_view(job) as view:
            prompt = questions.validator_prompt(view.brief.instructions, view.diff, view.description, claims)
            reply = await view.ask(prompt, questions.validator_schema(claims))
            view.output.rulings = questions.read_rulings(reply, claims)


@dataclass
class _ChangeView:
    """A reviewer's read-only view of one change, and the record of what it did there."""

    job: Job
    workspace: Workspace
    brief: Brief
    output: Output
    activities: list[Activity]

    @property
    def diff(self) -> Path:
        return self.workspace.temporary / "change.diff"

    @property
    def description(self) -> Path:
        return self.workspace.temporary / "description.txt"

    async def ask(self, prompt: str, schema: dict[str, JsonValue]) -> str:
        seal = await seal_of(self.job, self.workspace, read_only=True)
        # The change's own AGENTS.md must not instruct its reviewer.
        async with converse(self.job, replace(assignment_of(self.job, seal), project_docs=False)) as session:
            reply = self.job.run.reply = await session.ask(Prompt(text=prompt), schema)
        self.output.opened = await to_thread.run_sync(opened_any, self.activities, self._sources())
        return reply

    def locate(self, reported: questions.Reported) -> Claim | None:
        """The finding, if it names a line that exists or that the change removed."""
        lines = sorted(filter(None, (reported.start_line, reported.end_line)))
        given = os.path.normpath(reported.path or ".").removeprefix(f"{self.workspace.root}/")
        for path in (given, given.removeprefix("a/").removeprefix("b/")):  # as a diff spells it
            text = self._read(path)
            if lines and (text is not None or path in self._changed):
                last = (text or "").removesuffix("\n").count("\n") + 1 + self._changed.get(path, 0)
                if lines[0] <= last:
                    span = lines[0], min(lines[-1], last)
                    return Claim(path=path, lines=span, severity=reported.severity, claim=reported.claim.strip())
        return None

    @cached_property
    def _changed(self) -> dict[str, int]:
        """Each changed file, with the number of lines that it lost."""
        reference = self.job.task.reference
        assert reference and reference.patch_path
        return {change.path: change.removed for change in file_changes(reference.patch_path.read_bytes())}

    def _sources(self) -> Iterator[tuple[str, str]]:
        yield self.diff.name, self.diff.read_bytes().decode(errors="replace")
        for path in self._changed:
            yield path, masked(self._read(path) or "")

    def _read(self, path: str) -> str | None:
        """A file's text after the change. It is read from git, since a link could lead out of the worktree."""
        data = None if "\0" in path else self.workspace.trees.read(self.workspace.baseline_tree, path)
        return None if data is None else data.decode(errors="replace")


@asynccontextmanager
async def _change_view(job: Job) -> AsyncIterator[_ChangeView]:
    async with open_workspace(job, setup=False, capture=False) as workspace:
        view = _ChangeView(job, workspace, Brief.of(job.spec), Output(), [])
        view.diff.write_bytes(view.brief.diff.read_bytes())
        view.description.write_text(job.task.prompts[0].text, encoding="utf-8")
        job.watchers.append(lambda event: view.activities.append(event) if isinstance(event, Activity) else None)
        try:
            yield view
        finally:
            roots = workspace.root, workspace.slot, job.caller.home
            view.output.outside_reads = outside_reads(view.activities, *roots)
            job.save_output(OUTPUT, view.output)
