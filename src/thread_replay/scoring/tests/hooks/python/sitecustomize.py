"""Loaded into every Python process of a test command, in the project's own Python, which may be old.

It gives each pytest a report file of its own. unittest, which Django's runner uses too, has no report, so this writes
a line for each test.
"""
# mypy: ignore-errors
# ruff: noqa: PTH100, PTH118, PTH120

import os
import sys
from importlib import machinery

HERE = os.path.dirname(os.path.abspath(__file__))
REPORT = os.path.join(os.path.dirname(HERE), "reports", f"{os.getpid()}.tsv")


def report_runs(module):
    """Wrap TextTestRunner.run. A run that a test itself starts is not reported."""
    run, start = module.TextTestRunner.run, module.result.TestResult.startTest
    started, write = [], open  # a test may leave `open` patched

    def note_start(result, test):
        started.append((result, test.id()))
        return start(result, test)

    def run_and_report(runner, suite):
        if is_inside_a_test():
            return run(runner, suite)
        os.environ["REPLAY_IN_TEST"] = "1"
        module.result.TestResult.startTest = note_start
        try:
            result = run(runner, suite)
        finally:
            os.environ.pop("REPLAY_IN_TEST", None)
        states = {name: "passed" for owner, name in started if owner is result}
        for test, _ in result.skipped + result.expectedFailures:
            if not hasattr(test, "test_case"):  # as a subtest has
                states[test.id()] = "skipped"
        for test in [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses:
            states[getattr(test, "test_case", test).id()] = "failed"
        with write(REPORT, "a", encoding="utf-8", errors="replace") as file:
            file.writelines("{}\t{}\n".format(state, " ".join(name.split())) for name, state in states.items())
        return result

    module.TextTestRunner.run = run_and_report


class UnittestFinder:
    """Waits for unittest to be imported. Importing it here would slow and change programs that never do."""

    def find_spec(self, name, path, target=None):
        spec = machinery.PathFinder.find_spec(name, path) if name == "unittest.runner" else None
        if spec:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), report_runs(module))
        return spec


def is_inside_a_test():
    return "PYTEST_CURRENT_TEST" in os.environ or "REPLAY_IN_TEST" in os.environ


if not is_inside_a_test():
    os.environ["REPLAY_PID"] = str(os.getpid())
    sys.meta_path.insert(0, UnittestFinder())
elif "PYTEST_ADDOPTS" in os.environ:
    os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].partition(" --junitxml=$REPLAY_HOOKS")[0]

# Homebrew and Debian have a module of this name too, which this one hides.
hidden = machinery.PathFinder.find_spec("sitecustomize", [path for path in sys.path if os.path.abspath(path) != HERE])
if hidden and hidden.loader:
    from importlib import util

    hidden.loader.exec_module(util.module_from_spec(hidden))
