"""The agents, by name."""

from thread_replay.agents.base import Agent
from thread_replay.agents.claude.agent import ClaudeCode
from thread_replay.agents.codex.agent import Codex
from thread_replay.records.models import AgentName

AGENTS: dict[AgentName, Agent] = {"codex": Codex(), "claude": ClaudeCode()}
