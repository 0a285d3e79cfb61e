"""One running batch in the queue: which of its runs may start, and when it must end."""

import logging
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

import anyio
from anyio import to_thread

from thread_replay.agents.protocol import Allowance, Overage
from thread_replay.engine import budget
from thread_replay.engine.context import BatchContext
from thread_replay.engine.job import AccountNews, Job
from thread_replay.engine.limits import claim_of, dearest_price
from thread_replay.engine.states import Progress, move
from thread_replay.errors import FailureKind, RunFailed
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import BatchState, Run, RunState
from thread_replay.records.usage import dollars
from thread_replay.storage.batch import Batch

CONCURRENCY = 8
_CAPPED = "Stopped at the cap."
_NOT_NEEDED = "Not needed: the batch had its answer without it."
_TURNED_AWAY: dict[FailureKind, tuple[str, str]] = {  # the cause, and the remedy
    "login": ("the provider rejected the login", "Log in again, then retry the batch."),
    "quota": ("the account's quota is used up", "Retry the batch when it resets."),
    "unavailable": ("the provider refused the model to this account", "Choose another model, or another login."),
}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """A mode's answer to "what is still worth running?". Pending runs that it does not name wait."""

    start: Collection[str] = ()
    """The runs that may start now. They start in the plan's order, each once its `after` runs have ended."""
    unneeded: Mapping[str, str] = field(default_factory=dict)
    """The runs that will never be needed, each with the reason."""


@dataclass(frozen=True)
class Hooks:
    """All that the engine knows of a mode."""

    perform: Callable[[Job], Awaitable[None]]
    finish: Callable[[Batch], Awaitable[BatchState]]
    """Called when no run is open, also after a crash, while the work folder exists. Returns the batch's last state."""
    write_reports: Callable[[Batch], Awaitable[None]]
    select: Callable[[Batch], Selection] | None = None
    """Called in a worker thread when the batch begins and after runs end. Without it, every run is made."""


