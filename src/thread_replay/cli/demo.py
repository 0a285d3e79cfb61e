"""The `demo` command: a whole replay on scripted models."""

import shlex
import shutil
import signal
from contextlib import suppress
from typing import Annotated

import typer

from thread_replay.api.batches import START, StartRequest, Status
from thread_replay.api.comparisons import COMPARE, CompareRequest
from thread_replay.api.page import OPEN, OpenRequest
from thread_replay.api.previews import PREVIEW, ReplayRequest
from thread_replay.cli.batches import follow
from thread_replay.cli.comparisons import show_comparison
from thread_replay.cli.output import say
from thread_replay.cli.page import has_display, open_browser
from thread_replay.cli.previews import show_preview
from thread_replay.cli.verbs import refusals
from thread_replay.client import Client
from thread_replay.errors import Refusal

LABEL = (
    "SCRIPTED DEMO. Codex, git and the sandbox are real, but the models are scripts: nothing is sent or spent, "
    "and the figures say nothing about the real models of these names."
)


def demo(limit: Annotated[int | None, typer.Option(min=1, help="Replay only this many threads.")] = None) -> None:
    """Replay sample threads on two scripted models. Needs no login, spends nothing, and touches nothing of yours."""
    from thread_replay.demo.codex import cache_folder, find_or_fetch_codex
    from thread_replay.demo.model import THREADS
    from thread_replay.demo.scratch import Scratch
    from thread_replay.demo.stage import staged

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    say(LABEL, "bold yellow")
    with refusals():
        scratch = Scratch(cache_folder() / "demo", find_or_fetch_codex(Client.from_environment().caller, say))
        say(f"Using {scratch.codex}, with the scratch home {scratch.home}.")
        with staged(scratch) as models:
            threads = [thread.id for thread in THREADS[:limit]]
            status = _replay(scratch.client(), ReplayRequest(threads=threads, models=models))
            if has_display():
                with suppress(EOFError, KeyboardInterrupt):
                    input("\nThe page works for as long as the demo runs. Press Enter to end it. ")
        say(f"\n{LABEL}", "bold yellow")
        say("The results stay until the next demo. To read them, or one task with --task:")
        command = "thread-replay" if shutil.which("thread-replay") else "scripts/run"
        say(f"  THREAD_REPLAY_HOME={shlex.quote(str(scratch.state))} {command} compare")
        if status.state != "complete":
            raise Refusal("The demo did not complete.", f"See the runs above; `{command} doctor` checks the sandbox.")


def _replay(client: Client, request: ReplayRequest) -> Status:
    say("\n1. Preview\n", "bold")
    preview = client.call(PREVIEW, request)
    show_preview(preview)
    say("\n2. Replay (the demo approves for you)\n", "bold")
    batch = client.call(START, StartRequest(key=preview.key, cap_usd=preview.cap_usd)).batch
    if has_display():
        url = client.call(OPEN, OpenRequest(batch=batch)).url + "&demo"  # the page then says that it is scripted
        say(f"Opening {url}")
        open_browser(url)
    status = follow(client, batch)
    if status.state == "running":  # interrupted, and the scripted models end with this process
        raise Refusal("The demo stops its batch instead, since its models end with it.", "Run it again when you like.")
    say("\n3. Compare\n", "bold")
    show_comparison(client.call(COMPARE, CompareRequest(batch=batch)))
    return status
