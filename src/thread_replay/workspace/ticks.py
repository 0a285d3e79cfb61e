"""Call a function at a steady pace, for as long as the event loop runs."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ticking(seconds: float, on_tick: Callable[[float], None]) -> Iterator[None]:
    """`on_tick` is told how many seconds late it is. Unlike a task group, this does not wrap the block's errors."""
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
