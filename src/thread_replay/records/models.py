"""Agents, and the models they offer."""

from typing import Literal

from pydantic import Field

from thread_replay.records.base import Record

AgentName = Literal["codex", "claude"]


class ModelChoice(Record):
    """A validated model with its effort resolved."""

    agent: AgentName = "codex"
    name: str
    effort: str

    @property
    def model(self) -> str:
        """The name that users type and results show."""
        return self.name if self.agent == "codex" else f"{self.agent}:{self.name}"

    @property
    def label(self) -> str:
        return f"{self.model}@{self.effort}"


class OfferedModel(Record):
    name: str
    efforts: list[str]
    default_effort: str
    is_default: bool = False
    aliases: list[str] = Field(default_factory=list, description="Short names, such as `sonnet`.")


class Account(Record):
    """Who will serve an agent's requests, and how they are paid for."""

    agent: AgentName
    provider: str
    login: Literal["subscription", "api_key", "provider", "none"]
    allowance_used: float | None = None  # the fullest window, from 0 to 1


class AgentInfo(Record):
    version: str
    account: Account
    models: list[OfferedModel]
