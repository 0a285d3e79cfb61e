"""The command line: a verb for each operation. Importing a module adds its verbs."""

from thread_replay.cli import batches, comparisons, previews, threads, upkeep
from thread_replay.cli.verbs import app

__all__ = ["app", "batches", "comparisons", "previews", "threads", "upkeep"]
