"""Read one run of a test command by its exit code and its output.

A suite that could not run is unknown, which is not the same as failed. The wording of an error is only a guess at
that, so comparison.py overrules it wherever the runs beside this one show more.
"""

import re
from collections.abc import Set

from pydantic import Field

from thread_replay.records.base import Stored
from thread_replay.scoring.outputs import Suite, SuiteResults
from thread_replay.scoring.tests.runners import COLOUR, State

KEPT_CHARACTERS = 20_000
NEVER_PASSES = "The suite fails here on the historical result too, so a failure says nothing about this one."
_NOT_EXECUTABLE = (126, 127)
_SANDBOXES = ("bwrap: ", "sandbox-exec: ")
_NOTHING_COLLECTED = 5  # of pytest and unittest
_NO_TESTS = re.compile(r"(?m)^No tests? (files )?found")  # Jest and Vitest, which then exit with 1
_STOPS_EARLY = re.compile(
    r"(?m)stopping after \d+ failure|^panic: | --(bail|max-failures)\b|(?<!-no)-fail-?fast\b|unittest.* -f\b"
)
_RUNS_TESTS = re.compile(r"(^|\s|bin/)(test|pytest|unittest|jest|vitest|mocha|rspec)\b(?!/)")
_ECHOED_SCRIPT = re.compile(r"(?m)^[>$] (.*&&.*)")  # as npm, pnpm and Yarn print the script that they run
# What the seal causes, in the words of Linux, macOS and the usual runtimes.
_DENIED = re.compile(
    r"\bE(?:PERM|ACCES|ROFS)\b|[Oo]peration not permitted|(?:: |] )[Pp]ermission denied|[Rr]ead-only file system"
)
_OFFLINE = re.compile(
    r"Could(?: not|n't) resolve host|Temporary failure in name resolution|Name or service not known|no such host"
    r"|nodename nor servname|[Nn]etwork is unreachable|\b(?:ENOTFOUND|EAI_AGAIN|ENETUNREACH|ENOTCACHED)\b"
    r"|dial udp|GOPROXY=off|[Nn]etwork connectivity is disabled|--offline was specified|offline mode \(--offline\)"
)
EXHAUSTED = re.compile(r"\bE(?:NOSPC|MFILE)\b|[Nn]o space left on device|[Tt]oo many open files|[Dd]isk quota exceeded")
_LOCAL_PORT = re.compile(r"\b(?:listen|bind)\b.{0,80}(?:EPERM|not permitted)|\.bind\(.*\n.*\n?.*not permitted")
# Something is missing, which a change to the code may also bring about.
_MISSING = re.compile(
    r"""No module named '?[\w.]+'?|Cannot find (?:module|package) '[^'/.][^']*'|cannot load such file -- \S+"""
    r"""|Failed to (?:resolve import|load url) "?[\w@][^\s"]*|no required module provides package \S+"""
    r"|(?<![\w.-])[\w.-]+: (?:command )?not found|No rule to make target [`']\w+'|Missing script: \S+"
    r"|failed to (?:download|fetch)|no matching package named \S+|ECONNREFUSED|[Cc]onnection refused"
    r"|Cannot connect to the Docker daemon|Executable doesn't exist at"
)
_OWN_SETUP = "Give the repository a `setup` command, or another `test` command."
_BY_HAND = "Apply the result, install its dependencies, and run the suite there."


class Execution(Stored):
    """One run of the test command on one tree. It has no exit code where it could not be run to its end."""

    exit_code: int | None = None
    output: str = ""
    tests: dict[str, State] | None = Field(None, description="By name. None where no runner left a report.")
    stops_early: bool = Field(False, description="It ends at a failure, so later tests may not have run.")
    unsteady: bool = Field(False, description="It was run twice, and ended once with an error and once without.")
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
        return COLOUR.sub("", self.output)

    @property
    def obstacles(self) -> set[str]:
        """The modules, programs and servers that a failed run says are missing."""
        return set(_MISSING.findall(self.text)) if self.exit_code else set()

    @property
    def ran(self) -> set[str]:
        return self.named("passed", "failed", "flaky")

    @property
    def passed(self) -> set[str]:
        return self.named("passed")

    @property
    def failed(self) -> set[str]:
        return self.named("failed")

    def named(self, *states: State) -> set[str]:
        return {name for name, state in (self.tests or {}).items() if state in states}

    def stopped_short(self, known: Set[str]) -> bool:
        """Whether it failed otherwise than in `known` tests, as when it crashes or a file does not compile."""
        failures = self.named("failed", "flaky")
        return bool(self.exit_code) and (not failures or not self.failed <= known)


def best_of(first: Execution, second: Execution) -> Execution:
    """Merge two runs on one tree. A failure that only one of them has is flaky."""

    def badness(run: Execution) -> tuple[bool, bool, bool, int]:
        return run.exit_code != 0, run.share_of_limit >= 1, run.exit_code is not None, -len(run.ran)

    best, other = sorted((first, second), key=badness)
    merged = best.model_copy(update={"unsteady": best.exit_code == 0 and bool(other.exit_code)})
    if best.tests is not None:
        flaky = (other.failed - best.failed) | (best.failed & other.passed)
        merged.tests = (other.tests or {}) | best.tests | dict.fromkeys(flaky, "flaky")
    return merged


