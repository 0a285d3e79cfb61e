"""What the commands print that act on a batch's results: apply, recreate, export, import, vote and adopt."""

import shlex
from pathlib import Path

from thread_replay.api.adoption import Adoption
from thread_replay.api.exports import Exported
from thread_replay.api.harbor import HarborFolder, Imported
from thread_replay.api.results import Applied, Recreated
from thread_replay.api.votes import Voting
from thread_replay.cli.output import say
from thread_replay.records.usage import dollars

LISTED_FILES = 20


def show_applied(result: Applied) -> None:
    say(f"{result.repo} has a new branch, {result.branch}, at {result.commit[:12]}: {', '.join(result.files)}.")
    say(result.next_step)


def show_recreated(result: Recreated) -> None:
    say(f"Recreated in {result.folder}. {result.next_step}")


def show_export(result: Exported) -> None:
    if result.harbor:
        _show_harbor_folder(result.path, result.harbor)
    else:
        say(result.text.rstrip() if result.text else result.path)


def _show_harbor_folder(path: Path, folder: HarborFolder) -> None:
    say(f"Wrote {path}. Tasks: {folder.tasks:,}. Trials: {folder.trials:,}.")
    say("It holds your code and prompts, and the historical results. Read it before you pass it on.")
    for what, files in (("Left out", folder.left_out), ("Masked in part", folder.masked)):
        if files:
            more = f" and {len(files) - LISTED_FILES} more" if len(files) > LISTED_FILES else ""
            say(f"{what}, as possible secrets: {', '.join(files[:LISTED_FILES])}{more}")
    for caveat in folder.caveats:
        say(caveat, "yellow")
    say(f"\nEstimate: {dollars(folder.estimate_usd)} for the models, without the machines.")
    say("Thread Replay's cap does not reach Harbor. Use a provider key with a spending limit.", "bold")
    budgets = ", ".join(f"{dollars(usd)} for {label}" for label, usd in folder.budgets_usd.items())
    say(f"Each turn of a trial has a timeout, and a rough budget of the agent's own: {budgets}.")
    say(f"\nRun:  {folder.command}")
    say(f"Then: thread-replay import {shlex.quote(str(folder.job_folder))}")


def show_imported(result: Imported) -> None:
    how = "was imported before, as" if result.already_imported else "is now"
    counts = ", ".join(f"{count:,} {state}" for state, count in result.counts.items())
    say(f"The job {how} batch {result.batch} ({result.state}): {counts}.")
    gaps = f" Trials whose cost is not fully known: {result.unpriced_trials:,}." if result.unpriced_trials else ""
    say(f"Spent on Harbor, and not charged to a cap: {dollars(result.imported_usd)}.{gaps}")
    say(result.next_step)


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
