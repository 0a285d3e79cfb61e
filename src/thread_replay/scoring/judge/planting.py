"""Make the worse side of a known-answer pair: good work with one small fault put in.

The fault changes a few characters of one added line, and never their number. The two sides are thus alike in size,
form and tone, and only a reviewer that understands the work can tell which is right.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import NamedTuple

from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from thread_replay.scoring.judge.review_prompt import Solution
from thread_replay.scoring.tests.weakening import is_test
from thread_replay.workspace.git.patches import FileChange, file_changes

MOST_FILES, LARGEST_FILE = 8, 300_000
"""How many files of a patch are searched for a place to spoil, and up to what size in bytes."""

_CODE = re.compile(
    r"\.(py|[cm]?[jt]sx?|go|rs|java|kts?|scala|swift|rb|php|cs|c|cc|cpp|h|hpp|m|dart|lua|exs?|zig|sh|sql|vue|svelte)$"
)
_GENERATED = re.compile(r"\.(lock|sum|snap|svg|map|min\.\w+)$|-lock\.\w+$")
_BLANKS: dict[object, str] = {("Comment",): " ", ("Literal", "String"): "_"}

_PAIRS = ("&& ||", "min max", "Min Max", "any all", "== !=", "=== !==", "<= >=", "< >", "+= -=", "+ -", "0 1")
_OPPOSITES = {a: b for pair in map(str.split, _PAIRS) for a, b in (pair, pair[::-1])}
_FAULTS_IN_LOGIC = (
    # Wrong for some inputs only.
    re.compile(
        r"(?<= )(&&|\|\|)(?=\s)|(?<![\w.])(any|all)(?=\()|\b([mM]in|[mM]ax)(?=\([^)])|(?<=[\w)\]] )[+-](?= 1\b)"
        r"|(?<=[\w)]\[)[01](?=[]:])|(?<=[=<>]= )[01](?![\w.])|(?<= [<>] )[01](?![\w.])"
    ),
    # Wrong whenever the line runs.
    re.compile(r"(?<=[\w)\]] )([=!]==?|[<>]=?|[+-]=?)(?= )"),
)
_NAME = re.compile(r"\b[A-Za-z_]\w{3,}\b", re.ASCII)
_FIGURE = re.compile(r"(?<![\w.#-])\d(?=\d*\b(?![.)] ))")
_QUOTED_NAME = re.compile(r"(?<=`)[A-Za-z_]\w{3,}|\b[A-Za-z]+_\w+|\b[A-Za-z][a-z]+[A-Z]\w+")


class Fault(NamedTuple):
    """A change to a text. The lower its `ease`, the more understanding it takes to see that it is wrong."""

    ease: int
    start: int
    text: str

    def put_into(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.start + len(self.text) :]


def with_fault(good: Solution, read: Callable[[str], bytes | None], dice: Random) -> Solution | None:
    """Put one fault into `good`: in its patch, or else in its reply. None where no place for one is found.

    `read` gives a file as the patch leaves it.
    """
    files = file_changes(good.patch)
    for group in _by_weight(files):
        if found := [(fault, file) for file in group for fault in _faults_in_file(file, read(file.path))]:
            least = min(fault.ease for fault, _ in found)
            fault, file = dice.choice([each for each in found if each[0].ease == least])
            section = fault.put_into(file.section.decode("latin-1")).encode("latin-1")
            return replace(good, patch=b"".join(section if each is file else each.section for each in files))
    if not good.replies or not (faults := list(_faults_in_prose(good.replies[-1]))):
        return None
    least = min(fault.ease for fault in faults)
    fault = dice.choice([each for each in faults if each.ease == least])
    return replace(good, replies=[*good.replies[:-1], fault.put_into(good.replies[-1])])


def shuffled(solution: Solution, dice: Random) -> Solution:
    """Put a solution's files in another order, or laying two patches side by side would point at the fault."""
    files = [file.section for file in file_changes(solution.patch)]
    return replace(solution, patch=b"".join(dice.sample(files, len(files))))


def changed_lines(patch: bytes) -> int:
    """How many lines a patch adds and removes."""
    return sum(file.added + file.removed for file in file_changes(patch))


def _by_weight(files: list[FileChange]) -> list[list[FileChange]]:
    """The files that grow most, in groups: source code, tests, others, and generated files."""
    groups: list[list[FileChange]] = [[], [], [], []]
    for file in sorted((file for file in files if file.added), key=lambda file: -file.added):
        path = file.path
        groups[3 if _GENERATED.search(path) else is_test(path) if _CODE.search(path) else 2].append(file)
    return [group[:MOST_FILES] for group in groups]


def _faults_in_file(file: FileChange, content: bytes | None) -> Iterator[Fault]:
    """Each fault that an added line could have, placed within the file's section of the patch."""
    # Latin-1 has one character for each byte, so offsets hold whatever the file's encoding.
    is_code = bool(_CODE.search(file.path))
    whole = content.decode("latin-1") if is_code and content and len(content) <= LARGEST_FILE else ""
    code = _only_code(file.path, whole)
    lines, repeated = code.split("\n"), {name for name, uses in Counter(_NAME.findall(code)).items() if uses > 1}
    offset, number = 0, 0
    for line in file.section.decode("latin-1").split("\n"):
        if hunk := re.match(r"@@ -\S+ \+(\d+)", line):
            number = int(hunk[1])
        elif number and line.startswith("+"):
            bare = lines[number - 1] if number <= len(lines) and len(lines[number - 1]) == len(line) - 1 else ""
            for fault in list(_faults_in_code(bare, repeated)) or _faults_in_prose(line[1:]):
                yield fault._replace(start=offset + 1 + fault.start)
        number += bool(number) and line.startswith(("+", " "))
        offset += len(line) + 1


def _only_code(path: str, text: str) -> str:
    """`text` with its comments and strings blanked out, since a change there may change nothing."""
    with suppress(ClassNotFound):
        tokens = get_lexer_for_filename(path).get_tokens_unprocessed(text)
        blanks = ((_BLANKS.get(kind[:1]) or _BLANKS.get(kind[:2]), value) for _, kind, value in tokens)
        return "".join(re.sub(r"[^\n]", blank, value) if blank else value for blank, value in blanks)
    return ""


def _faults_in_code(line: str, repeated: set[str]) -> Iterator[Fault]:
    """Reversed logic and, failing that, a misspelling of a name that the file uses elsewhere."""
    for ease, pattern in enumerate(_FAULTS_IN_LOGIC):
        yield from (Fault(ease, found.start(), _OPPOSITES[found[0]]) for found in pattern.finditer(line))
    for found in _NAME.finditer(line):
        if found[0] in repeated:
            yield from _misspelt(found, 2)


def _faults_in_prose(text: str) -> Iterator[Fault]:
    """Another figure, a wrong name for something in the project or, failing those, a misspelt word."""
    yield from (Fault(3, found.start(), str(int(found[0]) % 9 + 1)) for found in _FIGURE.finditer(text))
    for ease, pattern in ((4, _QUOTED_NAME), (5, _NAME)):
        for found in pattern.finditer(text):
            yield from _misspelt(found, ease)


def _misspelt(found: re.Match[str], ease: int) -> Iterator[Fault]:
    """The word with its last two unlike letters changed round, if it has such."""
    if swaps := list(re.finditer(r"(?<=\w)(?=([a-z])(?!\1)([a-z]))", found[0])):
        yield Fault(ease, found.start() + swaps[-1].start(), swaps[-1][2] + swaps[-1][1])
