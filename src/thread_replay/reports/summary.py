"""A replay's result as a few lines of Markdown, to paste into a chat."""

import re

from thread_replay.api.comparisons import ReplayComparison
from thread_replay.api.verdicts import ModelTotals, times
from thread_replay.errors import Refusal
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted
from thread_replay.reports.spending import in_all
from thread_replay.secrets import masked
from thread_replay.storage.batch import Batch

MOST_CAVEATS = 3
_CODE = re.compile(r"(`[^`\n]+`)")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~#]")


def as_markdown(batch: Batch, comparison: ReplayComparison) -> str:
    """It holds no prompts, titles or code. It uses lists, since many chats show no tables."""
    advice = comparison.recommendation
    if advice is None:
        raise Refusal(
            f"Batch {batch.id} is a {batch.plan.mode}, and only a replay has a summary.", "Export it as html."
        )
    against = "the original work" if comparison.against == "reference" else "each other"
    caveats = [f"- {_text(caveat)}" for caveat in advice.caveats[:MOST_CAVEATS]]
    if more := len(advice.caveats[MOST_CAVEATS:]):
        caveats.append(f"- The report has {counted(more, 'more caveat')}.")
    audit = comparison.review_audit
    paragraphs = [
        f"**{_text(advice.headline)}:** {_text(advice.grounds)}",
        _text(advice.saving.summary) if advice.saving else "",
        _text(advice.scope),
        f"Against {against}:",
        "\n".join(map(_model, comparison.models)),
        _text(f"Judged blind by {comparison.reviewer}. {audit.summary}") if audit else "",
        "Caveats:\n\n" + "\n".join(caveats) if caveats else "",
        f"Thread Replay, batch {batch.id} of {batch.record.started_at:%Y-%m-%d}, {in_all(batch)} spent in all.",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _model(totals: ModelTotals) -> str:
    if not totals.was_tried:
        return f"- {_text(totals.label)}: not run"
    parts = [f"{totals.wins} won, {totals.ties} tied, {totals.losses} lost" if totals.quality else "not judged"]
    parts += [f"{counted(totals.failed, 'run')} failed"] if totals.failed else []
    if totals.cost_ratio:
        parts.append(f"typically {times(totals.cost_ratio.value)} the original cost")
    elif totals.task_usd:
        parts.append(f"typically {dollars(totals.task_usd.value)} a task")
    return f"- {_text(totals.label)}: {'; '.join(parts)}"


def _text(words: str) -> str:
    """On one line, with any markup outside code spans escaped."""
    pieces = _CODE.split(" ".join(masked(words).split()))
    return "".join(piece if index % 2 else _MARKUP.sub(r"\\\g<0>", piece) for index, piece in enumerate(pieces))
