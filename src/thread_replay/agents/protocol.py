"""What the engine asks of a coding agent, and what it hears back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from pydantic import JsonValue

from thread_replay.records.caller import Caller
from thread_replay.records.models import ModelChoice
from thread_replay.records.tasks import Exchange
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Price
from thread_replay.workspace.sandbox.seal import Seal


@dataclass(frozen=True)
class Spawned:
    pid: int


@dataclass(frozen=True)
class Prompted:
    """A prompt is about to be sent. From here on, money may be spent."""

    text: str


@dataclass(frozen=True)
class Used:
    """One model request ended. None means that it reported no usage."""

    tokens: Tokens | None


@dataclass(frozen=True)
class Lost:
    """A response broke off. It may be billed, but nothing of it is reported or used."""


@dataclass(frozen=True)
class Activity:
    """Something that the agent did. `text` is the command, the paths, the tool's name, the message or the error."""

    kind: Literal["command", "output", "read", "edit", "tool", "message", "retry"]
    text: str


@dataclass(frozen=True)
class Answered:
    """A request's tool calls have all returned. A command that still runs is in the background."""


@dataclass(frozen=True)
class Allowance:
    """The share of a subscription's allowance that is used, from 0 to 1."""

    used: float
    family: str | None = None
    """The model or family of models that it is for. None for the allowance that the account's models share."""


@dataclass(frozen=True)
class Overage:
    """A subscription's request was billed as extra usage, and not taken from its allowance."""


@dataclass(frozen=True)
class Paused:
    """The run has reached its own limit, and asks for a new one."""


Event = Spawned | Paused | Prompted | Used | Lost | Activity | Answered | Allowance | Overage
Observer = Callable[[Event], None]
McpServers = Mapping[str, Mapping[str, JsonValue]]
"""MCP servers by name, as the agent's own config defines them."""


def mcp_prefix(server: str) -> str:
    """How the activity of an MCP server's tool begins."""
    return f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', server)}__"


class Limit(Protocol):
    """What a run may spend. Its agent must pause by itself after the request that uses this up."""

    def price_of(self, model: ModelChoice) -> Price: ...

    def left_usd(self) -> float:
        """What is left of the limit. It falls with each charge, and when the batch has less to spare."""

    async def renew(self) -> None:
        """Wait, with no request in flight, for a new limit. If the batch has no money left, the run is cancelled."""


@dataclass(frozen=True)
class Assignment:
    caller: Caller
    model: ModelChoice
    seal: Seal
    observe: Observer
    context: Sequence[Exchange] = ()
    instructions: str = ""
    """Standing instructions. The user's own are left out, so that every model gets the same."""
    project_docs: bool = True
    """Whether the repository's AGENTS.md or CLAUDE.md is given to the model as instructions."""
    docs: Mapping[Path, Path] | None = None
    """Files to give in place of those, by their places in the repository."""
    mcp_servers: McpServers = field(default_factory=dict)
    limit: Limit | None = None


@dataclass(frozen=True)
class Given:
    """The parts of an assignment that would reach the model."""

    instructions: bool
    mcp_servers: set[str]
