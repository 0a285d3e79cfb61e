"""Keep a tool's reply small. Codex cuts the middle out of a long one, without saying what was there."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from thread_replay.api.base import Operation, R
from thread_replay.api.previews import Preview

LONGEST_REPLY = 7_600
_STEPS = ((2000, 200), (600, 100), (600, 40), (300, 24), (300, 16), (200, 10), (160, 6), (120, 3), (80, 1))
"""Ever tighter limits on the characters of a text and the items of a list."""
_KEPT_WHOLE = ("next_step", "omitted", "recommendation", "sample", "url")
_FEWEST = {"models": 6}
_ROWS_OF_A_PREVIEW = (40, 10, 3, 0)


def shortened(result: R, operation: Operation[Any, R]) -> R:
    """A copy of the result that fits a tool's reply, and says what it lacks."""
    attempts: Iterator[tuple[R, list[str]]]
    if isinstance(result, Preview):
        attempts = (_preview_with(rows, result) for rows in _ROWS_OF_A_PREVIEW)
    else:
        attempts = (_cut_to(characters, items, result, operation.paged) for characters, items in _STEPS)
    short = result
    while len(to_json(short)) > LONGEST_REPLY and (attempt := next(attempts, None)):
        short, cuts = attempt
        short.omitted = [*cuts[:8], f"`thread-replay {operation.name} --json` prints all of it."]
    return short


def _preview_with(rows: int, whole: R) -> tuple[R, list[str]]:
    """Cut only the rows of a preview, and what it says twice. All that approval rests on stays, however long."""
    assert isinstance(whole, Preview)
    short = whole.model_copy(deep=True)
    # A task is kept if it is the first to run a command outside the seal, to get a private file or to go online.
    terms = {
        (not task.setup_inferred and task.setup, task.network, *task.included_files): task
        for task in reversed(whole.tasks)
    }
    needed = {task.id for term, task in terms.items() if any(term)}
    short.tasks = [task for place, task in enumerate(short.tasks) if place < rows or task.id in needed]
    short.skipped, short.planned, short.rate_bases = short.skipped[:rows], short.planned[:rows], short.rate_bases[:rows]
    short.caveats = [notice.text for notice in whole.notices]
    short.caveats += [group.line for group in whole.caveat_groups if group.rank != "minor"]
    short.notices = []
    short.understood = {
        name: value[:rows] if isinstance(value, list) else value
        for name, value in whole.understood.items()
        if name not in ("prompt", "overrides")
    }
    for group in short.caveat_groups:
        group.tasks = group.tasks[: max(rows, 1)]
    return short, [
        f"planned: the first {len(short.planned)} of {len(whole.planned)}",
        f"tasks, skipped and each caveat group's tasks: all but the first {rows}",
        "caveats: the minor ones of tasks, which caveat_groups holds",
    ]


def _cut_to(characters: int, items: int, whole: R, paged: str | None) -> tuple[R, list[str]]:
    """A copy with shorter texts and lists, and a note on each cut. The `paged` list is short enough already."""
    short = whole.model_copy(deep=True)
    return short, list(dict.fromkeys(_cut(short, characters, items, paged)))


def _cut(record: BaseModel, characters: int, items: int, paged: str | None = None) -> Iterator[str]:
    for name, value in record:
        if name in _KEPT_WHOLE:
            continue
        most = max(items, _FEWEST.get(name, 1))
        if isinstance(value, list) and len(value) > most and name != paged:
            yield f"{name}: the first {most} of {len(value)}"
            value = value[:most]
        cuts: list[str] = []
        setattr(record, name, _within(value, name, characters, items, cuts))
        yield from cuts


def _within(value: Any, name: str, characters: int, items: int, cuts: list[str]) -> Any:
    if isinstance(value, str) and len(value) > characters and not name.endswith("path"):
        cuts.append(f"{name}: long text")
        return value[:characters] + "…"
    if isinstance(value, list):
        return [_within(item, name, characters, items, cuts) for item in value]
    if isinstance(value, dict):
        return {key: _within(item, name, characters, items, cuts) for key, item in value.items()}
    if isinstance(value, BaseModel):
        cuts += _cut(value, characters, items)
    return value
