"""Make a workspace ready to work in: included files, then the user's setup command or the inferred dependencies."""

import shlex
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
from anyio import to_thread

from thread_replay.agents.codex.sandbox import Finished, run_sealed
from thread_replay.agents.protocol import Observer, Spawned
from thread_replay.engine.context import BatchContext
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.base import digest
from thread_replay.records.tasks import Task
from thread_replay.workspace.dependencies.activation import environment_for_setup, variables_for
from thread_replay.workspace.dependencies.discovery import project_of
from thread_replay.workspace.dependencies.files import Files
from thread_replay.workspace.dependencies.project import Installation, Project, Step
from thread_replay.workspace.dependencies.shelf import Shelf
from thread_replay.workspace.git.trees import Trees
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.preparation import SETUP_SECONDS, include_files, run_setup
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.sandbox.user_shell import shell_environment

SHOWN_OUTPUT = 400
_NOT_FOUND = 127
# Batches share the shelf.
_installing: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)
_in_use: Counter[str] = Counter()


@dataclass
class Preparer:
    context: BatchContext
    task: Task
    workspace: Workspace
    log: Path
    observe: Observer = lambda event: None
    show: Callable[[str], None] = lambda activity: None
    notes: list[str] = field(default_factory=list)
    """What went wrong without stopping the work."""
    _projects: list[Project] = field(default_factory=list)
    _added: list[str] = field(default_factory=list)

    async def prepare(self) -> None:
        """Make the workspace ready to work in, and keep what that changes out of the patch."""
        preparation = self.task.preparation
        if preparation.command or preparation.included_files or preparation.installs:
            await self.bring_dependencies()
            if not preparation.command:  # which has built these very files
                await self.build()
            await to_thread.run_sync(self.workspace.mark_prepared, [*preparation.included_files, *self._added])

    async def bring_dependencies(self, trees: Trees | None = None, tree: str | None = None) -> None:
        """Add the included files, and the dependencies of the baseline or of `tree`. No model may have written it."""
        task, workspace = self.task, self.workspace
        await to_thread.run_sync(include_files, task, workspace.root)
        if not (task.preparation.command or (task.preparation.infers and task.preparation.projects)):
            return
        trees, tree = trees or workspace.trees, tree or workspace.baseline_tree
        files = await to_thread.run_sync(Files, trees.git, tree)
        projects = [project_of(each, files) for each in task.preparation.projects]
        if task.preparation.command:
            await self._set_up(projects)
            self._projects = projects
            return
        for project in (each for each in projects if each.command):
            try:
                await self._copy_from_shelf(project, trees, tree)
                self._projects.append(project)
            except Refusal as refusal:  # there is no sound Codex, which `claude:` models can do without
                self.notes.append(f"Nothing was installed. {refusal}")
            except RunFailed as failure:
                if project is projects[0]:  # the one that the work is in
                    raise
                self.notes.append(str(failure))

    async def build(self) -> None:
        """Build the project from its present files, so that a suite does not test the baseline's output."""
        for project in self._projects:
            if command := project.build_command(self.workspace, self.task.preparation.command or ""):
                self.show("Running the project's install scripts")
                done = await self._run(self.workspace, project, Step(command, online=False))
                if done.exit_code != 0:
                    self.notes.append(f"The project's own install scripts failed: {_ending(done)}")

    async def make_missing_output(self, printed: str) -> bool:
        """Build what a suite imports but git does not hold, such as `dist`. Returns whether there was such a thing."""
        for project in self._projects:
            if command := project.missing_output(printed):
                self.show("Building the project")
                await self._run(self.workspace, project, Step(command, online=False))
                return True
        return False

    async def _set_up(self, projects: list[Project]) -> None:
        async with self.context.cores:
            self.show("Running the setup")
            installation = await self._installation(self.workspace)
            env = await to_thread.run_sync(environment_for_setup, installation, projects, self.task)
            await run_setup(self.workspace, self.task, env, self.log, lambda pid: self.observe(Spawned(pid)))

    async def _copy_from_shelf(self, project: Project, trees: Trees, tree: str) -> None:
        shelf, failures = Shelf(self.context.batch.state_folder / "cache/dependencies"), self.context.failed_installs
        key = await to_thread.run_sync(self._key, project, await self._installation(self.workspace))
        self.show("Preparing the dependencies")
        _in_use[key] += 1
        try:
            async with _installing[key]:
                if key not in failures and not shelf.has(key):
                    try:
                        await self._install(project, trees, tree, shelf, key)
                    except RunFailed as error:
                        failures[key] = f"The dependencies in {project.place} could not be installed. {error}"
            if key in failures:
                raise RunFailed("setup", failures[key])
            prepared = await to_thread.run_sync(shelf.copy_to, key, self.workspace.slot)
        finally:
            _in_use[key] -= 1
        root = self.workspace.root.relative_to(self.workspace.slot)
        self._added += [str(path.relative_to(root)) for path in prepared.paths if path.is_relative_to(root)]
        self.notes += prepared.notes

    def _key(self, project: Project, installation: Installation) -> str:
        """Name an install by its lockfile and by all else that could make it turn out differently."""
        path, preparation = installation.user_env.get("PATH"), self.task.preparation
        programs = filter(None, (shutil.which(name, path=path) for name in (project.manager, *project.runtimes)))
        watched = [*(Path(each).resolve() for each in programs), *project.own_copies(installation)]
        times = [(each, each.exists() and each.stat().st_mtime_ns) for each in watched]
        what = (self.task.repo, project.language, str(project.folder), project.inputs)
        return digest((what, times, "pytest" in installation.test, preparation.network))

    async def _install(self, project: Project, trees: Trees, tree: str, shelf: Shelf, key: str) -> None:
        """Install in a separate workspace: the user's caches may hold the answer, and must not stay in a run's."""
        batch, base = self.context.batch, await self.context.bases.of(self.task)
        folder, name, notes = batch.work_folder / f"install-{key}", self.workspace.name, []
        try:
            async with self.context.cores:
                workspace = await to_thread.run_sync(
                    lambda: Workspace.create(folder, batch.slots.take(folder), base, name)
                )
                await to_thread.run_sync(trees.write, base.tree, tree, workspace.root)
                installation = await self._installation(workspace)
                for step in await to_thread.run_sync(project.begin, installation):
                    done = await self._run(workspace, project, step)
                    if done.exit_code == _NOT_FOUND and step.required:  # the preview has said so
                        notes.append(f"Nothing was installed in {project.place}: {project.manager} was not found.")
                        break
                    if done.exit_code != 0 and step.required:
                        raise RunFailed("setup", f"`{project.command}` ended with: {_ending(done)} See {self.log}.")
                    if done.exit_code != 0:
                        notes.append(f"A step of installing in {project.place} failed: {_ending(done)}")
                paths = await to_thread.run_sync(project.finish, installation)
                await to_thread.run_sync(shelf.keep, key, workspace.slot, paths, notes)
            await to_thread.run_sync(shelf.prune, +_in_use)
        except OSError as error:
            raise RunFailed("setup", str(error)) from error
        finally:
            with anyio.CancelScope(shield=True):
                await to_thread.run_sync(batch.slots.release, folder)

    async def _run(self, workspace: Workspace, project: Project, step: Step) -> Finished:
        preparation = self.task.preparation
        variables = variables_for(workspace, preparation.projects) if workspace is self.workspace else {}
        network = step.online or preparation.network
        access = await self.context.access()
        # An installer may itself depend on the project. It runs no model's code, and could fetch that copy anyway.
        access = replace(access, copies=()) if step.online else access
        seal = Seal(workspace, workspace.root, access, network=network, variables=variables)
        command = f"export CI=true; cd {shlex.quote(str(project.folder))} && {{ {step.command}\n}}"
        done = await run_sealed(self.context.caller, seal, command, SETUP_SECONDS, self.observe)
        with self.log.open("a") as log:
            log.write(f"$ {step.command}\n{done.output}\n")
        return done

    async def _installation(self, workspace: Workspace) -> Installation:
        caller = self.context.caller
        env = await to_thread.run_sync(shell_environment, caller)
        return Installation(workspace, self.task.repo or workspace.root, caller.home, env, self.task.test or "")


def _ending(done: Finished) -> str:
    if done.exit_code is None:
        return f"it took over {SETUP_SECONDS // 60} minutes."
    return " ".join(done.output.split())[-SHOWN_OUTPUT:] or f"status {done.exit_code}."
