"""Turn what a thread did to the files into the patch of its reference."""

from collections.abc import Iterator
from pathlib import Path

from thread_replay.records.tasks import Check, Reference
from thread_replay.rewind.baseline.building import Beginning
from thread_replay.rewind.baseline.start_commit import given_commit
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.readiness.file_caveats import discarded_work, end_checks, persons_changes
from thread_replay.rewind.reference.outcome import Outcome, outcome_of
from thread_replay.rewind.reference.reply_only import only_replied


def build_reference(
    reference: Reference, evidence: Evidence, start: Beginning, end_commit: str | None, blobs: Path
) -> tuple[list[Check], Leftovers]:
    """Fill in the reference's patch: up to `end_commit`, or else as the thread tells it."""
    repository, uncommitted = evidence.repository, start.uncommitted
    outcome = _outcome(evidence, start)
    checks: list[Check] = []
    if end_commit:
        given = given_commit(evidence, end_commit, "end_commit").id
        result = repository.trees.with_changes(start.restored, start.committed, given)
        reference.basis = "given"
        reference.files, reference.patch_path = repository.keep_patch(start.restored, result, blobs)
    else:
        checks += _rebuild(reference, evidence, start, outcome, blobs)
        checks += discarded_work(outcome.tracker.maybe_discarded())
    checks += persons_changes(outcome.tracker.by_person | uncommitted.added_later)
    return checks, Leftovers.of(outcome, evidence.timeline, start.choice, uncommitted)


def left_by(evidence: Evidence, start: Beginning) -> Leftovers:
    """What `build_reference` says is left for the next turn, without the work of making a patch."""
    return Leftovers.of(_outcome(evidence, start), evidence.timeline, start.choice, start.uncommitted)


def _outcome(evidence: Evidence, start: Beginning) -> Outcome:
    not_ours = start.uncommitted.missing | start.uncommitted.added_later
    return outcome_of(evidence.timeline, start.commit, start.uncommitted.files, not_ours)


def _rebuild(
    reference: Reference, evidence: Evidence, start: Beginning, outcome: Outcome, blobs: Path
) -> Iterator[Check]:
    repository, events = evidence.repository, evidence.events
    tracker, work = outcome.tracker, outcome.tracker.work()
    # A replay's patch leaves out new files that git ignores, so the reference does too.
    new = {*work, *outcome.unseen} - {path for path, track in tracker.tracks.items() if track.start is not None}
    rules = {path: text for path, text in work.items() if path.endswith(".gitignore")}
    uncommitted_rules = {path: text for path, text in start.uncommitted.files.items() if path.endswith(".gitignore")}
    ignored = repository.ignored_at(start.commit, uncommitted_rules | rules, new) - tracker.committed
    only_ignored = list(work) if ignored >= work.keys() else []
    work = {path: text for path, text in work.items() if path not in ignored}
    lost = [path for path, text in work.items() if repository.is_lost(text)]
    work = {path: text for path, text in work.items() if path not in lost}
    unseen = [path for path in outcome.unseen if path not in ignored]
    if work:
        reference.basis = "edits" if not tracker.committed else "edits_and_commits" if tracker.used_edits else "commits"
        result = repository.write(start.restored, work, events.made_executable(work))
        reference.files, reference.patch_path = repository.keep_patch(start.restored, result, blobs)
    elif not lost and only_replied(evidence, unseen):
        reference.basis, unseen = "reply", []
    return end_checks(reference, unseen, only_ignored, lost)
