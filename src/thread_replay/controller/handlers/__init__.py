"""The operations of `thread_replay.api`. Each module of this package registers its handlers when it is imported."""

from thread_replay.controller.handlers import threads  # noqa: F401  # the others wait for `load_handlers`
from thread_replay.controller.handlers.registry import dispatch, load_handlers

__all__ = ["dispatch", "load_handlers"]
