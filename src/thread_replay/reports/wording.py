"""How the page and a report show the backticks in a message.

A message is true on every surface, and its words never change. It marks arguments and commands with backticks. Here an
argument is shown as the label of the control that sets it, and anything else that is marked as code.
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
    """A message as text with its controls' labels, for a place that holds no links, such as a tooltip."""
    return "".join(f"`{part.text}`" if isinstance(part, Code) else _quoted(part) for part in _parts(message))


def linked(message: str) -> Markup:
    """A message as HTML, in which controls are links and what else is marked is code."""
    return Markup().join(_link(part) if isinstance(part, Control) else _html(part) for part in _parts(message))


def unlinked(message: str) -> Markup:
    """A message as HTML without links, for a report: its batch has started, so a form would lead to other work."""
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
