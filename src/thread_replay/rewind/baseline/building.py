"""Put a start commit and the uncommitted files together as a task's baseline."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from thread_replay.agents.transcripts.threads import epoch
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Baseline
from thread_replay.rewind.baseline.choice import StartCommit
from thread_replay.rewind.baseline.start_commit import choose_start, confirmation_of
from thread_replay.rewind.baseline.uncommitted import (
    Uncommitted,
    from_diff,
    from_history,
    incidental_files,
    uncommitted_at_start,
)
from thread_replay.rewind.events.command_output import status_shown
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.file_events import covers
from thread_replay.rewind.events.first_seen import FirstSeen
from thread_replay.rewind.events.reading import file_events
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.reference.outcome import outcome_of
from thread_replay.rewind.repository import Files, Repository
from thread_replay.secrets import adds_a_secret, holds_a_secret, named_like_a_secret
from thread_replay.workspace.git.commands import printable

MOST_RECOVERED = 60
_INSTALLED = re.compile(r"(^|/)(node_modules|\.?venv|site-packages|vendor|target|dist|build|__pycache__|\.next)/")


@dataclass(frozen=True)
class StartingFiles:
    """The files that some turns began with. Git objects for them are made only once they are asked for."""

    repository: Repository
    choice: StartCommit | None
    """None for an empty folder."""
    uncommitted: Uncommitted

    @property
    def commit(self) -> str | None:
        return self.choice.commit.id if self.choice else None

    @cached_property
    def committed(self) -> str:
        """The start commit, or an empty one for an empty folder."""
        return self.repository.write(self.commit, {})

    @cached_property
    def restored(self) -> str:
        """A scratch commit on top of that, with the uncommitted files."""
        return self.repository.write(self.committed, self.uncommitted.files)

    def baseline(self, blobs: Path) -> Baseline:
        """Return the `Baseline` record, with the patch of the uncommitted files stored in `blobs`."""
        missing, choice = sorted(map(printable, self.uncommitted.missing)), self.choice
        baseline = Baseline(commit=self.commit, basis="empty", missing_files=missing)
        if choice and (choice.source == "recorded" or choice.source == "given"):
            baseline.basis = choice.source
        elif choice:
            baseline.basis = "verified" if choice.confirmation else "inferred"
        if self.uncommitted.files:
            kept = self.repository.keep_patch(self.committed, self.restored, blobs)
            baseline.restored_files, baseline.patch_path = kept
        return baseline


def starting_files(
    evidence: Evidence, choice: StartCommit | None, earlier: Leftovers | None, *, end_is_given: bool = False
) -> StartingFiles:
    """Work out the uncommitted files on a start commit, and whether they confirm it. `earlier` is what came before."""
    repository, commit = evidence.repository, choice.commit.id if choice else None
    earlier = earlier or _left_by_parent(evidence, choice)
    found = _uncommitted(evidence, choice, repository.files(commit, evidence.first_seen), earlier)
    if not end_is_given:  # a given end says that all up to it is the thread's work
        _add_incidental_files(evidence, found)
    _recover_missing(evidence, commit, found)
    if choice and choice.source in ("reflog", "search"):
        choice = replace(choice, confirmation=confirmation_of(choice, evidence, found, earlier))
    return StartingFiles(repository, choice, found)


def confirmed_by_later_turns(choice: StartCommit, whole: Evidence) -> bool:
    """Whether `whole`, the evidence of more turns, confirms the same commit. An opening often shows no file."""
    later, evidence = choose_start(whole, Override(), None)
    if not later or later.move or later.commit != choice.commit:
        return False
    confirmed = starting_files(evidence, later, None).choice
    return bool(confirmed and confirmed.confirmation)


def _uncommitted(evidence: Evidence, choice: StartCommit | None, in_commit: Files, earlier: Leftovers) -> Uncommitted:
    """Return the uncommitted files: what earlier turns left, and what the thread found differing from the commit."""
    repository, first_seen, commit = evidence.repository, evidence.first_seen, choice.commit.id if choice else None
    untracked = [path for path, text in in_commit.items() if text is None]
    ignored = repository.ignored(untracked)
    withheld = set(_withheld(evidence, in_commit, ignored))
    status = evidence.status and _from_top(evidence.status, evidence.path_map.subfolder)
    if status is not None:  # git's status leaves out what is ignored
        status = {path: "!!" for path in ignored if first_seen[path].text is not None} | status
    moved = earlier.head_moved or bool(choice and (choice.move or choice.source == "reflog"))
    if choice and choice.move and choice.move.verb == "worktree":  # uncommitted files stay where they are
        earlier = Leftovers()
    carried = earlier.on(repository, commit, evidence.began if moved else None)
    exact = status is not None and not (choice and choice.source == "search")
    listed = _status_shown(evidence) if status is None else status
    found = uncommitted_at_start(first_seen, in_commit | carried.files, listed, withheld, only_listed=exact)
    found.secrets = {path for path in withheld if not _INSTALLED.search(path) and path not in carried.files}
    found.maybe_made -= ignored - found.files.keys()  # a log or a report, which the contender can make again
    found.files = carried.files | found.files
    found.missing -= {name for name in listed if _is_carried(name, carried.files, first_seen)}
    found.missing |= carried.missing - {path for path, seen in first_seen.items() if seen.text is not None}
    unchanged = repository.files(commit, found.files).items()
    found.files = {path: text for path, text in found.files.items() if (path, text) not in unchanged}
    return found


def _is_carried(listed: str, carried: Files, first_seen: Mapping[str, FirstSeen]) -> bool:
    """Whether the work of earlier turns explains a file or a folder that git's status lists."""
    if listed in first_seen:
        return listed in carried and first_seen[listed].fits(carried[listed])
    return any(covers(listed, path) for path in carried)