class BatchScheduler:
    def __init__(self, context: BatchContext, hooks: Hooks) -> None:
        self.context = context
        self.batch = context.batch
        self.hooks = hooks
        self.jobs: dict[str, Job] = {}
        self.waiting = {spec.id: spec for spec in self.batch.plan.own_runs}
        self.unsaved: list[Run] = []
        """Ended runs that are saved when the batch ends. Saving a thousand at once would delay stopping the others."""
        self.closed = False
        self.finishing = anyio.Event()
        self.end_state: BatchState | None = None
        self.outdated = True
        """Runs have ended since the mode was last asked what is worth running."""
        self.asking = False
        self._selected: dict[str, RunSpec] = {}

    @property
    def is_over(self) -> bool:
        return not self.jobs and not self.waiting and (self.closed or not self.batch.plan.open_ended)

    @property
    def awaits_selection(self) -> bool:
        """True while the mode has yet to answer for the latest results. No run starts meanwhile."""
        return bool(self.hooks.select and self.waiting and (self.outdated or self.asking))

    async def select(self) -> None:
        """Ask the mode what is still worth running, and follow its answer."""
        assert self.hooks.select
        self.outdated = False
        view = self.batch.with_record(self.batch.record)  # in which no run ends while the mode reads it
        view.runs = self.batch.runs | {name: job.run.model_copy() for name, job in self.jobs.items()}
        try:
            selection = await to_thread.run_sync(self.hooks.select, view)
        except Exception as error:
            log.error("Selecting the runs of batch %s failed", self.batch.id, exc_info=error)
            problem = f"The next runs could not be chosen: {error}.{self.batch.retry_hint}"
            self.close("partial", problem, "the next runs could not be chosen", paid_only=False)
        else:
            self._follow(selection)

    def _follow(self, selection: Selection) -> None:
        for run_id, why in selection.unneeded.items():
            self._withdraw_unneeded(run_id, why)
        allowed, self._selected = set(selection.start), {}
        for spec in self.waiting.values():
            if spec.id in allowed and all(run in self._selected or run not in self.waiting for run in spec.after):
                self._selected[spec.id] = spec
        if not (self.jobs or self._selected or self.outdated):
            for run_id in list(self.waiting):
                self._withdraw_unneeded(run_id, _NOT_NEEDED)

    def _in_line(self) -> Iterable[RunSpec]:
        """The waiting runs that may start. Only they have money set aside for them."""
        if not self.hooks.select:
            return self.waiting.values()
        return (spec for spec in self._selected.values() if spec.id in self.waiting)

    def next_run(self) -> RunSpec | None:
        """The first run that is ready and fits. Paid runs keep their order, so a capped batch holds whole tasks."""
        if self.awaits_selection:
            return None
        paid = [job.spec for job in self.jobs.values() if job.spec.model]
        held_up = bool(self._paused())
        reserved = 0.0  # for earlier runs that are not ready yet, such as a task's reviews
        for spec in self._in_line():
            if held_up and spec.model:
                continue
            if not all(self.batch.runs[other].ended for other in spec.after):
                reserved += spec.estimate_usd
                continue
            if not spec.model:
                return spec
            expected = sum(map(self._unspent, (spec, *paid))) + reserved
            if budget.fits(expected, self.batch.left_usd) and self.limit_for(spec):
                return spec
            if not paid and not reserved:
                self._close_on_cap(f"The next run is estimated at {dollars(expected)}, which does not fit under")
                return self.next_run()
            held_up = True
        return None

    def limit_for(self, spec: RunSpec) -> float | None:
        """What a paid run could be given to spend now, leaving a fair share to those that would go beside it."""
        batch, dearest, active = self.batch, self.batch.dearest_usd, self._active()
        # In a team, any worker may be woken at any time.
        later = batch.specs.values() if batch.plan.open_ended else self._in_line()
        others = chain((job.spec for job in self._paused()), (each for each in later if each.id not in self.jobs))
        following = islice(
            (each for each in others if each.model and each.id != spec.id), CONCURRENCY - len(active) - 1
        )
        claims = [claim_of(batch, each, dearest) for each in following]
        return budget.limit_for(claim_of(batch, spec, dearest), claims, self._claims(active), batch.left_usd)

    def resume_paused(self) -> None:
        """Give new limits to the runs that have reached theirs. They come before any new run."""
        for job in self._paused():
            if usd := self.limit_for(job.spec):
                job.limit.grant(usd)
            elif self._active():
                job.show("Waiting for its turn under the cap")
            else:
                self._close_on_cap("Spend reached")
                job.stop(_CAPPED)

    def enforce_cap(self, charge_usd: float) -> None:
        """Keep the limits within the money left. Should an agent go on past the cap in spite of its limit, stop all."""
        active, left = self._active(), self.batch.left_usd
        for job, usd in zip(active, budget.trimmed(self._claims(active), left), strict=True):
            job.limit.grant(usd)
        if left + charge_usd <= 0:
            self._close_on_cap("Spend reached")
            for job in active:
                job.stop(_CAPPED)

    def enforce_account_limit(self, spec: RunSpec, news: AccountNews) -> None:
        """Withdraw the waiting runs that draw on a limit which this run has met. Active runs go on while they can."""
        if not spec.model:
            return
        if isinstance(news, Overage):
            self.batch.report(f"{spec.model.model} is billed as extra usage, not to the allowance. The cap holds.")
            return
        share = self.batch.plan.allowance_share
        end_state: BatchState
        if isinstance(news, RunFailed) and news.kind in _TURNED_AWAY:
            because, remedy = _TURNED_AWAY[news.kind]
            end_state, problem = "partial", f"On {spec.model.model}, {because}. {remedy} ({news})"
        elif isinstance(news, Allowance) and news.used >= share:
            used = f"{news.used:.0%} of the subscription's allowance is used, and no run on it starts past {share:.0%}."
            end_state, because = "capped", "the allowance ran low"
            problem = f"{used} Retry when it resets, or raise `allowance_share`."
        else:
            return
        models = {model for each in self.waiting.values() for model in each.models}
        barred = {model for model in models if self._draws_on(model, spec.model, news)}
        if not barred and isinstance(news, Allowance):
            return
        self.batch.report(problem)
        for each in [each for each in self.waiting.values() if not barred.isdisjoint(each.models)]:
            self.withdraw(each.id, "skipped", f"Not started: {because}.")
        if barred == models:
            self.close(end_state, None, because)

    def _draws_on(self, model: ModelChoice, met_by: ModelChoice, news: Allowance | RunFailed) -> bool:
        """True if `model` is subject to the limit that a run on `met_by` has met."""
        if model.agent != met_by.agent:
            return False
        if news.family:
            return news.family in (model.name, *re.split(r"\W", model.name))
        if isinstance(news, RunFailed) and (news.kind == "login" or model.name == met_by.name):
            return True
        accounts = (account for account in self.batch.plan.accounts if account.agent == model.agent)
        return all(account.shares_allowance(model.name) for account in accounts)

    def close(self, end_state: BatchState, problem: str | None, because: str, *, paid_only: bool = True) -> None:
        """Start no more runs. Those that call no model may go on, so that finished results still get their tests."""
        self.closed = True
        if self.end_state is None:
            self.end_state = end_state
            if problem:
                self.batch.report(problem)
        for spec in [spec for spec in self.waiting.values() if spec.model or not paid_only]:
            self.withdraw(spec.id, "skipped", f"Not started: {because}.")

    def abort(self, end_state: BatchState, problem: str | None, because: str) -> None:
        self.close(end_state, problem, because, paid_only=False)
        for job in self.jobs.values():
            job.stop(f"Stopped: {because}.")

    def withdraw(self, run_id: str, state: RunState, why: str) -> None:
        del self.waiting[run_id]
        self.outdated = True
        move(self.batch.runs[run_id], Progress(state, why))
        self.unsaved.append(self.batch.runs[run_id])
        self.batch.announce()

    def _active(self) -> list[Job]:
        """The runs that hold a limit."""
        return [job for job in self.jobs.values() if job.spec.model and not job.limit.paused]

    def _paused(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.limit.paused and not job.scope.cancel_called]

    def _claims(self, jobs: list[Job]) -> list[budget.Claim]:
        dearest = self.batch.dearest_usd
        return [claim_of(self.batch, job.spec, dearest)._replace(limit_usd=job.limit.left_usd()) for job in jobs]

    def _unspent(self, spec: RunSpec) -> float:
        return max(spec.estimate_usd - self.batch.runs[spec.id].charged_usd, 0)

    def _withdraw_unneeded(self, run_id: str, why: str) -> None:
        """Skip a run that has not started, and without which the batch is still complete."""
        if run_id in self.waiting:
            self.batch.runs[run_id].unneeded = True
            self.withdraw(run_id, "skipped", why)

    def _close_on_cap(self, what: str) -> None:
        problem = f"{what} the cap of {dollars(self.batch.plan.cap_usd)}.{self.batch.retry_hint}"
        self.close("capped", problem, "the cap was reached")


def runs_at_once(plan: Plan) -> int:
    """How many of its paid runs a plan's cap lets start together."""
    paid = [(spec, dearest_price(plan, spec)) for spec in plan.own_runs if spec.model]
    first = [(spec, price) for spec, price in paid if not spec.after] or paid
    claims = [budget.claim(spec.estimate_usd, 0, price, 0) for spec, price in first[:CONCURRENCY]]
    return max(budget.side_by_side(claims, plan.cap_usd), 1) if claims else CONCURRENCY
