"""What a team agreed to, and team.json: what has happened since."""

from pathlib import Path

from pydantic import Field

from thread_replay.agents.codex.binary import find_codex
from thread_replay.api.team import Merge, Message, Role
from thread_replay.engine.context import BatchContext
from thread_replay.records.agents import KNOWN_AGENTS
from thread_replay.records.base import Record, Stored
from thread_replay.records.caller import Caller
from thread_replay.workspace.git.worktrees import Workspace


class Charter(Record):
    """What the team was asked to do. It is stored as its plan's `details`."""

    repo: Path
    base: str
    goal: str | None
    roles: list[Role]
    contracts: list[str]
    verify: str | None
    branch: str | None


class Worker(Record):
    run: str
    role: Role
    branch: str
    start: str
    handover: str = Field("", description="What a replacement is told of the worker before it.")
    has_workspace: bool = False
    at_work: bool = Field(False, description="Its workspace may hold work that its branch lacks.")
    threads: list[str] = Field(default_factory=list, description="The last is current; any others got no answer.")
    briefed: bool = False
    archived: bool = False
    inbox: list[Message] = Field(default_factory=list, description="Kept until a turn that read them has ended.")
    waiting_on: list[str] = Field(default_factory=list)
    commit: str | None = None
    was_merged: bool = False
    retired: str | None = Field(None, description="Why.")

    @property
    def name(self) -> str:
        return self.role.name


class Host(Record):
    """Enough of the leader's surroundings to wind a team up after a crash, and no secrets."""

    env: dict[str, str]
    home: Path
    config_file: Path
    deny: list[str]

    @classmethod
    def of(cls, context: BatchContext) -> "Host":
        caller = context.caller
        env: dict[str, str] = {name: caller.env[name] for name in ("PATH", "HOME", "TMPDIR") if name in caller.env}
        env |= {KNOWN_AGENTS[name].home_variable: str(home) for name, home in caller.agent_homes.items()}
        env["CODEX_CLI_PATH"] = str(find_codex(caller))
        return cls(env=env, home=caller.home, config_file=caller.config_file, deny=context.settings.deny)

    @property
    def caller(self) -> Caller:
        return Caller(env=self.env, folder=self.home, home=self.home, config_file=self.config_file)


class TeamRecord(Stored):
    leader: str | None
    charter: Charter
    branch: str
    tip: str
    published: bool = Field(False, description="The branch of that name in the user's repository is ours.")
    workers: list[Worker]
    messages: list[Message] = Field(default_factory=list)
    unanswered: list[Message] = Field(default_factory=list)
    merges: list[Merge] = Field(default_factory=list)
    unmerged: list[str] = Field(default_factory=list)
    leader_folder: Path | None = None
    """Recorded before it is filled, so that it is always removed."""
    leader_workspace: Workspace | None = None
    host: Host | None = None

    @property
    def decisions(self) -> list[Message]:
        return [message for message in self.messages if message.kind == "decision"]
