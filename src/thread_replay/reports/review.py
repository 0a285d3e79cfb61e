"""The report of a review batch."""

from markupsafe import Markup

from thread_replay.api.reviews import SIDES, Finding
from thread_replay.reports.diffs import Note, render_patch
from thread_replay.reports.rendering import render
from thread_replay.review.compare import review_of, totals
from thread_replay.storage.batch import Batch

_NOTHING: list[tuple[str, Finding | None]] = [("", None)]


def overview(batch: Batch) -> Markup:
    changes = [review_of(batch, task) for task in batch.tasks]
    profiles = [totals(batch, side, changes) for side in SIDES]
    return render("reports/review.html", profiles=profiles, changes=changes, tasks=batch.tasks)


def detail(batch: Batch, task_id: str) -> Markup:
    change = review_of(batch, task_id)
    notes = [
        _note(finding, group, f"finding-{task_id}-{group.split()[0]}-{number}")
        for group, findings in change.groups.items()
        for number, finding in enumerate(findings, 1)
        if findings is not change.killed
    ]
    patch = render_patch(change.diff_path, f"change-{task_id}", notes)
    return render("reports/review_change.html", change=change, task=batch.tasks[task_id], patch=patch)


def _note(finding: Finding, group: str, id: str) -> Note:
    body = render("reports/review_finding.html", finding=finding, group=group)
    return Note(finding.path, finding.lines[0], body, last_line=finding.lines[1], id=id)


def rows(batch: Batch) -> list[dict[str, object]]:
    """One row for each finding. A change's costs are on its first row, which it gets even with no finding."""
    table: list[dict[str, object]] = []
    for change in (review_of(batch, task) for task in batch.tasks):
        found = [(group.lower(), finding) for group, findings in change.groups.items() for finding in findings]
        for number, (group, finding) in enumerate(found or _NOTHING):
            row: dict[str, object] = {"change": change.id, "title": change.title, "found_by": group}
            row |= {name: getattr(finding, name, None) for name in ("severity", "place", "claim")}
            for side in SIDES:
                seen = finding.sightings.get(side) if finding else None
                row[f"{side}_lenses"] = seen and ", ".join(seen.lenses)
                row[f"{side}_verdict"] = seen and seen.verdict
            row |= {f"{side}_complete": complete for side, complete in change.complete}
            row["not_reviewed"] = ", ".join(change.not_reviewed)
            table.append(row | {f"change_{whose}_usd": None if number else usd for whose, usd in change.cost})
    return table
