"""Files in a thread's commits that it did not write, such as the person's own that `git add -A` picked up."""

from thread_replay.agents.transcripts.actions import Edit
from thread_replay.rewind.events.file_events import FileEvents, ShellEvent
from thread_replay.rewind.events.text_changes import explains
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.repository import Change, Files


def incidental_files(timeline: Timeline) -> Files:
    """Each such file as it was first committed. One that the thread may have written is never among them."""
    events, changes = timeline.events, timeline.repository.changes(timeline.own_commits)
    found: Files = {}
    shells: list[ShellEvent] = []
    accounted_for: set[str | None] = set()
    for index, (_, event) in enumerate(events.in_order):
        if isinstance(event, Edit):
            accounted_for |= {event.path, event.moved_to}
        elif isinstance(event, ShellEvent):
            if event.effects.moves_head:
                break
            shells.append(event)
        for change in (change for commit in timeline.own.get(index, ()) for change in changes[commit.id]):
            is_own = change.path in accounted_for or events.may_have_made(change, shells)
            if not is_own and not _was_typed(change, events):
                found[change.path] = change.after
            accounted_for.add(change.path)
    return found


def _was_typed(change: Change, events: FileEvents) -> bool:
    """An edit may have been recorded under another name, as in a redacted transcript."""
    typed = (text for edit in events.edits for text in (edit.after or "", *(each.new for each in edit.replacements)))
    return change.after is not None and explains(typed, change.before, change.after)
