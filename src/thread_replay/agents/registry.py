"""Each agent's runner."""

from importlib import import_module

from thread_replay.agents.base import Agent
from thread_replay.records.agents import KNOWN_AGENTS, AgentName

AGENTS: dict[AgentName, Agent] = {
    name: import_module(f"thread_replay.agents.{name}.agent").AGENT for name in KNOWN_AGENTS
}
