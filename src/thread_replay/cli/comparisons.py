"""What `compare` prints: the answer, the totals behind it, and the runs or steps of one task."""

import shlex
from collections.abc import Callable

from thread_replay.api.comparisons import Comparison, RehearsalComparison, ReplayComparison, RunResult
from thread_replay.api.verdicts import Contest, Figure, ModelTotals, Recommendation, Slice, points, times
from thread_replay.cli.output import as_flags, console, cost, say, short_id, state, table
from thread_replay.cli.reviews import show_review
from thread_replay.cli.team import team_progress
from thread_replay.records.notices import Action
from thread_replay.records.runs import SentPrompt
from thread_replay.records.usage import dollars

_STYLES = {"plain": "", "warn": "yellow", "bad": "red"}
MOST_LISTED = 40
"""How many tasks, or caveats of tasks, are printed. A decision's hundreds would push its answer off the screen."""
LONGEST_PROMPT = 300


def show_comparison(result: Comparison) -> None:
    say(f"Batch {result.batch} is {result.state}.\n")
    if result.recommendation:
        show_answer(result.recommendation, result.batch)
    if result.changes:
        show_review(result.profiles, result.changes)
    elif result.runs:
        _show_runs(result)
    elif result.models:
        _show_totals(result)
    elif result.rehearsal:
        _show_rehearsal(result)
    elif result.team:
        console.print(team_progress(result.team))
    for totals in result.models:
        for use in totals.uses:
            say(f"{totals.label} used its {use.name} in {use.runs} of {totals.done} runs (calls: {use.calls}).")
    _show_simulated_user(result)
    _show_steps(result)
    _show_caveats(result)
    say(f"\nReport: {result.report_path or 'it could not be written; `thread-replay export` says why.'}")


def _show_rehearsal(result: RehearsalComparison) -> None:
    titles = {task.id: task.title for task in result.tasks}
    rows = (
        (
            short_id(each.task),
            state("ok" if each.works else "problem"),
            state(each.tests or "unknown"),
            titles[each.task],
        )
        for each in result.rehearsal
    )
    console.print(table(("Task", "Works", "Tests", "Title~"), rows))
    for each in (each for each in result.rehearsal if each.problem):
        say(f"{short_id(each.task)}: {each.problem} {each.remedy or ''}", "yellow")


def _show_totals(result: ReplayComparison) -> None:
    _show_quality(result)
    _show_costs(result.models)
    if result.reviewer:
        say(f"Reviews by {result.reviewer} cost {dollars(result.review_usd)}, which these figures leave out.")
    if result.review_audit:
        say(result.review_audit.summary)
    _show_breakdown(result.breakdown)
    pairs = [
        (f"{each.model}\nv {each.against}", _wins_ties_losses(each), _quality(each), _figure(each.cost_ratio, times))
        for each in result.head_to_head
    ]
    if pairs:
        say("\nHead to head, on the tasks that both finished", "bold")
        console.print(table(("Models~", "W-T-L>", "Quality>", "Cost>"), pairs))
    say()
    listed = ((short_id(task.id), task.title) for task in result.tasks[:MOST_LISTED])
    console.print(table(("Task (see one with --task)", "Title~"), listed))
    _count_the_rest(len(result.tasks))


def _show_quality(result: ReplayComparison) -> None:
    say(f"Quality against the {'original work' if result.against == 'reference' else 'other models'}", "bold")
    rows = (
        (
            f"{each.label}\n(control)" if each.control else each.label,
            _run_counts(each),
            _wins_ties_losses(each),
            _quality(each),
            _figure(each.pass_rate, "{:.0%}".format),
        )
        for each in result.models
    )
    console.print(table(("Model~", "Done>", "W-T-L>", "Quality>", "Tests pass>"), rows))
    say("Quality: the share of tasks won minus the share lost. Ranges: 95% intervals on n threads.", "dim")


