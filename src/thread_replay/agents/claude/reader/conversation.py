"""The prompts that a person typed, and the replies to them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise

import msgspec

from thread_replay.agents.claude.reader.rows import Attachment, Block, Message, Origin, Row
from thread_replay.agents.claude.reader.typed import words_in_result
from thread_replay.agents.transcripts.lines import moment, part
from thread_replay.agents.transcripts.threads import Turn
from thread_replay.agents.transcripts.wrappers import Said, note_blocks, open_file, output_of, selection, without_tags

_CONTINUED = "This session is being continued from a previous conversation that ran out of context"
_NOT_TYPED = (
    *("<local-command-", "<bash-", "<task-notification", "<ide_", "[Request interrupted", "<user-prompt-submit-hook>"),
    *("<teammate-message", _CONTINUED, "<system-reminder>", "Tool loaded."),
)
_COMMANDS_THAT_PROMPT = ("/goal", "/plan")
_THEIR_SUBCOMMANDS = ("", "clear", "stop", "off", "reset", "none", "cancel", "open", "share")
_PASTE_MARKS = re.compile(r"</?pasted_content(?: [^>\n]*)?>\n?")


class ImageSource(msgspec.Struct):
    media_type: str = ""
    data: str = ""
    url: str = ""


_IMAGE_SOURCE = msgspec.json.Decoder(ImageSource)


def live_chain(main: list[Row]) -> list[Row]:
    """The rows of the conversation as it ended. A branch that the person rewound stays in the file, but not here."""
    place = {row.uuid: index for index, row in enumerate(main)}
    if len(place) < len(main):  # a row was written twice
        first_rows: dict[str | None, Row] = {}
        for row in main:
            first_rows.setdefault(row.uuid, row)
        return live_chain(list(first_rows.values()))
    if all(row.parent_uuid == before.uuid for before, row in pairwise(main)):
        return main
    # A hook or a background task can report late, from a branch that was left.
    index = next((i for i in reversed(range(len(main))) if main[i].type != "progress"), -1)
    live = set()
    while index >= 0:
        row = main[index]
        live.add(row.uuid)
        parent = place.get(row.parent_uuid or row.logical_parent_uuid, index)
        index = parent if parent < index else index - 1  # a missing parent: go on in file order
    responses = {row.message.id for row in main if row.message and row.message.id and row.uuid in live}
    for row in main:  # parallel calls and their results branch off too, without being rewound
        branches_off = row.uuid not in live and row.parent_uuid in live
        if branches_off and row.message and (row.message.id in responses or _results(row.message)):
            live.add(row.uuid)
    return [row for row in main if row.uuid in live]


def turns_in(chain: Sequence[Row], *, details: bool) -> list[Turn]:
    reader = _Reader(details)
    for index, row in enumerate(chain):
        message = row.message
        if row.type == "assistant":
            if message and message.model != "<synthetic>":
                reader.answers.append(row)
                for block in message.blocks:
                    if block.name == "AskUserQuestion":
                        reader.questions[block.id] = block
        elif row.type == "user" and message:
            blocks = message.blocks
            result = blocks[0] if len(blocks) == 1 and blocks[0].type == "tool_result" else None
            if not result or result.is_error or result.tool_use_id in reader.questions:  # most are plain tool output
                reader.take_user_row(row, message, chain[index + 1 : index + 6])
        elif attachment := row.attached():
            reader.take_attachment(row, attachment, chain[index + 1 : index + 6])
    reader.end_turn()
    return reader.turns


def opening_summary(chain: Sequence[Row]) -> str:
    """The summary of a compacted conversation, where the transcript begins with one."""
    first = next((row for row in chain if row.type == "user" and not row.is_meta), None)
    text = "\n".join(first.message.texts) if first and first.message else ""
    return text if first and (first.is_compact_summary or text.startswith(_CONTINUED)) else ""


@dataclass
class _Reader:
    details: bool
    turns: list[Turn] = field(default_factory=list)
    answers: list[Row] = field(default_factory=list)
    """The assistant's rows since the last prompt."""
    questions: dict[str | None, Block] = field(default_factory=dict)
    supplied: list[str] = field(default_factory=list)
    """What the person gave ahead of their next prompt."""

    def take_user_row(self, row: Row, message: Message, following: Sequence[Row]) -> None:
        if row.is_meta or row.is_compact_summary or (row.origin and row.origin.kind != "human"):
            return
        results = _results(message)
        if not results:
            self._prompt(row, message, following)
            return
        typed = [words_in_result(result, row, self.questions.get(result.tool_use_id)) for result in results]
        said = _said([*dict.fromkeys(typed), *message.texts])  # text beside a result was typed on allowing the call
        if said.words and not self._repeats(said.words):
            at = moment(row.timestamp)  # the turn begins just after it, so that the call stays in the turn before
            self._begin(Turn(said.words, at and at + timedelta(microseconds=1)), said, message)

    def take_attachment(self, row: Row, attachment: Attachment, following: Sequence[Row]) -> None:
        if attachment.type == "queued_command":
            if attachment.command_mode == "prompt" and (attachment.origin or Origin()).kind == "human":
                self._prompt(row, Message(content=attachment.prompt), following)
        elif self.details and self.turns:
            self.turns[-1].note_supplied(_attached(attachment, self.turns[-1].prompt, row.cwd or ""))

    def end_turn(self) -> None:
        if self.turns and self.answers:
            replies = ("\n".join(row.message.texts) for row in reversed(self.answers) if row.message)
            self.turns[-1].reply = next(filter(None, replies), "")
            self.turns[-1].ended_at = moment(self.answers[-1].timestamp)
            self.turns[-1].ended_in_a_call = any(block.type == "tool_use" for block in self.answers[-1].blocks)
        self.answers = []

    def _prompt(self, row: Row, message: Message, following: Sequence[Row]) -> None:
        said, at = _said(message.texts), moment(row.timestamp)
        if said.words.lstrip().startswith(("<command-name>", "<command-message>")):
            name, arguments = _tag(said.words, "command-name"), _tag(said.words, "command-args").strip()
            if name in _COMMANDS_THAT_PROMPT and not _expansion(following):
                if arguments.lower() not in _THEIR_SUBCOMMANDS:
                    self._begin(Turn(arguments, at), said, message)
            elif expansion := _expansion(following):
                self._begin(Turn(f"{name} {arguments}".strip(), at, expansion=expansion), said, message)
        elif said.words.strip() or any(block.type == "image" for block in message.blocks):
            self._begin(Turn(said.words, at), said, message)
        else:
            self.supplied += said.supplied + _documents(message)

    def _repeats(self, words: str) -> bool:
        """One refusal is recorded on each of the parallel calls that it stopped."""
        return bool(self.turns) and not self.answers and self.turns[-1].prompt == words

    def _begin(self, turn: Turn, said: Said, message: Message) -> None:
        self.end_turn()
        self.turns.append(turn)
        if self.details:
            turn.images = list(_images(message))
            turn.note_supplied([*self.supplied, *said.supplied, *_documents(message)])
        self.supplied = []


