"""Showing blind pairs, and taking the person's votes on them."""

from anyio import to_thread

from thread_replay.api.votes import BlindPairRequest, VoteRequest, Voting
from thread_replay.controller.reports import write_reports
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.base import by_prefix
from thread_replay.records.caller import Caller
from thread_replay.records.outcomes import Outcome
from thread_replay.records.plans import TRIAL
from thread_replay.scoring.judge.audit import audit_of
from thread_replay.scoring.judge.voting import blind_pair, open_pairs, record_vote
from thread_replay.scoring.outcomes import outcomes
from thread_replay.storage.batch import Batch


async def next_pair(service: Service, caller: Caller, request: BlindPairRequest) -> Voting:
    return await to_thread.run_sync(_voting, await service.batch(request.batch), caller, request.skip)


async def vote(service: Service, caller: Caller, request: VoteRequest) -> Voting:
    batch = await service.batch(request.batch)
    found = await to_thread.run_sync(_outcomes, batch)
    pairs = {review.id for each in found for review in each.reviews if review.verdict}
    pair = by_prefix(request.pair, pairs, "pair", f"`thread-replay blind-pair {batch.id}` shows one.")
    await to_thread.run_sync(record_vote, batch, pair, request.winner)
    if batch.ended:
        await write_reports(batch)
    return await to_thread.run_sync(_voting, batch, caller, [])


def _voting(batch: Batch, caller: Caller, skipped: list[str]) -> Voting:
    found = _outcomes(batch)
    audit, pairs = audit_of(batch, found), open_pairs(found)
    pairs.sort(key=lambda pair: skipped.index(pair) if pair in skipped else -1)
    if audit is None:
        raise Refusal(f"Batch {batch.id} has no blind review to check.", "Extend it with a `reviewer`.")
    return Voting(
        batch=batch.id,
        pair=blind_pair(batch, pairs[0], caller.home) if pairs else None,
        left=len(pairs),
        review_audit=audit,
        next_step="Vote A, B or tie: which would you rather have got?" if pairs else "No pair is left to vote on.",
    )


def _outcomes(batch: Batch) -> list[Outcome]:
    if not any(spec.kind == TRIAL for spec in batch.plan.runs):
        raise Refusal(f"Batch {batch.id} is a {batch.plan.mode}, which has no blind pairs.", "Name a replay batch.")
    return outcomes(batch)