def _show_costs(models: list[ModelTotals]) -> None:
    say("\nCost and time", "bold")
    if any(each.paired or each.time_ratio for each in models):
        headers = ("Model~", "Sum of costs>", "Typical cost>", "Typical time>")
        rows = [
            (
                f"{each.label}\n{each.paired} paired",
                f"{dollars(each.replay_usd)}\nwas {dollars(each.historical_usd)}" if each.paired else "unknown",
                _figure(each.cost_ratio, times),
                _figure(each.time_ratio, times),
            )
            for each in models
        ]
        console.print(table(headers, rows))
    else:
        own = [(m.label, _figure(m.task_usd, dollars), _figure(m.task_seconds, "{:.0f} s".format)) for m in models]
        console.print(table(("Model~", "Typical cost of a task>", "Typical time>"), own))
    for each in models:
        left_out = {reason: count for reason, count in each.excluded.items() if reason != "historical_lower_bound"}
        if left_out:
            reasons = ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in left_out.items())
            say(f"{each.label}, left out of the sums: {reasons}.")
        if bound := each.at_least:
            old, new = dollars(bound.historical_usd), dollars(bound.replay_usd)
            say(f"{each.label}, {bound.paired} more: historically at least {old}, replayed {new}.")


def _show_runs(result: Comparison) -> None:
    rows: list[tuple[object, ...]] = []
    if old := result.reference:
        rows.append(("historical", "", "", "", cost(old.cost_usd, old.cost_basis), _seconds(old.seconds)))
    rows += [
        (
            _name(run),
            state(run.state),
            state(run.tests or (run.tests_note and "unknown")),
            state(run.verdict),
            dollars(run.cost_usd),
            _seconds(run.seconds),
        )
        for run in result.runs
    ]
    console.print(table(("Model~", "State", "Tests", "Verdict", "Cost>", "Time>"), rows))
    if old:
        say(f"\nHistorical files: {', '.join(old.files) or ('unknown' if old.basis == 'unknown' else 'none')}")
    for run in result.runs:
        say(f"\n{_name(run)} (run {run.id})", "bold")
        say(f"Verdict: {run.verdict or 'none'} ({run.verdict_basis}). Files: {', '.join(run.files) or 'none'}")
        if run.reason and not result.reviews:
            say(f"Reviewer: {run.reason} (All of it, and the steps: --run {run.id})")
        if run.tests_note:
            say(f"Tests: {run.tests or 'unknown'}. {run.tests_note}")
        if run.reference_tests:
            say(f"The reference's own tests {run.reference_tests}.")
        for score, lines in run.scores:
            say(("\n  " if lines[1:] else " ").join([f"{score.title}:", *lines]), _STYLES[score.tone])
        _show_sent_prompts(run)
        for line in filter(None, (run.error, *run.notes, run.reply, run.patch_path)):
            say(line)


def _show_caveats(result: Comparison) -> None:
    of_tasks = [
        *(f"Caveat for {short_id(task.id)}: {caveat}" for task in result.tasks for caveat in task.caveats),
        *(f"Skipped {short_id(task.id)}: {' '.join(task.caveats)}" for task in result.skipped),
    ]
    if lines := [*(result.recommendation.caveats if result.recommendation else []), *of_tasks[:MOST_LISTED]]:
        say("\n" + "\n".join(map(as_flags, lines)), "yellow")
    _count_the_rest(len(of_tasks))


def _count_the_rest(count: int) -> None:
    if count > MOST_LISTED:
        say(f"And {count - MOST_LISTED:,} more, which --json and the report list.", "dim")


def _name(run: RunResult) -> str:
    rank = f"{run.rank}. " if run.rank else ""
    repeat = f", repeat {run.repeat}" if run.repeat > 1 else ""
    return f"{rank}{run.label}{repeat}{' (control)' if run.control else ''}"


def _run_counts(totals: ModelTotals) -> str:
    others = {"failed": totals.failed, "unknown": totals.unknown}
    return "\n".join([f"{totals.done}/{totals.planned}", *(f"{n} {what}" for what, n in others.items() if n)])


