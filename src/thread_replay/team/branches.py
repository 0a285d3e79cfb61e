"""The team's own repository, which no agent can reach. It holds every branch, and outlives the team. Calls block."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.storage.files import write_bytes
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.git.bases import Base
from thread_replay.workspace.git.commands import Git, GitError, printable
from thread_replay.workspace.git.trees import Trees

INTEGRATION = "integration"


class Conflict(Exception):
    def __init__(self, files: list[str]) -> None:
        super().__init__(", ".join(files))
        self.files = files


@dataclass(frozen=True)
class Branches:
    folder: Path
    base: str

    @property
    def git(self) -> Git:
        return Git(self.folder)

    @property
    def trees(self) -> Trees:
        return Trees(self.git)

    def create(self, base: Base, branches: list[str]) -> None:
        draft = self.folder.with_suffix(".tmp")
        shutil.copytree(base.folder, draft, dirs_exist_ok=True)
        tags = Git(draft).raw("for-each-ref", "--format=delete %(refname)", "refs/tags")
        Git(draft)("update-ref", "--stdin", stdin=tags)  # one could have the name of a branch
        for branch in (INTEGRATION, *branches):
            Git(draft)("update-ref", f"refs/heads/{branch}", self.base)
        draft.rename(self.folder)

    def head(self, branch: str) -> str:
        return self.git.commit(f"refs/heads/{branch}") or self.base

    def move(self, branch: str, commit: str) -> None:
        self.git("update-ref", f"refs/heads/{branch}", commit)

    def unmerged(self) -> list[str]:
        options = (f"--no-merged={INTEGRATION}", "--format=%(refname:lstrip=2)")
        return self.git("for-each-ref", *options, "refs/heads").split()

    def twins(self) -> dict[str, str]:
        """A map from the team's commits to those that stand for them in the user's repository. See `publishing`."""
        path = self.folder / "twins"
        return dict(line.split() for line in path.read_text().splitlines()) if path.exists() else {}

    def keep_twins(self, twins: dict[str, str]) -> None:
        lines = (f"{working} {stored}\n" for working, stored in (self.twins() | twins).items())
        write_bytes(self.folder / "twins", "".join(lines).encode())

    def stored(self, commit: str) -> str:
        """The commit that stands for one of the team's in the user's repository."""
        return self.twins().get(commit, commit)

    def find(self, revision: str, repo: Path) -> str:
        """The commit that a team's branch or the user's repository calls `revision`, brought here if need be."""
        commit = self.git.commit(f"refs/heads/{revision}") or Git(repo).commit(revision) or self.git.commit(revision)
        if commit and not self.git.commit(commit):
            self.git("fetch", "--quiet", "--no-tags", "--update-shallow", "--no-write-fetch-head", repo, commit)
        if not commit or not self.git.maybe("merge-base", self.base, commit):
            cause = f"{revision!r} is no commit that shares history with the team's base."
            raise Refusal(cause, f"Name a worker's branch, or a commit in {repo}.")
        return commit

    def pack(self, commit: str) -> bytes:
        """A pack of all that a workspace needs to reach `commit`."""
        return self.git.raw("pack-objects", "-q", "--revs", "--stdout", stdin=f"{commit}\n^{self.base}\n".encode())

    def unpack(self, pack: bytes, head: str) -> str:
        """Take in what an agent made, checking each object."""
        self.git("unpack-objects", "-q", "--strict", stdin=pack)
        return self.git("rev-parse", "--verify", "--end-of-options", f"{head}^{{commit}}")

    def bundle(self) -> bytes:
        """The integration branch, as something to pull from. Git refuses to make a bundle without a commit."""
        beyond = self.git("rev-list", "--max-count=1", INTEGRATION, f"^{self.base}")
        return self.git.raw("bundle", "create", "-q", "-", f"^{self.base}" if beyond else "--max-count=1", INTEGRATION)

    def commit_patch(self, patch: bytes, parent: str, message: str) -> str:
        """A commit on `parent` that holds the base with `patch` applied, or `parent` if it does already."""
        tree = self.trees.with_patch(self.base, patch)
        if tree == self.tree(parent):
            return parent
        return self.git("commit-tree", "-p", parent, tree, stdin=message.encode())

    def tree(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def fork_point(self, commit: str) -> str:
        """Where `commit` left the integration branch. All since then is its own work."""
        return self.git.maybe("merge-base", INTEGRATION, commit) or self.base

    def merged(self, commit: str, message: str, scratch: Path) -> str:
        """A merge of `commit` into the integration branch, which does not move. `merge-tree` would need git 2.38."""
        git = Git(scratch)
        try:
            self.git("worktree", "add", "--quiet", "--force", "--detach", scratch, INTEGRATION)
            git("merge", "--quiet", "--no-ff", "--no-edit", f"--message={message}", commit)
            return git("rev-parse", "HEAD")
        except GitError as error:
            if scratch.exists() and (files := git.fields("diff", "-z", "--name-only", "--diff-filter=U")):
                raise Conflict([printable(file) for file in files]) from error
            raise
        finally:
            remove_folder(scratch)
            self.git("worktree", "prune")
