"""What a simulated user did with a thread's follow-ups, and which way of treating them suits a batch."""

from typing import Literal

from pydantic import Field

from thread_replay.records.base import Record
from thread_replay.records.tasks import FollowUps

Purpose = Literal["request", "correction", "answer"]


class SentPrompt(Record):
    """One of the person's prompts, beside what the agent got for it."""

    original: str | None = Field(description="Null for an answer to the agent's own question.")
    sent: str | None = Field(description="Null where nothing was sent.")
    purpose: Purpose = "request"
    note: str = Field("", description="Why nothing was sent, or that a wording was rejected.")


class FollowUpAdvice(Record):
    chosen: FollowUps
    proposed: FollowUps
    reason: str
    estimates_usd: dict[FollowUps, float] = Field(description="Of the whole batch, under each mode.")
