"""Turn one of Harbor's trials into one of our runs, with its patch and how it ended."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.agents.protocol import Event
from thread_replay.engine.prices import PriceBook
from thread_replay.engine.states import Progress, failed
from thread_replay.errors import FailureKind
from thread_replay.harbor.export_record import RESULT_FOLDER, ROOT, step_names
from thread_replay.harbor.importing.formats import ExceptionInfo, TrialResult
from thread_replay.harbor.importing.job_folder import TrialFolder, damaged, read_file
from thread_replay.harbor.importing.rollouts import read_rollout
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.secrets import masked
from thread_replay.workspace.git.commands import GitError, printable
from thread_replay.workspace.git.patches import file_changes
from thread_replay.workspace.git.trees import Trees
from thread_replay.workspace.prompt_paths import localise

SHOWN_CHARACTERS = 300
_KINDS: dict[FailureKind, tuple[str, ...]] = {
    "timeout": ("AgentTimeoutError",),
    "context": ("ContextWindowExceededError", "ContextLengthExceededError"),
    "model": ("OutputTokenExceededError", "OutputLengthExceededError", "AgentSafetyRefusalError"),
    "login": ("AgentAuthenticationError", "AuthenticationError", "PermissionDeniedError"),
    "quota": ("ApiUsageLimitError",),
    "rate_limit": ("ApiRateLimitError", "RateLimitError"),
    "provider": ("ApiInternalServerError", "ApiOverloadedError", "ContentPolicyViolationError"),
    "network": ("NetworkConnectionError", "ApiConnectionError", "ApiConnectionClosedError", "ApiResponseStalledError"),
    "agent": ("NonZeroAgentExitCodeError", "UnknownApiError", "ApiError", "ModelNotFoundError"),
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names}
_OF_THE_VERIFIER = (
    *("VerifierTimeoutError", "VerifierOutputParseError", "RewardFileNotFoundError", "RewardFileEmptyError"),
    *("AddTestsDirError", "DownloadVerifierDirError"),
)


@dataclass(frozen=True)
class TaskFiles:
    """A task's real baseline, on which its trials' patches are tried. They are never applied to a folder."""

    trees: Trees
    baseline: str
    concealed: list[str]


@dataclass
class ImportedRun:
    run: Run
    events: list[Event] = field(default_factory=list)
    patch: bytes | None = None


def imported_run(run_id: str, trial: TrialFolder, task: Task, files: TaskFiles, prices: PriceBook) -> ImportedRun:
    result, agent, turns = trial.result, trial.lock.agent, _turn_folders(trial, task)
    rollout = read_rollout([turn / "agent" for turn in turns], agent, prices)
    times = [phase.agent_execution.seconds for phase in result.phases if phase.agent_execution]
    run = Run(
        id=run_id,
        started_at=result.started_at,
        ended_at=result.finished_at,
        agent_version=result.agent_info.version,
        agent_seconds=None if not times or None in times else max(sum(filter(None, times)), 0),
        spend=rollout.spend,
        reply=rollout.reply and _with_local_paths(rollout.reply, task),
        notes=[_note(trial)],
    )
    imported = ImportedRun(run, rollout.events)
    ending = ending_of(result, len(task.prompts), model_answered=bool(rollout.reply or rollout.spend.requests))
    problem = _add_patch(imported, turns[-1] / "artifacts" / RESULT_FOLDER / "patch.diff", files)
    if ending.state == "done" and problem:
        ending = _harbors_fault(problem)
    elif ending.state == "done" and len(turns) > 1 and agent.model_name and not agent.resume_trajectory:
        ending = _harbors_fault("Each turn began a new conversation, since `resume_trajectory` was off.")
    run.state, run.error, run.failure = ending.state, ending.error, ending.failure
    return imported


def unfinished_run(run_id: str) -> ImportedRun:
    return ImportedRun(Run(id=run_id, state="skipped", error="The job has no result for this trial."))


def _turn_folders(trial: TrialFolder, task: Task) -> list[Path]:
    """The folder of each turn that was begun. Harbor leaves the files of a cancelled turn at the top."""
    begun = step_names(len(task.prompts))[: len(trial.result.step_results or [])]
    folders = [trial.path / "steps" / name for name in begun]
    if folders and trial.result.exception_info and any((trial.path / "agent").glob("*")):
        folders[-1] = trial.path
    return folders or [trial.path]


def _with_local_paths(reply: str, task: Task) -> str:
    """The reply with the repository's path for the container's, which would tell a reviewer whose it is."""
    return localise(reply, [Path(ROOT)], Path.home(), task.repo or Path())


def _note(trial: TrialFolder) -> str:
    verified = trial.result.verifier_result
    reward = (verified.rewards or {}).get("reward") if verified else None
    given = "It got no reward there." if reward is None else f"Its reward there, {reward:g}, decides nothing here."
    return f"Harbor's trial {printable(trial.path.name)}. {given}"


def _add_patch(imported: ImportedRun, path: Path, files: TaskFiles) -> str | None:
    """Give the run its patch. Returns why it has none, or refuses where the job's folder is damaged."""
    checksum = path.with_suffix(".sha256")
    if not checksum.exists():  # it is written last
        return "Harbor did not bring back its patch."
    patch, trees = read_file(path), files.trees
    if read_file(checksum).split()[:1] != [hashlib.sha256(patch).hexdigest().encode()]:
        raise damaged(path, "it does not match the checksum that was taken with it")
    try:
        tree = trees.with_patch(files.baseline, patch)
    except GitError as error:
        paths = {change.path for change in file_changes(patch)}
        if not paths or any(part.lower() in ("", "..", ".git") for each in paths for part in each.split("/")):
            raise damaged(path, "it names a path outside the repository's files") from error
        if concealed := sorted(paths.intersection(files.concealed)):
            return f"Its patch changes {', '.join(concealed)}, which the export masked or left out."
        return f"Its patch does not fit the baseline, as when the setup changed the same lines. {str(error)[-300:]}"
    changes = trees.changes(files.baseline, tree)
    if nested := [printable(name) for name, (_, new) in changes.items() if new and new.is_submodule]:
        return f"It made a repository in {nested[0]}, whose files were not brought back."
    imported.patch, imported.run.tree = trees.diff(files.baseline, tree), tree
    imported.run.files = list(map(printable, changes))
    return None


