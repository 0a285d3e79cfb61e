"""A thread's prompts as they will be sent."""

import base64
from collections.abc import Sequence
from pathlib import Path

from thread_replay.agents.transcripts.threads import Thread, Turn
from thread_replay.records.tasks import Check, FollowUps, Prompt
from thread_replay.records.wording import counted
from thread_replay.rewind.prompts.follow_ups import verbatim_caveats, without_quotes
from thread_replay.rewind.prompts.plans import GO_AHEAD, hands_over_a_plan, without_pointer
from thread_replay.rewind.readiness.checks import caveat, listed, note
from thread_replay.storage.files import keep_blob

LARGEST_IMAGE = 2**25
_IMAGE_SUFFIXES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif", b"RIFF": ".webp"}


def prompts_of(
    thread: Thread, given: Sequence[str] | None, first: int, blobs: Path, follow_ups: FollowUps
) -> tuple[list[Prompt], list[Check]]:
    """Return a thread's prompts as they will be sent, and the checks on them.

    `given` prompts replace the thread's own. When there are as many, each keeps the images of its turn.

    A chunk's turns are numbered from `first`, as `split_after` counts them.
    """
    checks = [_overridden()] if given else []
    checks += verbatim_caveats(thread.turns, first) if follow_ups == "verbatim" and not given else []
    if count := len(thread.inherited):
        checks.append(note("earlier_turns", f"The model gets {counted(count, 'earlier turn')} as context."))
    if given and len(given) != len(thread.turns):
        return [Prompt(text=text) for text in given], checks
    prompts, lost = [], []
    for index, turn in enumerate(thread.turns):
        images = [_stored_image(image, blobs) for image in turn.images]
        lost += [first + index] if None in images else []
        is_edited = given and given[index] != turn.prompt  # a slash command that was left alone keeps its expansion
        text = given[index] if given and is_edited else _text(thread.turns, index, follow_ups)
        typed = None if text == turn.prompt else turn.prompt
        prompts.append(Prompt(text=text, images=list(filter(None, images)), typed=typed))
    if lost:
        message = f"An image in prompt {listed(lost)} is no longer available, so the prompt goes without it."
        topic = "An image is no longer available, so its prompt goes without it"
        checks.append(caveat("image_missing", message, "Describe the image in `overrides.prompts`.", topic=topic))
    return [_as_one(prompts)] if follow_ups == "first" else prompts, checks


def _text(turns: Sequence[Turn], index: int, follow_ups: FollowUps) -> str:
    turn = turns[index]
    if index == 0 or follow_ups == "verbatim":
        return without_pointer(turn.sent)
    return GO_AHEAD if hands_over_a_plan(turn.prompt) else without_quotes(turn.sent, turns[:index])


def _as_one(prompts: list[Prompt]) -> Prompt:
    """Join an opening's turns into one prompt. The contender needs no approval to go from its plan to the work."""
    first, *later = prompts
    texts = dict.fromkeys([first.text, *(prompt.text for prompt in later if prompt.text != GO_AHEAD)])
    images = [image for prompt in prompts for image in prompt.images]
    return Prompt(text="\n\n".join(texts), images=images, typed=first.typed)


def _overridden() -> Check:
    message = "The prompts were overridden, so the historical result and cost are those of other prompts."
    return caveat("prompts_overridden", message, "Undo the change to `overrides.prompts` to replay them as typed.")


def _stored_image(image: str, blobs: Path) -> Path | None:
    """Store an image and return its path, or None for any other file, which a transcript must not get sent."""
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