def _results(message: Message) -> list[Block]:
    return [block for block in message.blocks if block.type == "tool_result"]


def _said(texts: Sequence[str]) -> Said:
    stripped = [without_tags(text) for text in texts]
    typed = (text for text, _ in stripped if text and not text.lstrip().startswith(_NOT_TYPED))
    said = Said(_PASTE_MARKS.sub("", "\n".join(typed)))
    for text, blocks in stripped:
        note_blocks(said, blocks)
        if text.startswith("<bash-input>"):
            said.supplied += output_of(_tag(text, "bash-input"))
    return said


def _attached(attachment: Attachment, prompt: str, cwd: str) -> list[str]:
    """A file inside the project is not named: the prompt has its path, and the replay can read it."""
    said, path = Said(prompt), attachment.filename
    if attachment.type == "selected_lines_in_ide":
        said.supplied.append(selection(path, attachment.line_start, attachment.line_end))
    elif attachment.type == "opened_file_in_ide":
        said.add_open(open_file(path))
    elif attachment.type == "mcp_resource":
        said.supplied.append(f"the MCP resource {attachment.uri}")
    elif attachment.type in ("file", "pdf_reference") and not path.startswith(f"{cwd}/"):
        said.supplied += [f"the file {path}"] if "@" in prompt and path.rpartition("/")[2] in prompt else []
    return said.supplied


def _documents(message: Message) -> list[str]:
    documents = (block for block in message.blocks if block.type == "document")
    return [f"the attached document {block.title or ''}".strip() for block in documents]


def _expansion(following: Sequence[Row]) -> str | None:
    """The text that a custom slash command expanded to. A built-in one is followed only by output or notices."""
    row = next((row for row in following if row.message), None)
    if row is None or row.message is None or row.type != "user" or not row.is_meta:
        return None
    text = "\n".join(row.message.texts)
    notices = ("Caveat: The messages below", "## Context Usage", "A session-scoped Stop hook")
    return None if text.startswith((*_NOT_TYPED, *notices)) else text


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0]


def _images(message: Message) -> Iterator[str]:
    for block in message.blocks:
        if block.type == "image":
            source = part(block.source, _IMAGE_SOURCE) or ImageSource()
            yield f"data:{source.media_type};base64,{source.data}" if source.data else source.url
