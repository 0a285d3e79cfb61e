"""The prompts that a person typed, and the replies to them."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from thread_replay.history.claude.rows import Message, Origin, Row
from thread_replay.history.lines import moment, part
from thread_replay.history.threads import Start, Turn

_NOT_TYPED = (
    *("<local-command-", "<bash-", "<task-notification", "<ide_", "[Request interrupted", "<user-prompt-submit-hook>"),
    *("<teammate-message", "This session is being continued from a previous conversation that ran out of context"),
)
_REMINDER = "<system-reminder>"


class ImageSource(msgspec.Struct):
    media_type: str = ""
    data: str = ""
    url: str = ""


_IMAGE_SOURCE = msgspec.json.Decoder(ImageSource)


def live_chain(main: Sequence[Row]) -> list[Row]:
    """The rows that lead to the last one. Rewound branches stay in the file, but not in this chain."""
    first_rows: dict[str | None, Row] = {}
    for row in main:
        first_rows.setdefault(row.uuid, row)
    unique = list(first_rows.values())
    place = {row.uuid: index for index, row in enumerate(unique)}
    # A hook or a background task can report late, from a branch that was left.
    index = next((i for i in reversed(range(len(unique))) if unique[i].type != "progress"), -1)
    chain = []
    while index >= 0:
        row = unique[index]
        chain.append(row)
        parent = row.parent_uuid or row.logical_parent_uuid
        index = min(place.get(parent, index - 1), index - 1)  # a missing parent: go on in file order
    return chain[::-1]


def turns_in(chain: Sequence[Row], *, details: bool) -> list[Turn]:
    turns: list[Turn] = []
    answers: list[list[Row]] = [[]]
    for index, row in enumerate(chain):
        if row.type == "assistant":
            if row.message and row.message.model != "<synthetic>":
                answers[-1].append(row)
        elif (message := _typed(row)) and (turn := _turn(message, row, chain[index + 1 : index + 6])):
            turn.images = list(_images(message)) if details else []
            turns.append(turn)
            answers.append([])
    for turn, rows in zip(turns, answers[1:], strict=True):
        replies = ("\n".join(row.message.texts) for row in reversed(rows) if row.message)
        turn.reply = next(filter(None, replies), "")
        turn.ended_at = moment(rows[-1].timestamp) if rows else None
    return turns


def recorded_start(chain: Sequence[Row]) -> Start:
    """A compaction records the status again, so only one from before the first reply tells the start."""
    for row in chain:
        if row.type == "assistant":
            break
        if (attachment := row.attached()) and attachment.context and attachment.context.git_status:
            return _start(attachment.context.git_status)
    return Start()


def _start(status: str) -> Start:
    listing, _, log = status.partition("\nRecent commits:\n")
    head = re.match(r"([0-9a-f]{4,64}) ?(.*)", log)
    _, found, files = listing.partition("\nStatus:\n")
    entries = re.findall(r"^([ A-Z?]?[ A-Z?]) (.+)$", files, re.MULTILINE)
    uncommitted: dict[str, str] = {}
    for code, names in entries:
        old, _, new = names.rpartition(" -> ")
        uncommitted |= ({_unquoted(old): "D "} if old else {}) | {_unquoted(new): code}
    whole = found and "truncated" not in files.strip().rpartition("\n")[2]
    return Start(head[1] if head else None, head[2] if head else None, uncommitted if whole else None)


def _unquoted(name: str) -> str:
    """Git quotes a name that has spaces or other bytes than ASCII, as C would."""
    if not name.startswith('"'):
        return name
    escapes = {b"t": b"\t", b"n": b"\n"}
    return re.sub(
        rb"\\(?:([0-3][0-7]{2})|(.))",
        lambda found: bytes([int(found[1], 8)]) if found[1] else escapes.get(found[2], found[2]),
        name[1:-1].encode(),
    ).decode(errors="replace")


def _typed(row: Row) -> Message | None:
    if queued := row.attached():
        by_person = queued.command_mode == "prompt" and (queued.origin or Origin()).kind == "human"
        return Message(content=queued.prompt) if queued.type == "queued_command" and by_person else None
    if row.type != "user" or row.is_meta or row.is_compact_summary or (row.origin and row.origin.kind != "human"):
        return None
    for block in row.blocks:
        if block.type == "tool_result":
            return None
    return row.message


def _turn(message: Message, row: Row, following: Sequence[Row]) -> Turn | None:
    texts = (_without_reminders(text) for text in message.texts)
    text = "\n".join(text for text in texts if text and not text.lstrip().startswith(_NOT_TYPED))
    if text.lstrip().startswith(("<command-name>", "<command-message>")):
        typed = f"{_tag(text, 'command-name')} {_tag(text, 'command-args')}".strip()
        expansion = _expansion(following)
        return Turn(typed, moment(row.timestamp), expansion=expansion) if expansion else None
    if text.strip() or any(block.type == "image" for block in message.blocks):
        return Turn(text, moment(row.timestamp))
    return None


def _expansion(following: Sequence[Row]) -> str | None:
    """A built-in command has none: what follows it is its output, or the notice before the next command."""
    row = next((row for row in following if row.message), None)
    if row is None or row.message is None or row.type != "user" or not row.is_meta:
        return None
    text = "\n".join(row.message.texts)
    return None if text.startswith((*_NOT_TYPED, _REMINDER, "Caveat: The messages below", "## Context Usage")) else text


def _without_reminders(text: str) -> str:
    while text.lstrip().startswith(_REMINDER):
        text = text.partition("</system-reminder>")[2].lstrip()
    return text


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0]


def _images(message: Message) -> Iterator[str]:
    for block in message.blocks:
        if block.type == "image":
            source = part(block.source, _IMAGE_SOURCE) or ImageSource()
            yield f"data:{source.media_type};base64,{source.data}" if source.data else source.url
