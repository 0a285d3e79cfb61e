"""The files at the start and at the end of a thread, as a baseline and a reference."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from thread_replay.history.threads import Thread, epoch
from thread_replay.records.files import keep_blob
from thread_replay.records.tasks import Baseline, Check, Reference
from thread_replay.rewind.baseline import Choice, Search
from thread_replay.rewind.evidence import Sighting, sightings_in
from thread_replay.rewind.ledger import Ledger
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.outcome import outcome_of
from thread_replay.rewind.places import Place
from thread_replay.rewind.repository import Files, Repository
from thread_replay.rewind.restoring import Restoration, restoration
from thread_replay.rewind.secrets import holds_a_secret, named_like_a_secret
from thread_replay.rewind.story import story_of
from thread_replay.rewind.timeline import Timeline
from thread_replay.rewind.wording import caveat, listed
from thread_replay.workspace.git import printable

_INSTALLED = re.compile(r"(^|/)(node_modules|\.?venv|site-packages|vendor|target|dist|build|__pycache__|\.next)/")
_GIVE_THE_END = "If a commit holds the result, give it as the override `end_commit`."


class States:
    """Call `choose`, `begin` and `end` in that order."""

    def __init__(self, thread: Thread, place: Place, repository: Repository, blobs: Path) -> None:
        self.thread, self.place, self.repository, self.blobs = thread, place, repository, blobs
        self.story = story_of(thread.turns, place)
        self.timeline = Timeline(repository, self.story, epoch(thread.started_at))
        self.sightings = sightings_in(self.story)
        self.checks: list[Check] = []
        self.leftovers = Leftovers()
        self._commit: str | None = None
        self._start = ""
        self._restored = Restoration()

    def choose(self, earlier: Leftovers | None) -> Choice | None:
        return Search(
            self.thread, self.place, self.timeline, self.sightings, earlier.head if earlier else None
        ).choose()

    def begin(self, commit: str | None, earlier: Leftovers | None) -> Baseline:
        """The baseline on `commit`. Its basis says only whether the transcript bears the commit out."""
        committed = self.repository.files(commit, self.sightings)
        self._commit, self._restored = commit, self._restore(commit, committed, earlier)
        parent = self.repository.write(commit, {})
        self._start = self.repository.write(parent, self._restored.files)
        telling = [path for path, sighting in self.sightings.items() if sighting.tells]
        verified = telling and not self._restored.missing and self._restored.files.keys().isdisjoint(telling)
        verified = verified and any(self.sightings[path].fits(committed[path]) for path in telling)
        baseline = Baseline(commit=commit, basis="verified" if verified else "inferred")
        baseline.missing_files = sorted(map(printable, self._restored.missing))
        if self._restored.files:
            baseline.restored_files, baseline.patch_path = self._patch(parent, self._start)
        self.checks += self._start_checks(baseline)
        return baseline

    def end(self, reference: Reference, given: str | None) -> None:
        """Fill in the reference's patch: up to the commit `given`, or else as the thread tells it."""
        outcome = outcome_of(self.timeline, self._start, self._commit, self._restored.missing)
        self.leftovers = Leftovers.of(outcome, self.timeline, self._commit, self._restored)
        if given:
            parent = self.repository.write(self._commit, {})
            result = self.repository.trees.with_changes(self._start, parent, given)
            reference.basis = "given"
            reference.files, reference.patch_path = self._patch(self._start, result)
            return
        ledger, work = outcome.ledger, outcome.ledger.work()
        # A replay's patch leaves out new files that git ignores, so the reference does too.
        new = [
            path for path in (*work, *outcome.unseen) if path not in ledger.tracks or ledger.tracks[path].start is None
        ]
        ignored = self.repository.ignored(new) - ledger.committed
        work = {path: text for path, text in work.items() if path not in ignored}
        unseen = [path for path in outcome.unseen if path not in ignored]
        if work:
            reference.basis = (
                "edits" if not ledger.committed else "edits_and_commits" if ledger.used_edits else "commits"
            )
            reference.files, reference.patch_path = self._patch(self._start, self.repository.write(self._start, work))
        elif not unseen and not any(shell.effects.opaque or shell.effects.commits for shell in self.story.shells):
            reference.basis = "reply"
        self.checks += self._end_checks(reference, ledger, unseen)

    def _restore(self, commit: str | None, committed: Files, earlier: Leftovers | None) -> Restoration:
        ignored = self.repository.ignored(path for path, text in committed.items() if text is None)
        status = self.thread.start.uncommitted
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
        found = restoration(self.sightings, committed | carried.files, status, off_limits.__contains__)
        found.files = carried.files | found.files
        found.missing |= carried.missing - {path for path, seen in self.sightings.items() if seen.text is not None}
        unchanged = self.repository.files(commit, found.files).items()
        found.files = {path: text for path, text in found.files.items() if (path, text) not in unchanged}
        return found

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

    def _start_checks(self, baseline: Baseline) -> Iterator[Check]:
        if baseline.restored_files:
            yield Check(level="ok", message=f"Uncommitted files are restored: {listed(baseline.restored_files)}.")
        if baseline.missing_files:
            message = "These files differed from the start commit, and the transcript lacks their content: "
            remedy = "Give a commit that has them as the override `baseline`, or name untracked ones in `include`."
            yield caveat(f"{message}{listed(baseline.missing_files)}.", remedy)
        if late := self._restored.seen_late & self._restored.files.keys():
            message = f"These are restored as first seen, after the first turn or a move of HEAD: {listed(late)}."
            yield caveat(message, "Use `split_after`, so that each part starts from its own files.")

    def _end_checks(self, reference: Reference, ledger: Ledger, unseen: list[str]) -> Iterator[Check]:
        if reference.basis == "unknown":
            cause = f"it wrote {listed(unseen)}" if unseen else "it ran commands that may have changed files"
            message = f"The historical result is unknown: {cause}, and neither the transcript nor git shows how."
            yield caveat(message, _GIVE_THE_END)
        elif unseen:
            yield caveat(f"The historical patch may lack what the thread wrote to {listed(unseen)}.", _GIVE_THE_END)
        if ledger.by_person:
            message = f"The person changed {listed(ledger.by_person)} between turns; the replay lacks those changes."
            yield caveat(message, "Use `split_after` at that turn, so that the next part starts from them.")


def _is_withheld(sighting: Sighting) -> bool:
    return sighting.tells and named_like_a_secret(sighting.event.path)
