"""Everything that the baseline and the reference are worked out from."""

from dataclasses import dataclass
from functools import cached_property

from thread_replay.history.threads import Thread, epoch
from thread_replay.rewind.events.file_events import FileEvents
from thread_replay.rewind.events.first_seen import FirstSeen, first_seen_in
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.repository import Repository


@dataclass(frozen=True)
class Evidence:
    thread: Thread
    path_map: PathMap
    repository: Repository
    events: FileEvents

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.repository, self.events, epoch(self.thread.started_at))

    @cached_property
    def first_seen(self) -> dict[str, FirstSeen]:
        return first_seen_in(self.events)
