"""What every mode needs to make a plan: validated models, prices, history and the cap."""

import difflib
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from thread_replay.agents.registry import AGENTS
from thread_replay.api.previews import PlanRequest
from thread_replay.engine.estimates import default_cap, scaled_seconds
from thread_replay.engine.prices import PriceBook, how_to_price
from thread_replay.errors import Refusal
from thread_replay.history.catalog import Catalog
from thread_replay.records.agents import HOST_AGENT, AgentName, agent_and_name, likely_agent
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentInfo, ModelChoice, OfferedModel
from thread_replay.records.notices import Notice
from thread_replay.records.plans import Briefing, Plan, RunSpec
from thread_replay.records.tasks import Task
from thread_replay.records.usage import Price, Rate, dollars
from thread_replay.settings import Settings
from thread_replay.storage.store import Store

MOST_RUNS = 10_000
LONGEST_PROMPT = 1_000_000  # Codex takes little more


@dataclass
class Planner:
    caller: Caller
    settings: Settings
    prices: PriceBook
    rates: Mapping[str, Rate]
    catalog: Catalog
    store: Store
    report: Callable[[str], None] = lambda doing: None
    """Says what a long plan is busy with."""
    previewed: Plan | None = None
    """The plan that a start is checking."""
    began: float = field(default_factory=time.monotonic)
    _agents: dict[AgentName, AgentInfo] = field(default_factory=dict)

    async def agent(self, name: AgentName) -> AgentInfo:
        """An agent's version, account and models. It is asked once, and refused if it has no login."""
        if name not in self._agents:
            info = await AGENTS[name].describe(self.caller)
            if info.account.login == "none":
                why = f", whose key {key} is not set" if (key := info.account.missing_key) else ""
                cause = f"{AGENTS[name].title} has no login for {info.account.provider}{why}."
                raise Refusal(cause, f"Run `{AGENTS[name].login_command}`, or set the provider's key, and try again.")
            self._agents[name] = info
        return self._agents[name]

    async def choose(self, typed: str) -> ModelChoice:
        """The model that `[AGENT:]NAME[@EFFORT]` names. Refuse an unknown one, which an agent would just send on."""
        agent, text = agent_and_name(typed.strip().lower())
        name, _, effort = text.partition("@")
        models = (await self.agent(agent)).models
        offered = {each.lower(): model for model in models for each in (model.name, *model.aliases)}
        if name not in offered:
            close = difflib.get_close_matches(name, offered, n=1)
            hint = f"Did you mean {close[0]}? " if close else ""
            if (other := likely_agent(name)) not in (agent, HOST_AGENT):
                hint = f"For {AGENTS[other].title}, write {other}:{name}. "
            raise Refusal(f"Unknown model {typed!r}.", f"{hint}{AGENTS[agent].title} offers: {', '.join(offered)}.")
        model = offered[name]
        if reason := model.refused_efforts.get(effort):
            cause = f"The effort {effort!r} cannot be run: {reason}."
            raise Refusal(cause, f"Choose from: {', '.join(model.efforts)}.")
        if effort and effort not in model.efforts:
            raise Refusal(f"{model.name} has no effort {effort!r}.", f"Choose from: {', '.join(model.efforts)}.")
        choice = ModelChoice(agent=agent, name=model.name, effort=effort or model.default_effort)
        self.price(choice)
        return choice

    async def efforts(self, model: ModelChoice) -> list[str]:
        """The efforts that a chosen model has, lowest first."""
        return next(each.efforts for each in (await self.agent(model.agent)).models if each.name == model.name)

    async def default_model(self) -> OfferedModel:
        """Codex's default model or, if that has no price, the first that has."""
        offered = (await self.agent(HOST_AGENT)).models
        if not offered:
            raise Refusal("Codex lists no models.", "Upgrade Codex.")
        return min(offered, key=lambda model: (self.prices.get(model.name) is None, not model.is_default))

    def price(self, model: ModelChoice) -> Price:
        price = self.prices.get(model.name)
        if price is None:
            cause = f"The model {model.model} has no known price, so no cap could hold it."
            raise Refusal(cause, how_to_price(model.name, self.caller.config_file))
        return price

    def plan(self, mode: str, title: str, request: PlanRequest, tasks: list[Task], runs: list[RunSpec]) -> Plan:
        """Make a plan of these estimated runs, with their prices, accounts, time limits and cap."""
        refuse_too_many(len(runs))
        for task in tasks:
            if (longest := max((len(prompt.text) for prompt in task.prompts), default=0)) > LONGEST_PROMPT:
                cause = f"A prompt of {task.id} has {longest:,} characters; the limit is {LONGEST_PROMPT:,}."
                raise Refusal(cause, "Shorten it, or put the long part in a file.")
        models = [model for spec in runs for model in spec.models]
        estimate = sum(spec.estimate_usd for spec in runs)
        if request.cap_usd is None and any(s.estimate.basis == "default" and s.role == "work" for s in runs):
            cause = f"Some runs have no usage to estimate from, so {dollars(estimate)} is only a default."
            raise Refusal(cause, "The user must choose a cap (`cap_usd`).")
        return Plan(
            mode=mode,
            title=title,
            tasks=tasks,
            runs=runs,
            prices={model.model: self.price(model) for model in models},
            accounts=[info.account for name, info in self._agents.items() if any(m.agent == name for m in models)],
            cap_usd=request.cap_usd or default_cap(estimate),
            run_seconds=self.settings.run_minutes * 60,
            task_seconds=self._longer_limits(tasks),
            allowance_share=self.settings.allowance_share,
            briefing=Briefing(
                caveats=[Notice(code="missing_path", text=text) for text in self.settings.missing_paths(self.caller)]
            ),
        )

    def _longer_limits(self, tasks: list[Task]) -> dict[str, float]:
        """The time limits of the tasks that need more than the default. One that the user has set holds for all."""
        if "run_minutes" in self.settings.model_fields_set:
            return {}
        least = self.settings.run_minutes
        return {task.id: seconds for task in tasks if (seconds := scaled_seconds(task, least)) > least * 60}


def refuse_too_many(runs: int) -> None:
    if runs > MOST_RUNS:
        raise Refusal(f"That makes {runs:,} runs; the limit is {MOST_RUNS:,}.", "Split it into batches.")


def refuse_repeats(names: Sequence[str], noun: str) -> None:
    if repeated := next((name for name, count in Counter(names).items() if count > 1), None):
        raise Refusal(f"The {noun} {repeated} is repeated.", f"Name each {noun} once.")
