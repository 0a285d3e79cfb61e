"""The routes by which a person's words reach a Claude Code transcript, other than as a plain prompt."""

import re
from collections import Counter
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from thread_replay.agents.claude.reader.rows import Block, Message, Node, Row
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
    """Return what the person typed on refusing a call or in answer to `question`. A chosen option is not typed."""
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


class Queue:
    """What was typed mid-turn in older versions, which record only that it entered and left the queue."""

    def __init__(self) -> None:
        self._waiting: list[str] = []
        self._taken: list[Node] = []

    def take(self, row: Row, latest: str | None) -> None:
        """Follow one operation. `remove` hands a message to the running turn, and `popAll` takes all back."""
        text, waiting = row.queued_text, self._waiting
        if row.operation == "enqueue":
            waiting.append(text)
        elif row.operation == "popAll":
            waiting.clear()
        elif waiting:
            text = waiting.pop(waiting.index(text) if text and text in waiting else 0)
            if row.operation == "remove" and latest and text.strip() and not _FROM_A_PROGRAM.match(text):
                typed = Row("user", timestamp=row.timestamp, message=Message(content=text))
                self._taken.append(Node("user", latest, latest, row.timestamp, text=text.strip(), row=typed))

    def added_to(self, chain: list[Node], nodes: Iterable[Node]) -> list[Node]:
        """Return `chain` with each such message after the row that it followed, unless it has a row of its own."""
        if not self._taken:
            return chain
        recorded = Counter(text.strip() for node in nodes if node.row for text in _texts(node.row))
        after: dict[str, list[Node]] = {}
        for node in self._taken:
            recorded[node.text] -= 1
            if recorded[node.text] < 0:
                after.setdefault(node.uuid, []).append(node)
        whole, due = [], list[Node]()
        for node in chain:
            if not (node.row and node.row.is_meta):  # keep a slash command next to its expansion
                whole += due
                due = []
            whole.append(node)
            due += after.get(node.uuid, ())
        return whole + due


def _texts(row: Row) -> list[str]:
    attachment = row.attached()
    return (Message(content=attachment.prompt) if attachment else row.message or Message()).texts