def ending_of(result: TrialResult, turns: int, *, model_answered: bool) -> Progress:
    """How a trial ended, and whose fault that was. Its reward says nothing: one that timed out can still earn 1.

    The first exception decides, since Harbor goes on to the next turn after one. An unknown one is Harbor's fault. The
    verifier's are ignored, since our own tests do not need Harbor's.
    """
    raised = (phase.exception_info for phase in result.phases if phase.exception_info)
    if exception := next((each for each in raised if each.exception_type not in _OF_THE_VERIFIER), None):
        return _ended_by(exception, model_answered)
    if (made := sum(phase.agent_execution is not None for phase in result.phases)) < turns:
        return _harbors_fault(f"Harbor ran {made} of its {turns} turns.")
    return Progress("done")


def _harbors_fault(why: str) -> Progress:
    return Progress("unknown", why, "sandbox")


def _ended_by(exception: ExceptionInfo, model_answered: bool) -> Progress:
    name, said = exception.exception_type, " ".join(masked(exception.exception_message).split())[-SHOWN_CHARACTERS:]
    kind = _KIND_OF.get(name, "sandbox")
    if name == "CancelledError":
        return Progress("stopped", "Stopped: Harbor was told to end.")
    if kind == "agent" and "budget" in said.lower():
        return Progress("stopped", "Stopped at the agent's own budget.")
    if kind == "agent" and "ran out of room in the model's context window" in said:  # Codex's, unknown to Harbor
        kind = "context"
    if kind == "timeout" and not model_answered:  # Codex goes on trying a provider that it cannot reach
        return failed("network", f"On Harbor, the model never answered. {said}")
    return failed(kind, f"On Harbor, {name[:100]}: {said}")
