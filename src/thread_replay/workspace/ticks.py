"""Call a function at a steady pace, for as long as the event loop runs."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ticking(seconds: float, on_tick: Callable[[float], None]) -> Iterator[None]:
    """Call `on_tick` during the block, with the seconds that it is late. A task group would wrap the errors."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def tick() -> None:
        nonlocal timer
        on_tick(loop.time() - timer.when())
        timer = loop.call_later(seconds, tick)

    timer = loop.call_later(seconds, tick)
    try:
        yield
    finally:
        timer.cancel()