def read_suite(execution: Execution, blameless: Set[str] = frozenset(), passing: str = "") -> Suite:
    """Passed, failed or unknown, by the exit code and the output alone.

    `blameless` obstacles are not this tree's fault. `passing` is what the suite prints when all is well.
    """
    output = ending(execution.text, KEPT_CHARACTERS)
    if why := hindrance(execution) or _why_unknown(execution, blameless, passing):
        return why.model_copy(update={"output": output})
    return Suite(result="failed" if execution.exit_code else "passed", output=output)


def read_suites(
    result: Execution, baseline: Execution, reference: Execution | None, *, rely_on_setup: bool, new_tests: bool = False
) -> SuiteResults:
    """Read a result's exit code beside the baseline's and the reference's.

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


def stops_early(command: str, output: str) -> bool:
    """Whether one failure keeps later tests from running: by the runner's choice, or since `&&` joins two suites."""

    def is_suite(step: str) -> bool:
        return bool(_RUNS_TESTS.search(step)) and not re.search(r"^\s*cd |\b(install|sync)\b", step)

    scripts = (command, *_ECHOED_SCRIPT.findall(output))
    is_chained = any(sum(map(is_suite, script.split("&&"))) > 1 for script in scripts)
    return is_chained or bool(_STOPS_EARLY.search(f"{command}\n{output}"))


def hindrance(execution: Execution) -> Suite | None:
    """An unknown result, if it is a fact that the run says nothing of its code."""
    if execution.exit_code is None:
        too_slow = execution.share_of_limit >= 1
        remedy = "Raise test_minutes, or give a quicker `test` command." if too_slow else _OWN_SETUP
        return Suite(note=execution.problem, remedy=remedy, obstructed=not too_slow)
    if execution.exit_code and execution.text.startswith(_SANDBOXES):
        return _obstructed("The sandbox could not start.", "`thread-replay doctor` checks it.")
    if execution.stale_copies:
        note = f"The suite got another version of {execution.stale_copies[0]}, which is part of what gets installed."
        return _obstructed(note, _BY_HAND)
    if execution.exit_code and execution.other_dependencies:
        note = "The suite fails, but the dependencies that this result declares were not installed."
        return _obstructed(note, _BY_HAND)
    return None


def needs_network(execution: Execution, passing: str = "") -> Suite | None:
    """An unknown result, if the output says that the suite was refused a port or the network."""
    if line := _unusual_line(_LOCAL_PORT, execution, passing):
        note = f"The suite opens a local port, which this sandbox cannot tell from your other servers ({line})."
        return _obstructed(note, "Set `network` to allow both.")
    if line := _unusual_line(_OFFLINE, execution, passing):
        note = f"The suite needs the network, which is off ({line})."
        return _obstructed(note, "Set `network`, or give another `test` command.")
    return None


def _why_unknown(execution: Execution, blameless: Set[str], passing: str) -> Suite | None:
    """An unknown result, if the exit code or the wording suggests that the suite could not run."""
    if execution.exit_code in _NOT_EXECUTABLE:
        return Suite(note="The test command is missing, or cannot be executed.", remedy=_OWN_SETUP)
    if not execution.ran:
        if execution.tests and not execution.exit_code:
            return Suite(note="Every test was skipped.", remedy=_OWN_SETUP)
        found_none = execution.tests is not None and execution.exit_code in (0, _NOTHING_COLLECTED)
        if found_none or _NO_TESTS.search(execution.text):
            return Suite(note="No tests were found.", remedy="Give another `test` command.")
    if line := _unusual_line(EXHAUSTED, execution, passing):
        return _obstructed(f"The machine ran out of room ({line}).", "Free some space, or run fewer at once.")
    if offline := needs_network(execution, passing):
        return offline
    if line := _unusual_line(_DENIED, execution, passing):
        remedy = "If it must read that, add it to `readable` in your settings."
        return _obstructed(f"The sandbox stopped the suite ({line}).", remedy)
    if missing := execution.obstacles & blameless:
        return _obstructed(f"The suite cannot run here, as something is missing ({min(missing)}).", _OWN_SETUP)
    return None


def _obstructed(note: str, remedy: str) -> Suite:
    return Suite(note=note, remedy=remedy, obstructed=True)


def _unusual_line(pattern: re.Pattern[str], execution: Execution, passing: str) -> str | None:
    """The first line of a failed run that matches, unless a passing suite prints those words too."""
    unusual = (found for found in pattern.finditer(execution.text) if found[0] not in passing)
    return next(map(_line_of, unusual), None) if execution.exit_code else None


def _line_of(found: re.Match[str]) -> str:
    before, after = found.string[: found.start()].rpartition("\n")[2], found.string[found.start() :].partition("\n")[0]
    return f"{before[-80:]}{after[:120]}".strip()


def hangs(result: Execution, *others: Execution | None) -> bool:
    """Whether the result ran out of time although the trees beside it needed under half of it."""
    quick = (other.exit_code is not None and other.share_of_limit < 0.5 for other in others if other)
    return result.share_of_limit >= 1 and all(quick)


def excused(baseline: Execution, reference: Execution | None) -> set[str]:
    """The missing things that no result is blamed for: what the baseline or a failing reference lacks too."""
    if reference is None:
        return baseline.obstacles
    return set() if reference.exit_code == 0 else baseline.obstacles | reference.obstacles


def ending(text: str, size: int) -> str:
    """The last `size` characters, which is where test runners sum up."""
    return text if len(text) <= size else f"[{len(text) - size:,} earlier characters left out]\n{text[-size:]}"