def _wins_ties_losses(contest: Contest) -> str:
    if not contest.quality:
        return "–"
    return f"{contest.wins}-{contest.ties}-{contest.losses}\n{contest.finding or ''}".strip()


def _quality(contest: Contest) -> str:
    return _figure(contest.quality, points)


def _figure(figure: Figure | None, show: Callable[[float], str]) -> str:
    if figure is None:
        return "unknown"
    interval = "" if figure.low is None or figure.high is None else f"\n{show(figure.low)} to {show(figure.high)}"
    interval += f"\n{' and '.join(map(show, figure.values))}" if figure.values else ""
    return f"{show(figure.value)} (n={figure.threads}){interval}"


def _seconds(seconds: float | None) -> str:
    return "unknown" if seconds is None else f"{seconds:.0f} s"


def show_answer(advice: Recommendation, batch: str) -> None:
    say(f"{as_flags(advice.reason)}\n", "bold")
    if advice.saving:
        say(f"{advice.saving.summary}\n", "green")
    say(f"{advice.scope}\n")
    if advice.label and not advice.variant:
        say(f"To see the change to your configuration: thread-replay adopt {batch}\n")
    elif advice.remedy:
        say(f"To go on: thread-replay {_remedy_command(advice.remedy, batch)}\n")


def _remedy_command(remedy: Action, batch: str) -> str:
    if remedy.argument == "retry":
        return f"preview --retry {batch}"
    if remedy.argument == "decide":
        return f"decide --extend {batch}"
    if remedy.argument == "extend":
        return f"preview --extend {batch} THREAD..."
    placeholder = "OLDER..NEWER" if remedy.argument == "commits" else "MODEL"
    return f"preview --extend {batch} --{remedy.argument} {shlex.quote(remedy.value or placeholder)}"


def _show_breakdown(slices: list[Slice]) -> None:
    """Print the results by part of the work. A division that puts all of it in one group is left out."""
    rows = [
        (
            f"{each.by}: {each.group}",
            each.model,
            each.tasks,
            f"{each.wins}-{each.ties}-{each.losses}" + (f", {each.failed} failed" if each.failed else ""),
            "unknown" if each.cost_ratio is None else times(each.cost_ratio),
        )
        for each in slices
        if any(other.by == each.by and other.group != each.group for other in slices)
    ]
    if rows:
        say("\nBy part of the work (counts, not tests)", "bold")
        console.print(table(("Work~", "Model~", "Tasks>", "W-T-L>", "Cost>"), rows))


def _show_steps(result: Comparison) -> None:
    for ballot in result.reviews:
        say(f"\nThe reviewer, with this run as {ballot.shown_as} against {ballot.against}", "bold")
        for criterion, reason in ballot.reasons.items():
            say(f"{criterion.replace('_', ' ').capitalize()}: {reason}")
    for step in result.steps:
        say(f"\n{step.kind.capitalize()}", "bold")
        say(step.text.rstrip(), "dim" if step.kind == "output" else "")
    if result.next_cursor:
        say(f"\nMore steps: --cursor {result.next_cursor}")


def _show_simulated_user(result: ReplayComparison) -> None:
    if result.simulator_usd is not None:
        say(f"The simulated user cost {dollars(result.simulator_usd)}, which these figures leave out.")
    if counts := [f"{each.label} {each.corrections}" for each in result.models if each.corrections is not None]:
        say(f"Corrections needed: {', '.join(counts)}.")


def _show_sent_prompts(run: RunResult) -> None:
    if run.prompts:
        rows = ((_shortened(each.original or "(Its question was answered.)"), _sent(each)) for each in run.prompts)
        console.print(table(("You typed~", "It was sent~"), rows))


def _sent(prompt: SentPrompt) -> str:
    text = "(As typed.)" if prompt.sent == prompt.original else _shortened(prompt.sent or "")
    return "\n".join(filter(None, (text, prompt.note and f"({prompt.note})")))


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_PROMPT else f"{text[:LONGEST_PROMPT]}…"
