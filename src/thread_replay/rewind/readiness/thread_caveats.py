"""Caveats for what a thread did that its replay cannot follow, and for a historical cost that cannot be compared."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from thread_replay.agents.transcripts.threads import UNKNOWN_MODEL, Thread
from thread_replay.engine.prices import price_key, why_unpriced
from thread_replay.history.pricing import Cost
from thread_replay.records.tasks import Check
from thread_replay.records.tokens import STANDARD_TIER
from thread_replay.rewind.events.file_events import FileEvents
from thread_replay.rewind.readiness.checks import caveat, caveat_on, listed, note


def tool_caveats(thread: Thread, events: FileEvents, given_files: Collection[str]) -> Iterator[Check]:
    """Yield caveats for unread commands, other folders and rewound edits.

    `given_files` are the files outside the repository whose recorded text the replay is given.
    """
    if thread.has_unread_steps:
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


def cost_caveats(thread: Thread, cost: Cost) -> Iterator[Check]:
    """Yield checks for a historical cost that is incomplete, or was paid at another service tier."""
    if tiers := {request.tier for request in thread.requests} - {STANDARD_TIER}:
        yield caveat(
            "other_tier",
            f"It was served at the {listed(tiers)} tier, and replays use the standard tier. Part of any difference "
            "from its historical cost and time comes from that, and not from the model.",
            "Add its own model to the replay, and compare the others with that.",
        )
    for model, tier in cost.unpriced:
        if model != UNKNOWN_MODEL:
            message = f"Its historical cost is incomplete: {why_unpriced(model, tier)}"
            remedy = f'To count it, add [prices."{price_key(model, tier)}"] to your settings.'
            yield note("cost_incomplete", message, remedy)
