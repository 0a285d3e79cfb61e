"""Find a person's words in a rollout: inside an app's wrapper, in a pasted file, or in a goal, review or answer."""

import html
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from thread_replay.agents.codex.reader.rows import RECORD, Goal, Item, Line, Record
from thread_replay.agents.transcripts.lines import part
from thread_replay.agents.transcripts.wrappers import Said, note_blocks, open_file, without_tags
from thread_replay.text import read_text

LARGEST_PASTE = 2**20
_REQUEST = re.compile(r"^## My request(?: for \w+)?:[ \t]*\r?$", re.MULTILINE)
_SECTION = re.compile(
    r"^(?:# (Context from my IDE setup|Files (?:mentioned|pasted) by the user|[\w ]+ comments|Response annotations"
    r"|Review findings|Selected text|In app browser)"
    r"|## (Referenced ChatGPT conversation|Code review guidelines)):?\s*$",
    re.MULTILINE,
)
_FILE = re.compile(r"^## (.+): (.+?)\s*$", re.MULTILINE)
_GOAL_FILE = re.compile(r"Read the Codex goal objective file at (.+) before continuing\.")
_REPLY = re.compile(r"\s*<send_user_message_question_reply>(.*)</send_user_message_question_reply>\s*", re.DOTALL)
_GOAL_REMINDER = re.compile(
    r"\s*<(?:codex_internal_context|goal_context).*?<(?:untrusted_)?objective>(.*?)</(?:untrusted_)?objective>",
    re.DOTALL,
)
_TEXT = msgspec.json.Decoder(str)


class Reply(Struct):
    answer: str = ""


class Annotation(Struct):
    text: str = ""
    annotation: str | None = None


class Option(Struct):
    label: str = ""


class Question(Struct):
    options: list[Option] | None = None


class Answer(Struct):
    answers: list[str] = []


class Questions(Struct):
    """The arguments of `request_user_input`, or its output."""

    questions: list[Question] = []
    answers: dict[str, Answer] = {}


_REPLIES = msgspec.json.Decoder(list[Reply])
_ANNOTATIONS = msgspec.json.Decoder(list[Annotation])
_QUESTIONS = msgspec.json.Decoder(Questions)


def said_in(message: str, images: Sequence[str], attachments: Path) -> Said:
    """Return the person's words in a message. Their comments and pasted text stay, ahead of the request."""
    text, blocks = without_tags(message)
    context, request = "", text
    if (heading := _REQUEST.search(text)) and _is_wrapper(text[: heading.start()]):
        context, request = text[: heading.start()], text[heading.end() :].strip()
    if reply := _REPLY.fullmatch(request):
        request = "\n".join(each.answer for each in part(reply[1], _REPLIES) or [Reply(reply[1].strip())])
    said = Said(request)
    pieces = _SECTION.split(context)
    sections = zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True)
    kept = [words for a, b, body in sections for words in _section(a or b, body, said, images, attachments)]
    said.words = "\n\n".join(filter(None, [*kept, request]))
    if not said.words and said.supplied:  # all that they gave is lost, but the turn still took place
        said.words = f"See {', '.join(said.supplied)}."
    note_blocks(said, blocks)
    return said


def objective_in(objective: str, attachments: Path) -> Said:
    """Return a goal's objective. A long one is kept in a file, which the goal points to."""
    pointer = _GOAL_FILE.fullmatch(objective.strip())
    if pointer is None:
        return Said(objective)
    text = _pasted(pointer[1], attachments)
    return Said(text) if text else Said(objective, {f"the goal in {pointer[1]}": ""})


def typed_answers(arguments: str, output: str) -> str:
    """What the person typed in answer to `request_user_input`. A chosen option is not typed."""
    asked, answered = (part(each, _QUESTIONS) or Questions() for each in (arguments, output))
    labels = {"None of the above", *(option.label for each in asked.questions for option in each.options or ())}
    answers = (answer for each in answered.answers.values() for answer in each.answers)
    return "\n".join(answer.removeprefix("user_note: ") for answer in answers if answer not in labels)


def _is_wrapper(before: str) -> bool:
    """Return whether an app wrote the text before the request's heading, which a person can type too."""
    return bool(re.match(r"\s*(#{1,2} .*:\s*$|<[\w-]+|\Z|Open tabs:)", before, re.MULTILINE) or _SECTION.match(before))


