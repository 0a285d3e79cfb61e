"""Blind pairs for the person to vote on. Its functions read files."""

from collections.abc import Sequence
from pathlib import Path

from thread_replay.api.votes import BlindPair, BlindSide
from thread_replay.records.base import digest
from thread_replay.records.outcomes import Outcome, Verdict, known_reference
from thread_replay.scoring.judge.review_prompt import joined
from thread_replay.scoring.judge.sides import blinder_for, replies_of
from thread_replay.scoring.outputs import REFERENCE, VOTES_FILE, Votes, subjects
from thread_replay.secrets import masked
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import write_record


def open_pairs(found: Sequence[Outcome]) -> list[str]:
    """The reviews that have a verdict and no vote. Their ids are random, so this order is too."""
    return sorted({review.id for each in found for review in each.reviews if review.verdict and not review.vote})


def blind_pair(batch: Batch, review: str, home: Path) -> BlindPair:
    """A review's pair as the person is shown it, with authors and secrets masked."""
    task = batch.task_of(batch.specs[review])
    blinder, reference = blinder_for(batch, task, home), known_reference(task)
    sides = [
        (batch.patch_path(run), joined(replies_of(batch.runs[run])))
        if run != REFERENCE or not reference
        else (reference.patch_path, reference.reply and joined(replies_of(reference)))
        for run in _sides(batch, review)
    ]
    replies_shown = all(reply for _, reply in sides)
    a, b = (
        BlindSide(
            patch=masked(patch.read_text("utf-8", "replace")) if patch else "",
            reply=masked(blinder.reply(reply)) if reply and replies_shown else None,
        )
        for patch, reply in sides
    )
    prompts = [masked(blinder.prose(prompt.text, a.patch + b.patch)) for prompt in task.prompts]
    return BlindPair(id=review, prompts=prompts, a=a, b=b)


def record_vote(batch: Batch, review: str, winner: str) -> None:
    """Store the person's vote with each result of the pair. The winner "none" removes it."""
    a, b = _sides(batch, review)
    for side, run, other in (("A", a, b), ("B", b, a)):
        if run != REFERENCE:
            verdict: Verdict = "tie" if winner == "tie" else "win" if winner == side else "loss"
            votes = batch.output(run, VOTES_FILE, Votes) or Votes()
            votes.against[other] = verdict
            if winner == "none":
                del votes.against[other]
            write_record(batch.run_folder(run) / VOTES_FILE, votes)


def _sides(batch: Batch, review: str) -> list[str]:
    """A and B, in an order that is random but the same each time."""
    pair = [*subjects(batch, batch.specs[review]), REFERENCE][:2]
    return sorted(pair, key=lambda run: digest((review, run)))
