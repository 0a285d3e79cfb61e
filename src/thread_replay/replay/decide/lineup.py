"""Which models a decision compares: what the person uses, and what they might use in its place."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

from thread_replay.agents.registry import AGENTS
from thread_replay.engine.estimates import DEFAULT_USAGE
from thread_replay.errors import Refusal
from thread_replay.history.spending import ModelSpend
from thread_replay.planning.planner import Planner, refuse_repeats
from thread_replay.records.agents import agent_and_name
from thread_replay.records.model_names import undated_name
from thread_replay.records.models import ModelChoice

MOST_CONTENDERS = 3
CHEAPER = 0.9
"""A model is worth trying if a middling task costs less than this share of today's price."""


@dataclass(frozen=True)
class Lineup:
    used: ModelSpend
    """The model and effort that did most of the period's spend."""
    control: ModelChoice | None
    """The same, as it can be run today. None if it cannot."""
    contenders: list[ModelChoice]
    dearer: list[str] = field(default_factory=list)
    """The contenders that cost more than what the person uses, and so are tested for being better."""

    @property
    def models(self) -> list[ModelChoice]:
        return [*self.contenders, self.control] if self.control else self.contenders


async def choose_lineup(named: list[str], used: ModelSpend, planner: Planner) -> Lineup:
    """The control, with the models that were named or else up to three cheaper ones."""
    control = await _control(used, planner)
    effort = control.effort if control else used.effort
    if named:
        chosen = [await at_effort(name, effort, planner) for name in named]
        refuse_repeats([model.label for model in chosen], "model")
        if not (contenders := [model for model in chosen if model != control]):
            raise Refusal(f"{chosen[0].label} is what you use already.", "Name another model, or a lower effort.")
        dearer = [model.label for model in contenders if await _is_dearer(model, used, control, planner)]
        return Lineup(used, control, contenders, dearer)
    if (today := task_usd(used.model, planner)) is None:
        cause = f"{used.model}, which did most of your work, has no known price, so no model is known to be cheaper."
        raise Refusal(cause, "Name the `models` to try.")
    lower = await _lower_effort(control, planner) if control else []
    cheaper = _spread(await _cheaper(today, control, effort, planner), MOST_CONTENDERS - len(lower))
    if not cheaper + lower:
        cause = f"Your login serves no model that is cheaper than {control.label if control else used.model}."
        raise Refusal(cause, "Keep it. Or name a dearer model in `models`, to see whether that is better.")
    return Lineup(used, control, cheaper + lower)


def task_usd(model: str, planner: Planner) -> float | None:
    """What a middling task costs on `[AGENT:]NAME`."""
    price = planner.prices.get(agent_and_name(model)[1])
    return sum(map(price.of_request, DEFAULT_USAGE)) if price else None


async def _control(used: ModelSpend, planner: Planner) -> ModelChoice | None:
    """What the person uses, as it can be run today. A transcript may name a dated snapshot, and lack the effort."""
    agent, name = agent_and_name(used.model)
    with suppress(Refusal):
        for offered in (await planner.agent(agent)).models:
            if undated_name(offered.name) == undated_name(name):
                effort = used.effort or AGENTS[agent].settings.effort(planner.caller)
                return await at_effort(f"{agent}:{offered.name}", effort, planner)
    return None


async def at_effort(typed: str, effort: str | None, planner: Planner) -> ModelChoice:
    """Choose a model by name. One that is named without an effort takes `effort`, if it has that."""
    if effort and "@" not in typed:
        with suppress(Refusal):
            return await planner.choose(f"{typed.strip()}@{effort}")
    return await planner.choose(typed)


async def _is_dearer(model: ModelChoice, used: ModelSpend, control: ModelChoice | None, planner: Planner) -> bool:
    if control and control.model == model.model:
        efforts = await planner.efforts(model)
        return efforts.index(model.effort) > efforts.index(control.effort)
    return (task_usd(model.model, planner) or 0) > (task_usd(used.model, planner) or math.inf)


async def _lower_effort(control: ModelChoice, planner: Planner) -> list[ModelChoice]:
    """Today's model at the next lower effort, if there is one."""
    efforts = await planner.efforts(control)
    return [control.model_copy(update={"effort": each}) for each in efforts[: efforts.index(control.effort)][-1:]]


async def _cheaper(
    today: float, control: ModelChoice | None, effort: str | None, planner: Planner
) -> list[ModelChoice]:
    """The cheaper models, cheapest first: those of today's agent, whose provider has seen the work, if it has any."""
    for agent in sorted(AGENTS, key=lambda agent: not (control and control.agent == agent)):
        by_price: dict[float, ModelChoice] = {}
        with suppress(Refusal):  # the agent is not installed, or has no login
            for offered in (await planner.agent(agent)).models:  # newest first, so the newest at each price is kept
                usd = task_usd(f"{agent}:{offered.name}", planner)
                if usd is not None and usd < CHEAPER * today:
                    by_price.setdefault(usd, await at_effort(f"{agent}:{offered.name}", effort, planner))
        if by_price:
            return [by_price[usd] for usd in sorted(by_price)]
    return []


def _spread(models: list[ModelChoice], most: int) -> list[ModelChoice]:
    """Pick at most so many, evenly from the cheapest, which saves most, to the dearest, which may do best."""
    if len(models) <= most:
        return models
    return [models[place * (len(models) - 1) // (most - 1)] for place in range(most)]
