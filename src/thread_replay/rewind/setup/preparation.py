"""Choose a task's setup command and included files, and say what its workspace will still lack."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from pydantic import JsonValue

from thread_replay.agents.project_docs import INSTRUCTION_FILES
from thread_replay.errors import Refusal
from thread_replay.records.base import Record
from thread_replay.records.tasks import Check, Preparation, Task
from thread_replay.records.toml import load_toml
from thread_replay.rewind.context import RewindContext
from thread_replay.rewind.readiness.checks import caveat, caveat_on, note
from thread_replay.rewind.readiness.git_caveats import git_caveats, missing_objects
from thread_replay.rewind.repository import Repository
from thread_replay.rewind.setup.dependencies import add_dependencies
from thread_replay.rewind.setup.encrypted_files import keep_encrypted
from thread_replay.rewind.setup.included_files import AnswerTraces, included
from thread_replay.workspace.git.trees import Trees
from thread_replay.workspace.git.working_form import working_form_of
from thread_replay.workspace.preparation import stamp

_NOT_UTF_8 = re.compile("[\0\udc80-\udcff]")  # UTF-16 has zero bytes, and other bad bytes are read as surrogates
ENVIRONMENT_FILE = ".codex/environments/environment.toml"


@dataclass(frozen=True)
class SetupOptions:
    network: bool = False
    include: list[str] | None = None
    """In place of the setting."""
    repo_is_argument: bool = True
    """A tool argument can name any folder, so that folder's own setup script is not trusted for it."""
    answer: AnswerTraces = field(default_factory=AnswerTraces)


def add_setup(task: Task, context: RewindContext, *, network: bool = False) -> None:
    """Give a task that has no thread its preparation, and the checks of its repository. Blocks."""
    if task.baseline is None:
        return
    commit = task.baseline.commit
    with Trees.scratch(task.repo) as trees:
        repository = Repository(task.repo, trees)
        if lack := missing_objects(repository, commit):
            task.checks.append(lack)
            return
        began = start.authored if (start := repository.commit(commit)) else None
        answer = AnswerTraces(task.reference.files, began) if task.reference else AnswerTraces()
        add_setup_from(repository, task, context, SetupOptions(network, answer=answer))


def with_current_setup(task: Task, context: RewindContext) -> Task:
    """For a retry: the task with today's settings. It includes no new file, which could hold the answer. Blocks."""
    old, probe = task.preparation, task.model_copy(update={"checks": []})
    if task.repo and not task.repo.is_dir():  # its runs will say so
        return task
    typed = {task.thread or task.id: old.command or ""} if old.command_was_typed else {}
    context = replace(context, caller=context.caller.model_copy(update={"setup": typed}))
    with Trees.scratch(task.repo) as trees:
        options = SetupOptions(old.network, old.include_override, repo_is_argument=old.command is None)
        add_setup_from(Repository(task.repo, trees), probe, context, options)
    new = probe.preparation
    new.included_files = [path for path in new.included_files if path in old.included_files]
    new.included_stamp = stamp(task.repo, new.included_files) if task.repo and new.included_files else None
    assert task.baseline and probe.baseline
    if set(task.baseline.decrypted) - set(probe.baseline.decrypted):  # its earlier results were made on the plain text
        return task.model_copy(update={"preparation": new})
    # The probe has lost whatever the task still held of files that are now kept encrypted.
    untold = {"work_in_encrypted_files", "files_decrypted"} - {check.code for check in task.checks}
    return probe.model_copy(update={"checks": task.checks + [each for each in probe.checks if each.code in untold]})


