"""Compare a result with the baseline and the reference, test by test. It is pure: runs in, evidence out."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

from thread_replay.records.outcomes import Passed
from thread_replay.scoring.outputs import ByName, Suite, SuiteResults
from thread_replay.scoring.tests.suites import Execution, hindrance, needs_network, read_suite, read_suites

UNREADABLE = "This command's tests could not be read by name, so only its exit code counts."
UNSTEADY = "The suite failed once, and passed when it was run again."
NAMES_IN_A_SENTENCE = 3
_NO_RUN = Execution()


@dataclass(frozen=True)
class Runs:
    """The runs of one test command that a result is judged by. Each property is a set of names, without flaky ones."""

    result: Execution
    baseline: Execution
    reference: Execution | None = None
    old_on_result: Execution | None = None
    """The baseline's own tests on the result's code, where that was worth running."""
    old_on_reference: Execution | None = None
    """The same on the reference's code. What fails here, the work had to change."""
    untouched_on_result: Execution | None = None
    """Only the test files that the reference left alone, where the others keep the baseline's tests from running."""

    @property
    def standard(self) -> Execution:
        """The run that shows which tests can pass here."""
        return self.reference or self.baseline

    @cached_property
    def flaky(self) -> set[str]:
        runs = (self.result, self.baseline, self.reference, self.old_on_result, self.old_on_reference)
        return {name for run in (*runs, self.untouched_on_result) if run for name in run.named("flaky")}

    @cached_property
    def old(self) -> set[str]:
        """The baseline's tests. Some may load only once the work is done."""
        return self.baseline.ran | (self.old_on_reference or _NO_RUN).ran

    @cached_property
    def due(self) -> set[str]:
        """The tests that should run on a result: the baseline's, unless the reference dropped them."""
        return (self.old & self.standard.ran) - self.flaky

    @cached_property
    def failing_anyway(self) -> set[str]:
        return (self.baseline.failed & self.standard.failed) - self.flaky

    @cached_property
    def dropped(self) -> set[str]:
        """Due tests that the result's suite skips or lacks, and has not merely renamed."""
        return self._not_run_in(self.result)

    @cached_property
    def unchecked(self) -> set[str]:
        """Dropped tests that did not run from the baseline's test files either."""
        restored = self.old_on_result or self.result
        return self._not_run_in(restored) - self._failures_in(restored) - self.result.ran

    @cached_property
    def hidden(self) -> set[str]:
        """Tests that fail as the baseline has them, and that the result changed although the reference need not."""
        if not self.old_on_result:
            return set()
        found = self._failures_in(self.old_on_result) - self.result.failed
        if self.reference:
            found &= (self.old_on_reference or self.reference).passed | self.reference.failed
        untouched = (self.untouched_on_result or _NO_RUN).failed & self.baseline.passed & self.standard.passed
        return found | (untouched - self.result.failed - self.flaky)

    @cached_property
    def failed(self) -> set[str]:
        """The tests that show the result to be wrong."""
        restored = self.old_on_result or _NO_RUN
        found = self._failures_in(self.result) - (restored.passed - self.result.failed)
        if self.reference:
            # Changing a test may be right. Dropping one that fails is not, nor evading one that the work must mend.
            found |= self.hidden & (self.dropped | (restored.failed - self.baseline.passed))
            found |= self.unchecked - self.baseline.passed
        return found & self.standard.passed

    @cached_property
    def fixed(self) -> set[str]:
        return (self.failing_anyway & self.result.passed) - self.hidden

    @cached_property
    def reference_broke(self) -> set[str]:
        if not self.reference:
            return set()
        unreached = self.baseline.passed - set(self.reference.tests or ())
        stopped = self.reference.stopped_short(self.baseline.ran)
        return (self.baseline.passed & self.reference.failed | (unreached if stopped else set())) - self.flaky

    def _failures_in(self, run: Execution) -> set[str]:
        """Its failed tests and, if it stopped short, the due ones that it never reached."""
        unreached = self.due - set(run.tests or ()) if run.stopped_short(self.standard.ran) else set()
        return (run.failed | unreached) - self.flaky

    def _not_run_in(self, run: Execution) -> set[str]:
        skipped = self.due & run.named("skipped")
        missing = self.due - run.ran - skipped
        return skipped if len(missing) <= len(run.passed - self.old) else skipped | missing


