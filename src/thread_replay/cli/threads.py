"""What threads, inspect and models print."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from thread_replay.api.threads import Chunk, Inspection, Models, Threads
from thread_replay.cli.output import console, cost, say, short_id, state, table
from thread_replay.records.usage import dollars


def show_threads(result: Threads) -> None:
    if not result.threads:
        say(result.sample.summary if result.sample else result.next_step)
        _show_problems(result)
        return
    rows = (
        (
            short_id(thread.id),
            thread.source,
            f"{thread.started_at.astimezone():%Y-%m-%d}" if thread.started_at else "",
            thread.turns,
            cost(thread.cost_usd, thread.cost_basis),
            f"{Path(thread.repo).name}: {thread.title}" if thread.repo else thread.title,
        )
        for thread in result.threads
    )
    console.print(table(("Thread", "Source", "Started", "Turns>", "Cost>", "Title~"), rows))
    more = f" More: --cursor {shlex.quote(result.next_cursor)}" if result.next_cursor else ""
    say(f"\n{len(result.threads)} of {result.total}{' so far; still indexing' if result.indexing else ''}.{more}")
    _show_problems(result)
    if result.sample:
        say(result.sample.summary, "bold")
    chosen = shlex.join(map(short_id, result.sample.threads)) if result.sample else "THREAD..."
    say(f"Next: thread-replay preview {chosen} --model MODEL --model MODEL", "dim")


def _show_problems(result: Threads) -> None:
    for notice in result.notices:
        say(notice.text, "dim")
    if problems := result.problems:
        say(f"{len(problems)} transcript problem(s), such as: {problems[0]}", "yellow")


def show_inspection(result: Inspection) -> None:
    preparation = result.preparation
    rows: list[tuple[str, object]] = [
        ("Repository", result.repo),
        ("Models", ", ".join(result.tokens) or "unknown"),
        *((f"Prompt {number}", prompt) for number, prompt in enumerate(result.prompts, 1)),
    ]
    if preparation.command:
        rows.append(("Setup", preparation.command))
    if preparation.included_files:
        rows.append(("Included", ", ".join(preparation.included_files)))
    rows += _task_rows(result)
    console.print(table((result.source, f"{result.id}~"), rows))
    for chunk in result.chunks:
        say("")
        console.print(table((chunk.id, f"{chunk.title}~"), _task_rows(chunk)))


def _task_rows(result: Inspection | Chunk) -> Iterator[tuple[str, object]]:
    baseline, reference = result.baseline, result.reference
    yield "Baseline", f"{baseline.commit or 'an empty folder'} ({baseline.basis})" if baseline else "unknown"
    if reference:
        nothing = "its last reply" if reference.basis == "reply" else "no patch"
        yield "Reference", f"{', '.join(reference.files) or nothing} ({reference.basis})"
        if reference.patch_path:
            yield "Patch", reference.patch_path
        yield "Cost", f"{cost(reference.cost_usd, reference.cost_basis)} ({reference.cost_basis})"
    yield "Readiness", state(result.readiness)
    for level in ("blocked", "caveat", "ok"):
        yield from ((level.capitalize(), f"{c.message} {c.remedy}") for c in result.checks if c.level == level)


def show_models(result: Models) -> None:
    rows = (
        (
            model.model,
            dollars(model.input_usd_per_million),
            dollars(model.output_usd_per_million),
            " ".join(f"[{effort}]" if effort == model.default_effort else effort for effort in model.efforts),
        )
        for model in result.models
    )
    console.print(table(("Model", "In /M>", "Out /M>", "Efforts [default]~"), rows))
    for account in result.accounts:
        say(f"{account.agent}: {account.provider}, login: {account.login}", "dim")
