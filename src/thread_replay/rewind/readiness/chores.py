"""Recognise work that tells nothing about a model: committing, pushing, releasing, and what bots do."""

import re
from collections import Counter
from collections.abc import Iterator

from thread_replay.agents.transcripts.threads import Thread
from thread_replay.records.tasks import Check, Reference
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.file_events import FileEvents
from thread_replay.rewind.readiness.checks import caveat
from thread_replay.workspace.git.patches import file_changes

_CHOOSE_OTHER_WORK = "Choose work in which something was written or answered."
_CHORE_WORDS = frozenset(
    "amend checkout commit merge mr pr publish pull push rebase release ship squash stage stash tag".split()  # noqa: SIM905
)
_SMALL_WORDS = frozenset(
    """a add after again against ahead all also an and are as bump branch can change changes code could create current
    cut cool do done draft everything file files for from git github go good great gh in into is it its just latest let
    lets looks lgtm main make master me message my new nice now of off ok okay on one open origin our perfect please pls
    raise ready remote request s so submit sure thank thanks that the them then these this those to too up us version we
    what with work yeah yep yes you your
    """.split()  # noqa: SIM905
)
_RELEASES = re.compile(r"git tag ([^-]|-[as])|(gh|glab) release create|\S+ (run )?(publish|release)\b")
_SENDS = re.compile(rf"git push|(gh|glab) (pr|mr) (create|merge|ready)|{_RELEASES.pattern}")
_BOT = re.compile(
    r"\[bot\]|(^|[\W_])bot\b|^(dependabot|renovate|github.actions|pre-commit.ci|semantic-release|weblate)",
    re.IGNORECASE,
)
_VERSION = re.compile(r"\bv?\d+(\.\d+)*([-.+]?(a|b|rc|alpha|beta|dev|post|pre|next)\.?\d*)*\b|\b[0-9a-f]{40}\b")
_HOLDS_A_VERSION = re.compile(
    r"""(?i:version|release)\w*["']?(\s*:\s*\w+)?\s*[=:(>]|(?<![\d.])\d+\.\d+\.\d+(?!\.?\d)|\buses: |\brev: """
    r"""|[=>~]=\d|"[~^]\d"""
)
_FOLLOWS_A_RELEASE = re.compile(
    r"(^|/)((?i:(changelog|changes|history|news|release.?notes|releases)(\.(md|rst|txt))?)|\.changeset/.*"
    r"|[^/]*[.-]lock(b|\.json|\.yaml)?|go\.sum)$"
)
_NAMES_A_RELEASE = re.compile(r"(?i)^\W*(chore\S*\s+)?((prepare|release|bump|version|start|for|to)\W+)*v?\d+\.\d+\S*$")


def thread_chore(evidence: Evidence, reference: Reference) -> Iterator[Check]:
    """Keep a thread or a turn out of the verdict if it only commits, pushes or releases."""
    thread, events = evidence.thread, evidence.events
    calls = [" ".join(call.words[:4]) for shell in events.shells for call in shell.effects.calls]
    sends, releases = any(map(_SENDS.match, calls)), any(map(_RELEASES.match, calls))
    if (
        all(_asks_for_a_chore(turn.prompt) for turn in thread.turns)
        or ((sends or any(shell.effects.commits for shell in events.shells)) and _wrote_nothing(thread, events))
        or (evidence.timeline.own_commits and not reference.files and not events.written)
        or (sends and _bumps_versions(reference, thread.turns[0].prompt))
        or (releases and reference.files and all(map(_FOLLOWS_A_RELEASE.search, reference.files)))
    ):
        text = "It only commits, pushes or releases, which leaves a contender nothing to be judged on."
        yield caveat("chore", text, _CHOOSE_OTHER_WORK, "unfit")


def commit_chore(author: str, subject: str, reference: Reference) -> Iterator[Check]:
    """Keep a commit out of the verdict if a bot made it, or if it only bumps versions."""
    if _BOT.search(author):
        yield caveat("bot_commit", "A bot made it, so it is not your own work.", _CHOOSE_OTHER_WORK, "unfit")
    elif _bumps_versions(reference, subject):
        yield caveat("version_bump", "It only bumps versions.", _CHOOSE_OTHER_WORK, "unfit")


def _asks_for_a_chore(prompt: str) -> bool:
    """Whether it says no more than, for example, "commit this and open a PR". Only English is recognised."""
    words = set(re.findall(r"[^\W\d]+", _VERSION.sub("", prompt.lower()))) if len(prompt) < 200 else set()
    return not words.isdisjoint(_CHORE_WORDS) and words <= _CHORE_WORDS | _SMALL_WORDS


def _wrote_nothing(thread: Thread, events: FileEvents) -> bool:
    """Whether it had no means of writing a file. A program that it ran is one, if it went on to commit."""
    if events.written or events.edited_outside or events.has_gaps or thread.has_unread_steps:
        return False
    programs = (call for shell in events.shells if shell.effects.generates for call in shell.effects.opaque_calls)
    commits = any(shell.effects.commits for shell in events.shells)
    return not commits or all(_SENDS.match(" ".join(call.words[:4])) for call in programs)


def _bumps_versions(reference: Reference, request: str) -> bool:
    """Whether the patch changes nothing but version numbers, apart from lockfiles and changelogs."""
    if not reference.patch_path or not reference.files:
        return False
    bumps = False
    for change in file_changes(reference.patch_path.read_bytes()):
        if _FOLLOWS_A_RELEASE.search(change.path):
            continue
        old, new = ([line[1:] for line in change.body.split("\n") if line.startswith(sign)] for sign in "-+")
        if not old or Counter(_VERSION.sub("", line) for line in old) != Counter(_VERSION.sub("", n) for n in new):
            return False
        if not all(_HOLDS_A_VERSION.search(line) for line in new) and not _NAMES_A_RELEASE.match(request):
            return False
        bumps = True
    return bumps or bool(_NAMES_A_RELEASE.match(request))
