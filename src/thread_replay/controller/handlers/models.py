"""Listing models."""

from thread_replay.agents.registry import AGENTS
from thread_replay.api.base import Request
from thread_replay.api.threads import (
    ModelRow,
    Models,
)
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.agents import HOST_AGENT, AgentName
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentInfo, ModelChoice


async def models(service: Service, caller: Caller, request: Request) -> Models:
    prices = service.prices(caller)
    found: dict[AgentName, AgentInfo] = {}
    refusals = []
    for name, agent in AGENTS.items():
        try:
            found[name] = await agent.describe(caller)
        except Refusal as refusal:
            refusals.append(refusal)
    if HOST_AGENT not in found:
        raise refusals[0]
    rows = [
        ModelRow(
            model=ModelChoice(agent=name, name=model.name, effort=model.default_effort).model,
            agent=name,
            efforts=model.efforts,
            default_effort=model.default_effort,
            priced=bool(price := prices.get(model.name)),
            input_usd_per_million=price.input if price else None,
            output_usd_per_million=price.output if price else None,
        )
        for name, info in found.items()
        for model in info.models
    ]
    accounts = [info.account for info in found.values()]
    return Models(models=rows, accounts=accounts, next_step="Give models to a preview as NAME or NAME@EFFORT.")
