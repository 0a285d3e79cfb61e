"""A batch as one HTML, CSV or JSON file. It uses the prices stored with the batch, not today's."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup
from pydantic import JsonValue
from pydantic_core import to_json, to_jsonable_python

from thread_replay import __version__
from thread_replay.api.comparisons import Comparison
from thread_replay.api.threads import CheckRow
from thread_replay.records.base import now
from thread_replay.reports import registry as reports
from thread_replay.reports.rendering import STATIC, render
from thread_replay.reports.spending import in_all
from thread_replay.secrets import masked
from thread_replay.storage.batch import Batch

# Some spreadsheets split on semicolons and tabs too, which starts a new cell in the middle of ours.
_FORMULA = re.compile(r"^(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])|(?<=[;\t])(?=[=+\-@])")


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
    writer.writerows({column: _cell(value, hide) for column, value in row.items()} for row in rows)
    return text.getvalue()


def _masked(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return masked(value) if isinstance(value, str) else value


def _without_local_paths(batch: Batch) -> Callable[[str], str]:
    """A batch's own files are named from its folder, a workspace's from its top, and a repository by its name."""
    names = {str(root): root.name for task in batch.tasks.values() for root in task.roots if root.name}
    names |= {f"{batch.folder}/": "", f"{batch.state_folder}/": "", f"{Path.home()}/": "~/"}
    workspace = rf"{re.escape(str(batch.slots.folder))}/\d/\d/\d/open/"
    pattern = re.compile("|".join([workspace, *map(re.escape, sorted(names, key=len, reverse=True))]))
    return lambda text: pattern.sub(lambda found: names.get(found[0], ""), text)


def _cell(value: object, hide: Callable[[str], str]) -> object:
    """Numbers stay numbers and unknown stays blank. Text never becomes a formula."""
    if value is None or isinstance(value, int | float):
        return value
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    return _FORMULA.sub("'", masked(hide(text)).replace("\0", "\ufffd"))
