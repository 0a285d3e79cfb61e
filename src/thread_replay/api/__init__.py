"""The operations that clients rely on, with their requests and results. Add names freely; rename none."""

from typing import Any

from thread_replay.api import (
    adoption,
    batches,
    comparisons,
    exports,
    harbor,
    page,
    previews,
    rehearsals,
    results,
    reviews,
    team,
    threads,
    upkeep,
    votes,
)
from thread_replay.api.base import Operation

_ALL: list[Operation[Any, Any]] = [
    *(batches.START, batches.STATUS, batches.STOP, batches.LOOKUP, batches.BATCHES),
    comparisons.COMPARE,
    *(votes.BLIND_PAIR, votes.VOTE, adoption.ADOPT),
    exports.EXPORT,
    harbor.IMPORT,
    page.OPEN,
    *(previews.PREVIEW, previews.PLANNING),
    rehearsals.REHEARSE,
    *(results.APPLY, results.RECREATE, results.BRANCHES),
    *(reviews.REVIEW_PREVIEW, reviews.REVIEW_PROFILE),
    *(team.TEAM_PREVIEW, team.TEAM_SEND, team.TEAM_REPLACE, team.TEAM_MERGE),
    *(threads.THREADS, threads.INSPECT, threads.MODELS),
    *(upkeep.PRICES, upkeep.DELETE, upkeep.CLEAN, upkeep.DOCTOR, upkeep.QUIT),
]
OPERATIONS = {operation.name: operation for operation in _ALL}
