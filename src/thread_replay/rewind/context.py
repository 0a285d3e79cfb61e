"""What rewinding needs to know besides the thread."""

from dataclasses import dataclass
from pathlib import Path

from thread_replay.engine.prices import PriceBook
from thread_replay.records.caller import Caller
from thread_replay.settings import Settings
from thread_replay.workspace.git.commands import repository_root


@dataclass(frozen=True)
class RewindContext:
    caller: Caller
    settings: Settings
    prices: PriceBook
    blobs: Path
    thread_folders: tuple[Path, ...] = ()
    """Where the person's threads were held."""

    def known_folders(self) -> list[Path]:
        """Where the person works: here, in the repositories of their settings, and wherever they held a thread."""
        here = repository_root(self.caller.folder) or self.caller.folder
        return [here, *(self.caller.path(typed).resolve() for typed in self.settings.repos), *self.thread_folders]
