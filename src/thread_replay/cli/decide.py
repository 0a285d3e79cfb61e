"""decide: show the price, ask once, show progress, and print the answer."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Annotated, TypeVar

import typer
from rich.console import Group

from thread_replay.api.base import Request
from thread_replay.api.batches import START, StartRequest, Status
from thread_replay.api.comparisons import COMPARE, CompareRequest
from thread_replay.api.previews import PLANNING, PREVIEW, Preview, ReplayRequest
from thread_replay.cli.batches import draw_until_ended
from thread_replay.cli.comparisons import show_answer
from thread_replay.cli.output import as_flags, console, plain, say
from thread_replay.cli.previews import show_brief, show_how_to_start
from thread_replay.cli.verbs import AsJson, refusals, request_of
from thread_replay.client import Client
from thread_replay.records.models import label_of
from thread_replay.records.usage import dollars

REDRAW_SECONDS = 1
T = TypeVar("T")


def decide(
    models: Annotated[
        list[str] | None, typer.Argument(help="NAME[@EFFORT]. Default: up to three cheaper ones.")
    ] = None,
    since: Annotated[str | None, typer.Option(help="A date, or an age such as 60d. Default: 30d.")] = None,
    repo: Annotated[str | None, typer.Option(help="Look only at the work in this repository.")] = None,
    cap_usd: Annotated[str | None, typer.Option("--cap-usd", "--cap", help="Default: twice the likely cost.")] = None,
    margin: Annotated[str | None, typer.Option(help="The quality loss you would accept. Default: 0.2.")] = None,
    reviewer: Annotated[str | None, typer.Option(help='The model that reviews results blind, or "none".')] = None,
    test: Annotated[str | None, typer.Option(help='The test command, or "none".')] = None,
    extend: Annotated[str | None, typer.Option(help="Go on with this decision, on more turns.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Pay for the same work once more.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the cheapest model that is good enough for your own work. It shows the price, and asks before it spends."""
    given = {"since": since, "repo": repo, "cap_usd": cap_usd, "margin": margin, "reviewer": reviewer, "test": test}
    named = [name for typed in models or [] for name in typed.split(",") if name]
    with refusals(as_json):
        request = request_of(PREVIEW, {"decide": True, "models": named, "extend": extend, "again": again, **given})
        client = Client.from_environment()
        if as_json:
            print(client.call(PREVIEW, request).model_dump_json(indent=2))
            return
        preview = show_price(client, request)
        if not client.caller.in_person:
            show_how_to_start(preview)
        elif typer.confirm(f"\nStart, and spend at most {dollars(preview.cap_usd)}?"):
            run_to_the_answer(client, start(client, preview))


def show_price(client: Client, request: ReplayRequest) -> Preview:
    """Preview a decision, print its price, and return the preview."""
    preview = _with_progress(client, lambda: client.call(PREVIEW, request))
    show_brief(preview)
    return preview


def start(client: Client, preview: Preview) -> str:
    """Start a preview, and return its batch's id."""
    return _with_progress(
        client, lambda: client.call(START, StartRequest(key=preview.key, cap_usd=preview.cap_usd))
    ).batch


def run_to_the_answer(client: Client, batch: str) -> Status:
    """Show progress until the batch ends, and then its answer. Ctrl-C leaves it running."""
    status = draw_until_ended(client, batch, _progress, REDRAW_SECONDS)
    if status.state == "running":
        say(f"It goes on in the background. For its answer: thread-replay compare {batch}")
        say(f"To stop it: thread-replay stop {batch}")
        return status
    comparison = client.call(COMPARE, CompareRequest(batch=batch))
    say()
    if advice := comparison.recommendation:
        show_answer(advice, batch)
        for line in (*status.problems, *advice.caveats):
            say(f"Caveat: {as_flags(line)}", "yellow")
    say(f"It spent {dollars(status.spent_usd)}. For the evidence: thread-replay open {batch}")
    return status


def _progress(status: Status) -> Group:
    made = Counter(
        (label_of(run.model, run.effort, run.variant), run.state == "running")
        for run in status.runs
        if run.model and run.effort and run.state not in ("pending", "skipped")
    )
    lines = [f"Spent {dollars(status.spent_usd)} of at most {dollars(status.cap_usd)}. Ctrl-C leaves it running."]
    lines += [
        f"{label}: {made[label, False]} made, {made[label, True]} running"
        for label in dict.fromkeys(label for label, _ in made)
    ]
    if done := status.review_counts.get("done"):
        lines.append(f"Reviews: {done} made")
    return Group(*map(plain, lines), *(plain(problem, "yellow") for problem in status.problems))


def _with_progress(client: Client, call: Callable[[], T]) -> T:
    """Make a call that plans, and show in a terminal what the controller is doing meanwhile."""
    if not console.is_terminal:
        return call()
    with ThreadPoolExecutor(1) as pool, console.status("Working it out") as spinner:
        answer = pool.submit(call)
        while not wait([answer], timeout=REDRAW_SECONDS).done:
            spinner.update(plain(client.call(PLANNING, Request()).doing or "Working it out"))
        return answer.result()
