"""A team as its leader sees it: each worker's state and result, and what to do next. There is no verdict."""

import shlex
import time

from thread_replay.api.batches import Status
from thread_replay.api.comparisons import CompareRequest, RunResult, TeamComparison
from thread_replay.api.team import TeamView, WorkerRow, WorkerState
from thread_replay.storage.batch import Batch
from thread_replay.team.perform import REPORT
from thread_replay.team.record import Worker
from thread_replay.team.team import Team


def extend_status(batch: Batch, status: Status) -> Status:
    status.team = view(batch)
    status.next_step = next_step(status.team, ended=batch.ended)
    return status


def view(batch: Batch) -> TeamView:
    team = Team.of(batch)
    record, charter = team.record, team.charter
    return TeamView(
        leader=record.leader,
        goal=charter.goal,
        repo=charter.repo,
        base=charter.base,
        branch=record.branch,
        commit=team.branches.stored(record.tip),
        verify=charter.verify,
        contracts=charter.contracts,
        review_path=record.leader_workspace.root if record.leader_workspace else None,
        branches_path=team.branches.folder,
        record_path=team.path,
        workers=[_row(team, worker) for worker in sorted(record.workers, key=lambda each: bool(each.retired))],
        blockers=list(record.unanswered),
        decisions=record.decisions[::-1],
        merging=team.merging[0] if team.merging else None,
        last_merge=record.merges[-1] if record.merges else None,
        unmerged=record.unmerged,
        stop_reason=batch.record.stop_reason,
    )


def state_of(team: Team, worker: Worker) -> WorkerState:
    run, presence = team.run_of(worker), team.presence[worker.run]
    if worker.retired:
        return "retired"
    if not worker.threads:
        return "not_started"
    if run.state == "pending":
        return "queued"
    if run.state == "running":
        return "in_command" if presence.in_command else "stalled" if presence.stalled else "working"
    if worker.was_merged and worker.branch not in team.record.unmerged and not worker.waiting_on:
        return "failed" if run.failure else "merged"
    if run.state == "done":
        return "waiting" if worker.waiting_on else "reported"
    return "failed" if run.failure else "stopped"


def is_fully_merged(team: Team) -> bool:
    """Whether something was merged, and every serving worker has finished with nothing left to merge."""
    done = (
        state_of(team, worker) in ("merged", "reported") and worker.branch not in team.record.unmerged
        for worker in team.serving
    )
    return any(each.merged for each in team.record.merges) and all(done)


def next_step(team: TeamView, *, ended: bool) -> str:
    def names(*states: WorkerState) -> str:
        return ", ".join(row.name for row in team.workers if row.state in states)

    if ended:
        merged = f"The merged work is on {team.branch}." if team.commit != team.base else "Nothing was merged."
        fetch = shlex.join(["git", "fetch", str(team.branches_path), "BRANCH"])
        rest = f" Unmerged: {', '.join(team.unmerged)}. Merge still works, or `{fetch}`."
        return f"{merged}{rest if team.unmerged else ''} Report to the user."
    reported = [row for row in team.workers if row.state == "reported"]
    steps = {
        "Answer {}.": ", ".join(dict.fromkeys(message.sender for message in team.blockers)),
        "Ask {} what holds it up, and replace it only if it stays stalled.": names("stalled"),
        "Read the error of {}, then send to it or replace it.": ", ".join(
            row.name for row in team.workers if row.error and row.state not in ("retired", "merged")
        ),
        "Review {}, then merge or send rework.": ", ".join(row.name for row in reported if row.branch in team.unmerged),
        "Read the report of {}, which has nothing to merge.": ", ".join(
            row.name for row in reported if row.branch not in team.unmerged
        ),
    }
    said = [step.format(who) for step, who in steps.items() if who]
    if team.merging or any(row.activity or row.state == "queued" for row in team.workers):
        said.append("Wait with wait_seconds=45.")
    elif names("waiting") and not team.blockers:
        said.append(f"No one is working, so send {names('waiting')} the answer yourself.")
    return (
        " ".join(said) or 'Review the whole in review_path, merge any repairs as worker "leader", then stop the team.'
    )


def _row(team: Team, worker: Worker) -> WorkerRow:
    run, report = team.run_of(worker), team.batch.run_folder(worker.run) / REPORT
    quiet = round(time.monotonic() - team.presence[worker.run].heard_at)
    activity = {"pending": "Waiting for a slot, or for room under the cap", "running": run.activity or "Starting"}
    return WorkerRow(
        name=worker.name,
        run=worker.run,
        state=state_of(team, worker),
        owns=worker.role.owns,
        activity=activity.get(run.state),
        active_at=run.active_at,
        quiet_seconds=quiet if run.state == "running" else None,
        waiting_on=[] if worker.retired else list(worker.waiting_on),
        error=worker.retired or run.error,
        branch=worker.branch,
        commit=worker.commit,
        report_path=report if report.exists() else None,
    )


async def compare(batch: Batch, request: CompareRequest) -> TeamComparison:
    team = view(batch)
    runs = [spec.id for spec, _ in batch.each(task=batch.find_task(request.task))] if request.task else []
    step = next_step(team, ended=batch.ended)
    return TeamComparison(
        batch=batch.id,
        state=batch.record.state,
        team=team,
        runs=[_result(batch, run) for run in runs],
        next_step=step if runs else f"{step} Give a worker's name as `task` for its cost, files and patch.",
    )


def _result(batch: Batch, run_id: str) -> RunResult:
    spec, run = batch.specs[run_id], batch.runs[run_id]
    assert spec.model
    return RunResult(
        **run.model_dump(include={"id", "state", "error", "files", "notes", "reply"}),
        model=spec.model.model,
        effort=spec.model.effort,
        task=spec.task,
        repeat=1,
        control=False,
        cost_usd=run.spend.known_usd,
        seconds=run.agent_seconds,
        patch_path=batch.patch_path(run_id),
        verdict_basis="A team's workers are not compared.",
    )
