"""doctor, prices, delete, clean, quit and mcp."""

from rich.filesize import decimal

from thread_replay.api.upkeep import CLEAN, DELETE, DOCTOR, PRICES, QUIT, Diagnosis, Prices, Reclaimed
from thread_replay.cli.output import console, plain, say, state, table
from thread_replay.cli.verbs import app, refusals, verb
from thread_replay.client import Client
from thread_replay.records.usage import dollars


@verb(DOCTOR, succeeded=lambda result: result.ok)
def show_diagnosis(result: Diagnosis) -> None:
    rows = (
        (
            check.name,
            state(check.level),
            plain(check.message).append(plain(check.remedy and f"\n{check.remedy}", "bold")),
        )
        for check in result.checks
    )
    console.print(table(("Check", "", "Finding~"), rows))


@verb(PRICES)
def show_prices(result: Prices) -> None:
    rows = (
        (model, *map(dollars, (price.input, price.cache_read, price.output) if price else (None,) * 3))
        for model, price in result.prices.items()
    )
    console.print(table(("Per million tokens", "Input>", "Cached>", "Output>"), rows))
    say(f"\nRefreshed on {result.refreshed_at:%Y-%m-%d}." if result.refreshed_at else "\nFrom the built-in table.")
    say(result.next_step)


@verb(CLEAN)
@verb(DELETE, "batch")
def show_reclaimed(result: Reclaimed) -> None:
    say(f"Freed {decimal(result.freed_bytes)}. {result.next_step}")


@app.command("quit", help=QUIT.description)
def quit_controller() -> None:
    with refusals():
        say("The controller has ended." if Client.from_environment().quit() else "No controller was running.")


@app.command()
def mcp() -> None:
    """Serve the tools over stdio, as the plugin does."""
    from thread_replay.mcp_server import serve

    serve()
