"""Checks that say how far a baseline and a reference can be trusted."""

from collections.abc import Collection, Iterator

from thread_replay.records.tasks import Baseline, Check, Reference
from thread_replay.rewind.baseline.choice import StartCommit
from thread_replay.rewind.baseline.uncommitted import Uncommitted
from thread_replay.rewind.readiness.checks import caveat, caveat_on, listed, note

_GIVE_THE_START = "If you know the commit that it began on, give it as `overrides.baseline`."
_GIVE_THE_END = "If a commit holds the result, give it as `overrides.end_commit`."
_SOURCES = {
    "given": "was given",
    "recorded": "was recorded by the agent",
    "reflog": "is where the reflog has HEAD when the work began",
}


def start_checks(baseline: Baseline, choice: StartCommit | None, restored: Uncommitted) -> Iterator[Check]:
    """Yield the checks on the start commit and on the files that are restored on it."""
    yield (_commit_check(baseline, choice) if choice else note("starts_empty", "It starts in an empty folder."))
    if baseline.restored_files:
        yield note("files_restored", f"Uncommitted files are restored: {listed(baseline.restored_files)}.")
    if baseline.missing_files:
        topic = "These files differed from the start commit, and the transcript lacks their content"
        yield caveat_on(
            "files_missing",
            topic,
            baseline.missing_files,
            "Give a commit that has them as `overrides.baseline`, or `include` untracked ones.",
        )
    if late := restored.seen_late & restored.files.keys():
        topic = "These are restored as first seen, and may have changed between turns or with HEAD"
        yield caveat_on(
            "files_seen_late", topic, late, "Use `split_after`, so that each part starts from its own files."
        )
    if restored.rebuilt:
        topic = "These are restored from other commits, as the thread's edits fit those but not the start"
        yield caveat_on(
            "files_rebuilt",
            topic,
            restored.rebuilt,
            "Check `restored_files`, or give a commit that has them as `overrides.baseline`.",
        )
    if restored.maybe_made:
        message = (
            f"These differ from the start commit, but a program that it ran may be why: {listed(restored.maybe_made)}. "
            "Only those that it went on to edit are restored."
        )
        yield caveat(
            "files_maybe_made",
            message,
            "Check `restored_files`, and give other commits as `overrides.baseline` and `overrides.end_commit`.",
        )
    if restored.from_commits:
        topic = "It committed files that it did not write, so they are restored"
        yield caveat_on(
            "files_from_commits",
            topic,
            restored.from_commits,
            "If they are its own work, give its last commit as `overrides.end_commit`.",
        )
    if restored.unexplained:
        message = f"Its commits count as its work, but nothing shows it writing {listed(restored.unexplained)}."
        topic = "Its commits count as its work, but nothing shows it writing all of them"
        yield caveat(
            "commits_unexplained",
            message,
            "If that work was there before, give its commit as `overrides.baseline`.",
            topic=topic,
        )
    if restored.secrets:
        topic = "Uncommitted files that the thread used look like secrets, and are not restored"
        yield caveat_on(
            "secrets_withheld",
            topic,
            restored.secrets,
            "To copy today's from the checkout, name them in `overrides.include`.",
        )


def _commit_check(baseline: Baseline, choice: StartCommit) -> Check:
    name = f"The start commit {choice.commit.id[:12]}"
    if choice.warning:
        return caveat(
            "start_in_doubt", f"{name} {choice.warning}.", _GIVE_THE_START, topic="The start commit is in doubt"
        )
    if choice.source == "search" and baseline.basis == "inferred":
        doubt = "is a best guess, which nothing in the transcript confirms"
        return caveat("start_guessed", f"{name} {doubt}.", _GIVE_THE_START, topic=f"The start commit {doubt}")
    return note("start_known", f"{name} {_SOURCES.get(choice.source, choice.confirmation)}.")


def end_checks(reference: Reference, unseen: list[str], only_ignored: list[str], lost: list[str]) -> Iterator[Check]:
    """Yield the caveats for what the reference's patch lacks."""
    if lost:
        topic = "The historical patch lacks files whose git objects are missing"
        yield caveat_on(
            "reference_objects_missing", topic, lost, "Fetch them, or give a complete clone as `overrides.repo`."
        )
    if only_ignored:
        topic = "All that it wrote is ignored by git, so no patch shows it"
        yield caveat_on(
            "only_ignored_files",
            topic,
            only_ignored,
            "To compare such work, ask for it in the reply with `overrides.prompts`.",
        )
    if reference.basis == "unknown":
        cause = f"it wrote {listed(unseen)}" if unseen else "it may have changed files"
        message = f"The historical result is unknown: {cause}, and neither the transcript nor git shows how."
        yield caveat("reference_unknown", message, _GIVE_THE_END, topic="The historical result is unknown")
    elif unseen:
        lack = "The historical patch may lack what the thread wrote"
        yield caveat(
            "reference_incomplete", f"{lack} to {listed(unseen)}.", _GIVE_THE_END, topic=f"{lack} to some files"
        )


def persons_changes(paths: Collection[str]) -> Iterator[Check]:
    if paths:
        message = f"The person changed {listed(paths)} between turns or during one; the replay lacks that."
        topic = "The person changed files between turns or during one; the replay lacks that"
        yield caveat(
            "person_edited", message, "Use `split_after` there, so that the next part starts from it.", topic=topic
        )


def discarded_work(paths: Collection[str]) -> Iterator[Check]:
    if paths:
        message = f"It reset or stashed its work, so the historical patch may have too much of {listed(paths)}."
        yield caveat(
            "work_discarded",
            message,
            _GIVE_THE_END,
            topic="It reset or stashed work that the historical patch may still have",
        )
