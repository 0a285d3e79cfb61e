"""What preview and compare print about follow-ups and time limits."""

from collections.abc import Iterator

from thread_replay.api.comparisons import ReplayComparison, RunResult
from thread_replay.api.previews import Preview
from thread_replay.cli.output import console, say, table
from thread_replay.records.follow_ups import SentPrompt
from thread_replay.records.usage import dollars

LONGEST_SHOWN = 300


def follow_up_lines(result: Preview) -> Iterator[str]:
    if advice := result.follow_ups:
        prices = ", ".join(f"{mode} {dollars(usd)}" for mode, usd in advice.estimates_usd.items())
        yield f"Follow-ups: {advice.chosen}. Proposed: {advice.proposed}. With --follow-ups, about: {prices}."


def show_simulated_user(result: ReplayComparison) -> None:
    if result.simulator_usd is not None:
        say(f"The simulated user cost {dollars(result.simulator_usd)}, which these figures leave out.")
    if counts := [f"{each.label} {each.corrections}" for each in result.models if each.corrections is not None]:
        say(f"Corrections needed: {', '.join(counts)}.")


def show_sent_prompts(run: RunResult) -> None:
    if run.prompts:
        rows = ((_shortened(each.original or "(Its question was answered.)"), _sent(each)) for each in run.prompts)
        console.print(table(("You typed~", "It was sent~"), rows))


def _sent(prompt: SentPrompt) -> str:
    text = "(As typed.)" if prompt.sent == prompt.original else _shortened(prompt.sent or "")
    return "\n".join(filter(None, (text, prompt.note and f"({prompt.note})")))


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…"
