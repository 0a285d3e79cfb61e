"""The operations of `thread_replay.api`. Importing a module registers its handlers."""

from thread_replay.controller.handlers import batches, doctor, previews, threads
from thread_replay.controller.handlers.registry import dispatch

__all__ = ["batches", "dispatch", "doctor", "previews", "threads"]
