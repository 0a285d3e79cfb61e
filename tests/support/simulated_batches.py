"""The budget rule on batches that exist only as lists of request costs."""

from dataclasses import dataclass, field

from thread_replay.engine import budget
from thread_replay.records.usage import Price

AT_ONCE = 8
LARGE_USD = 1.0
PRICE = Price(input=LARGE_USD * 1e6 / budget.LARGE_REQUEST.input, output=0)


@dataclass
class SimulatedRun:
    estimate: float
    requests: list[float]
    charged: float = 0
    limit: float = 0
    overran: bool = False


@dataclass
class SimulatedBatch:
    """Every active run always has a request in flight. Paused runs wait ahead of new ones."""

    cap: float
    waiting: list[SimulatedRun]
    active: list[SimulatedRun] = field(default_factory=list)
    bills: list[float] = field(default_factory=list)
    billed: float = 0
    dearest: float = 0
    most_at_once: int = 0
    pauses: int = 0

    def play(self, chance, *, late_stops=False):
        """With `late_stops`, a run beside others sends one more request before it pauses."""
        while self._fill():
            run = self.active.pop(chance.randrange(len(self.active)))
            self._bill(run, run.requests.pop(0))
            if run.requests and (run.limit > 0 or (late_stops and self.active and not run.overran)):
                run.overran = run.limit <= 0
                self.active.append(run)
            elif run.requests:
                self.pauses += 1
                self.waiting.insert(0, run)
            limits = budget.trimmed([self._claim(each) for each in self.active], self.cap - self.billed)
            for each, limit in zip(self.active, limits, strict=True):
                each.limit = limit
        return self

    def _fill(self):
        while self.waiting and len(self.active) < AT_ONCE:
            run, *following = (self._claim(each) for each in self.waiting[: AT_ONCE - len(self.active)])
            left, active = self.cap - self.billed, [self._claim(each) for each in self.active]
            expected = sum(max(each.estimate - each.charged, 0) for each in (self.waiting[0], *self.active))
            limit = budget.limit_for(run, following, active, left)
            if not limit or not (self.waiting[0].charged or budget.fits(expected, left)):
                break
            self.active.append(self.waiting.pop(0))
            self.active[-1].limit, self.active[-1].overran = limit, False
        self.most_at_once = max(self.most_at_once, len(self.active))
        return bool(self.active)

    def _bill(self, run, usd):
        self.bills.append(usd)
        self.billed, self.dearest = self.billed + usd, max(self.dearest, usd)
        run.charged, run.limit = run.charged + usd, max(run.limit - usd, 0)

    def _claim(self, run):
        return budget.claim(run.estimate, run.charged, PRICE, self.dearest)._replace(limit_usd=run.limit)
