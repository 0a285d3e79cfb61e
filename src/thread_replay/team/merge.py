"""Take one branch into the integration branch, which moves only if the merge is clean and verified."""

import logging
from contextlib import suppress

import anyio
from anyio import to_thread

from thread_replay.api.team import LEADER, Merge
from thread_replay.engine.context import BatchContext
from thread_replay.errors import Refusal
from thread_replay.storage.files import write_bytes
from thread_replay.team.branches import INTEGRATION, Conflict
from thread_replay.team.leader import keep_repairs, prepared_workspace, update_leader_workspace
from thread_replay.team.mail import mark_answered
from thread_replay.team.ownership import covers
from thread_replay.team.publishing import Publisher
from thread_replay.team.record import Worker
from thread_replay.team.team import Team
from thread_replay.team.workspaces import PULL, WORKSPACE_ERRORS
from thread_replay.workspace.git.branches import advance_branch, check_new_branch, create_branch, import_commit
from thread_replay.workspace.git.commands import Git

SHOWN_OUTPUT = 1200
log = logging.getLogger(__name__)


async def merge(team: Team, context: BatchContext, worker: Worker | None, message: str | None, outcome: Merge) -> None:
    """Merge `worker`, or the leader's repairs, and fill in `outcome`. Merges take turns."""
    async with team.locks["merge"]:
        try:
            with anyio.CancelScope() as scope:
                team.merging = outcome.worker, scope
                team.batch.changes.notify()
                try:
                    await _attempt(team, context, worker, message, outcome)
                except WORKSPACE_ERRORS as error:
                    outcome.error = str(error).strip()
                except Exception as error:  # this runs apart from any call, and must not take the controller down
                    log.exception("A merge crashed")
                    outcome.error = f"A fault in Thread Replay ({error!r}); controller.log has the details."
                if not team.closed:
                    await _offer_new_tip(team, context, outcome)
            if not (outcome.merged or outcome.error):
                outcome.error = "The team was stopped during the merge. Merge again."
        finally:
            await to_thread.run_sync(
                team.batch.slots.release, team.batch.work_folder / ("" if team.batch.ended else "merge")
            )
            team.merging = None
            team.record.merges.append(outcome)
            team.batch.announce()
        try:
            team.save()
        except OSError as error:
            team.batch.report(f"The merge could not be recorded: {error}")


async def _attempt(
    team: Team, context: BatchContext, worker: Worker | None, message: str | None, outcome: Merge
) -> None:
    branches, branch = team.branches, worker.branch if worker else LEADER
    await team.open_branches(context)
    if worker is None:
        await keep_repairs(team, context, message or "Keep the leader's repairs")
    publisher = await to_thread.run_sync(Publisher, team, context.caller.env)
    await to_thread.run_sync(_follow_the_user, team, publisher)
    await team.branches_moved()
    if branch not in team.record.unmerged:
        raise Refusal(f"Nothing to merge: {outcome.worker} has no work that the integration branch lacks.", "")
    commit = await to_thread.run_sync(branches.head, branch)
    await to_thread.run_sync(_check_included, team, commit)
    if worker:
        await to_thread.run_sync(_check_ownership, team, worker, commit, outcome)
    title = f"Merge {worker.name}: {team.batch.tasks[worker.name].title}" if worker else "Merge the leader's repairs"
    try:
        scratch = team.batch.work_folder / "merge"
        candidate = await to_thread.run_sync(branches.merged, commit, message or title, scratch)
    except Conflict as conflict:
        outcome.conflicts = conflict.files
        remedy = f"Send it back: it should run `{PULL}`" if worker else f"In the review worktree, run `{PULL}`"
        cause = f"The merge has conflicts in {conflict}."
        raise Refusal(cause, f"{remedy}, resolve them and commit. Then merge again.") from conflict
    await to_thread.run_sync(publisher.check_submodules, team.record.tip, candidate)
    stored = await to_thread.run_sync(publisher.for_user, candidate)
    await _verify(team, context, candidate, outcome)
    with anyio.CancelScope(shield=True):
        await _publish(team, candidate, stored)
        outcome.merged, outcome.commit = True, stored
        if worker:
            worker.was_merged, worker.waiting_on = True, []
            if not worker.retired:
                mark_answered(team, worker)
        await team.branches_moved()


