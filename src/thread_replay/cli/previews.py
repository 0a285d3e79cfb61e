"""preview."""

from textwrap import shorten

from thread_replay.api.previews import Preview
from thread_replay.cli.follow_ups import follow_up_lines
from thread_replay.cli.output import console, labelled, say, short_id, table
from thread_replay.records.models import label_of
from thread_replay.records.usage import dollars

MOST_CAVEATS, MOST_WORKSPACE_LINES, LONGEST_LINE = 5, 4, 400


def show_preview(result: Preview) -> None:
    """The price, what will run, and what bears on the verdict."""
    _show_price(result)
    runs: dict[str, list[float]] = {}
    for run in result.planned:
        runs.setdefault(label_of(run.model, run.effort, run.variant), []).append(run.estimate_usd)
    if runs:
        rows = ((label, len(estimates), dollars(sum(estimates))) for label, estimates in runs.items())
        console.print(table(("Model~", "Runs>", "Estimate>"), rows))
    workspace = _workspace_lines(result)
    # What runs unsealed or reaches the network is part of what is approved, so it is never left out.
    routine = [line for line in workspace if line.startswith(("Tests", "Dependencies"))][MOST_WORKSPACE_LINES:]
    _show_terms(result, [line for line in workspace if line not in routine])
    of_tasks = {group.line for group in result.caveat_groups}
    grave = [group.line for group in result.caveat_groups if group.rank != "minor"]
    skipped = [line for line in result.caveats if any(line.startswith(f"{task.id} is") for task in result.skipped)]
    shown = [line for line in result.caveats if line not in of_tasks and line not in skipped]
    shown += [shorten(line, LONGEST_LINE, placeholder=" …") for line in (skipped[:2] + grave)[:MOST_CAVEATS]]
    for caveat in shown:
        say(f"Caveat: {caveat}", "yellow")
    hidden = {
        "caveats": len(result.caveats) - len(shown),
        "skipped threads": len(skipped[2:]),
        "commands": len(routine),
    }
    more = ", ".join(f"{what}: {count}" for what, count in hidden.items() if count)
    say(f"--details lists each run{f', and what is left out here ({more})' if more else ''}.", "dim")
    _show_next(result)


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
    _show_terms(result, _workspace_lines(result))
    for caveat in result.caveats:
        say(f"Caveat: {caveat}", "yellow")
    _show_next(result)


def _show_price(result: Preview) -> None:
    shared = f", {result.shared} of them shared" if result.shared else ""
    reviews = f", of which reviews {dollars(result.review_estimate_usd)}" if result.review_estimate_usd else ""
    price = "Estimate" if result.likely_usd is None else f"Likely {dollars(result.likely_usd)}, at worst"
    say(
        f"{result.runs} runs{shared}. {price} {dollars(result.estimate_usd)}{reviews}. Cap {dollars(result.cap_usd)}.",
        "bold",
    )
    say(f"{result.title}\n")


def _show_terms(result: Preview, workspace: list[str]) -> None:
    say(f"\nAt most {result.concurrency} at once, up to {result.run_minutes:g} minutes each. {result.overshoot}")
    for provider in result.providers:
        left = "" if provider.allowance_left is None else f", {provider.allowance_left:.0%} of the allowance left"
        say(f"Sent to {provider.provider} (login: {provider.login}{left}): {provider.receives}.")
    for line in (*follow_up_lines(result), *workspace, *result.summary):
        say(line)


def _show_next(result: Preview) -> None:
    if result.rehearsal_advised:
        say(f"\nTo see for free that it works here: thread-replay rehearse {result.key}")
    say(f"\nTo approve: thread-replay start {result.key} --cap-usd {result.cap_usd}", "bold")


def _workspace_lines(result: Preview) -> list[str]:
    lines = []
    for task in result.tasks:
        how = "Dependencies, copied from yours or installed once, sealed" if task.setup_inferred else None
        lines += [f"{how or 'Setup, outside the sandbox'}: {task.setup}"] if task.setup else []
        lines += [f"Copied into the workspace: {', '.join(task.included_files)}"] if task.included_files else []
        lines += ["Agents may use the network."] if task.network else []
        lines += [f"Tests: {task.test}"] if task.test else []
    return list(dict.fromkeys(lines))
