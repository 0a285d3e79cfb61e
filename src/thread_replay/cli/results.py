"""apply and recreate."""

from thread_replay.api.results import Applied, Recreated
from thread_replay.cli.output import say


def show_applied(result: Applied) -> None:
    say(f"{result.repo} has a new branch, {result.branch}, at {result.commit[:12]}: {', '.join(result.files)}.")
    say(result.next_step)


def show_recreated(result: Recreated) -> None:
    say(f"Recreated in {result.folder}. {result.next_step}")
