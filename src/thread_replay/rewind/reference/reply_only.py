"""Tell a thread that changed nothing from one whose changes were not recorded."""

import re

from thread_replay.agents.transcripts.actions import Use
from thread_replay.history.shell import UNKNOWN
from thread_replay.rewind.events.command_output import status_shown
from thread_replay.rewind.events.evidence import Evidence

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


def only_replied(evidence: Evidence, unseen: list[str]) -> bool:
    """For a thread that left no known change. `unseen` is what its commands wrote, to an unknown effect.

    A reviewer runs builds, linters and the program itself, any of which could write files. They are taken not to have
    if git's status says so afterwards, or if the person asked only for an opinion.
    """
    events = evidence.events
    programs = [call for shell in events.shells for call in shell.effects.opaque_calls]
    if events.edited_outside or any(isinstance(use, Use) and use.kind == "unread" for use in evidence.thread.actions):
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
