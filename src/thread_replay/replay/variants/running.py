"""Give a run its variant: proven before any spend, kept out of the patch, and counted as it is used."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from anyio import to_thread

from thread_replay.agents.project_docs import INSTRUCTION_FILES
from thread_replay.agents.protocol import Activity, Assignment, Event, mcp_prefix
from thread_replay.agents.registry import AGENTS
from thread_replay.engine.conversations import assignment_of
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace, seal_of
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.variants import Variant
from thread_replay.replay.variants.files import way_down
from thread_replay.replay.variants.planning import servers_of
from thread_replay.storage.files import write_bytes
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.git.worktrees import Workspace

_SKILLS = """\
You have the skills below. When a task fits a skill's description, read its file first and follow it. Paths in that \
file start at its folder."""


async def prove_variants(job: Job) -> None:
    """Check, once in a batch and before any paid run, that each agent would give its model each variant."""
    specs = {spec.contender: spec for spec in job.batch.plan.own_runs if spec.variant}
    proven = job.batch.work_folder / "variants-proven"
    async with job.context.locks["variants"]:
        if not specs or proven.exists():
            return
        for spec in specs.values():
            assert spec.model and spec.variant
            async with open_workspace(job, setup=False, capture=False) as workspace:
                job.show(f"Proving the variant {spec.variant}")
                plain = Assignment(job.caller, spec.model, await seal_of(job, workspace), job.observe)
                await _prove(job, spec.variant, plain)
        write_bytes(proven, b"")


async def _prove(job: Job, name: str, plain: Assignment) -> None:
    try:
        assignment = await to_thread.run_sync(_applied, job, job.batch.plan.variants[name], plain)
        given = await AGENTS[plain.model.agent].given(assignment)
        if not given.instructions:
            raise RunFailed("variant", "Its instructions or skills would not reach the model.")
        if silent := assignment.mcp_servers.keys() - given.mcp_servers:
            raise RunFailed("variant", f"The MCP server {min(silent)} offers no tools.")
    except (RunFailed, Refusal, OSError) as error:
        raise RunFailed("variant", f"{name} on {AGENTS[plain.model.agent].title}: {error}") from error


async def assignment_with_variant(job: Job, workspace: Workspace) -> Assignment:
    """What the run's agent is given, with its variant applied and its uses counted."""
    variant = job.batch.plan.variants[job.spec.variant] if job.spec.variant else Variant()
    assignment = assignment_of(job, await seal_of(job, workspace))
    if not job.batch.plan.variants:
        return assignment
    job.run.uses = dict.fromkeys(variant.usable, 0)
    job.watchers.append(partial(_count_use, job.run.uses, variant))
    await to_thread.run_sync(_hide_other_files, job, variant, workspace)
    return await to_thread.run_sync(_applied, job, variant, assignment)


def _applied(job: Job, variant: Variant, assignment: Assignment) -> Assignment:
    """Add a variant to an assignment. Nothing is written in the worktree, so none of it can enter the patch."""
    blobs, listing = job.batch.state_folder / "blobs", []
    for skill in variant.skills:
        folder = assignment.seal.workspace.slot / "skills" / skill.name
        for file in skill.files:
            write_bytes(copy := folder / file.source.relative_to(skill.folder), (blobs / file.blob).read_bytes())
            copy.chmod(0o700 if file.executable else 0o600)
        listing.append(f"- {skill.name}: {skill.description} (file: {folder / 'SKILL.md'})")
    docs = {_place(doc.source, variant, job.task.repo): blobs / doc.blob for doc in variant.docs}
    return replace(
        assignment,
        instructions="\n".join([_SKILLS, *listing]) if listing else "",
        docs=None if variant.instructions == "baseline" else docs,
        mcp_servers=servers_of(variant, assignment.model.agent, job.task, job.caller),
    )


def _place(source: Path, variant: Variant, repo: Path | None) -> Path:
    """Where in the repository an instruction file stands. One from another repository stays absolute, and unused."""
    if variant.instructions == "file":
        return Path("AGENTS.md")
    return source.relative_to(repo) if repo and source.is_relative_to(repo) else source


def _hide_other_files(job: Job, variant: Variant, workspace: Workspace) -> None:
    """Remove from the workspace the instructions that the variant replaces, and any variant's skills."""
    repo, root = job.task.repo, workspace.root
    skills = (skill.folder for each in job.batch.plan.variants.values() for skill in each.skills)
    paths = [folder.relative_to(repo) for folder in skills if repo in folder.parents and repo]
    if variant.instructions != "baseline":
        paths += [folder / name for folder in way_down(job.task) for name in INSTRUCTION_FILES]
    inside = [path for path in paths if (root / path).parent.resolve().is_relative_to(root.resolve())]
    if found := {path for path in inside if (root / path).exists()}:
        git = Git(root).with_env(GIT_LITERAL_PATHSPECS="1")
        tracked = git.raw("ls-files", "-z", "--", *found)
        git("update-index", "--skip-worktree", "-z", "--stdin", stdin=tracked)  # so that `git status` stays clean
        for path in (root / path for path in found):
            if path.is_dir() and not path.is_symlink():
                remove_folder(path)
            else:
                path.unlink()
        workspace.mark_prepared()


def _count_use(uses: dict[str, int], variant: Variant, event: Event) -> None:
    """Count a call to a variant's server, or a command or read that names the run's copy of a skill."""
    if isinstance(event, Activity) and event.kind in ("command", "read"):
        for skill in variant.skills:
            its_copy = rf"(open|\.\.)/skills/{re.escape(skill.name)}(?![\w-])"
            uses[f"skill {skill.name}"] += bool(re.search(its_copy, event.text))
    elif isinstance(event, Activity) and event.kind == "tool":
        for server in variant.mcp_servers:
            uses[f"server {server}"] += event.text.startswith(mcp_prefix(server))
