"""Read what a test command did. A suite that could not run is unknown, which is not the same as failed."""

import re
from collections.abc import Set

from pydantic import Field

from thread_replay.records.base import Stored
from thread_replay.scoring.evidence import Suite, SuiteResults

KEPT_CHARACTERS = 20_000
NEVER_PASSES = "The suite fails here on the historical result too, so a failure says nothing about this one."
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NOT_EXECUTABLE = (126, 127)
_SANDBOXES = ("bwrap: ", "sandbox-exec: ")
_NO_TESTS = re.compile(
    r"(?im)^Ran 0 tests|\bno tests ran\b|^No tests? (files )?found|\[no test files]|^running 0 tests|^. tests 0$"
    r"|^ *0 (examples, 0 failures|passing)"
)
_ALL_SKIPPED = re.compile(  # as pytest, unittest, Jest and Vitest say it
    r"(?m)^=* ?\d+ skipped(, \d+ (deselected|warnings?))* in |^Ran (\d+) tests? in .*\s+OK \(skipped=\3\)"
    r"|^Tests: +(\d+) skipped, \4 total|^ *Tests +(\d+) skipped \(\5\)"
)
_SOME_TESTS = re.compile(r"(?m)^(Ran|running) [1-9]|^(ok|FAIL)\s|\b[1-9]\d* (passed|failed|passing|failing|errors?)\b")
_SOME_PASSED = re.compile(r"\b[1-9]\d* passed\b")
# What only the seal causes, in the words of Linux, macOS and the usual runtimes. No change to the code is to blame.
_DENIED = re.compile(
    r"\bE(?:PERM|ACCES|ROFS)\b|[Oo]peration not permitted|(?:: |] )[Pp]ermission denied|[Rr]ead-only file system"
)
_OFFLINE = re.compile(
    r"Could(?: not|n't) resolve host|Temporary failure in name resolution|Name or service not known|no such host"
    r"|nodename nor servname|[Nn]etwork is unreachable|\b(?:ENOTFOUND|EAI_AGAIN|ENETUNREACH|ENOTCACHED)\b"
    r"|dial udp|GOPROXY=off|[Nn]etwork connectivity is disabled|--offline was specified|offline mode \(--offline\)"
)
_EXHAUSTED = re.compile(
    r"\bE(?:NOSPC|MFILE)\b|[Nn]o space left on device|[Tt]oo many open files|[Dd]isk quota exceeded"
)
_LOCAL_PORT = re.compile(r"\b(?:listen|bind)\b.{0,80}(?:EPERM|not permitted)|\.bind\(.*\n.*\n?.*not permitted")
# Something is missing, which a change to the code may also bring about.
_MISSING = re.compile(
    r"""No module named '?[\w.]+'?|Cannot find (?:module|package) '[^'/.][^']*'|cannot load such file -- \S+"""
    r"""|Failed to (?:resolve import|load url) "?[\w@][^\s"]*|no required module provides package \S+"""
    r"|(?<![\w.-])[\w.-]+: (?:command )?not found|No rule to make target [`']\w+'|Missing script: \S+"
    r"|failed to (?:download|fetch)|no matching package named \S+|ECONNREFUSED|[Cc]onnection refused"
    r"|Cannot connect to the Docker daemon|Executable doesn't exist at"
)
_OWN_SETUP = "Give the repository a `setup` command in your settings, or another `test` command."
_BY_HAND = "Apply the result, install its dependencies, and run the suite there."


class Execution(Stored):
    """The test command on one tree. It has no exit code where it could not be run to its end."""

    exit_code: int | None = None
    output: str = ""
    problem: str | None = None
    share_of_limit: float = 0
    """The time that it took. It is 1 where the limit ended it."""
    other_dependencies: bool = False
    """Its tree declares dependencies that were not installed, since only a model had chosen them."""
    stale_copies: list[str] = Field(
        default_factory=list, description="Its files that were installed from another tree."
    )
    notes: list[str] = Field(default_factory=list, description="What went wrong in preparing its workspace.")

    @property
    def text(self) -> str:
        return _COLOUR.sub("", self.output)

    @property
    def obstacles(self) -> set[str]:
        return set(_MISSING.findall(self.text)) if self.exit_code else set()


