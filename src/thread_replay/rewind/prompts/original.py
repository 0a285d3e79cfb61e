"""A thread's prompts as they will be sent."""

import base64
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from thread_replay.history.threads import Thread, Turn
from thread_replay.records.files import keep_blob
from thread_replay.records.tasks import Check, Prompt
from thread_replay.rewind.readiness.checks import caveat, listed

LARGEST_IMAGE = 2**25
_IMAGE_SUFFIXES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif", b"RIFF": ".webp"}
_ANSWERS = re.compile(
    r"""^\W*(y|yes|yep|yeah|no|nope|sure|agreed|correct|both|go\ ahead|do\ (it|that|both)|sounds\ good|lgtm|[a-d1-9])
        ([.,!:)]|\s*$|\ (please|and|but|do|go|let)\b)
    | \b(option|approach|suggestion|alternative|finding)\ \#?([a-d]|\d+)\b
    | \bthe\ (first|second|third|last|former|latter)\ (one|option|approach|suggestion|idea)\b
    | \b(go\ with|do|fix|address)\ (\#?\d\b|that\b|those\b|the\ (former|latter))
    | \byou('ve|\ have|\ just)?
      \ (said|suggested|proposed|mentioned|recommended|listed|wrote|added|changed|broke|missed|forgot)
    | \byour\ (plan|suggestion|proposal|recommendation|last|previous)
    | \bwhy\ did\ you\b | \b(undo|revert)\ (that|this|it)\b | \bthat('s|\ is)\ (wrong|not)\b""",
    re.IGNORECASE | re.VERBOSE,
)


def prompts_of(
    thread: Thread, given: Sequence[str] | None, first: int, blobs: Path
) -> tuple[list[Prompt], list[Check]]:
    """`given` prompts replace the thread's own. When there are as many, each keeps the images of its turn.

    A chunk's turns are numbered from `first`, as `split_after` counts them.
    """
    checks = [_overridden()] if given else list(_follow_ups(thread.turns, first))
    if count := len(thread.inherited):
        checks.append(Check(level="ok", message=f"The model gets {count} earlier turn{'s' * (count > 1)} as context."))
    if given and len(given) != len(thread.turns):
        return [Prompt(text=text) for text in given], checks
    prompts, lost = [], []
    for index, turn in enumerate(thread.turns):
        images = [_kept(image, blobs) for image in turn.images]
        lost += [first + index] if None in images else []
        is_edited = given and given[index] != turn.prompt  # a slash command that was left alone keeps its expansion
        prompts.append(
            Prompt(text=given[index] if given and is_edited else turn.sent, images=list(filter(None, images)))
        )
    if lost:
        message = f"An image in prompt {listed(lost)} is no longer available, so the prompt goes without it."
        checks.append(caveat(message, "Describe the image in the override `prompts`."))
    return prompts, checks


def _overridden() -> Check:
    message = "The prompts were overridden, so the historical result and cost are those of other prompts."
    return caveat(message, "Remove the override `prompts` to replay them as typed.")


def _follow_ups(turns: Sequence[Turn], first: int) -> Iterator[Check]:
    numbers = [number for number, pair in enumerate(pairwise(turns), first + 1) if _answers(*pair)]
    if numbers:
        subject = f"Prompts {listed(numbers)} seem" if numbers[1:] else f"Prompt {numbers[0]} seems"
        message = f"{subject} to depend on the old agent's reply, which a new model will not give."
        yield caveat(message, "Use `split_after` on the turn before, or reword it in the override `prompts`.")


def _answers(earlier: Turn, turn: Turn) -> bool:
    was_asked = earlier.reply.rstrip(" \n*_").endswith("?") and len(turn.prompt.split()) <= 8
    return not turn.expansion and (was_asked or bool(_ANSWERS.search(turn.prompt[:500])))


def _kept(image: str, blobs: Path) -> Path | None:
    """Only what is an image is kept, so that a transcript cannot have any other file sent."""
    try:
        if image.startswith("data:"):
            data = base64.b64decode(image.partition(",")[2])
        else:
            path = Path(image)
            data = path.read_bytes() if path.is_file() and path.stat().st_size <= LARGEST_IMAGE else b""
    except (OSError, ValueError):
        return None
    suffix = next((suffix for magic, suffix in _IMAGE_SUFFIXES.items() if data.startswith(magic)), None)
    return keep_blob(blobs, data, suffix) if suffix else None
