"""Find the files that differed from the start commit when a thread began, and their content.

The first source is each file as the thread first saw it. Its commits show files that it never looked at. Where the
transcript shows only part of a file, a printed diff or another commit may give the rest.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from thread_replay.agents.transcripts.actions import Edit, Read, Replacement
from thread_replay.agents.transcripts.threads import epoch
from thread_replay.rewind.events.command_output import diffs_shown
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.file_events import FileEvents, ShellEvent, covers
from thread_replay.rewind.events.first_seen import FirstSeen, distinctive_lines, lines_replaced, lines_written
from thread_replay.rewind.events.text_changes import edited, explains, only_reformatted
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.repository import Change, Files, blob_name

_GENERATES = re.compile(r"\b(init|new|create|generate|gen|scaffold|makemigrations|startapp|startproject)\b")


@dataclass
class Uncommitted:
    """The files to restore on the start commit, and those of which something is in doubt."""

    files: Files = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    """Files that differed, whose content the transcript lacks."""
    seen_late: set[str] = field(default_factory=set)
    """Restored files that were first seen in a later turn or after HEAD moved, so may have changed by then."""
    from_commits: set[str] = field(default_factory=set)
    """Restored files that only the thread's commits show."""
    maybe_made: set[str] = field(default_factory=set)
    """Files that differed only after the thread had run a program that may write anywhere."""
    added_later: set[str] = field(default_factory=set)
    """Files that were clean at the start, and whose changes by the person went into the thread's commits."""
    rebuilt: set[str] = field(default_factory=set)
    """Restored files whose content the transcript lacks, and comes from a commit that the thread's edits fit."""
    unexplained: set[str] = field(default_factory=set)
    """Files in the commits of a thread that is not seen to write anything."""
    secrets: set[str] = field(default_factory=set)
    """Uncommitted files that the thread used, which are not restored because they look like secrets."""


def uncommitted_at_start(
    first_seen: Mapping[str, FirstSeen],
    committed: Files,
    uncommitted: Mapping[str, str],
    off_limits: Collection[str],
    *,
    only_listed: bool,
) -> Uncommitted:
    """Compare the files as first seen with the commit's, and keep the differences that the thread did not make.

    `uncommitted` is what git's status listed at the start. With `only_listed` that list is known to be complete.
    """
    found = Uncommitted()
    for path, seen in first_seen.items():
        listed = any(covers(name, path) for name in uncommitted)
        if (
            path in off_limits
            or seen.fits(committed[path])
            or (only_listed and not listed and not _came_with_head(seen))
        ):
            continue
        if _is_own_work(path, seen, committed[path]) or (not listed and _was_dropped(seen, committed[path])):
            continue
        if isinstance(seen.event, Read) and not seen.edits and seen.after_head_moved:
            continue
        is_new_and_edited = committed[path] is None and bool(seen.edits)
        if not listed and not is_new_and_edited and any(shell.effects.generates for shell in seen.shells):
            found.maybe_made.add(path)
            if not seen.edits:  # the work does not need it, and it could be the answer
                continue
        if seen.text is None and not seen.absent:
            found.missing.add(path)
        elif seen.text is not None or not seen.after_head_moved:
            found.files[path] = seen.text
            found.seen_late |= {path} if (seen.turn and not listed) or seen.after_head_moved else set()
    for path, status in uncommitted.items():
        if "D" in status:
            found.files[path] = None
        elif path not in found.files and path not in off_limits:
            found.missing.add(path)
    return found


def _came_with_head(seen: FirstSeen) -> bool:
    """Whether a pull or a branch change may have brought the version that the thread went on to edit."""
    return bool(seen.edits) and any(shell.effects.switches for shell in seen.shells)


def _was_dropped(seen: FirstSeen, committed: str | None) -> bool:
    """Whether an uncommitted change that the thread only read was gone before the thread edited the file."""
    return committed is not None and any(edit.before == committed for edit in seen.edits[:1])


def _is_own_work(path: str, seen: FirstSeen, committed: str | None) -> bool:
    """Whether the thread's commands had made the difference by the time the file was seen."""
    naming = [shell for shell in seen.shells if shell.names(path)]
    if committed is not None:
        if any(shell.effects.opaque for shell in seen.shells) and only_reformatted(committed, seen.text):
            return True
        commands = [shell.command.text for shell in naming]
        return bool(naming) and (seen.text is None or explains(commands, committed, seen.text))
    if any(pattern.strip("*") for shell in naming for pattern in shell.effects.writes if covers(pattern, path)):
        return True
    opaque = (" ".join(call.words) + call.stdin for shell in seen.shells for call in shell.effects.opaque_calls)
    return any(
        _GENERATES.search(text[:200]) or (PurePosixPath(path).name in text and not seen.edits) for text in opaque
    )


def incidental_files(timeline: Timeline) -> Files:
    """Return the files that a thread committed but did not write, as first committed.

    These are mostly the person's own, which `git add -A` picked up. One that the thread may have written is never among
    them.
    """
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
    """Whether the thread's edits hold a change's words. They may name another file, as in a redacted transcript."""
    typed = (text for edit in events.edits for text in (edit.after or "", *(each.new for each in edit.replacements)))
    return change.after is not None and explains(typed, change.before, change.after)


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
        if earlier is None and (lines_written(edit) - lines_replaced(edit)) & distinctive_lines(text):
            return  # it was changed further, and what remains of it would give the answer away
        if earlier is not None and edit is edits[0]:
            yield earlier
        text = text if earlier is None else earlier
