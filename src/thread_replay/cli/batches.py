"""Printing a batch's progress: start, rehearse, status, watch, stop and batches."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer
from rich.console import Group
from rich.live import Live
from rich.text import Text

from thread_replay.api.batches import STATUS, Batches, Started, Status, StatusRequest
from thread_replay.api.comparisons import COMPARE, CompareRequest
from thread_replay.api.rehearsals import Rehearsing
from thread_replay.cli.comparisons import show_comparison
from thread_replay.cli.output import console, labelled, plain, say, state, table
from thread_replay.cli.team import team_progress
from thread_replay.cli.verbs import refusals
from thread_replay.client import Client
from thread_replay.records.models import label_of
from thread_replay.records.usage import dollars

REDRAW_SECONDS = 0.5


def show_start(result: Started) -> None:
    say(f"Batch {result.batch} {'was already started' if result.already_started else 'started'}: {result.state}.")
    if console.is_terminal:
        _follow(Client.from_environment(), result.batch)
    else:
        say(f"Follow it with: thread-replay watch {result.batch}")


def show_status(result: Status) -> None:
    console.print(_progress(result))


def watch(batch: Annotated[str | None, typer.Argument(help="Default: the latest batch.")] = None) -> None:
    """Show a batch's progress live until it ends. Ctrl-C leaves it running."""
    with refusals():
        _follow(Client.from_environment(), batch)


def show_batches(result: Batches) -> None:
    rows = (
        (
            each.id,
            f"{each.started_at.astimezone():%Y-%m-%d %H:%M}",
            state(each.state),
            dollars(each.cap_usd),
            each.title,
        )
        for each in result.batches
    )
    console.print(table(("Batch", "Started", "State", "Cap>", "What~"), rows))


def draw_until_ended(client: Client, batch: str | None, draw: Callable[[Status], Group], seconds: float) -> Status:
    """Redraw a batch's progress every so many seconds, and return its last status. After Ctrl-C that is "running"."""
    status = client.call(STATUS, StatusRequest(batch=batch))
    with suppress(KeyboardInterrupt), Live(console=console, auto_refresh=False, transient=True) as live:
        while status.state == "running":
            live.update(draw(status), refresh=True)
            time.sleep(seconds)
            status = client.call(STATUS, StatusRequest(batch=status.batch))
    return status


def _follow(client: Client, batch: str | None) -> Status:
    def draw(status: Status) -> Group:
        return _progress(status, most=max(console.height // 2 - 4, 8))

    status = draw_until_ended(client, batch, draw, REDRAW_SECONDS)
    if status.state == "running":
        say(f"It goes on in the background. To stop it: thread-replay stop {status.batch}")
    else:
        show_status(status)
    return status


def _progress(status: Status, most: int | None = None) -> Group:
    counts = ", ".join(f"{count} {name}" for name, count in status.counts.items() if count)
    if reviews := sum(status.review_counts.values()):
        counts += f"; {status.review_counts['done']} of {reviews} reviews done"
    assumed = f" ({dollars(status.assumed_usd)} of it assumed)" if status.assumed_usd else ""
    spend = f"Spent {dollars(status.spent_usd)}{assumed} of a {dollars(status.cap_usd)} cap."
    runs = status.runs
    if most and len(runs) > most:
        runs = sorted(runs, key=lambda run: run.state != "running")[:most]
    rows = (
        (
            run.id,
            label_of(run.model, run.effort, run.variant) if run.model and run.effort else "",
            state(run.state),
            "" if run.state in ("pending", "skipped") else dollars(run.cost_usd),
            plain(labelled(run.label, status.task_titles[run.task])).append(
                plain(f"\n{note}", "dim") if (note := run.error or run.activity) else ""
            ),
        )
        for run in runs
    )
    heading = Text.assemble(f"Batch {status.batch} is ", state(status.state), f": {counts}.\n{spend}\n")
    if status.is_brief:
        return Group(heading)
    return Group(
        heading,
        team_progress(status.team) if status.team else table(("Run", "Model", "State", "Cost>", "Task~"), rows),
        *(plain(problem, "yellow") for problem in status.problems),
        *(plain(f"Batch {other} is also running.", "cyan") for other in status.also_running),
    )


def show_rehearsing(result: Rehearsing) -> None:
    say(f"Rehearsal {result.batch} started. It calls no model.")
    if not console.is_terminal:
        say(f"Follow it with: thread-replay watch {result.batch}")
    elif _follow(client := Client.from_environment(), result.batch).state != "running":
        show_comparison(client.call(COMPARE, CompareRequest(batch=result.batch)))
