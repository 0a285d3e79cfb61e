"""The leader's desk, for reviewing and repairing the integration branch."""

import tempfile
from pathlib import Path

from anyio import to_thread

from thread_replay.api.team import LEADER
from thread_replay.engine.site import Site
from thread_replay.modes.team.desks import PULL, Desk
from thread_replay.modes.team.team import Team
from thread_replay.workspace.preparation import prepare
from thread_replay.workspace.worktrees import remove_folder


async def furnished(team: Team, site: Site, folder: Path, commit: str, author: str) -> Desk:
    """A desk that is no worker's, set up and at `commit`."""
    desk = await Desk.create(site, team.branches, folder, team.record.branch, author)
    if desk.task.preparation.command or desk.task.preparation.included_files:
        async with site.cores:
            await prepare(desk.workspace, desk.task, site.caller.env, team.batch.folder / "setup.log", lambda pid: None)
    await desk.check_out(commit)
    return desk


def review_desk(team: Team, site: Site) -> Desk | None:
    workspace = team.record.review
    return Desk(workspace, site, team.branches) if workspace and workspace.root.exists() else None


async def bring_review_up_to_date(team: Team, site: Site) -> bool:
    """False when the leader's own changes are in the way."""
    if desk := review_desk(team, site):
        await desk.offer_integration()
        return (await desk.run(f"{PULL} --ff-only")).exit_code == 0
    # Beside the checkout, the temporary folder is all that the leader's own sandbox may write. Workers are denied it.
    parent = Path(tempfile.mkdtemp(prefix=f"team-{team.batch.id}-", dir=site.caller.env.get("TMPDIR") or "/tmp"))
    team.record.review_folder = parent.resolve()
    team.save()
    desk = await furnished(team, site, parent.resolve() / "review", team.record.tip, LEADER)
    await desk.offer_integration()
    team.record.review = desk.workspace
    team.save()
    return True


async def keep_repairs(team: Team, site: Site, message: str) -> None:
    """Put the leader's changes on a branch of its name."""
    if desk := review_desk(team, site):
        await desk.hand_in(LEADER, message)
        await team.branches_moved()


async def remove_review(team: Team) -> None:
    if folder := team.record.review_folder:
        await to_thread.run_sync(remove_folder, folder)
    team.record.review = team.record.review_folder = None
