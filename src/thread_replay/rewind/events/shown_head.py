"""The commit that `git log` or `git rev-parse` showed HEAD to be on. Older transcripts record it nowhere else."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from thread_replay.agents.transcripts.threads import epoch
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.file_events import ShellEvent

# Any other option of `git log` may hide the newest commit, or put another first.
_KEEPS_HEAD_FIRST = re.compile(
    r"""-n?\d* | \d+ | --max-count=\d+ | --(oneline|graph|(no-)?decorate|no-color|first-parent|stat|name-(only|status))
    | --(pretty|format)=(oneline|(format:)?%[hH].*) | HEAD | [^-.].*(?<!\.)\.\.(HEAD)?""",
    re.VERBOSE,
)
_PRINTS_NO_HASH = re.compile(r"(cd|echo|pwd|head|true|git (status|diff|branch|remote|rev-parse --(abbrev|show)))\b")
_COMMIT_LINE = re.compile(r"^(?:\* +)?(?:commit )?([0-9a-f]{7,64})(?: \(HEAD[^)]*\))?(?: (.*))?$", re.MULTILINE)


@dataclass(frozen=True)
class ShownHead:
    turn: int
    commit: str
    subject: str | None


def shown_heads(evidence: Evidence) -> Iterator[ShownHead]:
    """Each time that it was shown, until the thread committed or moved HEAD."""
    for turn, event in evidence.events.in_order:
        if not isinstance(event, ShellEvent) or epoch(event.command.at) <= evidence.began:
            continue
        if event.effects.commits or event.effects.moves_head:
            return
        if _prints_only_head(event, evidence) and (line := _COMMIT_LINE.search(event.command.output)):
            yield ShownHead(turn, line[1], line[2])


def _prints_only_head(shell: ShellEvent, evidence: Evidence) -> bool:
    """Whether the first hash in its output can only be HEAD's. Another folder may hold another repository."""
    path_map, calls = evidence.path_map, shell.effects.calls
    printing = [call for call in calls if not _PRINTS_NO_HASH.match(" ".join(call.words))]
    here = {str(path_map.root), str(path_map.root / path_map.subfolder)}
    is_all_here = bool(printing) and here.issuperset(shell.effects.folders)
    return is_all_here and all(_asks_for_head(call.words) for call in printing)


def _asks_for_head(words: Sequence[str]) -> bool:
    match words:
        case ["git", "log", *options]:
            return all(map(_KEEPS_HEAD_FIRST.fullmatch, options))
        case ["git", "rev-parse", "HEAD"] | ["git", "rev-parse", "--short" | "--verify", "HEAD"]:
            return True
    return False
