"""A run's money: the meter that charges it, and its share of the cap, which the scheduler grants."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import anyio

from thread_replay.agents.protocol import Event, Lost, Prompted, Used
from thread_replay.engine import budget
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.usage import Price, Spend
from thread_replay.storage.batch import Batch
from thread_replay.workspace.ticks import ticking

TICK_SECONDS = 0.5
STALL_SECONDS = 2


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

    def final_charge(self, *, cut_short: bool) -> None:
        if self.run.unsettled:
            self.run.unsettled = False
            self._charge(budget.final_charge(self.conversation, cut_short=cut_short))

    def _charge(self, spend: Spend) -> None:
        added, self.run.spend = spend.charged_usd - self.run.spend.charged_usd, spend
        if added:
            self.on_charge(added)


class RunLimit:
    """The money and time that a run has. Agents see it as `agents.protocol.Limit`."""

    def __init__(self, batch: Batch, spec: RunSpec, on_pause: Callable[[], None]) -> None:
        self._batch, self._run, self._on_pause = batch, batch.runs[spec.id], on_pause
        self._ceiling_usd = 0.0
        self._granted = anyio.Event()
        self.paused = False
        """The agent has no request in flight, and waits for a new limit."""
        self.paused_seconds = 0.0
        self.time_limits: list[anyio.CancelScope] = []
        """The deadlines of its open conversations. They stand still during a pause, which is not the model's doing."""

    def price_of(self, model: ModelChoice) -> Price:
        return self._batch.plan.prices[model.model]

    def left_usd(self) -> float:
        return max(self._ceiling_usd - self._run.charged_usd, 0)

    def clock(self) -> float:
        """Seconds on a clock that stands still while the run is paused, and while the machine sleeps."""
        return time.monotonic() - self.paused_seconds

    def grant(self, usd: float) -> None:
        self._ceiling_usd, self.paused = self._run.charged_usd + usd, False
        self._granted.set()

    async def renew(self) -> None:
        with self.clocks_stopped():
            self._ceiling_usd, self.paused, self._granted = 0, True, anyio.Event()
            self._on_pause()
            await self._granted.wait()

    @contextmanager
    def clocks_stopped(self) -> Iterator[None]:
        """Keep the time inside the block off the clocks of the conversations that are under way."""
        began, paused_before = time.monotonic(), self.paused_seconds
        deadlines = {scope: scope.deadline for scope in self.time_limits}
        for scope in deadlines:
            scope.deadline = math.inf
        try:
            yield
        finally:
            waited = time.monotonic() - began
            self.paused_seconds = paused_before + waited  # not added to, as the block may have paused too
            for scope, deadline in deadlines.items():
                scope.deadline = deadline + waited

    def stalls_uncounted(self) -> AbstractContextManager[None]:
        """Keep the time for which the controller is suspended off the run's clock, since its agent waits too."""

        def discount(late: float) -> None:
            if late > STALL_SECONDS:
                self.paused_seconds += late
                for scope in self.time_limits:
                    scope.deadline += late

        return ticking(TICK_SECONDS, discount)


def claim_of(batch: Batch, spec: RunSpec, dearest_usd: float) -> budget.Claim:
    charged = batch.runs[spec.id].charged_usd
    return budget.claim(spec.estimate_usd, charged, dearest_price(batch.plan, spec), dearest_usd)


def dearest_price(plan: Plan, spec: RunSpec) -> Price:
    """The price of the dearest model that a run calls."""
    return max((plan.prices[model.model] for model in spec.models), key=lambda price: price.input)
