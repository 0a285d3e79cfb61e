"""Where a change begins, also after it was merged."""

from thread_replay.workspace.git.commands import Git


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
