"""The commands about the program itself: open, doctor, prices, delete, clean, quit and mcp."""

import os
import subprocess
import sys

from rich.filesize import decimal

from thread_replay.api.page import Link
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


def show_link(result: Link) -> None:
    say(result.url)
    say("The link works once, on this machine. `thread-replay --help` lists the commands.", "dim")
    if has_display():
        open_browser(result.url)


def open_browser(url: str) -> None:
    """Open a link from a separate process: `webbrowser` waits for some browsers, and they write to our terminal."""
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", "webbrowser", url]
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def has_display() -> bool:
    """Whether a graphical browser can open. `webbrowser` would else start a text one, which cannot show the page."""
    if "BROWSER" in os.environ:
        return bool(os.environ["BROWSER"])
    on_a_mac = sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ
    return on_a_mac or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))
