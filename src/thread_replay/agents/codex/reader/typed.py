"""A person's words in a Codex rollout: inside an app's wrapper, in a pasted file, or in answer to a question."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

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
