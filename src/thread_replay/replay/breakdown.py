"""A batch's results by kind of work, size and repository. The groups are small, so nothing is tested in them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from thread_replay.api.verdicts import Slice
from thread_replay.records.outcomes import Outcome, TaskTests, known_reference
from thread_replay.records.tasks import Task
from thread_replay.scoring.judge.planting import changed_lines
from thread_replay.scoring.tests.weakening import is_test
from thread_replay.verdict.duels import against_reference, sign
from thread_replay.verdict.figures import by_task
from thread_replay.verdict.totals import cost_sums

SIZES = {"small": 20, "medium": 200}
"""The most lines that the reference changed."""
_WORDS = {
    "fix": r"fix\w*|bugs?|crash\w*|broken|fails?|failing|regression|wrong",
    "refactoring": r"refactor\w*|rename|simplify|clean ?up|extract|move|split|migrate",
    "feature": r"add|implement|create|support|build|write|introduce|new",
}
_KIND = re.compile("|".join(rf"\b(?P<{kind}>{words})\b" for kind, words in _WORDS.items()), re.IGNORECASE)


def breakdown(found: Sequence[Outcome], tests: Mapping[str, TaskTests]) -> list[Slice]:
    """Count each model's wins, ties and losses against the reference, group by group. It reads files."""
    counted = [each for each in found if known_reference(each.task)]
    tasks = list({each.task.id: each.task for each in counted}.values())
    if len(tasks) < 2:
        return []
    groups: dict[Literal["kind", "size", "repository"], dict[str, str]] = {
        "kind": {task.id: kind_of(task) for task in tasks},
        "size": {task.id: size_of(task) for task in tasks},
        "repository": _repositories(tasks),
    }
    return [each for by, group_of in groups.items() for each in _slices(by, group_of, counted, tests)]


def kind_of(task: Task) -> str:
    """A task's kind of work, judged by the files that the reference changed, or else by the request's words."""
    files = task.reference.files if task.reference else []
    if not files:
        return "question"
    if all(map(is_test, files)):
        return "tests"
    if all(file.lower().endswith((".md", ".mdx", ".rst", ".adoc")) for file in files):
        return "documentation"
    word = _KIND.search(f"{task.title}\n{task.prompts[0].text[:500] if task.prompts else ''}")
    return str(word.lastgroup) if word else "other"


def size_of(task: Task) -> str:
    """A task's size, by how many lines its reference changed."""
    patch = task.reference.patch_path if task.reference else None
    if patch and not patch.exists():
        return "unknown"
    lines = changed_lines(patch.read_bytes()) if patch else 0
    return next((size for size, most in SIZES.items() if lines <= most), "large")


def _repositories(tasks: Sequence[Task]) -> dict[str, str]:
    """Each task's repository, by its folder's name or, if two share one, by its whole path."""
    repos = {task.repo for task in tasks if task.repo}
    distinct = len({repo.name for repo in repos}) == len(repos)
    return {task.id: (task.repo.name if distinct else str(task.repo)) if task.repo else "none" for task in tasks}


def _slices(
    by: Literal["kind", "size", "repository"],
    group_of: Mapping[str, str],
    found: Sequence[Outcome],
    tests: Mapping[str, TaskTests],
) -> Iterator[Slice]:
    parts: dict[str, dict[str, list[Outcome]]] = {}
    for each in found:
        if each.run.state == "done" or each.is_lost:
            parts.setdefault(group_of[each.task.id], {}).setdefault(each.contender.label, []).append(each)
    for group in sorted(parts, key=lambda group: -list(group_of.values()).count(group)):
        for label, results in parts[group].items():
            duels = [against_reference(each, tests[each.task.id])[0] for each in results]
            signs = [sign(score) for score in by_task((duel.key, duel.score) for duel in duels).values()]
            costs = cost_sums(results, None, "historical_lower_bound")
            yield Slice(
                by=by,
                group=group,
                model=label,
                tasks=len({each.task.id for each in results}),
                wins=signs.count(1),
                ties=signs.count(0),
                losses=signs.count(-1),
                failed=sum(each.run.counts_as_lost for each in results),
                cost_ratio=round(costs.replay_usd / costs.historical_usd, 4)
                if costs and costs.historical_usd
                else None,
            )
