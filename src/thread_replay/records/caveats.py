"""The caveats of many tasks, grouped by code and ranked by what they mean for the verdict."""

from collections.abc import Iterable

from thread_replay.records.base import Record
from thread_replay.records.notices import RANKS, Rank
from thread_replay.records.tasks import Check, Task


class CaveatGroup(Record):
    code: str
    rank: Rank
    message: str
    remedy: str
    tasks: list[str]

    @property
    def line(self) -> str:
        return f"{self.tasks[0] if len(self.tasks) == 1 else f'{len(self.tasks)} tasks'}: {self.message}"


def grouped_caveats(tasks: Iterable[Task]) -> list[CaveatGroup]:
    """One group for each code: the gravest first and, within a rank, those that most tasks share."""
    by_code: dict[tuple[Rank, str], list[tuple[str, Check]]] = {}
    for task in tasks:
        for check in task.ranked_caveats:
            by_code.setdefault((check.rank, check.code), []).append((task.id, check))
    groups = [
        CaveatGroup(
            code=code,
            rank=rank,
            message=_one_message([check for _, check in found]),
            remedy=_one_remedy({check.remedy for _, check in found}),
            tasks=list(dict.fromkeys(task for task, _ in found)),
        )
        for (rank, code), found in by_code.items()
    ]
    return sorted(groups, key=lambda group: (RANKS.index(group.rank), -len(group.tasks)))


def _one_message(checks: list[Check]) -> str:
    """The text that they share, or else their topic, or else the first as an example."""
    first = checks[0]
    if all(check.text == first.text for check in checks):
        return first.text
    return f"{first.topic}." if first.topic else f"For example: {first.text}"


def _one_remedy(remedies: set[str]) -> str:
    return remedies.pop() if len(remedies) == 1 else "Inspect each thread for its remedy."
