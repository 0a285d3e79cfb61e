"""Why a thread's historical cost is incomplete, or cannot be set beside a replay's as it is."""

from collections.abc import Iterator

from thread_replay.agents.transcripts.threads import UNKNOWN_MODEL, Thread
from thread_replay.engine.prices import price_key, why_unpriced
from thread_replay.history.pricing import Cost
from thread_replay.records.tasks import Check
from thread_replay.records.tokens import STANDARD_TIER
from thread_replay.rewind.readiness.checks import caveat, listed, note


def cost_caveats(thread: Thread, cost: Cost) -> Iterator[Check]:
    if tiers := {request.tier for request in thread.requests} - {STANDARD_TIER}:
        yield caveat(
            "other_tier",
            f"It was served at the {listed(tiers)} tier, and replays use the standard tier. Part of any difference "
            "from its historical cost and time comes from that, and not from the model.",
            "Add its own model to the replay, and compare the others with that.",
        )
    for model, tier in cost.unpriced:
        if model != UNKNOWN_MODEL:
            message = f"Its historical cost is incomplete: {why_unpriced(model, tier)}"
            remedy = f'To count it, add [prices."{price_key(model, tier)}"] to your settings.'
            yield note("cost_incomplete", message, remedy)
