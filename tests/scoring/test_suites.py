import pytest

from thread_replay.scoring.tests.suites import (
    KEPT_CHARACTERS,
    NEVER_PASSES,
    Execution,
    excused,
    hangs,
    read_suite,
    read_suites,
    stops_early,
)

PASSES = Execution(exit_code=0, output="Ran 2 tests\n\nOK")
FAILS = Execution(exit_code=1, output="Ran 2 tests\n\nFAILED (failures=1)")


def lacks(module):
    return Execution(exit_code=1, output=f"ModuleNotFoundError: No module named '{module}'\nRan 1 test")


@pytest.mark.parametrize(
    ("exit_code", "output", "result"),
    [
        (0, "3 passed in 0.1s", "passed"),
        (0, "", "passed"),
        (1, "\x1b[31m1 failed\x1b[0m, 2 passed", "failed"),
        (139, "Segmentation fault", "failed"),
        (1, "No tests found, exiting with code 1", None),
        (127, "sh: 1: pytest: not found", None),
        (1, "bwrap: No permissions to create a new namespace", None),
    ],
)
def test_a_suite_that_cannot_run_is_unknown_and_says_why(exit_code, output, result):
    suite = read_suite(Execution(exit_code=exit_code, output=output))
    assert (suite.result, bool(suite.note)) == (result, result is None)
    assert "\x1b" not in suite.output


@pytest.mark.parametrize(
    ("exit_code", "tests", "result"),
    [(0, {}, None), (5, {}, None), (0, {"a": "skipped"}, None), (101, {}, "failed"), (0, {"a": "passed"}, "passed")],
)
def test_a_report_in_which_nothing_ran_is_no_pass(exit_code, tests, result):
    assert read_suite(Execution(exit_code=exit_code, tests=tests)).result == result


@pytest.mark.parametrize(
    ("baseline", "reference", "result", "expected"),
    [
        (lacks("numpy"), lacks("numpy"), lacks("numpy"), None),
        (lacks("numpy"), None, lacks("numpy"), None),
        (PASSES, lacks("numpy"), lacks("numpy"), None),
        (PASSES, PASSES, lacks("numpy"), "failed"),
        (lacks("numpy"), None, lacks("app.core"), "failed"),
        (lacks("app.median"), PASSES, lacks("app.median"), "failed"),
        (FAILS, FAILS, FAILS, "failed"),
    ],
)
def test_a_missing_module_is_excused_only_where_the_result_is_not_to_blame(baseline, reference, result, expected):
    assert read_suite(result, excused(baseline, reference)).result == expected


def test_running_out_of_time_is_a_failure_only_beside_quick_suites():
    endless, slow = Execution(share_of_limit=1), Execution(exit_code=0, share_of_limit=0.8)
    assert hangs(endless, PASSES, FAILS) and hangs(endless, PASSES, None)
    assert not any(hangs(*trees) for trees in ((endless, endless), (endless, PASSES, slow), (Execution(), PASSES)))


def test_long_output_keeps_its_end_and_says_what_was_left_out():
    output = read_suite(Execution(exit_code=1, output="." * (KEPT_CHARACTERS + 1_000_000) + "END")).output
    assert output.startswith("[1,000,003 earlier characters left out]") and output.endswith("END")


@pytest.mark.parametrize(
    ("output", "why"),
    [
        ("Error: listen EPERM: operation not permitted 127.0.0.1", "local port"),
        ("    s.bind(address)\nPermissionError: [Errno 1] Operation not permitted", "local port"),
        ("listen tcp 127.0.0.1:0: bind: operation not permitted", "local port"),
        ("Error: EACCES: permission denied, open '/Users/dev/.npmrc'", "sandbox stopped"),
        ("error: Failed to initialize cache: Read-only file system (os error 30)", "sandbox stopped"),
        ("PermissionError: [Errno 13] Permission denied: '/home/dev/data'", "sandbox stopped"),
        ("OSError: [Errno 28] No space left on device", "ran out of room"),
        ("Error: getaddrinfo EAI_AGAIN example.test", "needs the network"),
    ],
)
def test_by_its_wording_alone_what_the_seal_causes_is_unknown(output, why):
    stopped = Execution(exit_code=1, output=f"Ran 3 tests\n{output}")
    found = read_suites(stopped, PASSES, PASSES, rely_on_setup=False).result
    assert (found.result, found.obstructed, why in found.note, bool(found.remedy)) == (None, True, True, True)

    usual = Execution(exit_code=0, output=output)  # it is what the suite always prints
    assert read_suites(stopped, usual, usual, rely_on_setup=False).result.result == "failed"


@pytest.mark.parametrize(
    ("result", "baseline", "reference", "expected"),
    [
        (FAILS, FAILS, FAILS, None),
        (FAILS, PASSES, FAILS, None),
        (lacks("app.core"), PASSES, FAILS, "failed"),
        (FAILS, FAILS, PASSES, "failed"),
        (FAILS, FAILS, None, "failed"),
        (PASSES, FAILS, FAILS, "passed"),
        (lacks("numpy").model_copy(update={"other_dependencies": True}), PASSES, PASSES, None),
        (FAILS.model_copy(update={"other_dependencies": True}), PASSES, PASSES, None),
        (PASSES.model_copy(update={"other_dependencies": True}), FAILS, PASSES, "passed"),
        (PASSES.model_copy(update={"stale_copies": ["libs/cart/index.js"]}), FAILS, PASSES, None),
    ],
)
def test_with_dependencies_a_failure_counts_only_where_the_suite_can_pass(result, baseline, reference, expected):
    assert read_suites(result, baseline, reference, rely_on_setup=True).result.result == expected


def test_a_results_own_new_tests_may_fail_for_whatever_stops_the_references():
    found = read_suites(lacks("app.core"), PASSES, FAILS, rely_on_setup=True, new_tests=True)
    assert (found.result.result, found.result.note) == (None, NEVER_PASSES)


@pytest.mark.parametrize(
    ("command", "output", "stops"),
    [
        ("pytest -q && npm test", "", True),
        (".venv/bin/pytest api && cd web && npx vitest run", "", True),
        ("yarn test", "$ vitest run && yarn test:build", True),
        ("npm test", "> mocha --bail", True),
        ("npm test", "> eslint src test/ && vitest run", False),
        ("npm test", "> jest && eslint .", False),
        ("cd tests && pytest", "", False),
        ("pip install -e '.[tests]' pytest && pytest", "", False),
    ],
)
def test_a_failure_keeps_a_later_suite_of_the_command_from_running(command, output, stops):
    assert stops_early(command, output) == stops
