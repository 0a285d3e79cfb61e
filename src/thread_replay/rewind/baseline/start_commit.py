"""Choose the commit that a replay starts from: the person's override, or else the one that the thread worked on."""

from thread_replay.records.overrides import Override
from thread_replay.rewind.baseline.search import CommitSearch, StartCommit
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.locate.finding import START_EMPTY
from thread_replay.rewind.readiness.checks import Blocked
from thread_replay.rewind.repository import Commit


def choose_start(evidence: Evidence, override: Override, earlier: Leftovers | None) -> StartCommit | None:
    """None stands for an empty folder."""
    if override.starts_empty:
        return None
    path_map = evidence.path_map
    search = CommitSearch(
        evidence.thread, path_map, evidence.timeline, evidence.first_seen, earlier.head if earlier else None
    )
    if override.baseline:
        return search.given(given_commit(evidence, override.baseline, "baseline"))
    choice = search.choose() if path_map.repo else None
    if choice or (earlier and not earlier.head):
        return choice
    shallow = (evidence.repository.common_folder / "shallow").exists()
    message = f"{path_map.repo} {'is a shallow clone and ' * shallow}has no commit from before the thread."
    fetch = "Run `git fetch --unshallow` there." if shallow else "Or fetch its start and give that as `baseline`."
    raise Blocked(message, fetch if shallow else f"{START_EMPTY} {fetch}")


def given_commit(evidence: Evidence, revision: str, override_name: str) -> Commit:
    found = evidence.repository.git.commit(revision)
    if found is None:
        where = evidence.path_map.repo or "a folder outside git"
        raise Blocked(f"There is no commit {revision!r} in {where}.", f"Correct the override `{override_name}`.")
    return evidence.repository.named(found)[0]
