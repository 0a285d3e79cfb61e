"""The routes by which a person's words reach a Claude Code transcript, other than as a plain prompt."""

import re
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from thread_replay.agents.claude.reader.rows import Block, Message, Row
from thread_replay.agents.transcripts.lines import part

_REFUSED = re.compile(
    r"(?:Error: |<tool_use_error>)?(?:The user doesn't want to|Permission for this tool use was denied)[^\n]*?"
    r"(?:[Tt]he user said|reason for the rejection):\s*(.*?)"
    r"(?:\n\nNote: The user's next message.*|</tool_use_error>)?$",
    re.DOTALL,
)
_BOILERPLATE = ("The user wants to clarify these questions", "The user has indicated they have provided enough")
_FROM_A_PROGRAM = re.compile(r'\s*(<[\w-]+[ >]|\{"|/[\w:-]+(\s|$))')


class Option(Struct):
    label: str = ""


class Question(Struct):
    options: list[Option] = []


class Annotation(Struct):
    notes: str | None = None


class Questions(Struct):
    """The input of AskUserQuestion, or its outcome."""

    questions: list[Question] = []
    answers: dict[str, str | list[str]] = {}
    annotations: dict[str, Annotation] = {}


_QUESTIONS = msgspec.json.Decoder(Questions)


def words_in_result(result: Block, row: Row, question: Block | None) -> str:
    """What the person typed on refusing a call or a plan, or in answer to `question`. A chosen option is not typed."""
    text = result.result_text
    refusal = _REFUSED.match(text) if result.is_error else None
    if refusal and not refusal[1].startswith(_BOILERPLATE):
        return refusal[1]
    if question is None:
        return ""
    asked = part(question.input, _QUESTIONS) or Questions()
    outcome = part(row.tool_use_result, _QUESTIONS) or Questions()
    answers = [each for given in outcome.answers.values() for each in ([given] if isinstance(given, str) else given)]
    answers = answers or re.findall(r'"="(.*?)"(?:, "|\. You can|\.?$)', text, re.DOTALL)
    answers = answers or re.findall(r"^ +Answer: (.+)", text, re.MULTILINE)
    labels = [option.label for each in (*asked.questions, *outcome.questions) for option in each.options]
    typed = [answer for answer in answers if not _only_options(answer, labels)]
    typed += (annotation.notes or "" for annotation in outcome.annotations.values())
    return "\n".join(dict.fromkeys(filter(None, map(str.strip, typed))))


def _only_options(answer: str, labels: list[str]) -> bool:
    for label in sorted(labels, key=len, reverse=True):
        answer = answer.replace(label, "")
    return not answer.strip(", ")


def with_queued_prompts(chain: list[Row], rows: Sequence[Row]) -> list[Row]:
    """Add what was typed mid-turn in older versions, which record only that it entered and left the queue."""
    taken = list(_taken_mid_turn([row for row in rows if row.type == "queue-operation"]))
    if not taken:
        return chain
    recorded = [text.strip() for row in rows if (message := _as_message(row)) for text in message.texts]
    position = {id(row): index for index, row in enumerate(rows)}
    live = {row.uuid for row in chain}
    for text, removal in taken:
        if text.strip() in recorded:
            recorded.remove(text.strip())
            continue
        earlier = reversed(rows[: position[id(removal)]])
        before = next((row for row in earlier if row.message and row.uuid and not row.is_sidechain), None)
        if before and before.uuid in live:
            place = max(index for index, row in enumerate(chain) if row.uuid == before.uuid) + 1
            while place < len(chain) and chain[place].is_meta:  # keep a slash command next to its expansion
                place += 1
            typed = Row("user", before.uuid, timestamp=removal.timestamp, message=Message(content=text))
            chain = [*chain[:place], typed, *chain[place:]]
    return chain


def _taken_mid_turn(operations: Sequence[Row]) -> Iterator[tuple[str, Row]]:
    """`remove` hands a message to the running turn, `dequeue` starts a turn with it, and `popAll` takes it back."""
    queue: list[str] = []
    for row in operations:
        text = row.queued_text
        if row.operation == "enqueue":
            queue.append(text)
        elif row.operation == "popAll":
            queue.clear()
        elif queue:
            text = queue.pop(queue.index(text) if text and text in queue else 0)
            if row.operation == "remove" and text.strip() and not _FROM_A_PROGRAM.match(text):
                yield text, row


def _as_message(row: Row) -> Message | None:
    attachment = row.attached()
    return Message(content=attachment.prompt) if attachment else row.message if row.type == "user" else None
