"""What no setting makes readable: whatever could hold the answer, another run's work, or a credential."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from thread_replay.records.caller import Caller
from thread_replay.workspace.git.commands import Git, GitError

IN_HOME = (
    *(".claude.json", ".claude.json.backup"),
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".vault-token", ".terraform.d"),
    *(".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".cargo/credentials.toml", ".gem/credentials"),
    *(".cache/huggingface/token", ".local/share/keyrings", "Library/Keychains", ".bash_history", ".zsh_history"),
)
IN_CONFIG = ("gh", "gcloud", "git/credentials", "op")
BY_VARIABLE = (
    *("CODEX_SQLITE_HOME", "CLAUDE_SECURESTORAGE_CONFIG_DIR", "GNUPGHOME", "GH_CONFIG_DIR", "NETRC"),
    *("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_CONFIG_DIR"),
    *("CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "DOCKER_CONFIG", "NPM_CONFIG_USERCONFIG"),
)


def private_paths(caller: Caller, state: Path, repos: Iterable[Path], extra: Iterable[str]) -> list[Path]:
    configs = ("~/.config", caller.env.get("XDG_CONFIG_HOME") or "~/.config")
    moved = [path for name in BY_VARIABLE for path in caller.env.get(name, "").split(":")]
    moved += [caller.codex_config().get(key, "") for key in ("sqlite_home", "log_dir")]
    return [
        state,
        caller.config_file,
        *caller.agent_homes.values(),
        *caller.usual_agent_homes,
        *(caller.home / name for name in IN_HOME),
        *(caller.path(config) / name for config in configs for name in IN_CONFIG),
        *map(caller.path, filter(None, (*moved, *extra))),
        *(path for repo in repos for path in _checkouts(caller, repo)),
    ]


def git_folders(repos: Iterable[Path]) -> Iterator[Path]:
    """The folder that each repository shares with its worktrees."""
    for repo in repos:
        with suppress(GitError):
            yield Git(repo).common_folder()


def worktrees(git_folder: Path) -> Iterator[Path]:
    """A repository's linked worktrees. It reads git's own files, because it runs before and after every agent."""
    for file in git_folder.glob("worktrees/*/gitdir"):
        with suppress(OSError):  # it is being removed
            yield (file.parent / os.fsdecode(file.read_bytes()).rstrip("\n")).parent


def _checkouts(caller: Caller, repo: Path) -> Iterator[Path]:
    """A repository's folder, its git folder, its other worktrees, and remotes that are folders on this machine."""
    yield repo
    git = Git(repo)
    try:
        yield git.common_folder()
        listed = git("worktree", "list", "--porcelain").split("\n")
    except GitError:
        return
    yield from (Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree "))
    for line in (git.maybe("config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines():
        url = line.partition(" ")[2].removeprefix("file://")
        if url.startswith(("/", ".", "~")):
            yield caller.path(url) if url.startswith("~") else repo / url
