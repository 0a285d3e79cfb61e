"""What an agent may not read: anything that could hold the answer, another run's work, or a credential."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from thread_replay.records.caller import Caller
from thread_replay.workspace.git import Git, GitError
from thread_replay.workspace.slots import FOLDER_IN_HOME
from thread_replay.workspace.worktrees import Workspace

PRIVATE_IN_HOME = (
    *(".codex", ".claude", ".claude.json", ".claude.json.backup"),
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".vault-token", ".terraform.d"),
    *(".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".cargo/credentials.toml", ".gem/credentials"),
    *(".cache/huggingface/token", ".local/share/keyrings", "Library/Keychains", ".bash_history", ".zsh_history"),
)
PRIVATE_IN_CONFIG = ("gh", "gcloud", "git/credentials", "op")
PRIVATE_BY_VARIABLE = (
    *("TMPDIR", "CODEX_SQLITE_HOME", "CLAUDE_SECURESTORAGE_CONFIG_DIR", "GNUPGHOME", "GH_CONFIG_DIR", "NETRC"),
    *("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_CONFIG_DIR"),
    *("CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "DOCKER_CONFIG"),
)
SHARED_TEMPORARY = ("/tmp", "/var/tmp")
SECRET_VARIABLES = (
    "*KEY*",
    "*SECRET*",
    "*TOKEN*",
    "*PASSWORD*",
    "*PASSWD*",
    "*CREDENTIAL*",
    "*AUTH*",
    "*_URL",
    "*_DSN",
)


@dataclass(frozen=True)
class Seal:
    """A workspace and its limits, in terms that any agent's sandbox can take."""

    workspace: Workspace
    cwd: Path
    private: tuple[Path, ...]
    network: bool = False
    read_only: bool = False

    def denied(self, needed: Iterable[Path] = ()) -> list[Path]:
        """The outermost private paths that exist. One that holds a `needed` path is denied entry by entry."""
        paths = {path.resolve() for path in self.private if path.exists()}
        keep = [path.resolve() for path in (*needed, self.workspace.reachable, *self.workspace.borrowed)]
        split = {part for path in paths for part in _around(path, keep)}
        return sorted(path for path in split if split.isdisjoint(path.parents))


def private_paths(caller: Caller, state: Path, repos: Iterable[Path], extra: Iterable[str]) -> tuple[Path, ...]:
    configs = ("~/.config", caller.env.get("XDG_CONFIG_HOME") or "~/.config")
    moved = [path for name in PRIVATE_BY_VARIABLE for path in caller.env.get(name, "").split(":")]
    moved += [caller.codex_config().get(key, "") for key in ("sqlite_home", "log_dir")]
    return (
        state,
        caller.home / FOLDER_IN_HOME,
        caller.config_file,
        caller.codex_home,
        caller.claude_home,
        *(caller.home / name for name in PRIVATE_IN_HOME),
        *(caller.path(config) / name for config in configs for name in PRIVATE_IN_CONFIG),
        *map(caller.path, filter(None, (*SHARED_TEMPORARY, *moved, *extra))),
        *(path for repo in repos for path in _checkouts(caller, repo)),
    )


def _checkouts(caller: Caller, repo: Path) -> Iterator[Path]:
    """A repository's folder, its git folder, its other worktrees, and remotes that are folders on this machine."""
    yield repo
    git = Git(repo)
    try:
        yield git.common_folder()
        worktrees = git("worktree", "list", "--porcelain").split("\n")
    except GitError:
        return
    yield from (Path(line.removeprefix("worktree ")) for line in worktrees if line.startswith("worktree "))
    for line in (git.maybe("config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines():
        url = line.partition(" ")[2].removeprefix("file://")
        if url.startswith(("/", ".", "~")):
            yield caller.path(url) if url.startswith("~") else repo / url


def _around(path: Path, keep: list[Path]) -> Iterator[Path]:
    if path in keep:
        return
    if not any(kept.is_relative_to(path) for kept in keep):
        yield path
        return
    for child in path.iterdir():
        if not child.is_symlink():
            yield from _around(child, keep)
