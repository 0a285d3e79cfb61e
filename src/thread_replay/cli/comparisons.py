"""compare."""

from thread_replay.api.comparisons import COMPARE, Comparison
from thread_replay.cli.output import console, cost, say, short_id, state, table
from thread_replay.cli.verbs import verb
from thread_replay.records.usage import dollars


@verb(COMPARE, "batch")
def show_comparison(result: Comparison) -> None:
    say(f"Batch {result.batch} is {result.state}.\n")
    if result.runs:
        _show_task(result)
    else:
        _show_totals(result)
    for task in result.tasks:
        for caveat in task.caveats:
            say(f"Caveat for {short_id(task.id)}: {caveat}", "yellow")


def _show_totals(result: Comparison) -> None:
    rows = (
        (
            f"{each.model}@{each.effort}",
            f"{each.done}/{each.planned}",
            each.paired,
            dollars(each.historical_usd),
            dollars(each.replay_usd),
            ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in each.excluded.items()),
        )
        for each in result.models
    )
    console.print(table(("Model", "Done>", "Paired>", "Historical>", "Replay>", "Left out~"), rows))
    for each in result.models:
        if bound := each.at_least:
            old, new = dollars(bound.historical_usd), dollars(bound.replay_usd)
            say(f"{each.model}@{each.effort}, {bound.paired} more: historically at least {old}, replayed {new}.")
    say()
    console.print(table(("Task (see one with --task)", "Title~"), ((short_id(t.id), t.title) for t in result.tasks)))


def _show_task(result: Comparison) -> None:
    rows: list[tuple[object, ...]] = []
    if old := result.reference:
        rows.append(("historical", "", cost(old.cost_usd, old.cost_basis), ", ".join(old.files) or old.basis))
    rows += [(f"{r.model}@{r.effort}", state(r.state), dollars(r.cost_usd), ", ".join(r.files)) for r in result.runs]
    console.print(table(("Model", "State", "Cost>", "Files~"), rows))
    for run in result.runs:
        say(f"\n{run.model}@{run.effort} (run {run.id})", "bold")
        for line in filter(None, (run.error, run.reply, run.patch_path)):
            say(line)
