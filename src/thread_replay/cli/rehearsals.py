"""rehearse."""

from thread_replay.api.comparisons import COMPARE, CompareRequest
from thread_replay.api.rehearsals import Rehearsing
from thread_replay.cli.batches import follow
from thread_replay.cli.comparisons import show_comparison
from thread_replay.cli.output import console, say
from thread_replay.client import Client


def show_rehearsing(result: Rehearsing) -> None:
    say(f"Rehearsal {result.batch} started. It calls no model.")
    if not console.is_terminal:
        say(f"Follow it with: thread-replay watch {result.batch}")
    elif follow(client := Client.from_environment(), result.batch).state != "running":
        show_comparison(client.call(COMPARE, CompareRequest(batch=result.batch)))
