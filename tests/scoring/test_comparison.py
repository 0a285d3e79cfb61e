"""What the runs of a suite show, test by test."""

import pytest

from thread_replay.records import outcomes
from thread_replay.scoring.outputs import SuiteResults
from thread_replay.scoring.tests.comparison import (
    UNREADABLE,
    UNSTEADY,
    Runs,
    compare,
    is_contested,
    read_reference_tests,
    reference_tests,
)
from thread_replay.scoring.tests.suites import Execution, best_of

DENIED, OFFLINE = "ValueError: Permission denied", "getaddrinfo EAI_AGAIN"


def run(tests, **more):
    """Each letter is a test. A capital fails, and one after a hyphen is skipped."""
    ran, _, skipped = tests.partition("-")
    states = {name.lower(): "failed" if name.isupper() else "passed" for name in ran}
    exit_code = int("failed" in states.values())
    return Execution(**{"exit_code": exit_code, "tests": states | dict.fromkeys(skipped, "skipped"), **more})


def runs_of(*runs):
    return Runs(*(run(each) if isinstance(each, str) else each for each in runs))


def judged(*runs, **more):
    """Of the result, the baseline, the reference, and the baseline's tests on the result and on the reference."""
    return compare(runs_of(*runs), **{"rely_on_setup": True, **more})


def summary(found):
    return found.result.result, "".join(found.by_name.broken), found.by_name.lead, bool(found.weakened)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (("abcdE", "abcdE", "abcdE"), ("passed", "", 0, False)),
        (("ABCdE", "abcdE", "abcdE"), ("failed", "abc", -1, False)),
        (("abE", "abE", None), ("failed", "", 0, False)),  # mending it may be the work
        (("aBE", "abE", None), ("failed", "b", 0, False)),
        (("aB", "aB", "ab"), ("failed", "", -1, False)),
        (("abe", "abE", "abE"), ("passed", "", 1, False)),
        (("abE", "abE", "abEN"), ("passed", "", 0, False)),  # the reference's new test fails here
        (("ab", "ab", "aB"), ("passed", "", 0, False)),
        (("Ab", "ab", "aB"), ("failed", "a", 0, False)),
        (("ABc", "abc", "aBc"), ("failed", "a", -1, False)),
        (("aBC", "aBC", "aBC"), (None, "", 0, False)),  # most of the suite cannot pass here
        (("abN", "ab", "ab"), ("failed", "", -1, False)),
        (("abEN", "abE", "abE"), (None, "", 0, False)),  # its own new test may fail as e does
        (("aFE", "abcE", "abcE"), ("failed", "bc", -1, False)),  # f is their file, which does not load
        ((Execution(exit_code=1), "abE", "abE"), ("failed", "", -1, False)),
        ((run("aB", exit_code=0), "ab", "ab"), ("failed", "b", -1, False)),
        ((run("ab", exit_code=2), "ab", "ab"), ("failed", "", -1, False)),
        ((run("ab", exit_code=2),) * 3, (None, "", 0, False)),
        ((run("aB", stops_early=True),) * 3, (None, "", 0, False)),
        ((run("A", stops_early=True), "abc", "abc"), ("failed", "a", -1, False)),
        ((run("aB", other_dependencies=True), "ab", "ab"), (None, "", 0, False)),
        ((Execution(share_of_limit=1), "abE", "abE"), ("failed", "", -1, False)),
    ],
)
def test_only_what_a_result_changed_counts_against_it(runs, expected):
    assert summary(judged(*runs)) == expected


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (("ab", "aB", "ab", "aB", "ab"), ("failed", "", -1, True)),  # it edits the test that it should pass
        (("ab", "ab", "ab", "aB", "ab"), ("passed", "", 0, True)),
        (("ab", "ab", "ab", "aB", "aB"), ("passed", "", 0, False)),  # the reference had to as well
        (("ab", "aB", None, "aB"), ("passed", "", 0, True)),
        (("abe", "abE", "abE", "abE", "abE"), ("passed", "", 0, True)),
        (("ab", "ab", "ab", "ab", "ab"), ("passed", "", 0, False)),
        (("an", "ab", "ab", "ab", "ab"), ("passed", "", 0, False)),  # renamed
        (("an", "ab", "ab", "an", "ab"), ("passed", "", 0, False)),  # named after something in the code
        (("a", "ab", "a"), ("passed", "", 0, False)),
        (("a", "ab", "ab", "ab", "ab"), ("passed", "", 0, True)),
        (("a-b", "ab", "ab", "aB", "ab"), ("failed", "b", -1, True)),
        (("a", "ab", "ab", "a", "ab"), (None, "", 0, True)),  # left out by the runner's configuration
        (("an", "ab", "ab", "a", "ab"), (None, "", 0, True)),
        (("a", "aB", "ab", "a", "ab"), ("failed", "", -1, True)),
        ((Execution(exit_code=0), "ab", "ab"), (None, "", 0, True)),
    ],
)
def test_changed_and_missing_tests_are_no_clean_pass(runs, expected):
    assert summary(judged(*runs)) == expected


