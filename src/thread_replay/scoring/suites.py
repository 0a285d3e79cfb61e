"""Read what a test command did. A suite that could not run is unknown, which is not the same as failed."""

import re
from collections.abc import Set

from thread_replay.records.base import Stored
from thread_replay.scoring.evidence import Suite

KEPT_CHARACTERS = 20_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NOT_EXECUTABLE = (126, 127)
_SANDBOXES = ("bwrap: ", "sandbox-exec: ")
_NO_TESTS = re.compile(
    r"(?im)^Ran 0 tests|\bno tests ran\b|^No tests? (files )?found|\[no test files]|^running 0 tests|^. tests 0$"
    r"|^ *0 (examples, 0 failures|passing)"
)
_SOME_TESTS = re.compile(r"(?m)^(Ran|running) [1-9]|^(ok|FAIL)\s|\b[1-9]\d* (passed|failed|passing|failing|errors?)\b")
# Faults of the surroundings, unless a change to the code brought them about.
_OBSTACLE = re.compile(
    r"""No module named '?[\w.]+'?|Cannot find (?:module|package) '[^'/.][^']*'|cannot load such file -- \S+"""
    r"|(?<![\w.-])[\w.-]+: (?:command )?not found|No rule to make target [`']\w+'|Missing script: \S+"
    r"|Could not resolve host|Temporary failure in name resolution|Network is unreachable|Read-only file system"
    r"|failed to (?:download|fetch)"
)


class Execution(Stored):
    """The test command on one tree. It has no exit code where it could not be run to its end."""

    exit_code: int | None = None
    output: str = ""
    problem: str | None = None
    share_of_limit: float = 0
    """The time that it took. It is 1 where the limit ended it."""

    @property
    def obstacles(self) -> set[str]:
        return set(_OBSTACLE.findall(_COLOUR.sub("", self.output))) if self.exit_code else set()


def read_suite(execution: Execution, blameless: Set[str] = frozenset()) -> Suite:
    """`blameless` are the obstacles that are not this tree's fault."""
    output = _COLOUR.sub("", execution.output)
    if execution.exit_code is None:
        note = execution.problem
    elif execution.exit_code and output.startswith(_SANDBOXES):
        note = "The sandbox could not start; `thread-replay doctor` checks it."
    elif execution.exit_code in _NOT_EXECUTABLE:
        note = "The test command is missing, or cannot be executed."
    elif _NO_TESTS.search(output) and not _SOME_TESTS.search(output):
        note = "No tests were found."
    elif met := execution.obstacles & blameless:
        note = f"The suite cannot run here ({min(met)}). It may need a setup command."
    else:
        return Suite(result="failed" if execution.exit_code else "passed", output=ending(output, KEPT_CHARACTERS))
    return Suite(note=note, output=ending(output, KEPT_CHARACTERS))


def hangs(result: Execution, *others: Execution | None) -> bool:
    """Running out of time is the result's own fault where the trees beside it had plenty."""
    quick = (other.exit_code is not None and other.share_of_limit < 0.5 for other in others if other)
    return result.share_of_limit >= 1 and all(quick)


def excused(baseline: Execution, reference: Execution | None) -> set[str]:
    """What stops the baseline or the reference is no result's fault, unless overcoming it was the task."""
    if reference is None:
        return baseline.obstacles
    return set() if reference.exit_code == 0 else baseline.obstacles | reference.obstacles


def ending(text: str, size: int) -> str:
    """Test runners sum up at the end."""
    return text if len(text) <= size else f"[{len(text) - size:,} earlier characters left out]\n{text[-size:]}"
