"""A verdict, what stands behind it and what follows it: the breakdown, a run's steps, blind-pair, vote and adopt."""

import shlex

from thread_replay.api.adoption import Adoption
from thread_replay.api.comparisons import Comparison
from thread_replay.api.verdicts import Recommendation, Slice, times
from thread_replay.api.votes import Voting
from thread_replay.cli.output import as_flags, console, say, table
from thread_replay.records.notices import Action


def show_answer(advice: Recommendation, batch: str) -> None:
    say(f"{as_flags(advice.reason)}\n", "bold")
    if advice.saving:
        say(f"{advice.saving.summary}\n", "green")
    say(f"{advice.scope}\n")
    if advice.label and not advice.variant:
        say(f"To see the change to your configuration: thread-replay adopt {batch}\n")
    elif advice.remedy:
        say(f"To go on: thread-replay {_command(advice.remedy, batch)}\n")


def _command(remedy: Action, batch: str) -> str:
    if remedy.argument == "retry":
        return f"preview --retry {batch}"
    if remedy.argument == "decide":
        return f"decide --extend {batch}"
    if remedy.argument == "extend":
        return f"preview --extend {batch} THREAD..."
    placeholder = "OLDER..NEWER" if remedy.argument == "commits" else "MODEL"
    return f"preview --extend {batch} --{remedy.argument} {shlex.quote(remedy.value or placeholder)}"


def show_breakdown(slices: list[Slice]) -> None:
    """Without the ways of dividing the work that put all of it in one group."""
    rows = [
        (
            f"{each.by}: {each.group}",
            each.model,
            each.tasks,
            f"{each.wins}-{each.ties}-{each.losses}" + f", {each.failed} failed" * bool(each.failed),
            "unknown" if each.cost_ratio is None else times(each.cost_ratio),
        )
        for each in slices
        if any(other.by == each.by and other.group != each.group for other in slices)
    ]
    if rows:
        say("\nBy part of the work (counts, not tests)", "bold")
        console.print(table(("Work~", "Model~", "Tasks>", "W-T-L>", "Cost>"), rows))


def show_steps(result: Comparison) -> None:
    for ballot in result.reviews:
        say(f"\nThe reviewer, with this run as {ballot.shown_as} against {ballot.against}", "bold")
        for criterion, reason in ballot.reasons.items():
            say(f"{criterion.replace('_', ' ').capitalize()}: {reason}")
    for step in result.steps:
        say(f"\n{step.kind.capitalize()}", "bold")
        say(step.text.rstrip(), "dim" if step.kind == "output" else "")
    if result.next_cursor:
        say(f"\nMore steps: --cursor {result.next_cursor}")


def show_voting(result: Voting) -> None:
    if pair := result.pair:
        say("The request", "bold")
        say("\n\n".join(pair.prompts))
        for name, side in (("A", pair.a), ("B", pair.b)):
            say(f"\nSolution {name}", "bold")
            _show_diff(side.patch or "(No file was changed.)")
            say(side.reply or "")
    say(f"\n{result.review_audit.summary}")
    command = f"thread-replay vote {pair.id} A|B|tie --batch {result.batch}" if pair else ""
    say(f"{result.next_step} {command}".strip(), "bold")


def show_adoption(result: Adoption) -> None:
    _show_diff(result.diff or str(result.path))
    if result.backup:
        say(f"The file as it was: {result.backup}")
    say(result.next_step, "bold")


def _show_diff(diff: str) -> None:
    for line in diff.splitlines():
        say(line, {"+": "green", "-": "red"}.get(line[:1], ""))
