"""A batch as one HTML, CSV, JSON or Markdown file. It uses the prices stored with the batch, not today's."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup
from pydantic import JsonValue
from pydantic_core import to_json, to_jsonable_python

from thread_replay import __version__
from thread_replay.api.comparisons import Comparison, ReplayComparison
from thread_replay.api.threads import CheckRow
from thread_replay.api.verdicts import ModelTotals, times
from thread_replay.errors import Refusal
from thread_replay.records.base import now
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted
from thread_replay.reports import registry as reports
from thread_replay.reports.rendering import STATIC, render
from thread_replay.reports.spending import in_all
from thread_replay.secrets import masked
from thread_replay.storage.batch import Batch

# Some spreadsheets split on semicolons and tabs too, which starts a new cell in the middle of ours.
_FORMULA = re.compile(r"^(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])|(?<=[;\t])(?=[=+\-@])")
MOST_CAVEATS = 3
_CODE = re.compile(r"(`[^`\n]+`)")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~#]")


def as_html(batch: Batch) -> str:
    return render(
        "reports/export.html",
        batch=batch,
        in_all=in_all(batch),
        stylesheet=Markup((STATIC / "report.css").read_text(encoding="utf-8")),
        overview=reports.overview(batch),
        details=[reports.detail(batch, task) for task in batch.tasks],
        version=__version__,
        made_at=now(),
    )


def as_json(batch: Batch, comparison: Comparison) -> str:
    document = {
        "format": 1,
        "batch": batch.record.model_dump(exclude={"key", "leader"}),
        "spent_usd": batch.spent_usd,
        "prices": batch.plan.prices,
        "comparison": comparison.model_dump(exclude={"next_step", "omitted", "report_path"}),
        "tasks": [
            task.model_dump(exclude={"preparation"}) | {"checks": list(map(CheckRow.of, task.checks))}
            for task in batch.plan.tasks
        ],
        "rows": reports.rows(batch),
    }
    return to_json(_masked(to_jsonable_python(document)), indent=1).decode() + "\n"


def as_csv(batch: Batch) -> str:
    rows, text = reports.rows(batch), io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in rows for column in row)))
    writer.writeheader()
    hide = _without_local_paths(batch)
    writer.writerows({column: _csv_cell(value, hide) for column, value in row.items()} for row in rows)
    return text.getvalue()


def _masked(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return masked(value) if isinstance(value, str) else value


def _without_local_paths(batch: Batch) -> Callable[[str], str]:
    """A function that takes this machine's folders out of a text.

    A batch's own files are then named from its folder, a workspace's from its top, and a repository by its name.
    """
    names = {str(root): root.name for task in batch.tasks.values() for root in task.roots if root.name}
    names |= {f"{batch.folder}/": "", f"{batch.state_folder}/": "", f"{Path.home()}/": "~/"}
    workspace = rf"{re.escape(str(batch.slots.folder))}/\d/\d/\d/open/"
    pattern = re.compile("|".join([workspace, *map(re.escape, sorted(names, key=len, reverse=True))]))
    return lambda text: pattern.sub(lambda found: names.get(found[0], ""), text)


def _csv_cell(value: object, hide: Callable[[str], str]) -> object:
    """A value as a CSV cell. Numbers stay numbers, unknown stays blank, and text never becomes a formula."""
    if value is None or isinstance(value, int | float):
        return value
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    return _FORMULA.sub("'", masked(hide(text)).replace("\0", "\ufffd"))


def as_markdown(batch: Batch, comparison: ReplayComparison) -> str:
    """Sum up a replay in a few lines for a chat, with no prompts, titles or code, and no table, which many lack."""
    advice = comparison.recommendation
    if advice is None:
        raise Refusal(
            f"Batch {batch.id} is a {batch.plan.mode}, and only a replay has a summary.", "Export it as html."
        )
    against = "the original work" if comparison.against == "reference" else "each other"
    caveats = [f"- {_escaped(caveat)}" for caveat in advice.caveats[:MOST_CAVEATS]]
    if more := len(advice.caveats[MOST_CAVEATS:]):
        caveats.append(f"- The report has {counted(more, 'more caveat')}.")
    audit = comparison.review_audit
    paragraphs = [
        f"**{_escaped(advice.headline)}:** {_escaped(advice.grounds)}",
        _escaped(advice.saving.summary) if advice.saving else "",
        _escaped(advice.scope),
        f"Against {against}:",
        "\n".join(map(_model_line, comparison.models)),
        _escaped(f"Judged blind by {comparison.reviewer}. {audit.summary}") if audit else "",
        "Caveats:\n\n" + "\n".join(caveats) if caveats else "",
        f"Thread Replay, batch {batch.id} of {batch.record.started_at:%Y-%m-%d}, {in_all(batch)} spent in all.",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _model_line(totals: ModelTotals) -> str:
    if not totals.was_tried:
        return f"- {_escaped(totals.label)}: not run"
    parts = [f"{totals.wins} won, {totals.ties} tied, {totals.losses} lost" if totals.quality else "not judged"]
    if totals.failed:
        parts.append(f"{counted(totals.failed, 'run')} failed")
    if totals.cost_ratio:
        parts.append(f"typically {times(totals.cost_ratio.value)} the original cost")
    elif totals.task_usd:
        parts.append(f"typically {dollars(totals.task_usd.value)} a task")
    return f"- {_escaped(totals.label)}: {'; '.join(parts)}"


def _escaped(words: str) -> str:
    """Text as one masked line of Markdown, with any markup outside code spans escaped."""
    pieces = _CODE.split(" ".join(masked(words).split()))
    return "".join(piece if index % 2 else _MARKUP.sub(r"\\\g<0>", piece) for index, piece in enumerate(pieces))
