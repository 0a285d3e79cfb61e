"""A patch as side-by-side, highlighted tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby, zip_longest
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import Literal

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token, is_token_subtype
from pygments.util import ClassNotFound
from unidiff.patch import Hunk, Line

from thread_replay.reports.rendering import presentable, render
from thread_replay.workspace.git.patches import FileChange, file_changes

MOST_FILES = 100
MOST_LINES = 3000
MOST_LINES_OF_A_FILE = 1000
LONGEST_LINE = 1000
FOLDED_ABOVE = 150
"""A file with more rows than this starts closed."""

_CLASSES = {
    Token.Comment: "c",
    Token.Keyword: "k",
    Token.Operator.Word: "k",
    Token.String: "s",
    Token.Number: "n",
    Token.Name.Builtin: "n",
    **dict.fromkeys((Token.Name.Function, Token.Name.Class, Token.Name.Decorator, Token.Name.Tag), "f"),
}


@dataclass(frozen=True)
class Note:
    """A comment on lines of the diff. It goes under the first of them that is shown, or else under the nearest."""

    path: str
    line: int | None
    body: str | Markup
    side: Literal["old", "new"] = "new"
    last_line: int | None = None
    id: str | None = None
    off_the_diff: bool = False

    def distance(self, number: int) -> int:
        """How many lines lie between line `number` and the nearest of this note's."""
        first = self.line or 0
        return max(first - number, number - (self.last_line or first), 0)


@dataclass(frozen=True)
class Cell:
    number: int | None
    code: Markup
    kind: Literal["same", "added", "removed"]


@dataclass
class Row:
    old: Cell | None = None
    new: Cell | None = None
    heading: str | None = None
    notes: list[Note] = field(default_factory=list)


@dataclass
class FileTable:
    change: FileChange
    rows: list[Row] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    lines_left_out: int = 0
    damaged: bool = False

    @property
    def starts_open(self) -> bool:
        return bool(self.notes) or any(row.notes for row in self.rows) or 0 < len(self.rows) <= FOLDED_ABOVE

    def attach(self, note: Note) -> None:
        side = note.side if any(row.new for row in self.rows) else "old"  # a deleted file has only old lines
        shown = [(note.distance(cell.number), row) for row in self.rows if (cell := getattr(row, side)) and note.line]
        distance, place = min(shown, key=itemgetter(0), default=(0, self))
        place.notes.append(replace(note, off_the_diff=distance > 0))


def render_patch(patch: bytes | Path | None, id: str, notes: Sequence[Note] = ()) -> Markup:
    """Render a patch, with `id` in front of each file's id. What is too large to show is counted, not just dropped."""
    try:
        data = patch.read_bytes() if isinstance(patch, Path) else patch
    except OSError:
        data = None
    return _render(data, id, notes) if notes else _render_cached(data, id)


@lru_cache(maxsize=256)
def _render_cached(data: bytes | None, id: str) -> Markup:
    """Render a patch once. Highlighting is most of a report's work, and a running batch's is rendered often."""
    return _render(data, id, ())


def _render(data: bytes | None, id: str, notes: Sequence[Note]) -> Markup:
    changes = file_changes(data or b"")
    tables, room = [], MOST_LINES
    for change in changes[:MOST_FILES]:
        tables.append(_table(change, min(room, MOST_LINES_OF_A_FILE)))
        room = max(room - len(tables[-1].rows), 0)
    by_path = {table.change.path: table for table in tables}
    for note in notes:
        if note.path in by_path:
            by_path[note.path].attach(note)
    return render(
        "reports/diff.html",
        id=id,
        missing=data is None,
        tables=tables,
        files_left_out=len(changes) - len(tables),
        other_notes=[note for note in notes if note.path not in by_path],
    )


def _table(change: FileChange, room: int) -> FileTable:
    hunks = change.hunks()
    table = FileTable(change, damaged=hunks is None)
    for hunk in hunks or []:
        lines = [line for line in hunk if line.is_added or line.is_removed or line.is_context]
        shown = lines[:room]
        room -= len(shown)
        table.lines_left_out += len(lines) - len(shown)
        if shown:
            table.rows += [Row(heading=_heading(hunk)), *_rows(shown, _lexer(PurePosixPath(change.path).name))]
    return table


def _heading(hunk: Hunk) -> str:
    unfinished = " (no newline at the end of the file)" if any(line.line_type == "\\" for line in hunk) else ""
    section = f" · {hunk.section_header}" if hunk.section_header else ""
    return f"Line {hunk.target_start or hunk.source_start}{section}{unfinished}"


def _rows(lines: list[Line], lexer: Lexer) -> Iterator[Row]:
    """Pair old and new lines: in each stretch of changes, the first removed faces the first added, and so on."""
    old = iter(_highlighted([line.value for line in lines if not line.is_added], lexer))
    new = iter(_highlighted([line.value for line in lines if not line.is_removed], lexer))
    for unchanged, group in groupby(lines, lambda line: line.is_context):
        stretch = list(group)
        left = [
            Cell(s.source_line_no, next(old), "same" if unchanged else "removed") for s in stretch if not s.is_added
        ]
        right = [
            Cell(s.target_line_no, next(new), "same" if unchanged else "added") for s in stretch if not s.is_removed
        ]
        yield from (Row(*pair) for pair in zip_longest(left, right))


def _highlighted(lines: list[str], lexer: Lexer) -> list[Markup]:
    """Mask and highlight one side of a hunk as a whole, because strings, comments and private keys span lines."""
    text = presentable("\n".join(line.removesuffix("\n") for line in lines)).replace("\r", "␍")
    cut = [line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]} … (cut)" for line in text.split("\n")]
    source = "\n".join(cut) + "\n"
    tokens = list(lexer.get_tokens(source))
    if "".join(value for _, value in tokens) != source:  # some lexers drop what they do not expect
        tokens = [(Token.Text, source)]
    html = []
    for kind, value in tokens:
        name = next((name for parent, name in _CLASSES.items() if is_token_subtype(kind, parent)), None)
        parts = (escape(part) for part in value.split("\n"))
        html.append("\n".join(f'<span class="{name}">{part}</span>' if name and part else part for part in parts))
    return [Markup(line) for line in "".join(html).split("\n")]


@lru_cache(maxsize=512)
def _lexer(name: str) -> Lexer:
    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return get_lexer_by_name("text", stripnl=False)
