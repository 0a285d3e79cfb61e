"""Turn a thread's rows into turns: the person's prompts, told apart from what Claude Code says in their name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise

import msgspec

from thread_replay.agents.claude.reader.rows import Attachment, Message, Node, Origin, Row
from thread_replay.agents.transcripts.lines import moment, part
from thread_replay.agents.transcripts.threads import Start, Turn
from thread_replay.agents.transcripts.wrappers import Said, note_blocks, open_file, output_of, selection, without_tags

_CONTINUED = "This session is being continued from a previous conversation that ran out of context"
_NOT_TYPED = re.compile(
    rf"""\s*(?:
        <(?:local-command-|bash-|task-notification|ide_|system-reminder>|teammate-message|tick>|[\w-]+-hook>)
        | \[Request\ interrupted | \[Your\ previous\ response\  | Tool\ loaded\. | {re.escape(_CONTINUED)}
        | Caveat:\ The\ messages\ below | Unknown\ (?:slash\ command|skill):\ \S+\s*$
        | (?:Stop|SubagentStop|TeammateIdle|TaskCompleted|P\w+ToolUse\S*)\ hook\ feedback:\n
        | Operation\ stopped\ by\ hook(?::|$)
        | Continue\ from\ where\ you\ left\ off\.\ (?:Note:\ this|This)\ session
        | Your\ claude\.ai\ usage\ limit\ has\ reset\. | Claude\ Code\ restarted\ in\ the\ middle
    )""",
    re.VERBOSE,
)
"""How Claude Code's own messages begin. Not every version marks their rows."""
_COMMANDS_THAT_PROMPT = ("/goal", "/plan")
_THEIR_SUBCOMMANDS = ("", "clear", "stop", "off", "reset", "none", "cancel", "open", "share")
_PASTE_MARKS = re.compile(r"</?pasted_content(?: [^>\n]*)?>\n?")


class ImageSource(msgspec.Struct):
    media_type: str = ""
    data: str = ""
    url: str = ""


_IMAGE_SOURCE = msgspec.json.Decoder(ImageSource)


def live_chain(main: list[Node]) -> list[Node]:
    """Return the conversation as it ended. A branch that the person rewound stays in the file, but not here."""
    if [node.parent for node in main[1:]] == [node.uuid for node in main[:-1]]:
        return main
    place = {node.uuid: index for index, node in enumerate(main)}
    # A hook or a background task can report late, from a branch that was left.
    index = next((i for i in reversed(range(len(main))) if main[i].kind != "progress"), -1)
    live = set()
    while index >= 0:
        node = main[index]
        live.add(node.uuid)
        parent = place.get(node.parent or "", index)
        index = parent if parent < index else index - 1  # a missing parent: go on in file order
    responses = {node.response for node in main if node.response and node.uuid in live}
    for node in main:  # parallel calls and their results branch off too, without being rewound
        if node.parent in live and (node.response in responses or node.kind == "result"):
            live.add(node.uuid)
    return [node for node in main if node.uuid in live]


def turns_in(chain: Sequence[Node], *, details: bool) -> list[Turn]:
    """Cut a chain of rows into turns. With `details`, each also gets its images and what came with its prompt."""
    reader = _Reader(details)
    for index, node in enumerate(chain):
        if row := node.row:
            reader.branch = row.git_branch or reader.branch
            reader.take(node, row, chain[index + 1 : index + 6])
        elif node.kind in ("call", "answer"):
            reader.answers.append(node)
    reader.end_turn()
    return reader.turns


def opening_summary(chain: Sequence[Node]) -> str:
    """Return the summary of a compacted conversation, where the transcript begins with one."""
    first = next((node.row for node in chain if node.kind == "user" and node.row and not node.row.is_meta), None)
    return _summary(first) if first else ""


@dataclass
class _Reader:
    details: bool
    turns: list[Turn] = field(default_factory=list)
    answers: list[Node] = field(default_factory=list)
    """The assistant's rows since the last prompt."""
    supplied: dict[str, str] = field(default_factory=dict)
    """What the person gave ahead of their next prompt."""
    branch: str | None = None
    command: str = ""
    """The last shell command that the person ran themselves."""

    def take(self, node: Node, row: Row, following: Sequence[Node]) -> None:
        if attachment := row.attached():
            self._attachment(row, attachment, following)
        elif summary := _summary(row):
            if self.turns:
                self.turns[-1].compaction = summary
        elif not (row.message and row.is_from_the_person):
            return
        elif node.kind == "user":
            self._prompt(row, row.message, following)
        else:
            said = _said([node.text, *row.message.texts])  # text beside a result was typed on allowing the call
            if said.words and not self._repeats(said.words):
                at = moment(row.timestamp)  # the turn begins just after it, so that the call stays in the turn before
                self._begin(Turn(said.words, at and at + timedelta(microseconds=1)), said, row.message)

    def end_turn(self) -> None:
        """Give the turn its end and its reply, which has several parts if a hook or a task woke the agent again."""
        if self.turns and self.answers:
            turn, spoken = self.turns[-1], [node for node in self.answers if node.text]
            following = {node.uuid: after for node, after in pairwise(self.answers)} if len(spoken) > 1 else {}
            closing = [n for n in spoken[:-1] if n.kind == "answer" and following[n.uuid].response != n.response]
            turn.reply = "\n\n".join(node.text for node in (*closing, *spoken[-1:]))
            turn.ended_at, turn.was_cut_short = moment(self.answers[-1].timestamp), self.answers[-1].kind == "call"
        self.answers = []

    def _attachment(self, row: Row, attachment: Attachment, following: Sequence[Node]) -> None:
        if attachment.type == "queued_command":
            if attachment.command_mode == "prompt" and (attachment.origin or Origin()).kind == "human":
                self._prompt(row, Message(content=attachment.prompt), following)
        elif self.details and self.turns:
            self.turns[-1].note_supplied(_attached(attachment, self.turns[-1].prompt, row.cwd or ""))

    def _prompt(self, row: Row, message: Message, following: Sequence[Node]) -> None:
        said, at = _said(message.texts), moment(row.timestamp)
        for text in message.texts:
            if text.startswith(("<bash-input>", "<bash-stdout>")):
                self.command = _tag(text, "bash-input") or self.command
                printed = "\n".join(filter(None, (_tag(text, "bash-stdout"), _tag(text, "bash-stderr"))))
                self.supplied |= output_of(self.command, printed) if self.command else {}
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
            self.supplied |= said.supplied | _documents(message)

    def _repeats(self, words: str) -> bool:
        """Return whether these words were just taken. One refusal is recorded on each call that it stopped."""
        return bool(self.turns) and not self.answers and self.turns[-1].prompt == words

    def _begin(self, turn: Turn, said: Said, message: Message) -> None:
        self.end_turn()
        turn.branch = self.branch
        self.turns.append(turn)
        if self.details:
            turn.images = list(_images(message))
            turn.note_supplied(self.supplied | said.supplied | _documents(message))
        self.supplied = {}


def _summary(row: Row) -> str:
    text = "\n".join(row.message.texts) if row.message else ""
    return text if row.is_compact_summary or text.startswith(_CONTINUED) else ""


def _said(texts: Sequence[str]) -> Said:
    """Return the person's words in a message's texts, with what an editor supplied beside them."""
    stripped = [without_tags(text) for text in texts]
    said = Said(_PASTE_MARKS.sub("", "\n".join(text for text, _ in stripped if text and not _NOT_TYPED.match(text))))
    for _, blocks in stripped:
        note_blocks(said, blocks)
    return said


def _attached(attachment: Attachment, prompt: str, cwd: str) -> dict[str, str]:
    """Return what an attachment supplied. A file inside the project is left out, since a replay can read it."""
    said, path = Said(prompt), attachment.filename
    if attachment.type == "selected_lines_in_ide":
        said.supplied[selection(path, attachment.line_start, attachment.line_end)] = attachment.text
    elif attachment.type == "opened_file_in_ide":
        said.add_open(open_file(path))
    elif attachment.type == "mcp_resource":
        said.supplied[f"the MCP resource {attachment.uri}"] = ""
    elif attachment.type in ("file", "pdf_reference") and not path.startswith(f"{cwd}/"):
        was_mentioned = "@" in prompt and path.rpartition("/")[2] in prompt
        said.supplied |= {f"the file {path}": attachment.text} if was_mentioned else {}
    return said.supplied


def _documents(message: Message) -> dict[str, str]:
    documents = (block for block in message.blocks if block.type == "document")
    return {f"the attached document {block.title or ''}".strip(): "" for block in documents}


def _expansion(following: Sequence[Node]) -> str | None:
    """Return the text that a custom slash command expanded to. A built-in one has only output or notices after it."""
    node = next((node for node in following if node.kind in ("user", "result", "call", "answer")), None)
    if not (node and node.row and node.row.message and node.row.is_meta):
        return None
    text = "\n".join(node.row.message.texts)
    is_notice = text.startswith(("## Context Usage", "A session-scoped Stop hook")) or _NOT_TYPED.match(text)
    return None if is_notice else text


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0]


def _images(message: Message) -> Iterator[str]:
    for block in message.blocks:
        if block.type == "image":
            source = part(block.source, _IMAGE_SOURCE) or ImageSource()
            yield f"data:{source.media_type};base64,{source.data}" if source.data else source.url


def recorded_start(chain: Sequence[Node]) -> Start:
    """Return the `git status` from before the first reply. A compaction writes a later one."""
    for node in chain:
        if node.kind in ("call", "answer"):
            break
        if node.row and (attachment := node.row.attached()) and attachment.context and attachment.context.git_status:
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
    """Undo git's quoting of a name that has spaces or other bytes than ASCII."""
    if not name.startswith('"'):
        return name
    escapes = {b"t": b"\t", b"n": b"\n"}
    return re.sub(
        rb"\\(?:([0-3][0-7]{2})|(.))",
        lambda found: bytes([int(found[1], 8)]) if found[1] else escapes.get(found[2], found[2]),
        name[1:-1].encode(),
    ).decode(errors="replace")
