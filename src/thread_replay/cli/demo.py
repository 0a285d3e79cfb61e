"""The `demo` command: a whole decision on scripted models."""

import shlex
import shutil
import signal
from contextlib import suppress
from typing import Annotated

import typer

from thread_replay.api.batches import Status
from thread_replay.api.page import OPEN, OpenRequest
from thread_replay.api.previews import ReplayRequest
from thread_replay.cli.decide import run_to_the_answer, show_price, start
from thread_replay.cli.output import say
from thread_replay.cli.upkeep import has_display, open_browser
from thread_replay.cli.verbs import refusals
from thread_replay.client import Client
from thread_replay.errors import Refusal

MARGIN = 0.5
LABEL = (
    "SCRIPTED DEMO. Codex, git and the sandbox are real, but the models are scripts: nothing is sent or spent, "
    "and the figures say nothing about the real models of these names."
)


def demo(limit: Annotated[int | None, typer.Option(min=1, help="Give it only this many threads.")] = None) -> None:
    """Watch `decide` on a made-up history and scripted models. It needs no login, and touches nothing of yours."""
    from thread_replay.demo.codex import cache_folder, find_or_fetch_codex
    from thread_replay.demo.scratch import Scratch
    from thread_replay.demo.stage import staged

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    say(LABEL, "bold yellow")
    with refusals():
        scratch = Scratch(cache_folder() / "demo", find_or_fetch_codex(Client.from_environment().caller, say))
        say(f"Using {scratch.codex}, with the scratch home {scratch.home}.")
        with staged(scratch, limit) as cast:
            models = [cast.hasty, cast.careful]
            request = ReplayRequest(decide=True, models=models, reviewer=cast.reviewer, margin=MARGIN)
            status = _decide(scratch.client(), request)
            if has_display():
                with suppress(EOFError, KeyboardInterrupt):
                    input("\nThe page works for as long as the demo runs. Press Enter to end it. ")
        say(f"\n{LABEL}", "bold yellow")
        say("The results stay until the next demo. To read them, or one task with --task:")
        command = "thread-replay" if shutil.which("thread-replay") else "scripts/run"
        say(f"  THREAD_REPLAY_HOME={shlex.quote(str(scratch.state))} {command} compare")
        if status.state != "complete":
            raise Refusal("The demo did not complete.", f"`{command} doctor` checks the sandbox.")


def _decide(client: Client, request: ReplayRequest) -> Status:
    client.caller.in_person = True
    say(f"To be quick, it accepts a margin of {MARGIN:.0%}. That is wider than the default.")
    say("\n1. The price\n", "bold")
    preview = show_price(client, request)
    say("\n2. The runs, and the answer. The demo says yes for you.\n", "bold")
    batch = start(client, preview)
    if has_display():
        url = client.call(OPEN, OpenRequest(batch=batch)).url + "&demo"  # the page then says that it is scripted
        say(f"Opening {url}")
        open_browser(url)
    status = run_to_the_answer(client, batch)
    if status.state == "running":  # interrupted, and the scripted models end with this process
        raise Refusal("The demo stops its batch instead, since its models end with it.", "Run it again when you like.")
    return status
