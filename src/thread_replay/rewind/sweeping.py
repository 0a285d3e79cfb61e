"""What a thread's commits swept in, as `git add -A` does, although the thread did not write it."""

from thread_replay.history.actions import Edit
from thread_replay.rewind.repository import Change, Files
from thread_replay.rewind.story import Shell, Story, explains
from thread_replay.rewind.timeline import Timeline


def swept_in(timeline: Timeline) -> Files:
    """Each such file as it was first committed. One that the thread may have written is never among them."""
    story, changes = timeline.story, timeline.repository.changes(timeline.own_commits)
    found: Files = {}
    shells: list[Shell] = []
    accounted_for: set[str | None] = set()
    for index, (_, event) in enumerate(story.events):
        if isinstance(event, Edit):
            accounted_for |= {event.path, event.moved_to}
        elif isinstance(event, Shell):
            if event.effects.moves_head:
                break
            shells.append(event)
        for change in (change for commit in timeline.own.get(index, ()) for change in changes[commit.id]):
            is_own = change.path in accounted_for or story.may_have_made(change, shells)
            if not is_own and not _was_typed(change, story):
                found[change.path] = change.after
            accounted_for.add(change.path)
    return found


def _was_typed(change: Change, story: Story) -> bool:
    """An edit may have been recorded under another name, as in a redacted transcript."""
    typed = (text for edit in story.edits for text in (edit.after or "", *(each.new for each in edit.replacements)))
    return change.after is not None and explains(typed, change.before, change.after)
