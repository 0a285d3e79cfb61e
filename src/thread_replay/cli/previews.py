"""preview."""

from thread_replay.api.previews import Preview
from thread_replay.cli.follow_ups import follow_up_lines
from thread_replay.cli.output import console, labelled, say, short_id, table
from thread_replay.records.models import label_of
from thread_replay.records.usage import dollars


def show_preview(result: Preview) -> None:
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
    shared = f", {result.shared} of them shared" if result.shared else ""
    reviews = f", of which reviews {dollars(result.review_estimate_usd)}" if result.review_estimate_usd else ""
    money = f"Estimate {dollars(result.estimate_usd)}{reviews}. Cap {dollars(result.cap_usd)}."
    say(f"\n{result.runs} runs{shared}. {money}", "bold")
    say(f"At most {result.concurrency} at once, up to {result.run_minutes:g} minutes each. {result.overshoot}")
    for provider in result.providers:
        left = "" if provider.allowance_left is None else f", {provider.allowance_left:.0%} of the allowance left"
        say(f"Sent to {provider.provider} (login: {provider.login}{left}): {provider.receives}.")
    for line in (*follow_up_lines(result), *_workspace_lines(result), *result.summary):
        say(line)
    for caveat in result.caveats:
        say(f"Caveat: {caveat}", "yellow")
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
