"""Read what a test command did. A suite that could not run is unknown, which is not the same as failed."""

import re
from collections.abc import Set

from thread_replay.records.base import Stored
from thread_replay.scoring.evidence import Suite

KEPT_CHARACTERS = 20_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NOT_EXECUTABLE = (126, 127)
_NO_TESTS = re.compile(
    r"(?im)^Ran 0 tests|\bno tests ran\b|^No tests? (files )?found|\[no test files]|^running 0 tests|^\W+ tests 0$"
    r"|^\s*0 (examples, 0 failures|passing)"
)
_SOME_TESTS = re.compile(r"(?m)^(Ran|running) [1-9]|^(ok|FAIL)\s|\b[1-9]\d* (passed|failed|passing|failing|errors?)\b")
# Faults of the surroundings, unless a change to the code brought them about.
_OBSTACLE = re.compile(
    r"""No module named '?[\w.]+'?|Cannot find (?:module|package) '[^'/.][^']*'|cannot load such file -- \S+"""
    r"|[\w.-]+: (?:command )?not found|No rule to make target [`']\w+'|Missing script: \S+"
    r"|Could not resolve host|Temporary failure in name resolution|Network is unreachable|Read-only file system"
    r"|failed to (?:download|fetch)|\bbwrap: .*|sandbox-exec: .*"
)


class Execution(Stored):
    """The test command on one tree. It has no exit code where it could not be run to its end."""

    exit_code: int | None = None
    output: str = ""
    problem: str | None = None

    @property
    def obstacles(self) -> set[str]:
        return set(_OBSTACLE.findall(_COLOUR.sub("", self.output))) if self.exit_code else set()


def read_suite(execution: Execution, blameless: Set[str] = frozenset()) -> Suite:
    """`blameless` are the obstacles that are not this tree's fault."""
    output = _COLOUR.sub("", execution.output)
    if execution.exit_code is None:
        note = execution.problem
    elif execution.exit_code in _NOT_EXECUTABLE:
        note = "The test command is missing, or cannot be executed."
    elif _NO_TESTS.search(output) and not _SOME_TESTS.search(output):
        note = "No tests were found."
    elif met := execution.obstacles & blameless:
        note = f"The suite cannot run here ({min(met)}). It may need a setup command."
    else:
        return Suite(result="failed" if execution.exit_code else "passed", output=ending(output, KEPT_CHARACTERS))
    return Suite(note=note, output=ending(output, KEPT_CHARACTERS))


def excused(baseline: Execution, reference: Execution | None) -> set[str]:
    """What stops the baseline is no result's fault, unless the reference overcame it: then that was the task."""
    return set() if reference and reference.exit_code == 0 else baseline.obstacles


def read_result(result: Execution, baseline: Execution, reference: Execution | None) -> Suite:
    suite = read_suite(result, excused(baseline, reference))
    if suite.result == "failed" and baseline.exit_code:
        suite.note = "The suite did not pass on the baseline either."
    return suite


def ending(text: str, size: int) -> str:
    """Test runners sum up at the end."""
    return text if len(text) <= size else f"[{len(text) - size:,} earlier characters left out]\n{text[-size:]}"
