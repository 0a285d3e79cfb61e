"""What review-profile prints, and `compare` for a review."""

from collections.abc import Sequence

from thread_replay.api.reviews import SIDES, ChangeReview, Finding, ProfileText, ProfileTotals
from thread_replay.cli.output import console, plain, say, state, table
from thread_replay.records.usage import dollars


def show_profile(result: ProfileText) -> None:
    print(result.text, end="")


def show_review(profiles: Sequence[ProfileTotals], changes: Sequence[ChangeReview]) -> None:
    headings = ("Profile~", "Complete>", "Findings~", "Only>", "Doubted>", "Killed>", "Cost>")
    console.print(table(headings, (_row(profile, changes) for profile in profiles)))
    for change in changes:
        _show_change(change)


def _row(profile: ProfileTotals, changes: Sequence[ChangeReview]) -> tuple[object, ...]:
    findings = ", ".join(f"{count} {severity}" for severity, count in profile.findings.items()) or "none"
    only = "–" if all(change.not_reviewed for change in changes) else profile.only
    counts = (findings, only, profile.doubted, profile.killed) if profile.changes else ("not reviewed", "–", "–", "–")
    return f"{profile.side}: {profile.name}", f"{profile.complete}/{len(changes)}", *counts, dollars(profile.cost_usd)


def _show_change(change: ChangeReview) -> None:
    say(f"\n{change.title}", "bold")
    old, new, shared = (dollars(usd) for _, usd in change.cost)
    say(f"Task {change.id}. Old {old}, new {new}; each includes {shared} shared.")
    for side, complete in change.complete:
        if side in change.not_reviewed:
            say(f"Not reviewed by the {side} profile: a lens failed, or none applies.", "yellow")
        elif not complete:
            say(f"The {side} profile's review is incomplete.", "yellow")
    for note in change.notes:
        say(note, "yellow")
    for heading, findings in change.groups.items():
        if findings:
            say(f"\n{heading}", "underline")
        for finding in findings:
            _show_finding(finding)
    if not any(change.groups.values()) and len(change.not_reviewed) < len(SIDES):
        say("No findings." if change.complete.old and change.complete.new else "No findings from the finished runs.")
    if change.runs:
        rows = ((r.id, r.label, r.model, state(r.state), r.findings, dollars(r.cost_usd)) for r in change.runs)
        say()
        console.print(table(("Run", "Reviewer~", "Model", "State", "Findings>", "Cost>"), rows))
        for run in change.runs:
            for claim in run.dropped:
                say(f"Dropped from {run.label}: {claim}", "dim")


def _show_finding(finding: Finding) -> None:
    colour = {"critical": "bold red", "high": "red", "medium": "yellow"}.get(finding.severity, "dim")
    console.print(plain(f"  {finding.severity} ", colour).append(plain(finding.place, "bold")), soft_wrap=True)
    say(f"    {finding.claim}")
    for side, seen in finding.sightings.items():
        severity = seen.severity if seen.severity != finding.severity else None
        said = "; ".join(
            filter(None, (", ".join(seen.lenses), severity, seen.claim and f'"{seen.claim}"', seen.verdict))
        )
        say(f"    {side}: {said}{f' ({seen.reason})' if seen.reason else ''}", "dim")
