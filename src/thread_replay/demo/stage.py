"""Setting the demo up and taking it down: a fresh scratch home, its scripted models, and its controller."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from thread_replay.api.base import Request
from thread_replay.api.batches import STOP, StopRequest
from thread_replay.api.threads import MODELS
from thread_replay.client import Client
from thread_replay.demo.model import DemoModels
from thread_replay.demo.responses import ScriptedResponses
from thread_replay.demo.scratch import Scratch
from thread_replay.errors import Refusal
from thread_replay.workspace.folders import remove_folder

HASTY, CAREFUL = "gpt-5.6-luna", "gpt-5.6-terra"
_NO_RETRIES = "request_max_retries = 0\nstream_max_retries = 0\n"


@contextmanager
def staged(scratch: Scratch) -> Iterator[list[str]]:
    """Replaces the last demo's home, and gives the two models to compare. The results outlive it; no process does."""
    with ExitStack() as stack:
        stack.enter_context(_only_demo(scratch.home))
        client = scratch.client()
        _end_controller(client)  # someone may be reading the last demo's results
        remove_folder(scratch.home)
        scratch.add_repository()
        scratch.add_history()
        server = stack.enter_context(ScriptedResponses(DemoModels(HASTY)))
        stack.callback(_end_controller, client)
        (scratch.codex_home / "config.toml").write_text(server.config_toml() + _NO_RETRIES)
        models = _two_models(client)
        server.script = DemoModels(hasty=models[0])
        yield models


@contextmanager
def _only_demo(home: Path) -> Iterator[None]:
    try:
        lock = FileLock(home.with_suffix(".lock")).acquire(blocking=False)
    except Timeout as error:
        raise Refusal("Another demo is running.", "Wait for it to end.") from error
    except OSError as error:
        raise Refusal(f"Cannot write in {home.parent}: {error.strerror}.", "Set THREAD_REPLAY_CACHE.") from error
    with lock:
        yield


def _two_models(client: Client) -> list[str]:
    """The cheaper one first. A Codex of another age may not list the usual two."""
    priced = {row.model: row.output_usd_per_million or 0 for row in client.call(MODELS, Request()).models if row.priced}
    if {HASTY, CAREFUL} <= priced.keys():
        return [HASTY, CAREFUL]
    by_price = sorted((name for name in priced if not name.startswith("claude:")), key=priced.__getitem__)
    if len(by_price) < 2:
        raise Refusal("This Codex lists fewer than two models with a known price.", "Upgrade Codex and Thread Replay.")
    return [by_price[0], by_price[1]]


def _end_controller(client: Client) -> None:
    try:
        client.quit()
    except Refusal:  # it is busy
        with suppress(Refusal):
            client.call(STOP, StopRequest(reason="The demo ended."))
        client.quit()
