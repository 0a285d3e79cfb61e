"""What team-send, team-replace and team-merge print, and a team's progress."""

from collections.abc import Iterator

from rich.console import Group
from rich.text import Text

from thread_replay.api.team import (
    Merged,
    Replaced,
    Sent,
    TeamView,
    WorkerRow,
)
from thread_replay.cli.output import plain, say, state, table

_DELIVERY = {
    "steered": "will read it at its next step",
    "woken": "was woken to read it",
    "held": "is idle, and will read it when it next works",
}


def show_sent(result: Sent) -> None:
    for worker, delivery in result.delivery.items():
        say(f"{worker} {_DELIVERY[delivery]}.")


def show_replaced(result: Replaced) -> None:
    kept = f"Its work is on {result.retired_branch}." if result.retired_commit else "It had changed nothing."
    say(f"Run {result.retired_run} is retired. {kept}")
    say(f"The new {result.worker} is run {result.run}, and starts from {result.base[:12]}.")


def show_merged(result: Merged) -> None:
    if result.pending:
        say(f"The merge goes on. `thread-replay status {result.batch}` will have its outcome.")
    elif result.merged:
        checked = "`verify` passed" if result.verify else "there is no `verify`"
        say(f"Merged {result.worker} into {result.branch}; {checked}.", "green")
    else:
        say(f"{result.worker} was not merged, and {result.branch} is as it was. {result.error}", "red")
    if result.outside_ownership:
        say(f"Outside its ownership: {', '.join(result.outside_ownership)}", "yellow")
    if result.review_path:
        say(f"Review worktree: {result.review_path}")
    if result.note:
        say(result.note, "yellow")


def team_progress(team: TeamView) -> Group:
    rows = ((row.name, row.run, state(row.state), (row.commit or "")[:8], _doing(row)) for row in team.workers)
    return Group(table(("Worker", "Run", "State", "Commit", "Latest~"), rows), Text(), *_lines(team))


def _doing(row: WorkerRow) -> str:
    waiting = f"Waiting on {', '.join(row.waiting_on)}" if row.waiting_on else ""
    quiet = f" ({row.quiet_seconds} s ago)" if row.quiet_seconds else ""
    return row.error or (row.activity and row.activity + quiet) or waiting or str(row.report_path or "")


def _lines(team: TeamView) -> Iterator[Text]:
    for message in team.blockers:
        yield plain(f"{message.kind.capitalize()} from {message.sender}: {message.text}", "yellow")
    for message in team.decisions:
        yield plain(f"Decision: {message.text}")
    if team.merging:
        yield plain(f"Merging {team.merging}.")
    elif team.last_merge and team.last_merge.error:
        yield plain(f"{team.last_merge.worker} was not merged. {team.last_merge.error}", "red")
    where = f"at {team.commit[:12]} in {team.repo}" if team.commit != team.base else "nothing merged"
    yield plain(f"Integration branch {team.branch}: {where}")
    if team.review_path:
        yield plain(f"Review worktree: {team.review_path}")
    if team.unmerged:
        yield plain(f"Unmerged: {', '.join(team.unmerged)}, in {team.branches_path}")
    if team.stop_reason:
        yield plain(f"Stopped: {team.stop_reason}")