def compare(runs: Runs, *, rely_on_setup: bool, new_tests: bool = False) -> SuiteResults:
    """Judge a result's tests: by the exit codes, corrected by what single tests show. See also `read_suites`."""
    found = read_suites(runs.result, runs.baseline, runs.reference, rely_on_setup=rely_on_setup, new_tests=new_tests)
    named = any(run and run.ran for run in (runs.result, runs.baseline, runs.reference))
    if found.reference and runs.reference:
        _excuse(found.reference, runs.reference, runs, found.baseline)
    if not hindrance(runs.result):
        _judge(found, runs, new_tests=new_tests)
        found.weakened = _weakening(runs) if named else _weakening_by_exit_code(runs)
    if named:
        found.by_name = _by_name(found, runs)
    elif found.result.result and runs.result.exit_code is not None:
        found.result.note = " ".join(filter(None, (found.result.note, UNREADABLE)))
    return found


def is_contested(found: SuiteResults, runs: Runs) -> bool:
    """Whether a failure here could decide something, so that it must be run again."""
    results = {suite.result for suite in (found.result, found.baseline, found.reference) if suite}
    if results == {None} and not runs.result.ran:
        return False
    sides = [(found.result, runs.result), (found.reference, runs.reference)]
    fails = any(suite and run and suite.result != "passed" and run.exit_code != 0 for suite, run in sides)
    return fails or bool(runs.failed or runs.fixed or runs.reference_broke or found.weakened)


def reference_tests(reference: Execution, baseline: Execution) -> Set[str] | None:
    """The names of the reference's tests that only its change passes, or None if there are none.

    Both runs are of the reference's tests. The set is empty where the exit codes show that there are some, and their
    names could not be read.
    """
    if not reference.ran:
        return set() if (read_suite(reference).result, read_suite(baseline).result) == ("passed", "failed") else None
    fails = baseline.failed - reference.failed or baseline.stopped_short(reference.ran)
    return (reference.passed - baseline.passed or None) if fails and not hindrance(baseline) else None


def read_reference_tests(result: Execution, reference: Execution, telling: Set[str], runs: Runs) -> Suite:
    """How a result does in the reference's tests. `telling` is what `reference_tests` gave."""
    suite = read_suite(result)
    if telling and not hindrance(result):
        theirs = Runs(result, reference, reference)
        failed = (theirs.failed | theirs.dropped) & telling - runs.flaky
        _overrule(suite, "failed" if failed else "passed")
        suite.failed = sorted(failed - runs.baseline.passed or failed)  # old tests in a file that does not load
    return suite


def _judge(found: SuiteResults, runs: Runs, *, new_tests: bool) -> None:
    """Correct the result's own suite by what single tests and the other trees show."""
    own, run = found.result, runs.result
    if runs.failed:
        # With no reference, nothing shows that the work can be done without the network.
        if offline := None if runs.reference else needs_network(run, runs.baseline.text):
            found.result = offline.model_copy(update={"output": own.output})
        elif run.tests is None:
            _overrule(own, "failed", "The command fails before it reports any test.")
        else:
            _overrule(own, "failed", f"It fails {_listed(runs.failed)}.")
        return
    _excuse(own, run, runs, found.baseline)
    if own.result == "passed" and runs.unchecked:
        _overrule(own, None, f"It does not run {_listed(runs.unchecked)}.")
    elif own.result == "passed" and _evades_the_work(runs):
        _overrule(own, "failed")
    elif own.result == "passed" and run.unsteady and not runs.flaky:
        own.note = UNSTEADY
    elif own.result != "passed" and run.exit_code and runs.standard.unsteady and not run.failed:
        _overrule(own, None, "The suite fails now and then without this result too.")
        own.obstructed = True
    elif own.result is None and run.exit_code and _fails_where_the_reference_passes(runs, new_tests=new_tests):
        _overrule(own, "failed")


