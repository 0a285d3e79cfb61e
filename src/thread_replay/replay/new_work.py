"""Tasks that have no thread: a new prompt, or commits to redo. Calls block."""

import re
from pathlib import Path

from thread_replay.agents.transcripts.threads import title_of
from thread_replay.api.previews import ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.planning.planner import MOST_RUNS, Planner, refuse_repeats
from thread_replay.records.base import by_prefix, digest
from thread_replay.records.tasks import Baseline, Prompt, Reference, Task
from thread_replay.rewind.readiness.checks import blocked, caveat
from thread_replay.rewind.readiness.chores import commit_chore
from thread_replay.storage.files import keep_blob
from thread_replay.workspace.git.checkouts import changed_submodules, find_commit, find_repository, uncommitted_tree
from thread_replay.workspace.git.commands import Git, printable
from thread_replay.workspace.git.trees import Trees

_TRAILER = re.compile(r"^(co-authored-by|signed-off-by|reviewed-by|change-id):.*\n?", re.IGNORECASE | re.MULTILINE)


def prompt_task(request: ReplayRequest, planner: Planner) -> Task:
    """The task for a new prompt. It starts from `base`, or from the checkout with its uncommitted changes."""
    text = request.prompt or ""
    if not text.strip():
        raise Refusal("The prompt is empty.", "Say what the models should do.")
    repo = find_repository(planner.caller, request.repo)
    commit = find_commit(repo, request.base or "HEAD")
    baseline = Baseline(commit=commit, basis="given")
    if request.include_uncommitted:
        if commit != Git(repo).commit("HEAD"):
            raise Refusal(f"Uncommitted changes belong to HEAD, not to {request.base}.", "Leave out one of the two.")
        with Trees.scratch(repo) as trees:
            tree = uncommitted_tree(repo, trees, commit, planner.caller.env)
            if files := trees.changed_files(commit, tree):
                baseline.restored_files = files
                baseline.patch_path = keep_blob(planner.store.blobs, trees.diff(commit, tree), ".diff")
    task = Task(id=digest(text)[:10], title=title_of(text), repo=repo, prompts=[Prompt(text=text)], baseline=baseline)
    if baseline.restored_files:
        included = ", ".join(baseline.restored_files[:10]) + " and more" * (len(baseline.restored_files) > 10)
        task.checks.append(caveat("uncommitted_included", f"It starts with your uncommitted changes to {included}."))
    if request.include_uncommitted and (submodules := changed_submodules(repo, planner.caller.env)):
        message = f"Your uncommitted changes to submodules are left out: {printable(', '.join(submodules))}."
        task.checks.append(caveat("submodules_left_out", message, "Commit them there, and then here."))
    return task


def named_commits(request: ReplayRequest, planner: Planner) -> list[tuple[str, bool]]:
    """Each commit of a request, with whether it was named by itself and not by a range."""
    repo = find_repository(planner.caller, request.repo)
    return [(commit, ".." not in typed) for typed in request.commits for commit in _commits(repo, typed)]


def commit_tasks(request: ReplayRequest, planner: Planner) -> list[tuple[Task, bool]]:
    """A task for each of `named_commits`, whose message is the prompt and whose change is the reference."""
    repo = find_repository(planner.caller, request.repo)
    found = named_commits(request, planner)
    commits = [commit for commit, _ in found]
    refuse_repeats(commits, "commit")
    remedy = "An override's key is one of the selected commits."
    overrides = {
        by_prefix(Git(repo).commit(key) or key, commits, "commit", remedy): each
        for key, each in request.overrides.items()
    }
    with Trees.scratch(repo) as trees:
        tasks = [_commit_task(repo, trees, commit, planner.store.blobs) for commit in commits]
    for commit, task in zip(commits, tasks, strict=True):
        if override := overrides.get(commit):
            if other := override.model_dump(exclude_none=True).keys() - {"prompts", "test"}:
                raise Refusal(f"A commit's {', '.join(sorted(other))} cannot be overridden.", "Set prompts or test.")
            task.prompts = [Prompt(text=text) for text in override.prompts or []] or task.prompts
            task.test = override.test
        if not all(prompt.text.strip() for prompt in task.prompts):
            task.checks.append(blocked("no_message", "It has no message.", "Override its prompts."))
    return [(task, is_named) for task, (_, is_named) in zip(tasks, found, strict=True)]


def _commits(repo: Path, typed: str) -> list[str]:
    if ".." not in typed:
        return [find_commit(repo, typed)]
    old, new = (find_commit(repo, end or "HEAD") for end in typed.split("..", 1))
    found = Git(repo)("rev-list", "--reverse", "--no-merges", f"--max-count={MOST_RUNS + 1}", f"{old}..{new}").split()
    if not found or len(found) > MOST_RUNS:
        raise Refusal(f"The range {typed} holds {'too many' if found else 'no'} commits.", "Write it as OLDER..NEWER.")
    return found


def _commit_task(repo: Path, trees: Trees, commit: str, blobs: Path) -> Task:
    # Read from the object itself: in a shallow clone, git would hide a parent that is not there.
    header, _, message = printable(Git(repo)("cat-file", "commit", commit)).partition("\n\n")
    parent = next(iter(re.findall(r"^parent (\w+)$", header, re.MULTILINE)), None)
    message = _TRAILER.sub("", message).strip()
    task = Task(id=commit[:12], title=title_of(message.partition("\n")[0]), repo=repo, prompts=[Prompt(text=message)])
    if parent and Git(repo).commit(parent) is None:
        task.checks.append(blocked("parent_missing", "Its parent is missing.", "Run git fetch --unshallow."))
        return task
    before = parent or trees.empty()
    task.baseline = Baseline(commit=parent, basis="recorded" if parent else "empty")
    patch = keep_blob(blobs, trees.diff(before, commit), ".diff")
    task.reference = Reference(basis="commits", files=trees.changed_files(before, commit), patch_path=patch)
    author = "".join(re.findall(r"^author (.*>)", header, re.MULTILINE))
    task.checks += commit_chore(author, message.partition("\n")[0], task.reference)
    return task
