"""The leader's workspace, for reviewing and repairing the integration branch."""

import tempfile
from pathlib import Path

from anyio import to_thread

from thread_replay.api.team import LEADER
from thread_replay.engine.context import BatchContext
from thread_replay.engine.preparing import Preparer
from thread_replay.team.team import Team
from thread_replay.team.workspaces import PULL, WorkerWorkspace
from thread_replay.workspace.folders import remove_folder


async def prepared_workspace(
    team: Team, context: BatchContext, folder: Path, commit: str, author: str
) -> WorkerWorkspace:
    """A workspace that is no worker's, set up and at `commit`."""
    workspace = await WorkerWorkspace.create(context, team.branches, folder, team.record.branch, author)
    await Preparer(context, workspace.task, workspace.files, team.batch.folder / "setup.log").prepare()
    await workspace.check_out(commit)
    return workspace


def leader_workspace(team: Team, context: BatchContext) -> WorkerWorkspace | None:
    workspace = team.record.leader_workspace
    return WorkerWorkspace(workspace, context, team.branches) if workspace and workspace.root.exists() else None


async def update_leader_workspace(team: Team, context: BatchContext) -> bool:
    """Make the leader's workspace, or bring it to the latest merge. False when its own changes are in the way."""
    if workspace := leader_workspace(team, context):
        await workspace.offer_integration()
        return (await workspace.run(f"{PULL} --ff-only")).exit_code == 0
    # Beside the checkout, the temporary folder is all that the leader's own sandbox may write. Workers are denied it.
    parent = Path(tempfile.mkdtemp(prefix=f"team-{team.batch.id}-", dir=context.caller.env.get("TMPDIR") or "/tmp"))
    team.record.leader_folder = parent.resolve()
    team.save()
    workspace = await prepared_workspace(team, context, parent.resolve() / "review", team.record.tip, LEADER)
    await workspace.offer_integration()
    team.record.leader_workspace = workspace.files
    team.save()
    return True


async def keep_repairs(team: Team, context: BatchContext, message: str) -> None:
    """Put the leader's changes on a branch of its name."""
    if workspace := leader_workspace(team, context):
        await workspace.hand_in(LEADER, message)
        await team.branches_moved()


async def remove_leader_workspace(team: Team) -> None:
    if folder := team.record.leader_folder:
        await to_thread.run_sync(remove_folder, folder)
    team.record.leader_workspace = team.record.leader_folder = None
