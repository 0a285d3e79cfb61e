"""What a workspace or a reference will lack of the user's submodules and Git LFS files."""

from collections.abc import Iterable, Iterator

from thread_replay.records.tasks import Check
from thread_replay.rewind.events.file_events import covers
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.readiness.checks import caveat_on
from thread_replay.workspace.git.filters import LFS
from thread_replay.workspace.git.trees import SUBMODULE
from thread_replay.workspace.git.working_form import WorkingForm


def work_in_submodules(timeline: Timeline, commit: str) -> Iterator[Check]:
    """Keep a thread out of the verdict if it changed a submodule, as its reference cannot hold that work."""
    repository, events = timeline.repository, timeline.events
    written = events.written | events.in_inner_repositories
    submodules = (path for path, details in repository.listing(commit).items() if details.startswith(SUBMODULE))
    changed = {path for path in submodules if any(covers(path, name) for name in written)}
    changed.update(*(repository.moved_submodules[each.id] for each in timeline.own_commits))
    if changed:
        yield submodules_changed(changed)


def submodules_changed(paths: Iterable[str]) -> Check:
    topic = "Part of its work is in submodules, which the historical result lacks"
    remedy = "Replay the work there by itself, with the submodule as `repo`."
    return caveat_on("work_in_submodule", topic, paths, remedy, "unfit")


def git_caveats(whole: WorkingForm) -> Iterator[Check]:
    empty: list[str] = []
    pointers: list[str] = []
    for prefix, form in whole.walk():
        empty += (prefix + path for path, submodule in form.submodules.items() if submodule is None)
        is_set_up = form.filters.is_set_up(LFS, "smudge")
        places = form.filters.lfs_places(form.filters.in_baseline.get(LFS, {}))
        pointers += (prefix + path for path, place in places.items() if not (is_set_up and place.is_file()))
    repo, commit = whole.checkout.folder, whole.commit
    if empty:
        topic = "These submodules are empty in the workspace, as you have no copy of their commits"
        yield caveat_on(
            "submodules_empty",
            topic,
            empty,
            f"Run `git submodule update --init --recursive` in {repo}, or fetch in those you have.",
        )
    if pointers:
        topic = "These Git LFS files are only pointers in the workspace, as you lack them too"
        yield caveat_on(
            "lfs_missing", topic, pointers, f"Run `git lfs install` and `git lfs fetch origin {commit[:12]}` in {repo}."
        )
