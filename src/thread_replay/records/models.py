"""The models that agents offer, and the accounts that pay for them."""

import re
from collections.abc import Collection
from typing import Literal

from pydantic import ConfigDict, Field

from thread_replay.records.agents import HOST_AGENT, KNOWN_AGENTS, AgentName, with_prefix
from thread_replay.records.base import Record
from thread_replay.records.model_names import undated_name


class ModelChoice(Record):
    """A validated model with its effort resolved."""

    model_config = ConfigDict(frozen=True)

    agent: AgentName = HOST_AGENT
    name: str
    effort: str
    harbor_agent: str | None = Field(None, description="What ran it on Harbor, which may be an agent we do not drive.")

    @property
    def local(self) -> "ModelChoice | None":
        """The same model and agent as they would run here. None for an agent that only Harbor has."""
        is_ours = self.harbor_agent in (None, KNOWN_AGENTS[self.agent].on_harbor)
        return ModelChoice(agent=self.agent, name=self.name, effort=self.effort) if is_ours else None

    @property
    def model(self) -> str:
        """The name that users type and results show."""
        if self.harbor_agent:
            return f"harbor:{self.harbor_agent}:{self.name}"
        return with_prefix(self.agent, self.name)

    @property
    def label(self) -> str:
        return f"{self.model}@{self.effort}"

    def is_same_model(self, other: "ModelChoice") -> bool:
        """Whether both are one model, at any effort, through any agent and under any provider's name."""
        ours, theirs = (undated_name(re.sub(r":(free|latest|online|batch)$", "", each.name)) for each in (self, other))
        return ours == theirs


class Contender(Record):
    """A model, effort and perhaps variant. The agent's version is left out, so that an update splits no results."""

    model_config = ConfigDict(frozen=True)

    model: ModelChoice
    variant: str | None = None

    @property
    def label(self) -> str:
        return label_of(self.model.model, self.model.effort, self.variant)


def label_of(model: str, effort: str, variant: str | None) -> str:
    """A contender as users type it."""
    return f"{model}@{effort}{f'+{variant}' if variant else ''}"


class OfferedModel(Record):
    name: str
    efforts: list[str]
    default_effort: str
    is_default: bool = False
    aliases: list[str] = Field(default_factory=list, description="Short names, such as `sonnet`.")
    refused_efforts: dict[str, str] = Field(default_factory=dict, description="Why a run cannot have these.")


class ModelAllowance(Record):
    """A part of a subscription's allowance that only one model draws on."""

    model: str
    used: float
    separate: bool = Field(False, description="The model does not also draw on the shared allowance.")


class Account(Record):
    """Who will serve an agent's requests, and how they are paid for."""

    agent: AgentName
    provider: str
    login: Literal["subscription", "api_key", "provider", "none"]
    missing_key: str | None = Field(None, description="The variable that should hold its key, and is not set.")
    allowance_used: float | None = None  # the fullest of the shared windows, from 0 to 1
    model_allowances: list[ModelAllowance] = Field(default_factory=list)
    credits: str | None = Field(None, description="What pays for use beyond the allowance, or in its place.")

    def shares_allowance(self, model: str) -> bool:
        return not any(each.separate for each in self.model_allowances if each.model == model)

    def allowance_used_by(self, models: Collection[str]) -> float | None:
        """The fullest window that any of these models draws on."""
        own = [each.used for each in self.model_allowances if each.model in models]
        shared = [self.allowance_used] if any(map(self.shares_allowance, models)) else []
        return max((used for used in (*own, *shared) if used is not None), default=None)


class AgentInfo(Record):
    version: str
    account: Account
    models: list[OfferedModel]
