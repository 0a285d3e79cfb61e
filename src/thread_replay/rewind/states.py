"""The files at the start and at the end of a thread, as a baseline and a reference."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from thread_replay.history.threads import Thread, epoch
from thread_replay.records.files import keep_blob
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Baseline, Check, Reference
from thread_replay.rewind.baseline.incidental_files import incidental_files
from thread_replay.rewind.baseline.search import CommitSearch, StartCommit
from thread_replay.rewind.baseline.uncommitted import Uncommitted, uncommitted_at_start
from thread_replay.rewind.events.file_events import file_events
from thread_replay.rewind.events.first_seen import FirstSeen, first_seen_in
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.locate.finding import START_EMPTY
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.readiness.checks import Blocked, caveat, listed
from thread_replay.rewind.readiness.file_caveats import GIVE_THE_END, end_checks, start_checks
from thread_replay.rewind.readiness.missing_objects import missing_objects
from thread_replay.rewind.reference.outcome import Outcome, outcome_of
from thread_replay.rewind.repository import Commit, Files, Repository
from thread_replay.secrets import holds_a_secret, named_like_a_secret
from thread_replay.workspace.git import printable

_INSTALLED = re.compile(r"(^|/)(node_modules|\.?venv|site-packages|vendor|target|dist|build|__pycache__|\.next)/")


class States:
    """Call `begin`, then `end`."""

    def __init__(self, thread: Thread, path_map: PathMap, repository: Repository, blobs: Path) -> None:
        self.thread, self.path_map, self.repository, self.blobs = thread, path_map, repository, blobs
        self.events = file_events(thread.turns, path_map)
        self.timeline = Timeline(repository, self.events, epoch(thread.started_at))
        self.first_seen = first_seen_in(self.events)
        self.checks: list[Check] = []
        self._commit: str | None = None
        self._parent = self._start = ""
        self._restored = Uncommitted()

    def begin(self, override: Override, earlier: Leftovers | None) -> Baseline:
        choice = self._choose(override, earlier)
        self._commit = commit = choice.commit.id if choice else None
        self.checks += filter(None, [missing_objects(self.repository, commit)])
        committed = self.repository.files(commit, self.first_seen)
        self._restored = self._restore(choice, committed, earlier)
        if not override.end_commit:  # which says that all up to it is the thread's work
            self._add_incidental_files(self._restored)
        self._parent = self.repository.write(commit, {})
        self._start = self.repository.write(self._parent, self._restored.files)
        baseline = Baseline(commit=commit, basis="empty", missing_files=sorted(map(printable, self._restored.missing)))
        if choice and (choice.source == "recorded" or choice.source == "given"):
            baseline.basis = choice.source
        elif choice:
            baseline.basis = "verified" if self._is_confirmed(committed) else "inferred"
        if self._restored.files:
            baseline.restored_files, baseline.patch_path = self._patch(self._parent, self._start)
        self.checks += start_checks(baseline, choice, self.thread, self._restored)
        return baseline

    def end(self, reference: Reference, end_commit: str | None) -> Leftovers:
        """Fill in the reference's patch: up to `end_commit`, or else as the thread tells it."""
        added_later = self._restored.added_later
        outcome = outcome_of(self.timeline, self._start, self._commit, self._restored.missing | added_later)
        if end_commit:
            given = self._given(end_commit, "end_commit").id
            reference.basis = "given"
            result = self.repository.trees.with_changes(self._start, self._parent, given)
            reference.files, reference.patch_path = self._patch(self._start, result)
        else:
            self._rebuild(reference, outcome)
        if by_person := outcome.tracker.by_person | added_later:
            message = f"The person changed {listed(by_person)} between turns or during one; the replay lacks that."
            self.checks.append(caveat(message, "Use `split_after` there, so that the next part starts from it."))
        if (discarded := outcome.tracker.maybe_discarded()) and not end_commit:
            message = f"It reset or stashed its work, so the historical patch may have too much of {listed(discarded)}."
            self.checks.append(caveat(message, GIVE_THE_END))
        return Leftovers.of(outcome, self.timeline, self._commit, self._restored)

    def _choose(self, override: Override, earlier: Leftovers | None) -> StartCommit | None:
        """None stands for an empty folder."""
        if override.starts_empty:
            return None
        search = CommitSearch(
            self.thread, self.path_map, self.timeline, self.first_seen, earlier.head if earlier else None
        )
        if override.baseline:
            return search.given(self._given(override.baseline, "baseline"))
        choice = search.choose() if self.path_map.repo else None
        if choice or (earlier and not earlier.head):
            return choice
        shallow = (self.repository.common_folder / "shallow").exists()
        message = f"{self.path_map.repo} {'is a shallow clone and ' * shallow}has no commit from before the thread."
        fetch = "Run `git fetch --unshallow` there." if shallow else "Or fetch its start and give that as `baseline`."
        raise Blocked(message, fetch if shallow else f"{START_EMPTY} {fetch}")

    def _given(self, revision: str, name: str) -> Commit:
        found = self.repository.git.commit(revision)
        if found is None:
            where = self.path_map.repo or "a folder outside git"
            raise Blocked(f"There is no commit {revision!r} in {where}.", f"Correct the override `{name}`.")
        return self.repository.named(found)[0]

    def _is_confirmed(self, committed: Files) -> bool:
        """Whether the commit has every file as the transcript shows it, but for what the thread had done by then."""
        telling = {path for path, seen in self.first_seen.items() if seen.shows_content}
        differing = self._restored.files.keys() | self._restored.missing
        return telling.isdisjoint(differing) and any(self.first_seen[path].fits(committed[path]) for path in telling)

    def _rebuild(self, reference: Reference, outcome: Outcome) -> None:
        tracker, work = outcome.tracker, outcome.tracker.work()
        # A replay's patch leaves out new files that git ignores, so the reference does too.
        new = {*work, *outcome.unseen} - {path for path, track in tracker.tracks.items() if track.start is not None}
        rules = {path: text for path, text in work.items() if path.endswith(".gitignore")}
        ignored = self.repository.ignored_at(self.repository.write(self._start, rules), new) - tracker.committed
        only_ignored = list(work) if ignored >= work.keys() else []
        work = {path: text for path, text in work.items() if path not in ignored}
        unseen = [path for path in outcome.unseen if path not in ignored]
        if work:
            reference.basis = (
                "edits" if not tracker.committed else "edits_and_commits" if tracker.used_edits else "commits"
            )
            result = self.repository.write(self._start, work, self.events.made_executable(work))
            reference.files, reference.patch_path = self._patch(self._start, result)
        elif not unseen and not self.events.edited_outside and not any(s.effects.opaque for s in self.events.shells):
            reference.basis = "reply"
        self.checks += end_checks(reference, unseen, only_ignored)

    def _restore(self, choice: StartCommit | None, committed: Files, earlier: Leftovers | None) -> Uncommitted:
        commit = self._commit
        ignored = self.repository.ignored(path for path, text in committed.items() if text is None)
        status = self._status()
        off_limits = {path for path, text in committed.items() if text is None and _is_withheld(self.first_seen[path])}
        off_limits |= {
            path for path in ignored if _INSTALLED.search(path) or holds_a_secret(self.first_seen[path].text or "")
        }
        if status is not None:  # git's status leaves out what is ignored
            status = {path: "!!" for path in ignored if self.first_seen[path].text is not None} | status
        if secrets := [path for path in off_limits if not _INSTALLED.search(path)]:
            message = (
                f"Untracked files that the thread used look like secrets, and are not restored: {listed(secrets)}."
            )
            self.checks.append(
                caveat(message, "To copy today's from the checkout, name them in the override `include`.")
            )
        carried = (earlier or self._left_by_parent(commit)).on(self.repository, commit)
        exact = status is not None and not (choice and choice.source == "search")
        found = uncommitted_at_start(
            self.first_seen, committed | carried.files, status or {}, off_limits, only_listed=exact
        )
        found.files = carried.files | found.files
        found.missing |= carried.missing - {path for path, seen in self.first_seen.items() if seen.text is not None}
        unchanged = self.repository.files(commit, found.files).items()
        found.files = {path: text for path, text in found.files.items() if (path, text) not in unchanged}
        return found

    def _status(self) -> dict[str, str] | None:
        """Git gave the paths from where the thread began."""
        status, folder = self.thread.start.uncommitted, self.path_map.subfolder
        return status and {
            posixpath.normpath(posixpath.join(folder, path)) + "/" * path.endswith("/"): code
            for path, code in status.items()
        }

    def _add_incidental_files(self, found: Uncommitted) -> None:
        """Without git's status at the start, the thread's commits are the only sign of some uncommitted files."""
        swept = {path: text for path, text in incidental_files(self.timeline).items() if path not in found.files}
        if self.thread.start.uncommitted is not None:
            found.added_later = swept.keys() - found.missing
        elif swept and self.events.written:
            secrets = {path for path, text in swept.items() if named_like_a_secret(path) or holds_a_secret(text or "")}
            found.files |= {path: text for path, text in swept.items() if path not in secrets}
            found.missing = (found.missing - swept.keys()) | secrets
            found.from_commits = swept.keys() - secrets
        elif unexplained := swept.keys() - found.missing:  # the transcript may simply have lost all of its edits
            message = f"Its commits count as its work, but nothing shows it writing {listed(unexplained)}."
            self.checks.append(caveat(message, "If that work was there before, give its commit as the `baseline`."))

    def _left_by_parent(self, commit: str | None) -> Leftovers:
        """A fork goes on from the files of the conversation that it inherits."""
        events = file_events(self.thread.inherited, self.path_map)
        if not events.edits or not commit or self.thread.start.uncommitted is not None:
            return Leftovers()
        timeline = Timeline(self.repository, events, epoch(self.thread.inherited[0].at))
        left = Leftovers.of(outcome_of(timeline, commit, commit, ()), timeline, commit, Uncommitted())
        return replace(left, missing=set())  # an edit that does not fit the commit is most likely in it

    def _patch(self, before: str, after: str) -> tuple[list[str], Path]:
        trees = self.repository.trees
        return trees.changed_files(before, after), keep_blob(self.blobs, trees.diff(before, after), ".diff")


def _is_withheld(seen: FirstSeen) -> bool:
    return seen.shows_content and named_like_a_secret(seen.event.path)
