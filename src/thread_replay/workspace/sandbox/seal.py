"""A seal: one workspace and its limits, in terms that any agent's sandbox can take."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.sandbox.access import Access


@dataclass(frozen=True)
class Seal:
    workspace: Workspace
    cwd: Path
    access: Access
    network: bool = False
    read_only: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    """Beyond the user's own: those that select the workspace's dependencies. A list of paths adds to the user's."""

    def denied(self, needed: Iterable[Path] = ()) -> list[Path]:
        """`needed` is what the agent's own program must be able to read in the sandbox."""
        return self.access.denied([*needed, self.workspace.reachable, *self.workspace.borrowed])

    def description(self) -> str:
        """What a model needs to know of it."""
        writable = "only $TMPDIR" if self.read_only else f"only {self.workspace.root}, $HOME and $TMPDIR"
        own_ports = ", but a command can connect to ports that it opens itself" if self.access.own_loopback else ""
        return (
            f"Commands run in a sandbox, where they can write {writable}. "
            f"The network is {'on' if self.network else f'off{own_ports}'}. Nobody is there to approve anything more."
        )
