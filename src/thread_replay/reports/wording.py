"""Messages in the page's words.

A message is written once, for the tools, and names their arguments in backticks. Here each such name becomes the label
of the control that sets it.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from markupsafe import Markup, escape


class Control(NamedTuple):
    label: str
    field: str
    """The end of the control's path in the draft."""
    address: str = "#/setup"


CONTROLS = {
    "baseline": Control("Another baseline", "baseline"),
    "cap_usd": Control("Cap", "cap_usd", "#/approve"),
    "changes": Control("Pull requests or ranges", "changes", "#/review"),
    "end_commit": Control("Another reference", "end_commit"),
    "follow_ups": Control("Follow-ups", "follow_ups", "#/approve"),
    "include": Control("Untracked files to copy in", "include"),
    "instructions": Control("Instructions", "instructions", "#/pick"),
    "margin": Control("Quality loss you would accept", "margin"),
    "models": Control("Models", "models", "#/pick"),
    "network": Control("Let agents use the network", "network"),
    "prompts": Control("Prompts", "prompts"),
    "repeats": Control("Runs of each task", "repeats"),
    "repo": Control("Repository", "repo"),
    "restored_files": Control("Starts from", "baseline"),
    "reviewer": Control("Blind reviewer", "reviewer"),
    "simulator": Control("Simulated user's model", "simulator"),
    "split_after": Control("In chunks", "chunked"),
    "test": Control("Test command", "test"),
    "threads": Control("Threads", "threads", "#/pick"),
    "variants": Control("Variants", "variants", "#/pick"),
}
_PHRASES = {
    r"Split it with `split_after` ([\d,]+)": r"Use `split_after` and split it after turn \1",
    r"Remove the override `prompts`": "Undo your edits to `prompts`",
    r"([Gg]ive [^.`]*?)\bas (the overrides? |the )?(?=`)": r"\1under ",
    r"\b([Tt]he overrides? )(?=`)": "",
    r"`test` command": "`test`",
    r", name another `remote`,": "",
    r"Set `network`": "Tick `network`",
    r"`first`": "“Opening only”",
    r"`adapted`": "“Adapted”",
    r"`verbatim`": "“As typed”",
    r"[Pp]review again, and \w+ the new key": "Look at the new price, and try again",
    r"Preview and rehearse again": "Rehearse it again",
    r"\b([Pp])review again": r"\1rice it again",
    r"Preview with extend=\w+ and another `reviewer`": "Rescore it with another reviewer",
    r"preview with extend=\w+ and a `reviewer`": "rescore it with a reviewer",
    r"To adopt one of its models anyway, give `model`": "To use one anyway, run `thread-replay adopt --model NAME`",
    r": preview them with extend=\w+": "",
    r"The user must choose": "Choose",
    r"Or (set skip_blocked to replay only the|choose) other threads": "Correct that, or choose other `threads`",
    r"Thread \S+ is blocked": "A thread is blocked",
    r"(Use|use|or) `thread-replay recreate`": r"\1 “Recreate in a folder”",
    r"(Use|use) `retry`": r"\1 “Retry”",
    r"(Use|use) `extend`": r"\1 “Add or rescore”",
}
_MARKED = re.compile(r"`([^`]+)`|preview with (retry|extend)=(\w+)")
_BATCH_ACTIONS = {"retry": "retry this batch", "extend": "add to this batch"}


def reworded(message: str) -> str:
    """For a place that holds no links, such as a notice or an export."""
    return "".join(part if isinstance(part, str) else _quoted(part) for part in _parts(message))


def linked(message: str) -> Markup:
    """Controls become links, and what else is in backticks becomes code."""
    return Markup().join(_code(part) if isinstance(part, str) else _link(part) for part in _parts(message))


def batch_linked(message: str) -> Markup:
    """For a report. Its batch has started, so a link to a form's control would lead to other work."""
    return Markup().join(
        _code(part) if isinstance(part, str) else _quoted(part) if part.field else _link(part)
        for part in _parts(message)
    )


def titled(message: str, titles: Mapping[str, str]) -> str:
    """A message names a task by its id, first or after "of". On the page a task is known by its title."""

    def title(word: re.Match[str]) -> str:
        return f"“{titles[word[0]].replace('`', '')}”" if word[0] in titles else word[0]

    once = re.sub(r" of ([^\s;]+);(?= the [\w ]+? of \1(;|\.$))", ",", message)
    return re.sub(r"(^|(?<= of ))[^\s:;]*[^\s:;.,]", title, once)


def _parts(message: str) -> Iterator[str | Control]:
    for phrase, plain in _PHRASES.items():
        message = re.sub(phrase, plain, message)
    end = 0
    for found in _MARKED.finditer(message):
        name, action, batch = found.groups()
        yield message[end : found.start()]
        yield Control(_BATCH_ACTIONS[action], "", f"#/{action}/{batch}") if action else CONTROLS.get(name, found[0])
        end = found.end()
    yield message[end:]


def _quoted(control: Control) -> str:
    return f"“{control.label}”" if control.field else control.label


def _link(control: Control) -> Markup:
    action = Markup(' data-action="control" data-name="{}"').format(control.field) if control.field else ""
    return Markup('<a href="{}"{}>{}</a>').format(control.address, action, control.label)


def _code(text: str) -> Markup:
    return Markup("<code>{}</code>").format(text[1:-1]) if re.fullmatch("`[^`]+`", text) else escape(text)