def read_suite(execution: Execution, blameless: Set[str] = frozenset(), passing: str = "") -> Suite:
    """`blameless` obstacles are not this tree's fault. `passing` is what the suite prints when all is well."""
    output = ending(execution.text, KEPT_CHARACTERS)
    if why := _why_unknown(execution, blameless, passing):
        return why.model_copy(update={"output": output})
    return Suite(result="failed" if execution.exit_code else "passed", output=output)


def read_suites(
    result: Execution, baseline: Execution, reference: Execution | None, *, rely_on_setup: bool, new_tests: bool = False
) -> SuiteResults:
    """One result's suite, in the light of the baseline's and the reference's.

    Where a project relies on a setup, no list names all that could be wrong with that. So there a failure counts only
    beside a tree that shows the suite can pass. The baseline does not show that for a result with `new_tests`.
    """
    others = [each for each in (baseline, reference) if each]
    blameless, passing = excused(baseline, reference), "".join(each.text for each in others if each.exit_code == 0)
    found = SuiteResults(
        result=read_suite(result, blameless, passing),
        baseline=read_suite(baseline, blameless, passing),
        reference=read_suite(reference, blameless, passing) if reference else None,
    )
    own = found.result
    passed_before = baseline.exit_code == 0 and not new_tests and result != reference
    proven = found.reference is None or found.reference.result == "passed" or passed_before
    if hangs(result, baseline, reference):
        own.result, own.obstructed = "failed", False
    elif own.result == "failed" and rely_on_setup and not proven:
        own.result, own.note, own.remedy, own.obstructed = None, NEVER_PASSES, _OWN_SETUP, True
    elif own.result == found.baseline.result == "failed":
        own.note = "The suite fails on the baseline too."
    elif own.result is None and found.baseline.result is None:
        own.obstructed = True
    return found


def _why_unknown(execution: Execution, blameless: Set[str], passing: str) -> Suite | None:
    output = execution.text

    def met(pattern: re.Pattern[str]) -> str | None:
        unusual = (found for found in pattern.finditer(output) if found[0] not in passing)
        return next((_line_of(found) for found in unusual), None) if execution.exit_code else None

    def ours(note: str, remedy: str) -> Suite:
        return Suite(note=note, remedy=remedy, obstructed=True)

    if execution.exit_code is None:
        too_slow = execution.share_of_limit >= 1
        remedy = "Raise test_minutes, or give a quicker `test` command." if too_slow else _OWN_SETUP
        return Suite(note=execution.problem, remedy=remedy, obstructed=not too_slow)
    if execution.exit_code and output.startswith(_SANDBOXES):
        return ours("The sandbox could not start.", "`thread-replay doctor` checks it.")
    if execution.exit_code in _NOT_EXECUTABLE:
        return Suite(note="The test command is missing, or cannot be executed.", remedy=_OWN_SETUP)
    if _NO_TESTS.search(output) and not _SOME_TESTS.search(output):
        return Suite(note="No tests were found.", remedy="Give another `test` command.")
    if not execution.exit_code and _ALL_SKIPPED.search(output) and not _SOME_PASSED.search(output):
        return Suite(note="Every test was skipped.", remedy=_OWN_SETUP)
    if line := met(_EXHAUSTED):
        return ours(f"The machine ran out of room ({line}).", "Free some space, or run fewer at once.")
    if line := met(_LOCAL_PORT):
        note = f"The suite opens a local port, which this sandbox cannot tell from your other servers ({line})."
        return ours(note, "Set `network` to allow both.")
    if line := met(_OFFLINE):
        return ours(
            f"The suite needs the network, which is off ({line}).", "Set `network`, or give another `test` command."
        )
    if line := met(_DENIED):
        return ours(
            f"The sandbox stopped the suite ({line}).", "If it must read that, add it to `readable` in your settings."
        )
    if execution.stale_copies:
        note = f"The suite got another version of {execution.stale_copies[0]}, which is part of what gets installed."
        return ours(note, _BY_HAND)
    if execution.exit_code and execution.other_dependencies:
        return ours("The suite fails, but the dependencies that this result declares were not installed.", _BY_HAND)
    if missing := execution.obstacles & blameless:
        return ours(f"The suite cannot run here, as something is missing ({min(missing)}).", _OWN_SETUP)
    return None


def _line_of(found: re.Match[str]) -> str:
    before, after = found.string[: found.start()].rpartition("\n")[2], found.string[found.start() :].partition("\n")[0]
    return f"{before[-80:]}{after[:120]}".strip()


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
