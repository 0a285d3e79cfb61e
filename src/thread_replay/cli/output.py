"""Printing. Text from threads and models is never read as markup or as terminal controls."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from thread_replay.api.previews import ReplayRequest
from thread_replay.records.usage import CostBasis, dollars

console = Console(markup=False, emoji=False, highlight=False)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLOURS = {
    **dict.fromkeys(("done", "complete", "ready", "ok", "passed", "win"), "green"),
    **dict.fromkeys(("running",), "cyan"),
    **dict.fromkeys(
        ("partial", "stopped", "capped", "interrupted", "unknown", "caveats", "caveat", "warning"), "yellow"
    ),
    **dict.fromkeys(("failed", "blocked", "problem", "loss"), "red"),
}


def plain(value: object, style: str = "") -> Text:
    """Any value as text for the terminal, with control characters replaced."""
    return Text(_CONTROLS.sub("\ufffd", "" if value is None else str(value)), style)


def state(word: str | None) -> Text:
    """A state's name, in its colour."""
    return plain(word, _COLOURS.get(word or "", "dim"))


def say(value: object = "", style: str = "") -> None:
    console.print(plain(value, style), soft_wrap=True)


def as_flags(text: str) -> str:
    """Spell the preview's arguments as flags, where a message of ours names them in backticks. Nothing else changes."""
    for name in ReplayRequest.model_fields.keys() - {"decide"}:
        text = text.replace(f"`{name}`", f"`--{name.replace('_', '-')}`")
    return text


def cost(usd: float | None, basis: CostBasis) -> str:
    return f"≥ {dollars(usd)}" if basis == "lower_bound" else dollars(usd)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A table of plain cells. A header that ends in > is right-aligned, and one that ends in ~ wraps its column."""
    result = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for header in headers:
        wraps = header.endswith("~")
        result.add_column(
            header.rstrip(">~"), justify="right" if header.endswith(">") else "left", no_wrap=not wraps, overflow="fold"
        )
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return result


def labelled(label: str, title: str) -> str:
    return f"{label}: {title}" if label else title


def short_id(name: str) -> str:
    """Shorten a thread's id to what one can type back. Codex ids begin with the time, so they keep two groups."""
    thread, colon, turn = name.partition(":")
    return f"{thread[:13]}{colon}{turn}" if len(thread) == 36 else name