def _follow_the_user(team: Team, publisher: Publisher) -> None:
    """Move the integration branch to the user's copy of it, which they may have committed to or reset."""
    record = team.record
    theirs = record.published and Git(team.charter.repo).commit(f"refs/heads/{record.branch}")
    if theirs and theirs != team.branches.stored(record.tip):
        record.tip = publisher.for_team(theirs)
    team.branches.move(INTEGRATION, record.tip)


def _check_included(team: Team, commit: str) -> None:
    """Refuse a branch that has committed one of the user's included files, which may be secrets."""
    branches = team.branches
    if included := team.batch.plan.tasks[0].preparation.included_files:
        touched = branches.git.fields("log", "-z", "-m", "--format=", "--name-only", f"{INTEGRATION}..{commit}")
        if leaked := sorted(set(touched) & set(included) - branches.trees.sizes(branches.base).keys()):
            cause = f"The branch has committed {', '.join(leaked)}, which you keep out of git."
            raise Refusal(cause, "Have its commits rewritten without that, and merge again.")


def _check_ownership(team: Team, worker: Worker, commit: str, outcome: Merge) -> None:
    changed = team.branches.trees.changed_files(team.branches.fork_point(commit), commit)
    outcome.outside_ownership = [path for path in changed if not covers(worker.role.owns, path)]
    if contracts := [path for path in changed if covers(team.charter.contracts, path)]:
        cause = f"{worker.name} changed the shared contract {', '.join(contracts)}, which only the leader may."
        raise Refusal(cause, "Have it undo that. If the change is right, make it in your review worktree.")


async def _verify(team: Team, context: BatchContext, candidate: str, outcome: Merge) -> None:
    if not team.charter.verify:
        return
    minutes = context.settings.test_minutes
    workspace = await prepared_workspace(team, context, team.batch.work_folder / "merge", candidate, LEADER)
    async with context.cores:
        done = await workspace.run(team.charter.verify, minutes * 60)
    outcome.verify = "passed" if done.exit_code == 0 else "failed"
    outcome.log_path = team.batch.folder / "merges" / f"{len(team.record.merges) + 1}.log"
    write_bytes(outcome.log_path, done.output.encode())
    if done.exit_code is None:
        raise Refusal(f"`verify` failed: it took over {minutes:g} minutes.", "Find what hangs, or raise test_minutes.")
    if done.exit_code:
        cause = f"`verify` failed on the merged result, with status {done.exit_code}."
        raise Refusal(cause, f"Its output ends:\n{done.output[-SHOWN_OUTPUT:].strip()}")


async def _publish(team: Team, commit: str, stored: str) -> None:
    record, repo = team.record, team.charter.repo
    if not record.published:
        await to_thread.run_sync(check_new_branch, repo, record.branch)
        record.published = True
        team.save()  # first, so that after a crash the branch is still known to be ours

    def write() -> None:
        exists = Git(repo).commit(f"refs/heads/{record.branch}")
        theirs = team.branches.stored(record.tip)
        import_commit(repo, team.branches.git, stored, theirs if exists else team.charter.base)
        if exists:
            advance_branch(repo, record.branch, stored, theirs)
        else:
            create_branch(repo, record.branch, stored)
        team.branches.move(INTEGRATION, commit)

    await to_thread.run_sync(write)
    record.tip = commit


async def _offer_new_tip(team: Team, context: BatchContext, outcome: Merge) -> None:
    """Let the busy workers pull the new tip, and the leader see it. Idle workers are offered it as they wake."""
    for worker in team.serving:
        with suppress(*WORKSPACE_ERRORS):  # a worker that has wrecked its workspace must not hold up the others
            if not team.run_of(worker).ended and (workspace := team.workspace_of(worker, context)):
                await workspace.offer_integration()
    try:
        if not await update_leader_workspace(team, context):
            outcome.note = f"The review worktree has changes of its own, so it is behind. Commit, then run `{PULL}`."
    except WORKSPACE_ERRORS as error:
        outcome.note = f"The review worktree could not be brought up to date: {error}"
