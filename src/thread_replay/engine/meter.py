"""Charge a run for what its agent reports."""

from collections.abc import Callable
from dataclasses import dataclass

from thread_replay.agents.protocol import Event, Lost, Prompted, Used
from thread_replay.engine import budget
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.usage import Spend
from thread_replay.storage.batch import Batch


@dataclass
class Meter:
    batch: Batch
    spec: RunSpec
    run: Run
    on_charge: Callable[[float], None] = lambda usd: None

    @property
    def conversation(self) -> budget.Conversation:
        return budget.Conversation(self.run.spend, self.spec.estimate.usd, self.batch.dearest_usd)

    def count(self, event: Event) -> None:
        match event:
            case Prompted():
                self.run.unsettled = True
            case Used(tokens):
                assert self.spec.model, "only a run with a model makes requests"
                price = self.batch.plan.prices[self.spec.model.model]
                self._charge(budget.after_request(self.conversation, tokens, price))
            case Lost():
                self._charge(budget.after_loss(self.conversation))

    def settle(self, *, cut_short: bool) -> None:
        """Make the final charge of a conversation."""
        if self.run.unsettled:
            self.run.unsettled = False
            self._charge(budget.final_charge(self.conversation, cut_short=cut_short))

    def _charge(self, spend: Spend) -> None:
        added, self.run.spend = spend.charged_usd - self.run.spend.charged_usd, spend
        if added:
            self.on_charge(added)