PASSES, FAILS = Execution(exit_code=0), Execution(exit_code=1, output=DENIED)


@pytest.mark.parametrize(
    ("runs", "new_tests", "expected"),
    [
        ((run("aB", output=DENIED), "ab", "ab"), True, "failed"),
        ((run("aB", output=OFFLINE), "ab", "ab"), False, "failed"),
        ((run("aB", output=DENIED), "ab", None), False, "failed"),
        ((run("aB", output=OFFLINE), "ab", None), False, None),
        ((run("abN", output=OFFLINE), "ab", "ab"), True, None),
        ((FAILS, PASSES, PASSES), False, "failed"),
        ((Execution(exit_code=126), PASSES, PASSES), False, "failed"),
        ((FAILS, PASSES, PASSES, PASSES, PASSES), True, None),
        ((FAILS, PASSES, PASSES, FAILS, PASSES), True, "failed"),
        ((FAILS, FAILS, FAILS), False, None),
        ((FAILS, PASSES, best_of(PASSES, FAILS)), False, None),
    ],
)
def test_evidence_outranks_wording(runs, new_tests, expected):
    assert judged(*runs, new_tests=new_tests).result.result == expected


@pytest.mark.parametrize(
    ("runs", "contested"),
    [
        (("ab", "ab", "ab"), False),
        (("ab", "aB", "ab"), False),
        (("abE", "abE", "abE"), False),
        ((Execution(exit_code=127),) * 3, False),
        (("aB", "ab", "ab"), True),
        (("ab", "ab", "aB"), True),
        (("abe", "abE", "abE"), True),
        ((FAILS, PASSES, None), True),
    ],
)
def test_only_a_failure_that_could_decide_is_run_again(runs, contested):
    assert is_contested(judged(*runs), runs_of(*runs)) == contested


@pytest.mark.parametrize(
    ("tries", "flaky", "expected"),
    [
        ((("abC", "abc"), ("abc", "abc"), ("abc", "abc")), "c", ("passed", "", 0, False)),
        ((("abC", "aBc"), ("abc", "abc"), ("abc", "abc")), "bc", ("passed", "", 0, False)),
        ((("abC", "abC"), ("abc", "abc"), ("abc", "abC")), "c", ("passed", "", 0, False)),
        ((("AbC", "Abc"), ("abc", "abc"), ("abc", "abc")), "c", ("failed", "a", -1, False)),
        ((("abc", "abc"), ("abC", "abC"), ("abC", "abc")), "c", ("passed", "", 0, False)),
    ],
)
def test_a_flaky_test_decides_nothing(tries, flaky, expected):
    found = judged(*(best_of(run(first), run(second)) for first, second in tries))
    assert ("".join(found.by_name.flaky), summary(found)) == (flaky, expected)


def test_a_failure_that_could_not_be_run_again_is_unknown():
    assert judged(best_of(run("aB"), Execution(problem="No room.")), "ab", "ab").result.result is None


def test_without_names_the_exit_code_counts_and_the_note_says_so():
    found = judged(best_of(FAILS, PASSES), PASSES, PASSES)
    assert (found.result.result, found.result.note, found.by_name) == ("passed", f"{UNSTEADY} {UNREADABLE}", None)


@pytest.mark.parametrize(
    ("on_baseline", "on_result", "expected"),
    [
        ("aNE", "anE", ("passed", [])),
        ("aNE", "aNE", ("failed", ["n"])),
        ("F", "F", ("failed", ["n"])),
        ("aNE", "aE-n", ("failed", ["n"])),
        ("anE", "anE", None),
    ],
)
def test_the_references_tests_count_where_its_change_is_what_passes_them(on_baseline, on_result, expected):
    telling = reference_tests(run("anE"), run(on_baseline))
    suite = telling and read_reference_tests(run(on_result), run("anE"), telling, runs_of("aE", "aE", "anE"))
    assert (suite and (suite.result, suite.failed)) == expected


def test_a_reference_that_broke_a_test_is_known_beside_one_that_fails_anyway():
    assert judged("abE", "abE", "aBE").reference_broke_tests
    assert not judged("abE", "abE", "abE").reference_broke_tests


def test_of_two_results_the_one_with_only_some_of_the_others_faults_is_better():
    def tested(faults, suite="failed", **more):
        return outcomes.Tested(suite, faults=frozenset(faults), **more)

    assert tested("e").beats(tested("abe")) and tested("e", "passed").beats(tested("e"))
    assert not any(one.beats(tested("be")) for one in (tested("ae"), tested("e", flaky=["b"]), tested("", None)))
    assert not tested("", "passed", weakened=["It does."]).beats(tested("be"))


def test_evidence_that_was_stored_without_names_reads_as_it_did():
    stored = '{"format": 1, "result": {}, "baseline": {"result": "passed"}, "reference": {"result": "failed"}}'
    found = SuiteResults.model_validate_json(stored)
    assert (found.by_name, found.weakened, found.reference_broke_tests) == (None, [], True)