def add_setup_from(repository: Repository, task: Task, context: RewindContext, options: SetupOptions) -> None:
    """Give a task its setup command, included files and dependencies, with the checks on them."""
    assert task.baseline
    settings, commit = context.settings.for_repo(task.repo, context.caller), task.baseline.commit
    task.preparation = preparation = Preparation(network=options.network, include_override=options.include)
    command = context.caller.setup.get(task.thread or task.id, settings.setup)
    preparation.command_was_typed = (task.thread or task.id) in context.caller.setup
    if command is None and task.repo:
        command = _own_setup(task, task.repo, context, options)
    preparation.command = command if command and command.strip().lower() not in ("", "none") else None
    if task.repo:
        include = settings.include if options.include is None else options.include
        found = included(repository, commit, include, options.answer)
        preparation.included_files = [path for path in found.files if path not in task.baseline.restored_files]
        task.checks += found.checks
        if task.readiness != "blocked":
            with working_form_of(task, context.caller.env) as form:
                keep_encrypted(task, form, include, context.blobs)
                task.checks += git_caveats(form)
        if preparation.included_files:
            preparation.included_stamp = stamp(task.repo, preparation.included_files)
    if task.repo and task.readiness != "blocked":
        install = command is None and context.settings.install_dependencies
        add_dependencies(task, repository.trees, context.caller, install=install)
    if commit:
        task.checks += _repository_notes(repository, commit)
        task.checks += garbled_instructions(repository, commit, task.subfolder)
    if options.network:
        message = "The network is on, so an agent could find the answer there or send the code elsewhere."
        task.checks.append(caveat("network_on", message, "Leave `network` off unless the work needs it."))


def _own_setup(task: Task, repo: Path, context: RewindContext, options: SetupOptions) -> str | None:
    """Return the repository's own setup script. It is today's: an old commit's is not one that the user has in use."""
    path = repo / ENVIRONMENT_FILE
    if not path.is_file():
        return None
    if options.repo_is_argument and repo not in context.known_folders():
        message = f"The setup script in {path} is not run: it would run unsealed, and you have not worked there."
        task.checks.append(
            caveat("setup_untrusted", message, "Run Thread Replay from that repository, or name it in your settings.")
        )
        return None
    try:
        return setup_script(path) or None
    except Refusal as refusal:
        task.checks.append(caveat("setup_unreadable", f"No setup runs. {refusal.cause}", refusal.remedy))
        return None


def _repository_notes(repository: Repository, commit: str) -> Iterator[Check]:
    if repository.is_shallow:
        message = "The repository is a shallow clone, so the agent may see less history than there was."
        yield note("shallow_clone", message, "Run `git fetch --unshallow`.")
    if len(commit) == 64:
        message = "The repository uses SHA-256, and so does its workspace."
        yield note("sha256", message, "Tools that the work needs must support that.")


def garbled_instructions(repository: Repository, commit: str, subfolder: str) -> Iterator[Check]:
    """Yield a caveat for instructions for agents that are not UTF-8, and so would reach them garbled."""
    start = PurePosixPath(subfolder)
    paths = [str(folder / name) for folder in (start, *start.parents) for name in INSTRUCTION_FILES]
    if garbled := [path for path, text in repository.files(commit, paths).items() if _NOT_UTF_8.search(text or "")]:
        topic = "Agents get these instructions garbled, as they are not saved as UTF-8"
        yield caveat_on(
            "instructions_garbled",
            topic,
            garbled,
            "Convert them, from UTF-16 for example, and commit. Older commits stay as they are.",
        )


class _Script(Record):
    script: str = ""


class _Setup(_Script):
    darwin: _Script = _Script()
    linux: _Script = _Script()
    win32: JsonValue = None


class _EnvironmentFile(Record):
    """The file in which Codex keeps a repository's local environment."""

    setup: _Setup = _Setup()
    version: JsonValue = None
    name: JsonValue = None
    actions: JsonValue = None
    cleanup: JsonValue = None


def setup_script(path: Path) -> str:
    """This platform's script, or else the general one.

    The file is Codex's and may gain keys. So an unknown key is refused only where there is no script, which it may
    have been meant to give.
    """
    setup = load_toml(path, _EnvironmentFile, extra="ignore").setup
    script = (setup.darwin if sys.platform == "darwin" else setup.linux).script.strip() or setup.script.strip()
    if not script:
        load_toml(path, _EnvironmentFile)
    return script
