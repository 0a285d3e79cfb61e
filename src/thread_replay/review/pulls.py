"""Pull requests, fetched into a repository of our own, and where a change begins. The checkout is only read."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from thread_replay.errors import Refusal
from thread_replay.records.base import Record, digest
from thread_replay.workspace.git.commands import Git, GitError, init_bare

GH_SECONDS = 30
_NAMESPACES = ("refs/pull", "refs/merge-requests")
_ACCESS_SETTINGS = r"^(credential\.|http\.|ssh\.|safe\.|core\.(sshcommand|askpass|gitproxy)$)"
_GIVE_UP_WHEN_STALLED = (("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "60"))


class GhCommit(Record):
    oid: str


class GhPull(Record):
    """What `gh pr view` says. Its fields are the ones that we ask for."""

    model_config = ConfigDict(alias_generator=to_camel)

    title: str
    body: str
    base_ref_name: str
    head_ref_oid: str
    merge_commit: GhCommit | None
    commits: list[GhCommit]


@dataclass(frozen=True)
class Pull:
    base: str
    head: str
    title: str | None = None
    body: str | None = None
    caveat: str | None = None


class PullRequests:
    """One remote's pull requests. Calls block."""

    def __init__(self, checkout: Path, remote: str | None, cache: Path, env: Mapping[str, str]) -> None:
        self._checkout = Git(checkout, user_env=env)
        self._env = env
        self._remote_was_given = remote is not None
        self._remote = _choose_remote(self._checkout, remote)
        self._url = self._checkout("remote", "get-url", "--", self._remote)
        self.git = Git(cache / digest((checkout, self._url)) / checkout.name)
        self._default_branch = ""

    def fetch(self, numbers: Sequence[int]) -> None:
        """Bring these pull refs and all branches up to date."""
        refspecs = [f"+{space}/{number}/*:{space}/{number}/*" for number in numbers for space in _NAMESPACES]
        remote = self._with_access()
        self.git.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.git.folder / "fetching.lock"):
            if not (self.git.folder / "HEAD").exists():
                self._create()
            try:
                head = re.match(r"ref: refs/heads/(\S+)", remote("ls-remote", "--symref", "source", "HEAD"))
                remote("fetch", "--quiet", "--no-tags", "--prune", "source", "+refs/heads/*:refs/heads/*", *refspecs)
            except GitError as error:
                said = re.sub(r"(?<=://)[^/@\s]+@", "", str(error))  # a URL may hold a token
                fetch = shlex.join(["git", "fetch", self._remote])
                remedy = f"Check that `{fetch}` works without a prompt, or give BASE..HEAD ranges."
                raise Refusal(f"Cannot fetch from the remote {self._remote}: {said}", remedy) from error
        self._default_branch = head[1] if head else "main" if self._branch("main") else "master"

    def find(self, number: int) -> Pull:
        head = self._pull_ref(number, "head")
        if head is None:
            cause = f"Unknown pull request #{number}: the remote {self._remote} has no refs/pull/{number}/head."
            raise Refusal(cause, "Check the number and its remote, or give a BASE..HEAD range.")
        known = self._ask_gh(number)
        if known and known.head_ref_oid == head and (base := self._base_from_gh(known)):
            return Pull(base, head, known.title, known.body)
        return self._from_refs(number, head)

    def _base_from_gh(self, pull: GhPull) -> str | None:
        merge = pull.merge_commit
        target = self.git.commit(merge.oid) if merge else self._branch(pull.base_ref_name)
        base = target and fork_point(self.git, target, pull.head_ref_oid)
        if merge and pull.commits and not base:  # fast-forwarded
            return self.git.commit(f"{pull.commits[0].oid}^")
        return base

    def _from_refs(self, number: int, head: str) -> Pull:
        """Find a pull request's base without gh: from its trial merge, or the commit that landed it."""
        trial = self._pull_ref(number, "merge")
        on_trial = [trial] if trial and self.git.commit(f"{trial}^2") == head else []
        landing = rf"^Merge pull request #{number} |\(#{number}\)$|^See merge request .*!{number}$"
        shown = on_trial or self.git("rev-list", "--branches", f"^{head}", "-E", f"--grep={landing}").split()
        default = None if on_trial else self._branch(self._default_branch)
        bases = [base for target in (*shown, default) if target and (base := fork_point(self.git, target, head))]
        if not bases:
            cause = (
                f"Cannot tell where pull request #{number} begins: it is on {self._default_branch} with no merge "
                "commit, or shares no history with it."
            )
            raise Refusal(cause, "Log in to `gh`, or give it as a BASE..HEAD range.")
        base = min(bases, key=lambda base: int(self.git("rev-list", "--count", f"{base}..{head}")))
        if shown or self.git.maybe("merge-base", str(default), head) == head:
            return Pull(base, head)
        caveat = f"Its target branch is assumed to be {self._default_branch}. If not, log in to gh or give a range."
        return Pull(base, head, caveat=caveat)

    def _ask_gh(self, number: int) -> GhPull | None:
        """Ask gh about a pull request. None where gh is missing, logged out or does not know the host."""
        gh = shutil.which("gh", path=self._env.get("PATH", ""))
        if gh is None:
            return None
        command = [gh, "pr", "view", str(number), "--json", ",".join(map(to_camel, GhPull.model_fields))]
        try:
            done = subprocess.run(
                command + (["--repo", self._url] if self._remote_was_given else []),
                cwd=self._checkout.folder,
                env={**self._env, "GH_NO_UPDATE_NOTIFIER": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=GH_SECONDS,
            )
            return GhPull.model_validate_json(done.stdout)
        except (OSError, subprocess.TimeoutExpired, ValidationError):
            return None

    def _create(self) -> None:
        """Make our repository, with the commits that the checkout already has, so that less is downloaded."""
        git = init_bare(self.git.folder, Git(self._checkout.folder).hashing())
        git.maybe("fetch", "--quiet", "--no-tags", self._checkout.folder, f"refs/remotes/{self._remote}/*:refs/seed/*")

    def _with_access(self) -> Git:
        """Git in our repository, but with the credentials and transport settings that hold in the checkout."""
        found = (self._checkout.maybe("config", "-z", "--get-regexp", _ACCESS_SETTINGS) or "").split("\0")[:-1]
        settings = [(key, value if valued else "true") for key, valued, value in (s.partition("\n") for s in found)]
        is_folder = ":" not in self._url and not self._url.startswith("~")
        url = str(self._checkout.folder / self._url) if is_folder else self._url
        settings = [*_GIVE_UP_WHEN_STALLED, *settings, ("remote.source.url", url)]
        env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return Git(self.git.folder, env, user_env=self._env)

    def _branch(self, name: str) -> str | None:
        return self.git.commit(f"refs/heads/{name}")

    def _pull_ref(self, number: int, name: str) -> str | None:
        return next(filter(None, (self.git.commit(f"{space}/{number}/{name}") for space in _NAMESPACES)), None)


def fork_point(git: Git, target: str, head: str) -> str | None:
    """The commit that `head` is a change to, if it was meant for `target`.

    None where history cannot tell: the two are unrelated, or `target` was fast-forwarded over `head`.
    """
    base = git.maybe("merge-base", target, head)
    if base != head:
        return base
    # Look for the merge that brought it in. That may itself have reached `target` through a later merge.
    base = None
    while merge := _arrival(git, target, head):
        before, *merged = merge
        base = git.maybe("merge-base", before, head)
        target = next(parent for parent in merged if git.maybe("merge-base", parent, head) == head)
    return base


def _arrival(git: Git, target: str, head: str) -> list[str] | None:
    """The parents of the merge that brought `head` into the first-parent line of `target`, unless it lies on it."""
    lines = git("rev-list", "--parents", "--ancestry-path", f"{head}..{target}").splitlines()
    parents = {commit: rest for commit, *rest in map(str.split, lines)}
    commit = target
    while commit in parents and (parents[commit][0] in parents or parents[commit][0] == head):
        commit = parents[commit][0]
    return parents.get(commit)


def _choose_remote(checkout: Git, given: str | None) -> str:
    """The remote that has the pull requests, chosen as gh does: for a fork, its upstream."""
    remotes = checkout("remote").split()
    if not remotes:
        raise Refusal(f"{checkout.folder} has no remote to fetch pull requests from.", "Give BASE..HEAD ranges.")
    if given and given not in remotes:
        raise Refusal(f"Unknown remote {given!r}.", f"The repository has: {', '.join(remotes)}.")
    chosen_in_gh = (name for name in remotes if checkout.maybe("config", f"remote.{name}.gh-resolved") == "base")
    return given or next(name for name in (*chosen_in_gh, "upstream", "github", "origin", *remotes) if name in remotes)
