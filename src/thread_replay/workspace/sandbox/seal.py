"""A seal: one workspace and its limits, in terms that any agent's sandbox can take."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.errors import RunFailed
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.sandbox.access import Access
from thread_replay.workspace.sandbox.view import Rules, View


@dataclass(frozen=True)
class Seal:
    workspace: Workspace
    cwd: Path
    access: Access
    network: bool = False
    read_only: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    """The variables that select the workspace's dependencies. A list of paths goes in front of the user's own."""

    def view(self, needed: Iterable[Path] = ()) -> View:
        """What a command may read. `needed` is what the agent's own program must be able to read in the sandbox."""
        own = [*needed, self.workspace.slot, *self.workspace.borrowed]
        return View.of(self.access.readable, self.access.private_now(), own)

    @contextmanager
    def watched(self, view: View, rules_for: Callable[[View], Rules]) -> Iterator[Rules]:
        """The rules for an agent. Its run fails if something private appears meanwhile where they cannot hide it.

        A mount hides only what exists when a command starts, and no rule can know where a worktree will be added.
        """
        rules = rules_for(view)
        hidden = set(filter(os.path.lexists, rules.deny))
        shown = set(filter(view.shows, self.access.private_now()))  # for the agent's own program
        try:
            yield rules
        finally:  # the work of a run that was cut short may be judged too
            private = (str(path) for path in self.access.private_now() if view.shows(path) and path not in shown)
            if late := sorted(filter(os.path.lexists, {*rules_for(view).deny, *private} - hidden)):
                raise RunFailed("sandbox", f"{late[0]} was made during the run, where the sandbox could not hide it.")

    def description(self) -> str:
        """The seal's limits, in words for the model."""
        writable = "only $TMPDIR" if self.read_only else f"only {self.workspace.root}, $HOME and $TMPDIR"
        own_ports = ", but a command can connect to ports that it opens itself" if self.access.own_loopback else ""
        return (
            f"Commands run in a sandbox, where they can write {writable}. "
            "What they write elsewhere is refused, or gone by the next command. "
            f"The network is {'on' if self.network else f'off{own_ports}'}. Nobody is there to approve anything more."
        )
