"""The parts of Harbor's files that an import reads."""

from typing import Annotated

from pydantic import AwareDatetime, Field, JsonValue, NonNegativeInt

from thread_replay.records.agents import KNOWN_AGENTS, AgentName
from thread_replay.records.base import Record

Name = Annotated[str, Field(pattern=r"^[^\s\x00-\x1f\x7f]{1,200}$")]


class AgentSettings(Record):
    name: Name | None = None
    import_path: Name | None = None
    model_name: Name | None = None
    resume_trajectory: bool = False
    options: Annotated[dict[str, JsonValue], Field(alias="kwargs")] = Field(default_factory=dict)
    env: dict[str, JsonValue] = Field(default_factory=dict)
    skills: list[JsonValue] = Field(default_factory=list)
    mcp_servers: list[JsonValue] = Field(default_factory=list)

    @property
    def ours(self) -> AgentName | None:
        """Our name for the program, if it is one that we drive too."""
        return next((name for name, agent in KNOWN_AGENTS.items() if agent.on_harbor == self.program), None)

    @property
    def program(self) -> str:
        return self.name or self.import_path or "oracle"

    @property
    def is_a_probe(self) -> bool:
        """True for Harbor's own checks of a task: the oracle copies the historical result, and nop does nothing."""
        return self.program in ("oracle", "nop")


class TaskLock(Record):
    name: str
    digest: str


class TrialLock(Record):
    """A trial's lock.json: what it was to run."""

    task: TaskLock
    agent: AgentSettings
    extra_instructions: list[JsonValue] | None = None
    user_agent: JsonValue = None


class JobLock(Record):
    """The job's lock.json, which Harbor writes before any trial starts."""

    trials: list[TrialLock] = Field(min_length=1)


class Timing(Record):
    started_at: AwareDatetime | None = None
    finished_at: AwareDatetime | None = None

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.started_at and self.finished_at else None


class ExceptionInfo(Record):
    exception_type: str
    exception_message: str = ""


class VerifierResult(Record):
    rewards: dict[str, float] | None = None


class Phase(Record):
    """What a trial and each of its steps have in common."""

    exception_info: ExceptionInfo | None = None
    agent_execution: Timing | None = None
    verifier_result: VerifierResult | None = None


class AgentInfo(Record):
    version: str = Field(max_length=200)


class TrialResult(Phase, Timing):
    """A trial's result.json. Its costs are not read, because a resumed step counts the earlier ones again."""

    id: str
    task_name: str
    agent_info: AgentInfo
    step_results: list[Phase] | None = None

    @property
    def phases(self) -> list[Phase]:
        """Its steps and then itself, in the order in which they ended."""
        return [*(self.step_results or []), self]


class Metrics(Record):
    prompt_tokens: NonNegativeInt | None = Field(None, description="The cached ones included.")
    cached_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class ToolCall(Record):
    function_name: str
    arguments: JsonValue = None


class TrajectoryStep(Record):
    source: str
    timestamp: str | None = None
    message: JsonValue = ""
    model_name: str | None = None
    tool_calls: list[ToolCall] | None = None
    metrics: Metrics | None = None


class Trajectory(Record):
    """trajectory.json, in the format that Harbor calls ATIF."""

    steps: list[TrajectoryStep]