def _section(title: str, body: str, said: Said, images: Sequence[str], attachments: Path) -> Iterator[str]:
    """Yield the words that a section of the wrapper holds, and name in `said` what else it does."""
    if title == "Context from my IDE setup":
        active = re.search(r"^## Active file: (.+?)\s*$", body, re.MULTILINE)
        if "\n## Active selection" in body:
            selected = body.partition("\n## Active selection")[2].partition("\n")[2].partition("\n## Open tabs:")[0]
            said.supplied[f"the editor's selection in {active[1] if active else 'a file'}"] = selected.strip()
        elif active:
            said.add_open(open_file(active[1]))
    elif title.startswith("Files "):
        for _, path in _FILE.findall(body):
            if text := _pasted(path, attachments):
                yield text
            elif path not in images:
                said.supplied[f"the attached file {path}"] = ""
    elif title == "Response annotations":
        listed = body.partition("<response-annotations>")[2].partition("</response-annotations>")[0]
        for each in part(listed, _ANNOTATIONS) or ():
            yield each.annotation or ""
        said.supplied["the passages that they marked in the old agent's reply"] = ""
    elif title.endswith(" comments") or title in ("Review findings", "Code review guidelines"):
        yield f"# {title}:\n\n{body.strip()}"
    elif title == "In app browser":
        said.add_open("the browser's open page")
    else:
        said.supplied[f"the app's section “{title}”"] = ""


def _pasted(recorded: str, attachments: Path) -> str | None:
    """Read a pasted text, only from Codex's attachments folder, so that a transcript cannot have other files sent."""
    *_, folder, name, file = ["", "", "", *PurePosixPath(recorded.replace("\\", "/")).parts]
    if folder == "attachments" and file.endswith((".txt", ".md")):
        with suppress(OSError, ValueError, RuntimeError):
            path = (attachments / name / file).resolve()
            if path.is_relative_to(attachments.resolve()) and path.is_file() and path.stat().st_size <= LARGEST_PASTE:
                return read_text(path).strip()
    return None


class OtherRoutes:
    """Finds the prompts that leave no user message: goals, reviews, and typed answers to the agent's questions.

    Give it a rollout's lines in order. Each `in_` method returns words that the person had not yet said.
    """

    def __init__(self, attachments: Path) -> None:
        self._attachments = attachments
        self._goal: Goal | None = None
        self._review_opened = False
        self._question: Record | None = None
        self._set_by_model = False

    @property
    def has_goal(self) -> bool:
        return self._goal is not None

    def in_goal(self, goal: Goal | None) -> Said | None:
        """Return a goal that the person has just set. Codex repeats a goal often, and the model can set one too."""
        before, self._goal = self._goal, goal
        if goal is None or not goal.objective.strip():
            return None
        if before and _is_same(before, goal):
            return None
        by_model, self._set_by_model = self._set_by_model, False
        return None if by_model else objective_in(goal.objective, self._attachments)

    def end_review(self) -> None:
        self._review_opened = False

    def in_review(self, item: Item) -> str:
        self._review_opened = True
        return (item.target and item.target.instructions) or f"Review {item.user_facing_hint or 'the changes'}."

    def restates(self, prompt: str) -> bool:
        """Whether this user message is the goal or the review that was just recorded, over again."""
        opens_review, self._review_opened = self._review_opened, False
        return opens_review or bool(self._goal and self._goal.objective.strip() == prompt.removeprefix("/goal").strip())

    def in_response_item(self, line: Line) -> Said | None:
        start = bytes(memoryview(line.payload)[:1_000])  # enough to pass over the rest without decoding them
        if not (self._question or b"request_user_input" in start or b"goal" in start):
            return None
        record = part(line.payload, RECORD) or Record()
        if record.type.endswith("_call") and "create_goal" in record.name + record.input:
            self._set_by_model = True
        elif record.name == "request_user_input" and record.type.endswith("_call"):
            self._question = record
        elif self._question and record.call_id == self._question.call_id:
            question, self._question = self._question, None
            words = typed_answers(part(question.arguments, _TEXT) or "{}", record.output_text)
            return Said(words) if words.strip() else None
        elif not self._goal and (objective := _objective(record)):  # some versions record no event for the goal
            return self.in_goal(Goal(objective))
        return None


def _is_same(one: Goal, other: Goal) -> bool:
    set_again = one.created_at and other.created_at and one.created_at != other.created_at
    return one.objective.strip() == other.objective.strip() and not set_again


def _objective(record: Record) -> str | None:
    if record.name == "goal_objective":
        return record.output_text
    reminder = _GOAL_REMINDER.match(record.content[0].text) if record.role == "user" and record.content else None
    return html.unescape(reminder[1].strip()) if reminder else None
