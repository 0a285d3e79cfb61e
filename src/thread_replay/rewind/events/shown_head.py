"""The commit that `git log` or `git rev-parse` showed HEAD to be on. Older transcripts record it nowhere else."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from thread_replay.agents.transcripts.threads import epoch
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.file_events import ShellEvent
from thread_replay.rewind.repository import Repository

MOST_LINES = 200
# Any other option of `git log` may hide the newest commit, or put another first.
_KEEPS_HEAD_FIRST = re.compile(
    r"""-n?\d* | \d+ | --max-count=\d+ | --(oneline|graph|(no-)?decorate|no-color|first-parent|stat|name-(only|status))
    | --(pretty|format)=(oneline|(format:)?%[hH].*) | HEAD | [^-.].*(?<!\.)\.\.(HEAD)?""",
    re.VERBOSE,
)
_PRINTS_NO_HASH = re.compile(r"(cd|pwd|true|git (status|diff|remote|rev-parse --(abbrev|show)))\b|head( -\w+| \d+)*$")
_PRINTS_OTHER_TEXT = re.compile(r"(echo|printf|ls|git branch)\b|(cat|head) ")
_COUNT = re.compile(r" (?:-n ?|-|--max-count=)(\d+)\b")
_COMMIT_LINE = re.compile(r"^(?:\* +)?(?:commit )?([0-9a-f]{7,64})(?: \(HEAD[^)]*\))?(?: (.*))?$", re.MULTILINE)


@dataclass(frozen=True)
class ShownHead:
    turn: int
    commit: str
    subject: str | None


def shown_heads(evidence: Evidence) -> Iterator[ShownHead]:
    """Yield each commit that git showed HEAD to be on, until the thread committed or moved HEAD."""
    for turn, event in evidence.events.in_order:
        if not isinstance(event, ShellEvent) or epoch(event.command.at) <= evidence.began:
            continue
        if event.effects.commits or event.effects.moves_head:
            return
        if line := _line_of_head(event, evidence):
            yield ShownHead(turn, line[1], line[2])


def _line_of_head(shell: ShellEvent, evidence: Evidence) -> re.Match[str] | None:
    """The line of a command's output that names HEAD. Another folder may hold another repository."""
    path_map = evidence.path_map
    calls = [call.words for call in shell.effects.calls if not _PRINTS_NO_HASH.match(" ".join(call.words))]
    asking = [words for words in calls if _asks_for_head(words)]
    is_understood = all(words in asking or _PRINTS_OTHER_TEXT.match(" ".join(words)) for words in calls)
    here = {str(path_map.root), str(path_map.root / path_map.subfolder)}
    if not (asking and is_understood and here.issuperset(shell.effects.folders)):
        return None
    lines = list(_COMMIT_LINE.finditer(shell.command.output))
    if calls[0] not in asking and calls[-1:] == asking:  # the output ends with git's lines
        count = _COUNT.search(" ".join(asking[0]))
        lines = lines[-1 if asking[0][1] == "rev-parse" else -int(count[1]) if count else 0 :]
    if calls[0] in asking or len(lines) < 2:
        return next(iter(lines), None)
    return _newest(lines, evidence.repository)


def _newest(lines: Sequence[re.Match[str]], repository: Repository) -> re.Match[str] | None:
    """Return the line of the newest commit, for output that begins with other text. A file names only older ones."""
    commits = repository.named(*(line[1] for line in lines[:MOST_LINES]))
    known = {line: commit for line in lines[:MOST_LINES] for commit in commits if commit.id.startswith(line[1])}
    parents = {commit.parent for commit in commits}
    newest = max(known, key=lambda line: (known[line].committed, known[line].id not in parents), default=None)
    if newest is None:
        return None
    # A line of the same form just before it may be HEAD itself, which is gone.
    before = [line for line in lines if line.end() < newest.start() and line not in known][-1:]
    is_alike = any(len(line[1]) == len(newest[1]) and bool(line[2]) == bool(newest[2]) for line in before)
    return None if is_alike else newest


def _asks_for_head(words: Sequence[str]) -> bool:
    match words:
        case ["git", "log", *options]:
            return all(map(_KEEPS_HEAD_FIRST.fullmatch, options))
        case ["git", "rev-parse", "HEAD"] | ["git", "rev-parse", "--short" | "--verify", "HEAD"]:
            return True
    return False
