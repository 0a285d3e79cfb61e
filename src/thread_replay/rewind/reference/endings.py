"""The historical result and cost as they stood after each turn, for a run that ends before the thread did."""

from dataclasses import replace
from pathlib import Path

from thread_replay.agents.transcripts.threads import Thread
from thread_replay.engine.prices import PriceBook
from thread_replay.history.pricing import cost_of
from thread_replay.records.tasks import Reference
from thread_replay.rewind.baseline.building import Beginning
from thread_replay.rewind.chunks import up_to
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.reference.building import build_reference


def reference_without_files(thread: Thread, prices: PriceBook) -> Reference:
    cost = cost_of(thread, prices)
    *earlier, last = [turn.reply for turn in thread.turns if turn.reply] or [""]
    return Reference(
        basis="unknown",
        reply=last or None,
        earlier_replies=earlier,
        seconds=thread.seconds,
        cost_usd=cost.usd,
        cost_basis=cost.basis,
        tokens=cost.tokens,
    )


def earlier_references(evidence: Evidence, start: Beginning, prices: PriceBook, blobs: Path) -> list[Reference]:
    """One for each turn but the last, all against the task's own baseline. An unfinished turn's is unknown."""
    references = []
    for count in range(1, len(evidence.thread.turns)):
        thread = up_to(evidence.thread, count)
        references.append(reference := reference_without_files(thread, prices))
        if thread.turns[-1].is_finished:
            events = replace(evidence.events, in_order=[each for each in evidence.events.in_order if each[0] < count])
            build_reference(reference, replace(evidence, thread=thread, events=events), start, None, blobs)
    return references
