"""Checks that say how far a baseline and a reference can be trusted."""

from collections.abc import Collection, Iterator

from thread_replay.records.tasks import Baseline, Check, Reference
from thread_replay.rewind.baseline.search import StartCommit
from thread_replay.rewind.baseline.uncommitted import Uncommitted
from thread_replay.rewind.readiness.checks import caveat, listed

_GIVE_THE_START = "If you know the commit that it began on, give it as the override `baseline`."
_GIVE_THE_END = "If a commit holds the result, give it as the override `end_commit`."
_SOURCES = {
    "given": "was given",
    "recorded": "was recorded by the agent",
    "reflog": "is where the reflog has HEAD when the work began",
}


def start_checks(baseline: Baseline, choice: StartCommit | None, restored: Uncommitted) -> Iterator[Check]:
    yield (_commit_check(baseline, choice) if choice else Check(level="ok", message="It starts in an empty folder."))
    if baseline.restored_files:
        yield Check(level="ok", message=f"Uncommitted files are restored: {listed(baseline.restored_files)}.")
    if baseline.missing_files:
        names = listed(baseline.missing_files)
        message = f"These files differed from the start commit, and the transcript lacks their content: {names}."
        yield caveat(message, "Give a commit that has them as the override `baseline`, or `include` untracked ones.")
    if late := restored.seen_late & restored.files.keys():
        message = f"These are restored as first seen, and may have changed between turns or with HEAD: {listed(late)}."
        yield caveat(message, "Use `split_after`, so that each part starts from its own files.")
    if restored.rebuilt:
        names = listed(restored.rebuilt)
        message = f"These are restored from other commits, as the thread's edits fit those but not the start: {names}."
        yield caveat(message, "Check `restored_files`, or give a commit that has them as the override `baseline`.")
    if restored.maybe_made:
        message = (
            f"These differ from the start commit, but a program that it ran may be why: {listed(restored.maybe_made)}. "
            "Only those that it went on to edit are restored."
        )
        yield caveat(
            message, "Check `restored_files`, and give other commits as the overrides `baseline` and `end_commit`."
        )
    if restored.from_commits:
        message = f"It committed files that it did not write, so they are restored: {listed(restored.from_commits)}."
        yield caveat(message, "If they are its own work, give its last commit as the override `end_commit`.")
    if restored.unexplained:
        message = f"Its commits count as its work, but nothing shows it writing {listed(restored.unexplained)}."
        topic = "Its commits count as its work, but nothing shows it writing all of them"
        yield caveat(message, "If that work was there before, give its commit as the `baseline`.", topic=topic)
    if restored.secrets:
        names = listed(restored.secrets)
        message = f"Uncommitted files that the thread used look like secrets, and are not restored: {names}."
        yield caveat(message, "To copy today's from the checkout, name them in the override `include`.")


def _commit_check(baseline: Baseline, choice: StartCommit) -> Check:
    name = f"The start commit {choice.commit.id[:12]}"
    if choice.warning:
        return caveat(f"{name} {choice.warning}.", _GIVE_THE_START, topic="The start commit is in doubt")
    if choice.source == "search" and baseline.basis == "inferred":
        doubt = "is a best guess, which nothing in the transcript confirms."
        return caveat(f"{name} {doubt}", _GIVE_THE_START, topic=f"The start commit {doubt}")
    return Check(level="ok", message=f"{name} {_SOURCES.get(choice.source, choice.confirmation)}.")


def end_checks(reference: Reference, unseen: list[str], only_ignored: list[str], lost: list[str]) -> Iterator[Check]:
    if lost:
        message = f"The historical patch lacks files whose git objects are missing: {listed(lost)}."
        yield caveat(message, "Fetch them, or give a complete clone as the override `repo`.")
    if only_ignored:
        message = f"All that it wrote is ignored by git, so no patch shows it: {listed(only_ignored)}."
        yield caveat(message, "To compare such work, ask for it in the reply with the override `prompts`.")
    if reference.basis == "unknown":
        cause = f"it wrote {listed(unseen)}" if unseen else "it may have changed files"
        message = f"The historical result is unknown: {cause}, and neither the transcript nor git shows how."
        yield caveat(message, _GIVE_THE_END)
    elif unseen:
        lack = "The historical patch may lack what the thread wrote"
        yield caveat(f"{lack} to {listed(unseen)}.", _GIVE_THE_END, topic=f"{lack} to some files")


def persons_changes(paths: Collection[str]) -> Iterator[Check]:
    if paths:
        message = f"The person changed {listed(paths)} between turns or during one; the replay lacks that."
        topic = "The person changed files between turns or during one; the replay lacks that"
        yield caveat(message, "Use `split_after` there, so that the next part starts from it.", topic=topic)


def discarded_work(paths: Collection[str]) -> Iterator[Check]:
    if paths:
        message = f"It reset or stashed its work, so the historical patch may have too much of {listed(paths)}."
        yield caveat(message, _GIVE_THE_END, topic="It reset or stashed work that the historical patch may still have")
