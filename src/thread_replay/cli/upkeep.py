"""doctor, prices, delete, clean, quit and mcp."""

from rich.filesize import decimal

from thread_replay.api.upkeep import Diagnosis, Prices, Reclaimed
from thread_replay.cli.output import console, plain, say, state, table
from thread_replay.cli.verbs import refusals
from thread_replay.client import Client
from thread_replay.records.usage import dollars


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


def show_prices(result: Prices) -> None:
    rows = (
        (model, *map(dollars, (price.input, price.cache_read, price.output) if price else (None,) * 3))
        for model, price in result.prices.items()
    )
    console.print(table(("Per million tokens", "Input>", "Cached>", "Output>"), rows))
    say(f"\nRefreshed on {result.refreshed_at:%Y-%m-%d}." if result.refreshed_at else "\nFrom the built-in table.")
    say(result.next_step)


def show_reclaimed(result: Reclaimed) -> None:
    say(f"Freed {decimal(result.freed_bytes)}. {result.next_step}")


def quit_controller() -> None:
    with refusals():
        say("The controller has ended." if Client.from_environment().quit() else "No controller was running.")


def mcp() -> None:
    """Serve the tools over stdio, as the plugin does."""
    from thread_replay.mcp_server import serve

    serve()
