"""Find the content of files that differed from the start commit, but that the transcript does not show whole."""

from collections.abc import Iterator
from dataclasses import replace

from thread_replay.agents.transcripts.actions import Edit, Replacement
from thread_replay.agents.transcripts.threads import epoch
from thread_replay.rewind.events.command_output import diffs_shown
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.first_seen import FirstSeen, telling_lines
from thread_replay.rewind.events.text_changes import edited
from thread_replay.rewind.repository import blob_name


def from_diff(evidence: Evidence, path: str, committed: str | None) -> str | None:
    """Apply a `git diff` that the thread printed before it wrote anything. The hash in the diff proves the result."""
    for shell in evidence.events.before_writing:
        for name, diff in diffs_shown(shell.command, shell.effects.calls):
            if name == path:
                text = edited(committed or "", Edit(None, path, replacements=diff.hunks))
                if text is not None and blob_name(text).startswith(diff.blob):
                    return text
                if stored := evidence.repository.blob(diff.blob):  # it was staged or committed as it stood
                    return stored
    return None


def from_history(evidence: Evidence, seen: FirstSeen) -> str | None:
    """The version in git that the thread's edits fit best, or else a later one with those edits undone."""
    if not seen.edits or not seen.edits[0].replacements:
        return None
    versions = evidence.timeline.versions(seen.event.path, epoch(seen.event.at))
    undone = (text for version in versions for text in _undone(version, seen.edits))
    fitting = [text for text in (*versions, *undone) if seen.fits_in_place(text) or _fits_without_work(seen, text)]
    return max(fitting, key=seen.fits_in_place, default=None)


def _fits_without_work(seen: FirstSeen, text: str) -> bool:
    return seen.fits(text) and not seen.holds_work(text)


def _undone(version: str, edits: list[Edit]) -> Iterator[str]:
    """The version without the edits that it holds, which may be only the first few."""
    text = version
    for edit in reversed(edits):
        backwards = [Replacement(each.new, each.old, each.everywhere, each.line) for each in edit.replacements]
        if any(each.line is None for each in backwards):
            backwards.reverse()
        earlier = edited(text, replace(edit, replacements=backwards)) if backwards and edit.after is None else None
        if earlier is None and _left_a_trace(edit, text):
            return  # it was changed further, and what remains of it would give the answer away
        if earlier is not None and edit is edits[0]:
            yield earlier
        text = text if earlier is None else earlier


def _left_a_trace(edit: Edit, text: str) -> bool:
    added = telling_lines("\n".join([edit.after or "", *(each.new for each in edit.replacements)]))
    return bool((added - telling_lines("\n".join(each.old for each in edit.replacements))) & telling_lines(text))
