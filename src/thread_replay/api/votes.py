"""The person's own blind votes, which audit the reviewer."""

from typing import Literal

from pydantic import Field

from thread_replay.api.base import BatchId, Operation, Request, Result
from thread_replay.api.verdicts import ReviewAudit
from thread_replay.records.base import Record


class BlindPairRequest(Request):
    batch: BatchId = None
    skip: list[str] = Field(default_factory=list, description="Pairs to show only after all the others.")


class VoteRequest(Request):
    batch: BatchId = None
    pair: str = Field(description="The id of a blind pair.")
    winner: Literal["A", "B", "tie", "none"] = Field(description="A, B or tie. With none, a vote is taken back.")


class BlindSide(Record):
    patch: str
    reply: str | None = Field(description="Null where only one side has one, which would give it away.")


class BlindPair(Record):
    id: str
    prompts: list[str]
    a: BlindSide
    b: BlindSide


class Voting(Result):
    batch: str
    pair: BlindPair | None = Field(description="The next one to vote on.")
    left: int = Field(description="Reviewed pairs that have no vote.")
    review_audit: ReviewAudit


BLIND_PAIR = Operation(
    "blind-pair", BlindPairRequest, Voting, "Show a reviewed pair without its authors or its verdict, to vote on."
)
VOTE = Operation(
    "vote",
    VoteRequest,
    Voting,
    "Vote on a blind pair, and see how often the reviewer agrees with you. A vote changes no verdict.",
    effect="harmless",
)
