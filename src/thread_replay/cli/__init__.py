"""The command line.

Most commands are one row below: `verbs` makes the options from an operation's request, calls the controller through the
`Client`, and hands the result to the function that prints it. `decide`, `demo` and `watch` make several calls, and are
written by hand. All printing goes through `output`.
"""

from typing import Annotated

import typer

from thread_replay import __version__, api
from thread_replay.cli import batches, comparisons, decide, demo, previews, results, reviews, team, threads, upkeep
from thread_replay.cli.verbs import add_verb

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def _main(context: typer.Context, version: Annotated[bool, typer.Option("--version")] = False) -> None:
    """Replay your past Claude Code and Codex threads on other models, and compare cost and quality.

    With no command, this opens the page.
    """
    if context.invoked_subcommand is None and version:
        print(__version__)
    elif context.invoked_subcommand is None:
        app(["open"], prog_name=context.info_name)


app.command("decide")(decide.decide)
add_verb(app, api.page.OPEN, upkeep.show_link, "batch")
add_verb(app, api.threads.THREADS, threads.show_threads, "query")
add_verb(app, api.threads.INSPECT, threads.show_inspection, "thread")
add_verb(app, api.threads.MODELS, threads.show_models)
add_verb(app, api.previews.PREVIEW, previews.show_preview, "threads", details=previews.show_details)
add_verb(app, api.rehearsals.REHEARSE, batches.show_rehearsing, "key")
add_verb(app, api.batches.START, batches.show_start, "key")
add_verb(app, api.batches.STATUS, batches.show_status, "batch")
add_verb(app, api.batches.STOP, batches.show_status, "batch")
add_verb(app, api.batches.BATCHES, batches.show_batches)
add_verb(app, api.comparisons.COMPARE, comparisons.show_comparison, "batch")
add_verb(app, api.exports.EXPORT, results.show_export, "batch")
add_verb(app, api.votes.BLIND_PAIR, results.show_voting, "batch")
add_verb(app, api.votes.VOTE, results.show_voting, "pair", "winner")
add_verb(app, api.adoption.ADOPT, results.show_adoption, "batch")
add_verb(app, api.harbor.IMPORT, results.show_imported, "job_folder")
add_verb(app, api.results.APPLY, results.show_applied, "run", "branch")
add_verb(app, api.results.RECREATE, results.show_recreated, "run", "folder")
add_verb(app, api.reviews.REVIEW_PREVIEW, previews.show_preview, "changes", details=previews.show_details)
add_verb(app, api.reviews.REVIEW_PROFILE, reviews.show_profile)
add_verb(app, api.team.TEAM_PREVIEW, previews.show_details)
add_verb(app, api.team.TEAM_SEND, team.show_sent, "worker", "message")
add_verb(app, api.team.TEAM_REPLACE, team.show_replaced, "worker")
add_verb(app, api.team.TEAM_MERGE, team.show_merged, "worker", succeeded=lambda result: result.merged)
add_verb(app, api.upkeep.DOCTOR, upkeep.show_diagnosis, succeeded=lambda result: result.ok)
add_verb(app, api.upkeep.PRICES, upkeep.show_prices)
add_verb(app, api.upkeep.DELETE, upkeep.show_reclaimed, "batch")
add_verb(app, api.upkeep.CLEAN, upkeep.show_reclaimed)
app.command("watch")(batches.watch)
app.command("demo")(demo.demo)
app.command("quit", help=api.upkeep.QUIT.description)(upkeep.quit_controller)
app.command("mcp")(upkeep.mcp)
