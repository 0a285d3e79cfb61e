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
_DETAILS = ("notices", "planned", "rate_bases", "caveat_groups")
"""Lists that repeat others, and so are cut first."""
_FEWEST = {"models": 6, "summary": 6}
FEWEST_CAVEATS = 12


def shortened(result: R, operation: Operation[Any, R]) -> R:
    short = result
    for characters, items in _STEPS:
        if len(to_json(short)) <= LONGEST_REPLY:
            break
        short = result.model_copy(deep=True)
        # The list that a cursor pages through is already as short as it should be.
        cuts = dict.fromkeys(_cut(short, characters, items, operation.paged))
        short.omitted = [*list(cuts)[:8], f"`thread-replay {operation.name} --json` prints all of it."]
    return short


def _cut(record: BaseModel, characters: int, items: int, paged: str | None = None) -> Iterator[str]:
    for name, value in record:
        if name in _KEPT_WHOLE:
            continue
        most = max(items // 8 if name in _DETAILS else items, _FEWEST.get(name, 1))
        most = max(most, FEWEST_CAVEATS) if name == "caveats" and isinstance(record, Preview) else most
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
