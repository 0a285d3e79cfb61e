"""The files at the start and at the end of a thread, as a baseline and a reference."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from thread_replay.history.threads import Thread, epoch
from thread_replay.records.files import keep_blob
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Baseline, Check, Reference
from thread_replay.rewind.baseline import Choice, Search
from thread_replay.rewind.doubts import GIVE_THE_END, end_checks, start_checks
from thread_replay.rewind.equipment import missing_objects
from thread_replay.rewind.evidence import Sighting, sightings_in
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.locating import START_EMPTY
from thread_replay.rewind.outcome import Outcome, outcome_of
from thread_replay.rewind.places import Place
from thread_replay.rewind.repository import Commit, Files, Repository
from thread_replay.rewind.restoring import Restoration, restoration
from thread_replay.rewind.secrets import holds_a_secret, named_like_a_secret
from thread_replay.rewind.story import story_of
from thread_replay.rewind.sweeping import swept_in
from thread_replay.rewind.timeline import Timeline
from thread_replay.rewind.wording import Blocked, caveat, listed
from thread_replay.workspace.git import printable

_INSTALLED = re.compile(r"(^|/)(node_modules|\.?venv|site-packages|vendor|target|dist|build|__pycache__|\.next)/")


class States:
    """Call `begin`, then `end`."""

    def __init__(self, thread: Thread, place: Place, repository: Repository, blobs: Path) -> None:
        self.thread, self.place, self.repository, self.blobs = thread, place, repository, blobs
        self.story = story_of(thread.turns, place)
        self.timeline = Timeline(repository, self.story, epoch(thread.started_at))
        self.sightings = sightings_in(self.story)
        self.checks: list[Check] = []
        self._commit: str | None = None
        self._parent = self._start = ""
        self._restored = Restoration()

    def begin(self, override: Override, earlier: Leftovers | None) -> Baseline:
        choice = self._choose(override, earlier)
        self._commit = commit = choice.commit.id if choice else None
        if lack := missing_objects(self.repository, commit):
            raise Blocked(lack.message, lack.remedy)
        committed = self.repository.files(commit, self.sightings)
        self._restored = self._restore(choice, committed, earlier)
        if not override.end_commit:  # which says that all up to it is the thread's work
            self._add_swept_in(self._restored)
        self._parent = self.repository.write(commit, {})
        self._start = self.repository.write(self._parent, self._restored.files)
        baseline = Baseline(commit=commit, basis="empty", missing_files=sorted(map(printable, self._restored.missing)))
        if choice and (choice.source == "recorded" or choice.source == "given"):
            baseline.basis = choice.source
        elif choice:
            baseline.basis = "verified" if self._bears_out(committed) else "inferred"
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
        if by_person := outcome.ledger.by_person | added_later:
            message = f"The person changed {listed(by_person)} between turns or during one; the replay lacks that."
            self.checks.append(caveat(message, "Use `split_after` there, so that the next part starts from it."))
        if (discarded := outcome.ledger.maybe_discarded()) and not end_commit:
            message = f"It reset or stashed its work, so the historical patch may have too much of {listed(discarded)}."
            self.checks.append(caveat(message, GIVE_THE_END))
        return Leftovers.of(outcome, self.timeline, self._commit, self._restored)

    def _choose(self, override: Override, earlier: Leftovers | None) -> Choice | None:
        """None stands for an empty folder."""
        if override.starts_empty:
            return None
        search = Search(self.thread, self.place, self.timeline, self.sightings, earlier.head if earlier else None)
        if override.baseline:
            return search.given(self._given(override.baseline, "baseline"))
        choice = search.choose() if self.place.repo else None
        if choice or (earlier and not earlier.head):
            return choice
        shallow = (self.repository.common_folder / "shallow").exists()
        message = f"{self.place.repo} {'is a shallow clone and ' * shallow}has no commit from before the thread."
        fetch = "Run `git fetch --unshallow` there." if shallow else "Or fetch its start and give that as `baseline`."
        raise Blocked(message, fetch if shallow else f"{START_EMPTY} {fetch}")

    def _given(self, revision: str, name: str) -> Commit:
        found = self.repository.git.commit(revision)
        if found is None:
            where = self.place.repo or "a folder outside git"
            raise Blocked(f"There is no commit {revision!r} in {where}.", f"Correct the override `{name}`.")
        return self.repository.named(found)[0]

    def _bears_out(self, committed: Files) -> bool:
        """Whether the commit has every file as the transcript shows it, but for what the thread had done by then."""
        telling = {path for path, sighting in self.sightings.items() if sighting.tells}
        differing = self._restored.files.keys() | self._restored.missing
        return telling.isdisjoint(differing) and any(self.sightings[path].fits(committed[path]) for path in telling)

    def _rebuild(self, reference: Reference, outcome: Outcome) -> None:
        ledger, work = outcome.ledger, outcome.ledger.work()
        # A replay's patch leaves out new files that git ignores, so the reference does too.
        new = {*work, *outcome.unseen} - {path for path, track in ledger.tracks.items() if track.start is not None}
        rules = {path: text for path, text in work.items() if path.endswith(".gitignore")}
        ignored = self.repository.ignored_at(self.repository.write(self._start, rules), new) - ledger.committed
        only_ignored = list(work) if ignored >= work.keys() else []
        work = {path: text for path, text in work.items() if path not in ignored}
        unseen = [path for path in outcome.unseen if path not in ignored]
        if work:
            reference.basis = (
                "edits" if not ledger.committed else "edits_and_commits" if ledger.used_edits else "commits"
            )
            result = self.repository.write(self._start, work, self.story.made_executable(work))
            reference.files, reference.patch_path = self._patch(self._start, result)
        elif not unseen and not self.story.edited_outside and not any(s.effects.opaque for s in self.story.shells):
            reference.basis = "reply"
        self.checks += end_checks(reference, unseen, only_ignored)

    def _restore(self, choice: Choice | None, committed: Files, earlier: Leftovers | None) -> Restoration:
        commit = self._commit
        ignored = self.repository.ignored(path for path, text in committed.items() if text is None)
        status = self._status()
        off_limits = {path for path, text in committed.items() if text is None and _is_withheld(self.sightings[path])}
        off_limits |= {
            path for path in ignored if _INSTALLED.search(path) or holds_a_secret(self.sightings[path].text or "")
        }
        if status is not None:  # git's status leaves out what is ignored
            status = {path: "!!" for path in ignored if self.sightings[path].text is not None} | status
        if secrets := [path for path in off_limits if not _INSTALLED.search(path)]:
            message = (
                f"Untracked files that the thread used look like secrets, and are not restored: {listed(secrets)}."
            )
            self.checks.append(
                caveat(message, "To copy today's from the checkout, name them in the override `include`.")
            )
        carried = (earlier or self._left_by_parent(commit)).on(self.repository, commit)
        exact = status is not None and not (choice and choice.source == "search")
        found = restoration(self.sightings, committed | carried.files, status or {}, off_limits, only_listed=exact)
        found.files = carried.files | found.files
        found.missing |= carried.missing - {path for path, seen in self.sightings.items() if seen.text is not None}
        unchanged = self.repository.files(commit, found.files).items()
        found.files = {path: text for path, text in found.files.items() if (path, text) not in unchanged}
        return found

    def _status(self) -> dict[str, str] | None:
        """Git gave the paths from where the thread began."""
        status, folder = self.thread.start.uncommitted, self.place.subfolder
        return status and {
            posixpath.normpath(posixpath.join(folder, path)) + "/" * path.endswith("/"): code
            for path, code in status.items()
        }

    def _add_swept_in(self, found: Restoration) -> None:
        """Without git's status at the start, the thread's commits are the only sign of some uncommitted files."""
        swept = {path: text for path, text in swept_in(self.timeline).items() if path not in found.files}
        if self.thread.start.uncommitted is not None:
            found.added_later = swept.keys() - found.missing
        elif swept and self.story.written:
            secrets = {path for path, text in swept.items() if named_like_a_secret(path) or holds_a_secret(text or "")}
            found.files |= {path: text for path, text in swept.items() if path not in secrets}
            found.missing = (found.missing - swept.keys()) | secrets
            found.from_commits = swept.keys() - secrets
        elif unexplained := swept.keys() - found.missing:  # the transcript may simply have lost all of its edits
            message = f"Its commits count as its work, but nothing shows it writing {listed(unexplained)}."
            self.checks.append(caveat(message, "If that work was there before, give its commit as the `baseline`."))

    def _left_by_parent(self, commit: str | None) -> Leftovers:
        """A fork goes on from the files of the conversation that it inherits."""
        story = story_of(self.thread.inherited, self.place)
        if not story.edits or not commit or self.thread.start.uncommitted is not None:
            return Leftovers()
        timeline = Timeline(self.repository, story, epoch(self.thread.inherited[0].at))
        left = Leftovers.of(outcome_of(timeline, commit, commit, ()), timeline, commit, Restoration())
        return replace(left, missing=set())  # an edit that does not fit the commit is most likely in it

    def _patch(self, before: str, after: str) -> tuple[list[str], Path]:
        trees = self.repository.trees
        return trees.changed_files(before, after), keep_blob(self.blobs, trees.diff(before, after), ".diff")


def _is_withheld(sighting: Sighting) -> bool:
    return sighting.tells and named_like_a_secret(sighting.event.path)
