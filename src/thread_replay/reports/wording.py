"""A message's markup, as the page shows it.

A message is true on every surface, and is never reworded. It marks arguments and commands with backticks, and here an
argument is shown as the label of the control that sets it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup, escape


class Control(NamedTuple):
    label: str
    field: str
    """The end of the control's path in the draft."""
    address: str = "#/setup"


class Code(NamedTuple):
    text: str


CONTROLS = {
    "adapted": Control("Adapted", "follow_ups", "#/approve"),
    "baseline": Control("Another baseline", "baseline"),
    "cap_usd": Control("Cap", "cap_usd", "#/approve"),
    "changes": Control("Pull requests or ranges", "changes", "#/review"),
    "end_commit": Control("Another reference", "end_commit"),
    "first": Control("Opening only", "follow_ups", "#/approve"),
    "follow_ups": Control("Follow-ups", "follow_ups", "#/approve"),
    "include": Control("Untracked files to copy in", "include"),
    "instructions": Control("Instructions", "instructions", "#/pick"),
    "network": Control("Let agents use the network", "network"),
    "prompts": Control("Prompts", "prompts"),
    "repeats": Control("Runs of each task", "repeats"),
    "repo": Control("Repository", "repo"),
    "restored_files": Control("Starts from", "baseline"),
    "simulator": Control("Simulated user's model", "simulator"),
    "since": Control("Period", "since", "#/price"),
    "split_after": Control("In chunks", "chunked"),
    "verbatim": Control("As typed", "follow_ups", "#/approve"),
    # These read well as they are.
    **{name: Control(name, name) for name in ("margin", "reviewer", "setup", "test")},
    **{name: Control(name, name, "#/pick") for name in ("models", "threads", "variants")},
}
_PLAIN_WORDS = {"commits", "extend", "retry", "turns"}
"""Arguments that need no marking where a button stands for them."""


def plain(message: str) -> str:
    """For a place that holds no links, such as a notice or a tooltip."""
    return "".join(f"`{part.text}`" if isinstance(part, Code) else _quoted(part) for part in _parts(message))


def linked(message: str) -> Markup:
    """Controls become links, and what else is marked becomes code."""
    return Markup().join(_link(part) if isinstance(part, Control) else _html(part) for part in _parts(message))


def unlinked(message: str) -> Markup:
    """For a report. Its batch has started, so a link to a form's control would lead to other work."""
    return Markup().join(map(_html, _parts(message)))


def _parts(message: str) -> Iterator[str | Code | Control]:
    pieces = message.split("`")
    if len(pieces) % 2 == 0:  # the last backtick marks nothing
        pieces[-2:] = ["`".join(pieces[-2:])]
    for place, piece in enumerate(pieces):
        is_marked = place % 2 and piece not in _PLAIN_WORDS
        yield CONTROLS.get(piece.removeprefix("overrides."), Code(piece)) if is_marked else piece


def _quoted(part: str | Control) -> str:
    if isinstance(part, str):
        return part
    return part.label if part.label == part.field else f"“{part.label}”"


def _html(part: str | Code | Control) -> Markup:
    return Markup("<code>{}</code>").format(part.text) if isinstance(part, Code) else escape(_quoted(part))


def _link(control: Control) -> Markup:
    return Markup('<a href="{2}" data-action="control" data-name="{1}">{0}</a>').format(*control)
