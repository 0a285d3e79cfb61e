"""Programs that some tests need and a contributor may lack. Under CI nothing may be skipped."""

import os
import shutil
from pathlib import Path

import pytest
from codex_cli_bin import bundled_codex_path

IN_CI = os.environ.get("CI") == "true"


def codex_under_test():
    return Path(os.environ.get("TEST_CODEX") or bundled_codex_path())


def require(program):
    """The path of a program on PATH. Without it the test is skipped, or fails under CI."""
    if path := shutil.which(program):
        return Path(path)
    return lacking(f"`{program}` is not on PATH")


def lacking(what):
    give_up = pytest.fail if IN_CI else pytest.skip
    return give_up(f"{what}; see docs/developing.md")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    if IN_CI and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped under CI. {report.longrepr[-1]}"
    return report
