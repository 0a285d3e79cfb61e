"""Caveats for what a thread did that its replay cannot follow: other repositories, and work that left no record."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from thread_replay.agents.transcripts.actions import Use
from thread_replay.agents.transcripts.threads import Thread
from thread_replay.records.tasks import Check
from thread_replay.rewind.events.file_events import FileEvents
from thread_replay.rewind.readiness.checks import caveat, caveat_on


def tool_caveats(thread: Thread, events: FileEvents, given_files: Collection[str]) -> Iterator[Check]:
    """`given_files` are the files outside the repository whose recorded text the replay is given."""
    if any(isinstance(use, Use) and use.kind == "unread" for use in thread.actions):
        text = "Some of its commands or edits could not be read, so the historical result may lack their work."
        yield caveat("unread_commands", text, "If a commit has all of its work, give that as `overrides.end_commit`.")
    if outside := set(events.outside) - set(() if events.edited_outside else given_files):
        projects = set(map(_project, outside))
        outermost = (path for path in projects if projects.isdisjoint(path.parents))
        topic = "It used other repositories or folders, which the replay lacks"
        remedy = "If the work was there, give that as `overrides.repo`. Or put what it needs into `overrides.prompts`."
        yield caveat_on("other_folders", topic, outermost, remedy)
    if thread.rewound_edits:
        text = "Edits made in turns that were rewound are left out of the historical result, though not of its cost."
        remedy = "If they were kept, give the commit that has them as `overrides.end_commit`."
        yield caveat("rewound_edits", text, remedy)


def _project(recorded: str) -> Path:
    """The repository that holds a path, or else the path."""
    path = Path(recorded)
    folders = (path, *path.parents) if path.is_absolute() else ()
    return next((folder for folder in folders if os.path.lexists(folder / ".git")), path)
