"""The caveats of many tasks, grouped by cause and ranked by what they mean for the verdict."""

from collections.abc import Iterable

from thread_replay.records.base import Record
from thread_replay.records.tasks import RANKS, Check, Rank, Task


class CaveatGroup(Record):
    rank: Rank
    message: str
    remedy: str
    tasks: list[str]

    @property
    def line(self) -> str:
        return f"{self.tasks[0] if len(self.tasks) == 1 else f'{len(self.tasks)} tasks'}: {self.message}"


def grouped_caveats(tasks: Iterable[Task]) -> list[CaveatGroup]:
    """The gravest first and, within a rank, those that most tasks share."""
    by_cause: dict[tuple[Rank, str], list[tuple[str, Check]]] = {}
    for task in tasks:
        for check in task.ranked_caveats:
            by_cause.setdefault((check.rank or "verdict", check.cause), []).append((task.id, check))
    groups = [
        CaveatGroup(
            rank=rank,
            message=f"{cause}." if len({check.message for _, check in found}) > 1 else found[0][1].message,
            remedy=_one_remedy({check.remedy for _, check in found}),
            tasks=list(dict.fromkeys(task for task, _ in found)),
        )
        for (rank, cause), found in by_cause.items()
    ]
    return sorted(groups, key=lambda group: (RANKS.index(group.rank), -len(group.tasks)))


def _one_remedy(remedies: set[str]) -> str:
    return remedies.pop() if len(remedies) == 1 else "Inspect each thread for its remedy."
