"""Charge a run for what its agent reports."""

from collections.abc import Callable
from dataclasses import dataclass

from thread_replay.agents.protocol import Event, Lost, Prompted, Used
from thread_replay.costs import budget
from thread_replay.records.runs import Run
from thread_replay.records.usage import Price


@dataclass
class Meter:
    run: Run
    estimate_usd: float
    price: Price | None = None
    spending: bool = False
    """Whether the budget holds money back for this run."""
    on_charge: Callable[[], None] = lambda: None

    @property
    def active(self) -> budget.Active:
        return budget.Active(self.run.spend, self.estimate_usd)

    def count(self, event: Event) -> None:
        match event:
            case Prompted():
                self.run.unsettled = True
            case Used(tokens):
                assert self.price, "only a run with a model makes requests"
                self.run.spend = budget.after_request(self.active, tokens, self.price)
                self.on_charge()
            case Lost():
                self.run.spend = budget.after_loss(self.active)
                self.on_charge()

    def settle(self, *, cut_short: bool) -> None:
        """Make the final charge of a conversation."""
        if self.run.unsettled:
            self.run.spend = budget.settled(self.active, cut_short=cut_short)
        self.run.unsettled = self.spending = False
        self.on_charge()
