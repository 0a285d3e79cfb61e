"""Gather what a reviewer is shown of a pair: the case, and each side's patch, replies and tests. It reads files."""

from pathlib import Path
from random import Random

from thread_replay.records.outcomes import known_reference
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Reference, Task
from thread_replay.scoring.judge.blinding import Blinder
from thread_replay.scoring.judge.planting import changed_lines, shuffled, with_fault
from thread_replay.scoring.judge.review_prompt import NO_TESTS, Case, Solution
from thread_replay.scoring.outputs import TESTS_FILE, Suite, SuiteResults, subjects
from thread_replay.scoring.tests.suites import ending
from thread_replay.scoring.versions import Versions
from thread_replay.storage.batch import Batch

SHOWN_OUTPUT, SHOWN_TESTS = 4_000, 40
NO_REPLY = "(It gave no reply.)"
OTHER_NAMES = (
    "These tests were written apart from this review, and may expect names or wording that the request did not "
    "ask for. A solution that uses other names can fail them and still be right: check why it fails."
)

Pair = tuple[Case, Solution, Solution]


class Sides:
    """Makes the pairs of one task."""

    def __init__(self, batch: Batch, task: Task, versions: Versions, home: Path) -> None:
        self.batch, self.task, self.versions = batch, task, versions
        self.blinder, self.reference = blinder_for(batch, task, home), known_reference(task)

    def real_pair(self, runs: list[str]) -> Pair:
        """The pair of two results, or of one result and the reference."""
        tested = [found for run in runs if (found := tests_of(self.batch, run))]
        if len(tested) < len(runs):  # tests on one side only would not be a fair comparison
            tested = []
        told = [_on_result(each) for each in tested] or [NO_TESTS] * 2
        solutions = [self._result(run, tests) for run, tests in zip(runs, told, strict=False)]
        if len(runs) == 1 and self.reference:
            theirs = _on_reference(tested[0]) if tested else NO_TESTS
            solutions.append(self._solution(self.reference.patch_path, self.reference, theirs))
        one, other = solutions
        before = f"$ {self.task.test}\n{_told(tested[0].baseline)}" if tested else NO_TESTS
        flaky = [name for each in tested if each.by_name for name in each.by_name.flaky]
        before += _listed("These tests pass or fail by chance, and count for neither side", flaky)
        return self._case(one.patch + other.patch, before), one, other

    def known_pair(self, runs: list[str]) -> Pair | None:
        """A better side and a worse, without the tests that would tell them apart. None if none can be made.

        The better is the reference or, where there is none, the result of the first of `runs`. The worse is a real
        result that broke tests, if one of a like size is at hand, or else the better with a fault put in.
        """
        patch = self.reference.patch_path if self.reference else self.batch.patch_path(runs[0])
        good, tree = self._solution(patch, self.reference or self.batch.runs[runs[0]]), self.versions.patched(patch)
        size, dice = changed_lines(good.patch), Random(good.patch + self.task.id.encode())
        broken = (each for each in map(self._result, self._broke_tests()) if each.patch)
        worse = next((each for each in broken if size / 2 <= changed_lines(each.patch) <= size * 2), None)
        worse = worse or with_fault(good, lambda path: self.versions.trees.read(tree, path), dice)
        return (self._case(good.patch, NO_TESTS), shuffled(good, dice), shuffled(worse, dice)) if worse else None

    def _broke_tests(self) -> list[str]:
        """The task's finished results that lose to the reference by breaking tests, and not by chance."""
        whole = (run for _, run in self.batch.each(role="work", task=self.task.id) if not run.ended_after)
        tested = {run.id: tests_of(self.batch, run.id) for run in whole if run.state == "done"}
        return [
            run
            for run, each in tested.items()
            if self.reference and each and each.by_name and each.by_name.broken and each.by_name.lead < 0
        ]

    def _result(self, run: str, tests: str = NO_TESTS) -> Solution:
        return self._solution(self.batch.patch_path(run), self.batch.runs[run], tests)

    def _solution(self, patch: Path | None, author: Run | Reference, tests: str = NO_TESTS) -> Solution:
        shows_replies = not self.reference or self.reference.reply  # a commit has none, which would give its side away
        replies = [self.blinder.reply(reply) for reply in replies_of(author)] if shows_replies else []
        return Solution(self.versions.diff(self.versions.patched(patch)), replies, self.blinder.prose(tests))

    def _case(self, patches: bytes, tests_before: str) -> Case:
        code, blinder = patches.decode(errors="replace"), self.blinder
        earlier = (
            f"Asked: {blinder.prose(each.prompt, code)}\nAnswered: {blinder.reply(each.reply)}"
            for each in self.task.context
        )
        request = (f"Message {number}: {prompt.text}" for number, prompt in enumerate(self.task.prompts, 1))
        return Case("\n\n".join(earlier), blinder.prose("\n\n".join(request), code), blinder.prose(tests_before))


def replies_of(author: Run | Reference) -> list[str]:
    """Every reply of a side, in order."""
    return [reply or NO_REPLY for reply in (*author.earlier_replies, author.reply)]


def tests_of(batch: Batch, work: str) -> SuiteResults | None:
    """The tests on a work run's result, if they have finished."""
    specs = (spec for spec, run in batch.each(role="tests", task=batch.specs[work].task) if run.ended)
    return next((batch.output(s.id, TESTS_FILE, SuiteResults) for s in specs if work in subjects(batch, s)), None)


def blinder_for(batch: Batch, task: Task, home: Path) -> Blinder:
    """A blinder that also knows the batch's own models, skills and MCP servers by name."""
    models = {spec.model.name for spec in batch.plan.work if spec.model}
    models |= set(task.reference.tokens if task.reference else ())
    for variant in batch.plan.variants.values():
        models |= {*variant.mcp_servers, *(skill.name for skill in variant.skills)}
    return Blinder(models, task.roots, batch.state_folder, home)


def _told(suite: Suite | None) -> str:
    """A suite's result and output. Its note is left out, since that is worded differently for the reference."""
    if suite is None:
        return NO_TESTS
    return f"Result: {suite.result or 'unknown'}\n{ending(suite.output, SHOWN_OUTPUT)}"


def _on_result(tested: SuiteResults) -> str:
    """What the tests showed of a contender's result."""
    broken = _listed("Tests that it breaks", tested.by_name.broken if tested.by_name else [])
    weakened = _listed("What it did to the tests", tested.weakened)
    return _told(tested.result) + broken + weakened + _further_tests(tested, tested.reference_tests)


def _on_reference(tested: SuiteResults) -> str:
    """What the tests showed of the reference, in the words that are used for a result."""
    broken = _listed("Tests that it breaks", tested.by_name.reference_broke if tested.by_name else [])
    return _told(tested.reference) + broken + _further_tests(tested, Suite(result="passed"))


def _further_tests(tested: SuiteResults, suite: Suite | None) -> str:
    """How a side does on the reference's tests, in words that do not say which side brought them."""
    if not (tested.reference_tests and tested.reference_tests.result and suite):
        return ""
    told = f"\n\nFurther tests for this request ({', '.join(tested.reference_test_files)}): {suite.result}."
    if suite.result != "failed":
        return told
    return f"{told}{_listed('Of those it fails', suite.failed)}\n{ending(suite.output, SHOWN_OUTPUT)}\n{OTHER_NAMES}"


def _listed(heading: str, names: list[str]) -> str:
    more = [f"and {len(names) - SHOWN_TESTS} more"] if len(names) > SHOWN_TESTS else []
    return "\n- ".join([f"\n\n{heading}:", *names[:SHOWN_TESTS], *more]) if names else ""
