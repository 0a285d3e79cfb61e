"""The two classes that an agent implements. All that we tell a model passes through `Session`, which masks keys."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import ClassVar

from pydantic import JsonValue

from thread_replay.agents.project_docs import INSTRUCTION_FILES, standing_instructions
from thread_replay.agents.protocol import Assignment, Given, McpServers
from thread_replay.agents.settings import AgentSettings
from thread_replay.records.agents import KNOWN_AGENTS, AgentName
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentInfo, ModelChoice
from thread_replay.records.tasks import Exchange, Prompt
from thread_replay.records.usage import Price
from thread_replay.secrets import masked
from thread_replay.workspace.sandbox.seal import Seal

Schema = dict[str, JsonValue]


class Session(ABC):
    instruction_files: ClassVar[tuple[str, ...]] = INSTRUCTION_FILES
    """The names of a project's instruction files, in the order in which the agent prefers them."""

    def __init__(self, assignment: Assignment) -> None:
        self.version: str | None = None
        """The agent program's version. It may be unknown until the first turn."""
        self.instructions = masked(standing_instructions(assignment, self.instruction_files))
        self._context = [Exchange(prompt=masked(each.prompt), reply=masked(each.reply)) for each in assignment.context]
        self._assignment = assignment
        self._observe = assignment.observe

    async def ask(self, prompt: Prompt, schema: Schema | None = None) -> str:
        """Run one turn and return its last message, or raise RunFailed. The reply is not checked against `schema`."""
        return await self._ask(Prompt(text=masked(prompt.text), images=prompt.images), schema)

    @abstractmethod
    async def _ask(self, prompt: Prompt, schema: Schema | None) -> str: ...


class Agent(ABC):
    """A coding agent. The rest of the program asks it what it can do, and never which one it is."""

    login_command: str
    settings: AgentSettings
    provider_on_harbor: str
    always_loads_home_instructions = False
    """True if it gives every model the person's own instructions, and has no switch to leave them out."""

    def __init__(self, name: AgentName) -> None:
        self.title = KNOWN_AGENTS[name].title

    @abstractmethod
    def program(self, caller: Caller) -> Path:
        """Find the person's own copy of it, or raise NotInstalled."""

    @abstractmethod
    async def describe(self, caller: Caller) -> AgentInfo:
        """Find its models and login, without calling a model. Refuses when the agent is missing."""

    @abstractmethod
    def session(self, assignment: Assignment) -> AbstractAsyncContextManager[Session]:
        """Open a sealed conversation. Leaving it, also by cancellation, ends all of its requests and processes."""

    @abstractmethod
    async def try_command(self, caller: Caller, seal: Seal, command: str, seconds: float) -> str | None:
        """Run a command in its sealed shell, and return the output. None if that would take calling a model."""

    @abstractmethod
    def options_on_harbor(self, model: ModelChoice, price: Price, budget_usd: float) -> dict[str, object]:
        """The options with which Harbor runs it at the model's effort, and within a budget for each trial."""

    @abstractmethod
    def mcp_servers(self, caller: Caller, repo: Path | None) -> McpServers:
        """The MCP servers in the person's config."""

    @abstractmethod
    async def given(self, assignment: Assignment) -> Given:
        """Find out which instructions and MCP servers would reach the model, without calling it."""

    @abstractmethod
    def home_files(self, caller: Caller) -> list[Path]:
        """Where it looks for the person's own instructions, in order."""

    def home_instructions(self, caller: Caller) -> Path | None:
        """The file of the person's own instructions, if there is one."""
        return next((path for path in self.home_files(caller) if path.is_file() and path.stat().st_size), None)
