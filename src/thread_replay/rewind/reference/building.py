"""Build a task's reference: the thread's reply and cost, and the patch of what it did to the files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from thread_replay.agents.transcripts.threads import Thread
from thread_replay.engine.prices import PriceBook
from thread_replay.history.pricing import cost_of
from thread_replay.history.shell import UNKNOWN
from thread_replay.records.tasks import Check, Reference
from thread_replay.rewind.baseline.building import StartingFiles
from thread_replay.rewind.baseline.start_commit import given_commit
from thread_replay.rewind.chunks import up_to
from thread_replay.rewind.events.command_output import status_shown
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.readiness.file_caveats import discarded_work, end_checks, persons_changes
from thread_replay.rewind.reference.outcome import FileOutcome, outcome_of

_ASKS_FOR_AN_OPINION = re.compile(
    r"review|\b(audit|critique|assess|evaluate|analy[sz]e|explain|summari[sz]e|investigate|look (at|over|through))\b"
    r"|\b(any|find|for) (\w+ )?(bugs|issues|problems|regressions)\b|\bfeedback\b|\bwhat do you think\b",
    re.IGNORECASE,
)
_ASKS_FOR_A_CHANGE = re.compile(
    r"(^|[.,;:!?] |\b(and|then|please|also|now|you|let'?s) )"
    r"(fix|implement|apply|address|refactor|rename|remove|delete|add|update|upgrade|bump|migrate|change|run the \w+"
    r"|(re)?generate|(re)?format|do it|go ahead)\b|^(yes|ok|okay|sure)\b",
    re.IGNORECASE | re.MULTILINE,
)
_REWRITES_FILES = re.compile(r"\b(fmt|format|fix|write|generate|codegen|codemod)\b(?!.*\b(check|diff|dry-run)\b)")


def build_reference(
    reference: Reference, evidence: Evidence, start: StartingFiles, end_commit: str | None, blobs: Path
) -> tuple[list[Check], Leftovers]:
    """Fill in the reference's patch: up to `end_commit`, or else as the thread tells it.

    Returns the checks on it, and what is left for the next turn.
    """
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


def left_by(evidence: Evidence, start: StartingFiles) -> Leftovers:
    """What `build_reference` says is left for the next turn, without the work of making a patch."""
    return Leftovers.of(_outcome(evidence, start), evidence.timeline, start.choice, start.uncommitted)


def _outcome(evidence: Evidence, start: StartingFiles) -> FileOutcome:
    not_ours = start.uncommitted.missing | start.uncommitted.added_later
    return outcome_of(evidence.timeline, start.commit, start.uncommitted.files, not_ours)


def _rebuild(
    reference: Reference, evidence: Evidence, start: StartingFiles, outcome: FileOutcome, blobs: Path
) -> Iterator[Check]:
    """Fill in the patch from the followed edits and commits, and return the caveats for what it lacks."""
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


def reference_without_files(thread: Thread, prices: PriceBook) -> Reference:
    """Return a reference with the thread's replies, time and cost, but no patch yet."""
    cost = cost_of(thread, prices)
    answered = max((number for number, turn in enumerate(thread.turns, 1) if turn.reply), default=1)
    *earlier, last = [turn.reply for turn in thread.turns[:answered]]  # a reviewer matches them to prompts by place
    return Reference(
        basis="unknown",
        reply=last or None,
        earlier_replies=earlier,
        seconds=thread.seconds,
        cost_usd=cost.usd,
        cost_basis=cost.basis,
        tokens=cost.tokens,
    )


def earlier_references(evidence: Evidence, start: StartingFiles, prices: PriceBook, blobs: Path) -> list[Reference]:
    """Return the reference as it stood after each turn but the last, for a run that ends before the thread did.

    All are against the task's own baseline. An unfinished turn's is unknown.
    """
    references = []
    for count in range(1, len(evidence.thread.turns)):
        thread = up_to(evidence.thread, count)
        references.append(reference := reference_without_files(thread, prices))
        if thread.turns[-1].is_finished:
            events = replace(evidence.events, in_order=[each for each in evidence.events.in_order if each[0] < count])
            build_reference(reference, replace(evidence, thread=thread, events=events), start, None, blobs)
    return references


def only_replied(evidence: Evidence, unseen: list[str]) -> bool:
    """Whether a thread that left no known change really changed nothing.

    `unseen` is what its commands wrote, to an unknown effect. A reviewer runs builds, linters and the program itself,
    any of which could write files. They are taken not to have if git's status says so afterwards, or if the person
    asked only for an opinion.
    """
    events = evidence.events
    programs = [call for shell in events.shells for call in shell.effects.opaque_calls]
    if events.edited_outside or evidence.thread.has_unread_steps:
        return False
    if not (programs or unseen) or _ends_clean(evidence):
        return True
    # What follows the first paragraph is mostly pasted: the findings of another review, or the task under review.
    prompts = [turn.prompt.strip().partition("\n\n")[0] for turn in evidence.thread.turns]
    return (
        any(map(_ASKS_FOR_AN_OPINION.search, prompts))
        and not any(map(_ASKS_FOR_A_CHANGE.search, prompts))
        and not any(_REWRITES_FILES.search(" ".join(call.words).replace("--format", "")) for call in programs)
        and all(path.startswith(UNKNOWN) for path in unseen)  # a variable, which mostly names a temporary file
    )


def _ends_clean(evidence: Evidence) -> bool:
    """Whether `git status` listed nothing after the last command that could have written a file."""
    shells = evidence.events.shells
    if any(shell.effects.commits or shell.effects.resets for shell in shells):  # either hides a change from it
        return False
    for shell in reversed(shells):
        if shell.effects.opaque or shell.effects.writes:
            return False
        command, calls = shell.command, shell.effects.calls
        if command.output_is_exact and len(calls) == 1 and (listed := status_shown(command, calls)) is not None:
            # An import keeps no output, so silence proves nothing.
            return not listed and bool(re.search(r"\A## \S.*\s*\Z|nothing to commit", command.output))
    return False