def _fails_where_the_reference_passes(runs: Runs, *, new_tests: bool) -> bool:
    """Whether a failure is the result's own, whatever its wording. Only new tests could need what the seal refuses."""
    if not runs.reference or runs.reference.exit_code != 0:
        return False
    if runs.result.ran or not new_tests:
        return not runs.result.failed
    return _fails_old_tests(runs)


def _evades_the_work(runs: Runs) -> bool:
    """Whether, by exit codes, the reference mends the baseline's failing tests and the result only changes them."""
    return bool(runs.reference and not runs.reference.ran and runs.baseline.exit_code) and _fails_old_tests(runs)


def _fails_old_tests(runs: Runs) -> bool:
    """Whether, by exit codes, the baseline's tests fail on the result's code and not on the reference's."""
    restored = runs.old_on_result
    fails = bool(restored and restored.exit_code and not hindrance(restored))
    return fails and (runs.old_on_reference is None or runs.old_on_reference.exit_code == 0)


def _excuse(suite: Suite, run: Execution, runs: Runs, baseline: Suite) -> None:
    """Pass a suite whose only failures are flaky, or shared by the baseline and the reference.

    Without a reference, mending a failing test may be the work. Where most tests fail anyway, the rest prove little.
    """
    shared = runs.failing_anyway if runs.reference and len(runs.failing_anyway) <= len(runs.standard.passed) else set()
    ran_all = run.passed and not (hindrance(run) or run.stops_early or run.stopped_short(shared | runs.flaky))
    if run.exit_code and ran_all:
        _overrule(suite, "passed")
        if left_out := run.failed & shared:
            note = f"Left out, for failing on the baseline and the historical result too: {_listed(left_out)}."
            suite.note, suite.remedy = " ".join(filter(None, (note, baseline.note))), baseline.remedy


def _weakening(runs: Runs) -> list[str]:
    """What the baseline's own tests show of the result's changes to the tests."""
    result = runs.result
    dropped = runs.dropped | runs.unchecked
    edited = runs.hidden & (runs.due | result.ran) - dropped
    if result.exit_code and (result.stops_early or result.stopped_short(runs.standard.ran)):
        # What it never reached, it need not have touched.
        edited, dropped = edited & result.ran, dropped & result.named("skipped")
    signs = (("Passes {} only by changing the tests.", edited), ("Removes or skips {}.", dropped))
    return [sentence.format(_listed(names)) for sentence, names in signs if names]


def _weakening_by_exit_code(runs: Runs) -> list[str]:
    edited = runs.result.exit_code == 0 and _fails_old_tests(runs)
    return ["Passes only by changing the tests: the baseline's own fail on its code."] if edited else []


def _by_name(found: SuiteResults, runs: Runs) -> ByName:
    """List the broken and the flaky tests, and say whether the tests decide against the reference."""
    named = ByName(flaky=sorted(runs.flaky), reference_broke=sorted(runs.reference_broke))
    own, reference = found.result.result, found.reference and found.reference.result
    if own is None:
        return named
    if runs.result.exit_code is None:  # it hangs
        named.faults = sorted(runs.due)
    else:
        named.faults = sorted(runs.failed | (runs.failing_anyway - runs.fixed))
        named.broken = sorted(runs.failed & runs.baseline.passed) if runs.result.tests is not None else []
    if not runs.reference:
        return named
    if own == "failed" and (runs.failed or reference == "passed"):
        # Where each side fails tests that the other passes, the review must weigh them.
        named.lead = 0 if runs.reference_broke & runs.result.passed else -1
    elif own == "passed" and not found.weakened:
        unnamed = reference == found.baseline.result == "failed" and not (runs.reference.failed or runs.baseline.failed)
        named.lead = int(bool(runs.fixed) or unnamed)
    return named


def _overrule(suite: Suite, result: Passed, note: str | None = None) -> None:
    suite.result, suite.note, suite.remedy, suite.obstructed = result, note, None, False


def _listed(names: Set[str]) -> str:
    more = len(names) - NAMES_IN_A_SENTENCE
    return ", ".join(sorted(names)[:NAMES_IN_A_SENTENCE]) + (f" and {more:,} more" if more > 0 else "")
