"""The files that differed from the start commit when a thread began."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from thread_replay.agents.transcripts.actions import Read
from thread_replay.rewind.events.file_events import covers
from thread_replay.rewind.events.first_seen import FirstSeen
from thread_replay.rewind.events.text_changes import explains, only_reformatted
from thread_replay.rewind.repository import Files

_GENERATES = re.compile(r"\b(init|new|create|generate|gen|scaffold|makemigrations|startapp|startproject)\b")


@dataclass
class Uncommitted:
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
        listed = any(covers(name.rstrip("/"), path) for name in uncommitted)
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
