"""Notice at the preview that git cannot produce the files of a start commit."""

from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.records.tasks import Check
from thread_replay.rewind.readiness.checks import blocked, listed
from thread_replay.rewind.repository import Repository
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.git.trees import Trees


def require_objects(repo: Path, commit: str) -> None:
    """Refuse, for a review or an earlier batch, which have no readiness checks."""
    with Trees.scratch(repo) as trees:
        if lack := missing_objects(Repository(repo, trees), commit):
            raise Refusal(lack.text, lack.remedy)


def missing_objects(repository: Repository, commit: str | None) -> Check | None:
    """Objects go missing in a partial clone, in a damaged one, and in one that borrowed them from a deleted clone.

    The scratch repository is asked, since it has no remote from which git could fetch them on the quiet.
    """
    if not commit:
        return None
    try:
        lost = [path for path, details in repository.listing(commit).items() if details.endswith("BAD")]
    except GitError:
        lost = ["a whole folder"]
    if not lost:
        return None
    folder, what = repository.git.folder, f"files of commit {commit[:12]}: {listed(lost)}"
    if repository.git.maybe("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"):
        remedy = f"Fetch them: run `git archive {commit[:12]} >/dev/null` there."
        return blocked("objects_missing", f"{folder} is a partial clone that lacks {what}.", remedy)
    remedy = "Run `git fsck` there and fetch what it lacks, or use a fresh clone (for a thread, `overrides.repo`)."
    return blocked("objects_missing", f"{folder} has lost the git objects for {what}.", remedy)
