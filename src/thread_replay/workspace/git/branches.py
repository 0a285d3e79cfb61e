"""The only writes to a user's repository: new objects and a branch. Checkout, index and HEAD are never touched."""

from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.workspace.git.commands import Git, GitError


def import_commit(repo: Path, source: Git, commit: str, known: str | None) -> None:
    """Copy `commit` from a repository of ours, with all that it needs beyond `known`, which both have."""
    revisions = f"{commit}\n^{known}\n" if known else f"{commit}\n"
    pack = source.raw("pack-objects", "--quiet", "--revs", "--stdout", stdin=revisions.encode())
    Git(repo)("unpack-objects", "-q", stdin=pack)


def is_branch_name(repo: Path, name: str) -> bool:
    if name.startswith("-") or name in ("HEAD", "@") or "\0" in name:
        return False
    return Git(repo).maybe("check-ref-format", f"refs/heads/{name}") is not None


def check_new_branch(repo: Path, branch: str) -> None:
    git = Git(repo)
    if not is_branch_name(repo, branch):
        raise Refusal(f"{branch!r} is not a valid branch name.", "Choose a name such as replay/winner.")
    taken = {*local_branches(repo), *_checked_out(git)}
    if branch in taken or git.commit(f"refs/heads/{branch}"):  # a Mac finds it in any letter case
        raise Refusal(f"The branch {branch} already exists in {repo}, and is never overwritten.", "Choose a new name.")
    for other in sorted(taken):
        if branch.startswith(f"{other}/") or other.startswith(f"{branch}/"):
            cause = f"{repo} has a branch {other}, so git cannot also have one named {branch}."
            free = branch.replace("/", "-") if len(branch) > len(other) else f"{branch}-replay"
            raise Refusal(cause, f"Choose another name, such as {free}.")


def create_branch(repo: Path, branch: str, commit: str) -> None:
    check_new_branch(repo, branch)
    _move(repo, branch, commit, "")


def advance_branch(repo: Path, branch: str, commit: str, expected: str) -> None:
    """Move a branch that we made, unless someone else has moved it or is working on it."""
    if branch in _checked_out(Git(repo)):
        raise Refusal(f"The branch {branch} is checked out in {repo}.", "Switch that checkout to another branch first.")
    _move(repo, branch, commit, expected)


def local_branches(repo: Path) -> list[str]:
    """The names of the branches: the current one first, then the latest."""
    listing = Git(repo)("for-each-ref", "--sort=-committerdate", "--sort=-HEAD", "--format=%(refname)", "refs/heads")
    return [name.removeprefix("refs/heads/") for name in listing.split("\n") if name]


def _move(repo: Path, branch: str, commit: str, expected: str) -> None:
    try:
        Git(repo)("update-ref", "--no-deref", "-m", "thread-replay", f"refs/heads/{branch}", commit, expected)
    except GitError as error:
        raise Refusal(f"The branch {branch} could not be written: {error}", "It was left as it is.") from error


def _checked_out(git: Git) -> set[str]:
    lines = git("worktree", "list", "--porcelain").split("\n")
    return {line.removeprefix("branch refs/heads/") for line in lines if line.startswith("branch ")}
