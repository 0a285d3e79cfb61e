"""Commits as they pass between the team and the user's repository. Calls block.

The team commits files in their working form, since no filter runs inside the seal. So each commit that the user gets
is a twin, with what it changed cleaned by their filters. Where no filter applies, a commit is its own twin.
"""

import os
import re
from collections.abc import Callable, Mapping

from thread_replay.errors import Refusal
from thread_replay.team.team import Team
from thread_replay.workspace.git.checkouts import Checkout
from thread_replay.workspace.git.commands import printable
from thread_replay.workspace.git.filters import Filters
from thread_replay.workspace.git.trees import Files, Trees
from thread_replay.workspace.git.working_form import submodule_names


class Publisher:
    def __init__(self, team: Team, env: Mapping[str, str]) -> None:
        branches, baseline = team.branches, team.batch.plan.tasks[0].baseline
        assert baseline
        self._branches = branches
        self._checkout = Checkout.read(team.charter.repo, env)
        self._working = branches.trees
        self._stored = Trees(branches.git.with_env(GIT_NO_REPLACE_OBJECTS="1"))
        self._filters = Filters(self._checkout, self._stored, branches.base, branches.base, baseline.decrypted)

    def for_user(self, commit: str) -> str:
        """The stored twin of a commit of the team's."""
        twins = self._branches.twins()
        self._rewrite(commit, twins, self._working, self._stored, self._filters.cleaned)
        self._branches.keep_twins(twins)
        return twins.get(commit, commit)

    def for_team(self, revision: str) -> str:
        """The working twin of the commit that a team's branch or the user's repository calls `revision`."""
        commit = self._branches.find(revision, self._checkout.folder)
        twins = self._branches.twins()
        if commit in twins or not self._checkout.git.commit(commit):
            return commit
        back = {stored: working for working, stored in twins.items()}
        self._rewrite(commit, back, self._stored, self._working, lambda files, _: self._filters.smudged(files))
        self._branches.keep_twins(twins | {working: stored for stored, working in back.items()})
        return back.get(commit, commit)

    def check_submodules(self, before: str, after: str) -> None:
        """Refuse a move of a submodule to a commit that the user lacks, as one made inside a workspace is lost."""
        for path, (old, new) in self._working.changes(before, after).items():
            if old and new and old.is_submodule and new.is_submodule:
                name = submodule_names(self._working, before).get(path)
                if self._checkout.submodule(path, name, old.id) and not self._checkout.submodule(path, name, new.id):
                    cause = f"The branch moves the submodule {printable(path)} to {new.id[:12]}, which your copy lacks."
                    raise Refusal(cause, "Have the move undone, or fetch that commit there. Then merge again.")

    def _rewrite(
        self, tip: str, twins: dict[str, str], source: Trees, target: Trees, convert: Callable[[Files, str], Files]
    ) -> None:
        """Add a twin for each commit since the base that lacks one, with the same author, dates and message."""
        git = self._stored.git
        history = git("rev-list", "--reverse", "--topo-order", "--parents", tip, f"^{self._branches.base}")
        for line in history.splitlines():
            commit, *parents = line.split()
            if commit in twins:
                continue
            first = parents[0] if parents else source.empty()
            entries = {path: new for path, (_, new) in source.changes(first, commit).items()}
            entries |= convert({path: entry for path, entry in entries.items() if entry}, commit)
            tree = target.with_entries(twins.get(first, first), entries)
            header = f"tree {tree}\n" + "".join(f"parent {twins.get(parent, parent)}\n" for parent in parents)
            text = re.sub(rb"^tree \w+\n(parent \w+\n)*", os.fsencode(header), git.raw("cat-file", "commit", commit))
            twins[commit] = git("hash-object", "-w", "-t", "commit", "--stdin", stdin=text)
