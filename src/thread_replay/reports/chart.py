"""Lay out the chart of cost against quality.

Horizontal positions are percentages, and vertical ones are pixels. The chart thus stretches to any width while its text
keeps its size, and labels are placed so that they stay apart at every width.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from math import ceil, floor, log10

from thread_replay.api.verdicts import Figure, ModelTotals, points
from thread_replay.records.usage import dollars

HEIGHT = 250
_WIDTHS = range(260, 1200, 40)
_LINE, _LETTER, _GAP, _MARKER = 16, 7.4, 9, 7
"""In pixels: a label's height, a generous letter's width, a label's distance from its marker, a marker's radius."""
_LONGEST_LABEL = 26
_REACH = 0.6
"""How many decades an interval may stretch the axis. With two threads, one can span ten."""


@dataclass(frozen=True)
class Span:
    start: float
    end: float


@dataclass
class Point:
    label: str
    series: int | None
    """None for the original work."""
    x: float
    y: float
    across: Span | None = None
    down: Span | None = None
    label_y: float = 0
    """The middle of the label, relative to the marker."""

    @property
    def label_is_left(self) -> bool:
        return self.x > 50


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    margin_y: float
    relative: bool
    """Whether cost is a multiple of the historical cost, rather than dollars for a task."""
    left_out: list[str]
    height: int


def chart(models: Sequence[ModelTotals], margin: float) -> Chart | None:
    """Place each model by its cost and quality. None when no model has both."""
    judged = [each for each in models if each.quality]
    relative = sum(bool(each.cost_ratio) for each in judged) >= sum(bool(each.task_usd) for each in judged)
    shown = {
        series: (each, cost, each.quality)
        for series, each in enumerate(models)
        if each.quality and (cost := each.cost_ratio if relative else each.task_usd)
    }
    if not shown:
        return None
    low, high = _domain([cost for _, cost, _ in shown.values()], relative)
    height = max(HEIGHT, 2 * _LINE * (len(shown) + 1))

    def x(cost: float) -> float:
        return round(100 * min(max((log10(cost) - low) / (high - low), 0), 1), 2) if cost else 0

    def y(quality: float) -> float:
        return round(_LINE + (height - 2 * _LINE) * (1 - quality) / 2, 1)

    marks = [
        Point(_name(each, models), series, x(cost.value), y(quality.value), _span(cost, x), _span(quality, y))
        for series, (each, cost, quality) in shown.items()
    ]
    if relative:
        marks.append(Point("original work", None, x(1), y(0)))
    _place_labels(marks, height)
    return Chart(
        points=marks,
        x_ticks=[(x(tick), f"{tick:g}×" if relative else dollars(tick)) for tick in _ticks(low, high)],
        y_ticks=[(y(tick), points(tick)) for tick in (1, 0.5, 0, -0.5, -1)],
        margin_y=y(-margin),
        relative=relative,
        left_out=[each.label for series, each in enumerate(models) if series not in shown],
        height=height,
    )


def _domain(costs: list[Figure], relative: bool) -> tuple[float, float]:
    """The ends of the cost axis, as base-10 logarithms."""
    values = [log10(cost.value) for cost in costs]
    if relative:
        values.append(0.0)  # the original work
    ends = values + [log10(end) for cost in costs for end in (cost.low, cost.high) if end]
    low, high = max(min(ends), min(values) - _REACH), min(max(ends), max(values) + _REACH)
    padding = max(0.08 * (high - low), (0.8 - (high - low)) / 2)
    return low - padding, high + padding


def _ticks(low: float, high: float) -> list[float]:
    decades = range(floor(low), ceil(high) + 1)
    choices = ([step * 10.0**d for d in decades for step in steps] for steps in ((1, 2, 5), (1, 3), (1,)))
    within = [[tick for tick in ticks if low <= log10(tick) <= high] for ticks in choices]
    return next((ticks for ticks in within if len(ticks) <= 5), within[-1][:: ceil(len(within[-1]) / 5) or 1])


def _span(figure: Figure, position: Callable[[float], float]) -> Span | None:
    return None if figure.low is None or figure.high is None else Span(position(figure.low), position(figure.high))


def _name(model: ModelTotals, models: Sequence[ModelTotals]) -> str:
    """A point's label. It has the effort only if that is needed, and a long name keeps its end, where models differ."""
    label = model.label if sum(each.model == model.model for each in models) > 1 else model.model
    return label if len(label) <= _LONGEST_LABEL else f"…{label[1 - _LONGEST_LABEL :]}"


def _place_labels(marks: list[Point], height: int) -> None:
    """Put each label at the nearest height beside its marker where it covers no marker and no earlier label."""
    ordered = sorted(marks, key=lambda mark: mark.y)
    for index, mark in enumerate(ordered):
        for offset in (side * distance for distance in count(13, 4) for side in (-1, 1)):
            mark.label_y = offset
            inside = _LINE / 2 <= mark.y + offset <= height - _LINE / 2 or abs(offset) > height
            if inside and not any(_collides(mark, marks, ordered[:index], width) for width in _WIDTHS):
                break


def _collides(mark: Point, marks: list[Point], labelled: list[Point], width: int) -> bool:
    def label_of(point: Point) -> tuple[Span, float]:
        start = point.x * width / 100 + (-_GAP if point.label_is_left else _GAP)
        end = start + len(point.label) * (-_LETTER if point.label_is_left else _LETTER)
        return Span(min(start, end), max(start, end)), point.y + point.label_y

    ours, line = label_of(mark)
    markers = [(Span(p.x * width / 100 - _MARKER, p.x * width / 100 + _MARKER), p.y) for p in marks if p is not mark]
    return any(
        abs(line - theirs) < _LINE and span.start < ours.end + _GAP and ours.start < span.end + _GAP
        for span, theirs in (*markers, *map(label_of, labelled))
    )
