"""Separate a person's words from what an editor or app wrapped around them."""

import re
from dataclasses import dataclass, field

_TAGS = (
    r"system-reminder|system[-_]instructions?|ide_\w+|terminal(?= name=)|browser(?= tabGroupId=)|browser_instruction"
    r"|in-app-browser-context|external_codex_apps_\w+|environment_context|codex_internal_context|goal_context"
    r"|subagent_notification|turn_aborted|recommended_plugins|hook_prompt|heartbeat|user-prompt-submit-hook"
)
_OPENING = re.compile(rf"\s*<({_TAGS})(?:\s[^>]*)?>")
_CLOSING = re.compile(rf"</({_TAGS.replace('(?= name=)', '').replace('(?= tabGroupId=)', '')})>$")
_SHOWS_THE_PROJECT = re.compile(r"(pwd|ls|git (status|diff|log|branch))( -[\w-]+)*")
_POINTS_AT_SOMETHING = re.compile(r"\b(this|these|here|(current|open|active) (file|page|tab))\b", re.IGNORECASE)


@dataclass
class Said:
    """What the person typed in one message, and what came with it."""

    words: str
    supplied: dict[str, str] = field(default_factory=dict)
    """Each thing that came with the words, by name, with its text where the transcript has that."""

    def add_open(self, what: str) -> None:
        """Note something that was open on the screen, if the words seem to point at it."""
        if _POINTS_AT_SOMETHING.search(self.words):
            self.supplied[what] = ""


def without_tags(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Take known `<tag>` blocks off both ends, and return each one's tag and body. One amid the words was typed."""
    blocks = []
    while opening := _OPENING.match(text):
        body, closed, rest = text[opening.end() :].partition(f"</{opening[1]}>")
        if not closed:
            break
        blocks.append((opening[1], body))
        text = rest.lstrip()
    while (closing := _CLOSING.search(text.rstrip()[-60:])) and (start := text.rfind(f"\n<{closing[1]}")) >= 0:
        blocks.append((closing[1], text[start:].partition(">")[2].rpartition("</")[0]))
        text = text[:start].rstrip()
    return text, blocks


def note_blocks(said: Said, blocks: list[tuple[str, str]]) -> None:
    """Add to `said` what the editor's tag blocks supplied, such as a selection or a terminal's output."""
    for tag, body in blocks:
        if tag == "ide_selection":
            place = re.search(r"lines (\d+) to (\d+) from (.+):", body)
            said.supplied[selection(place[3], place[1], place[2]) if place else "a selection in the editor"] = body
        elif tag == "ide_opened_file":
            path = re.search(r"opened the file (.+) in the IDE", body)
            said.add_open(open_file(path[1]) if path else "the editor's open file")
        elif tag == "terminal":
            said.supplied["a terminal's output"] = body
        elif tag in ("browser", "in-app-browser-context"):
            said.add_open("the browser's open page")


def output_of(command: str, output: str) -> dict[str, str]:
    """Name the output of a command that the person ran, unless it only shows what the replay can see for itself."""
    command = command.strip()
    return {} if _SHOWS_THE_PROJECT.fullmatch(command) else {f"the output of their command `{command}`": output}


def selection(path: str, first: object, last: object) -> str:
    return f"the editor's selection of lines {first} to {last} in {path}"


def open_file(path: str) -> str:
    return f"the editor's open file {path}"