def _withheld(evidence: Evidence, in_commit: Files, ignored: set[str]) -> Iterator[str]:
    """The files whose uncommitted content is never restored: secrets and installed packages."""
    for path, committed in in_commit.items():
        seen = evidence.first_seen[path]
        is_named_so = committed is None and seen.shows_content and named_like_a_secret(path)
        if is_named_so or (path in ignored and _INSTALLED.search(path)) or adds_a_secret(committed, seen.text):
            yield path


def _status_shown(evidence: Evidence) -> dict[str, str]:
    """What `git status` listed before the thread wrote anything. An untracked file counts if the thread used it."""
    events = evidence.events
    for shell in events.before_writing:
        if (shown := status_shown(shell.command, shell.effects.calls)) is None:
            continue
        [call] = (call for call in shell.effects.calls if call.words[:2] == ["git", "status"])
        folder = "" if any("porcelain" in word for word in call.words) else evidence.path_map.relative(call.cwd)
        used = " ".join([*events.paths, *(each.command.text for each in events.shells)])
        return _from_top({path: code for path, code in shown.items() if code != "??" or path in used}, folder or "")
    return {}


def _from_top(status: dict[str, str], folder: str) -> dict[str, str]:
    """Make a status's paths start at the top of the repository. Git gives them from the `folder` that it ran in."""
    return {
        posixpath.normpath(posixpath.join(folder, path)) + "/" * path.endswith("/"): code
        for path, code in status.items()
    }


def _recover_missing(evidence: Evidence, commit: str | None, found: Uncommitted) -> None:
    """Restore those of the missing files whose content a printed diff or another commit gives."""
    for path, committed in evidence.repository.files(commit, sorted(found.missing)[:MOST_RECOVERED]).items():
        seen = evidence.first_seen.get(path)
        proven = from_diff(evidence, path, committed)
        text = proven if proven is not None or seen is None else from_history(evidence, seen)
        is_secret = (committed is None and named_like_a_secret(path)) or adds_a_secret(committed, text)
        if text is not None and not is_secret:
            found.files[path] = text
            found.missing.remove(path)
            found.rebuilt |= {path} if proven is None else set()


def _add_incidental_files(evidence: Evidence, found: Uncommitted) -> None:
    """Add the files that the thread committed but did not write.

    Without git's status at the start, the thread's commits are the only sign of some uncommitted files.
    """
    files = {path: text for path, text in incidental_files(evidence.timeline).items() if path not in found.files}
    if evidence.status is not None:
        found.added_later = files.keys() - found.missing
    elif evidence.events.written or (files and files.keys() <= found.missing):
        secrets = {path for path, text in files.items() if named_like_a_secret(path) or holds_a_secret(text or "")}
        found.files |= {path: text for path, text in files.items() if path not in secrets}
        found.missing = (found.missing - files.keys()) | secrets
        found.from_commits = files.keys() - secrets
    else:  # the transcript may simply have lost all of its edits
        found.unexplained = files.keys() - found.missing


def _left_by_parent(evidence: Evidence, choice: StartCommit | None) -> Leftovers:
    """Return the files that a fork's inherited turns left, which it goes on from."""
    thread = evidence.thread
    events = file_events(thread.inherited, evidence.path_map)
    if not events.edits or not choice or thread.start.uncommitted is not None:
        return Leftovers()
    timeline = Timeline(evidence.repository, events, epoch(thread.inherited[0].at))
    left = Leftovers.of(outcome_of(timeline, choice.commit.id, {}, ()), timeline, choice, Uncommitted())
    return replace(left, missing=set())  # an edit that does not fit the commit is most likely in it
