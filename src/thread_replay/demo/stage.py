"""Setting the demo up and taking it down: a fresh scratch home, its scripted models, and its controller."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from thread_replay.api.base import Request
from thread_replay.api.batches import STOP, StopRequest
from thread_replay.api.threads import MODELS
from thread_replay.client import Client
from thread_replay.demo.history import write_history
from thread_replay.demo.model import DemoModels
from thread_replay.demo.responses import ScriptedResponses
from thread_replay.demo.scratch import Scratch
from thread_replay.demo.work import CONVERSIONS
from thread_replay.errors import Refusal
from thread_replay.workspace.folders import remove_folder

_NO_RETRIES = "request_max_retries = 0\nstream_max_retries = 0\n"


class Cast(NamedTuple):
    """The models of the demo. Only their names and prices are real."""

    hasty: str = "gpt-5.6-luna"
    careful: str = "gpt-5.6-terra"
    reviewer: str = "gpt-5.5"
    used: str = "gpt-5.6-sol"


@contextmanager
def staged(scratch: Scratch, threads: int | None) -> Iterator[Cast]:
    """Replace the last demo's home with one of so many threads. The results outlive this, and no process does."""
    with ExitStack() as stack:
        stack.enter_context(_only_demo(scratch.home))
        client = scratch.client()
        _end_controller(client)  # someone may be reading the last demo's results
        remove_folder(scratch.home)
        scratch.codex_home.mkdir(parents=True)
        server = stack.enter_context(ScriptedResponses(DemoModels(hasty=[])))
        stack.callback(_end_controller, client)
        config = scratch.codex_home / "config.toml"
        config.write_text(server.config_toml() + _NO_RETRIES)
        cast = _cast(client)
        config.write_text(server.config_toml(f'model = "{cast.used}"') + _NO_RETRIES)
        server.script = DemoModels(hasty=[cast.hasty])
        write_history(scratch, CONVERSIONS[:threads], cast.used)
        yield cast


@contextmanager
def _only_demo(home: Path) -> Iterator[None]:
    """Hold the lock that lets one demo run at a time."""
    try:
        lock = FileLock(home.with_suffix(".lock")).acquire(blocking=False)
    except Timeout as error:
        raise Refusal("Another demo is running.", "Wait for it to end.") from error
    except OSError as error:
        raise Refusal(f"Cannot write in {home.parent}: {error.strerror}.", "Set THREAD_REPLAY_CACHE.") from error
    with lock:
        yield


def _cast(client: Client) -> Cast:
    """The usual models or, since a Codex of another age may not list them, others in the same order of price."""
    priced = {row.model: row.output_usd_per_million or 0 for row in client.call(MODELS, Request()).models if row.priced}
    if priced.keys() >= set(Cast()):
        return Cast()
    by_price = sorted((name for name in priced if not name.startswith("claude:")), key=priced.__getitem__)
    if len(by_price) < len(Cast()):
        raise Refusal("This Codex lists too few models with a known price.", "Upgrade Codex and Thread Replay.")
    return Cast(by_price[0], by_price[1], by_price[2], by_price[-1])


def _end_controller(client: Client) -> None:
    try:
        client.quit()
    except Refusal:  # it is busy
        with suppress(Refusal):
            client.call(STOP, StopRequest(reason="The demo ended."))
        client.quit()
