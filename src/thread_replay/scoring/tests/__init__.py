"""Runs a project's tests on each result, and says what they show.

discovery.py finds the test command. testing.py runs it in the sandbox on the baseline, the reference and the result,
once for each distinct git tree, while runners.py has the test runner report each test by name. If the result changed
existing tests, the baseline's own are put back and run on its code too (old_tests.py). comparison.py then sets the runs
side by side, test by test. If a failure could decide anything, all of them are run a second time, and a test that
changes its mind is flaky. Where no names can be read, the exit code counts (suites.py), and patterns in the patch flag
weakened tests (weakening.py).
"""
