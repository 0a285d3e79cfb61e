"""Print a preview: its price, what will run, and what to know before approving it."""

from textwrap import shorten

from thread_replay.api.previews import Preview, TaskRow
from thread_replay.cli.output import as_flags, console, labelled, say, short_id, table
from thread_replay.records.models import label_of
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted

MOST_CAVEATS, MOST_COMMANDS, LONGEST_LINE = 5, 4, 400


def show_preview(result: Preview) -> None:
    left_out = show_brief(result)
    say(f"--details lists each run{f', and what is left out here ({left_out})' if left_out else ''}.", "dim")
    show_how_to_start(result)


def show_brief(result: Preview) -> str:
    """Print the price, what will run, and what bears on the verdict. Returns what was left out, in a few words."""
    _show_price(result)
    runs: dict[str, list[float]] = {}
    for run in result.planned:
        runs.setdefault(label_of(run.model, run.effort, run.variant), []).append(run.estimate_usd)
    if runs:
        rows = ((label, len(estimates), dollars(sum(estimates))) for label, estimates in runs.items())
        console.print(table(("Model~", "Runs>" if result.likely_usd is None else "Most runs>", "Estimate>"), rows))
    sealed = _sealed_commands(result.tasks)
    _show_terms(result, sealed[:MOST_COMMANDS])
    groups = [group for group in result.caveat_groups if group.rank != "minor"][:MOST_CAVEATS]
    grave = [shorten(group.line, LONGEST_LINE, placeholder=" …") for group in groups]
    for caveat in (*(notice.text for notice in result.notices), *grave):
        say(f"Caveat: {as_flags(caveat)}", "yellow")
    hidden = {
        "caveats": len(result.caveat_groups) - len(grave),
        "skipped tasks": len(result.skipped),
        "commands": len(sealed[MOST_COMMANDS:]),
    }
    return ", ".join(f"{what}: {count}" for what, count in hidden.items() if count)


def show_details(result: Preview) -> None:
    _show_price(result)
    titles = {task.id: task.title for task in result.tasks}
    rows = (
        (
            short_id(run.task),
            label_of(run.model, run.effort, run.variant),
            dollars(run.estimate_usd),
            run.basis,
            labelled(run.label, titles[run.task]),
        )
        for run in result.planned
    )
    console.print(table(("Task", "Model", "Estimate>", "Basis", "Title~"), rows))
    _show_terms(result, _sealed_commands(result.tasks))
    for caveat in result.caveats:
        say(f"Caveat: {as_flags(caveat)}", "yellow")
    show_how_to_start(result)


def show_how_to_start(result: Preview) -> None:
    if result.rehearsal_advised:
        say(f"\nTo see for free that it works here: thread-replay rehearse {result.key}")
    say(f"\nTo approve: thread-replay start {result.key} --cap-usd {result.cap_usd}", "bold")


def _show_price(result: Preview) -> None:
    shared = f", {result.shared} of them shared" if result.shared else ""
    reviews = f", of which reviews {dollars(result.review_estimate_usd)}" if result.review_estimate_usd else ""
    estimate, cap = f"{dollars(result.estimate_usd)}{reviews}", dollars(result.cap_usd)
    if result.likely_usd is None:
        say(f"{counted(result.runs, 'run')}{shared}. Estimate {estimate}. Cap {cap}.", "bold")
    else:
        say(f"Likely {dollars(result.likely_usd)}. Cap {cap}. All {result.runs} runs would cost {estimate}.", "bold")
    say(f"{result.title}\n")


def _show_terms(result: Preview, sealed_commands: list[str]) -> None:
    takes = f"It takes about {counted(max(round(result.minutes), 1), 'minute')}. " if result.minutes else ""
    limits = f"At most {result.concurrency} at once, up to {result.run_minutes:g} minutes each."
    say(f"\n{takes}{limits} {result.overshoot}")
    for provider in result.providers:
        left = "" if provider.allowance_left is None else f", {provider.allowance_left:.0%} of the allowance left"
        say(f"Sent to {provider.provider} (login: {provider.login}{left}): {provider.receives}.")
        if provider.allowance_share is not None:
            say(f"It will likely use {provider.allowance_share:.0%} of that allowance's longest window.")
    if advice := result.follow_ups:
        prices = ", ".join(f"{mode} {dollars(usd)}" for mode, usd in advice.estimates_usd.items())
        say(f"Follow-ups: {advice.chosen}. Proposed: {advice.proposed}. With --follow-ups, about: {prices}.")
    for line in (*_beyond_the_seal(result.tasks), *sealed_commands):
        say(line)
    for line in result.summary:
        say(as_flags(line))


def _beyond_the_seal(tasks: list[TaskRow]) -> list[str]:
    """Lines on what runs unsealed, or lets something in or out. All are shown, as approval rests on them."""
    lines = []
    for task in tasks:
        if task.setup and not task.setup_inferred:
            lines.append(f"Setup, outside the sandbox: {task.setup}")
        if task.included_files:
            lines.append(f"Copied into the workspace: {', '.join(task.included_files)}")
        if task.network:
            lines.append("Agents may use the network.")
    return list(dict.fromkeys(lines))


def _sealed_commands(tasks: list[TaskRow]) -> list[str]:
    lines = []
    for task in tasks:
        if task.setup and task.setup_inferred:
            lines.append(f"Dependencies, copied from yours or installed once, sealed: {task.setup}")
        if task.test:
            lines.append(f"Tests: {task.test}")
    return list(dict.fromkeys(lines))
