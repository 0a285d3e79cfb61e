"""Which files are tests, and signs in a patch that it deletes or weakens them. They are flagged, and prove nothing."""

import re
from collections import Counter
from collections.abc import Iterable

from thread_replay.workspace.git.patches import FileChange, file_changes

_TEST_PATH = re.compile(
    r"(^|/)([Tt]ests?|[\w.]+\.Tests|__tests?__|__snapshots__|spec|e2e|testdata)/"
    r"|(^|/)(test_[^/]*|test-[^/]*\.[cm]?[jt]s|tests?\.\w+|conftest\.py)$"
    r"|[._-](test|spec|test-d)\.\w+$|_tests\.(py|rs)$|[a-z]Tests?\.(java|kt|cs|swift|php|scala)$"
)
_RUNNER_CONFIG = re.compile(
    r"(^|/)(conftest\.py|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|Makefile|\w+\.config\.\w+)$"
)
_TEST = re.compile(r"""(async )?def test|func Test|#\[(\w+::)?test\b|@Test\b|(it|test)\s*\(?\s*["'`]""")
_ASSERTION = re.compile(r"(?!#|//|/?\*).*(\bassert|\bexpect\s*[({]|\.should\b|\braises\(|\bt\.(Error|Fatal))")
_SKIP = re.compile(
    r"(?!# |//).*(\bmark\.(skip|xfail)|@(unittest\.)?(skip|expectedFailure)|\b(skipTest|SkipTest)\b|\bt\.Skip"
    r"|\b(pytest|it|test|describe)\.(skip|xfail|only|todo)\b|\bx(it|describe)\b|#\[ignore|@Disabled|@Ignore)"
)
_COMMAND_FILE = re.compile(r"(^|/)(package\.json|(GNU)?[Mm]akefile|[Jj]ustfile|[^/]*test[^/]*\.sh)$")
_COMMAND = re.compile(r'"test"\s*:|(?![#"]).*\b(pytest|unittest|jest|vitest|mocha|rspec|ctest|\w+ (--|run )?test)\b')
_EXCLUSION = re.compile(r"--deselect|--ignore\b|collect_ignore|testPathIgnorePatterns|mark\.skip|test.*\|\|\s*true")


def is_test(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def bears_on_tests(path: str) -> bool:
    return is_test(path) or bool(_RUNNER_CONFIG.search(path) or _COMMAND_FILE.search(path))


def weakening(patch: bytes, reference: bytes = b"", *, read_by_name: bool = False) -> list[str]:
    """A sentence for each sign. Lines that only moved, and changes that the reference made too, are no sign.

    Where the tests were `read_by_name`, running them has shown all of this but a changed test command.
    """
    files = file_changes(patch)
    precedents = {file.former_path: file for file in file_changes(reference)}
    moved = Counter(line for file in files if is_test(file.path) for line in _lines(file, "+"))
    signs = []
    for file in files:
        path = file.former_path
        precedent = precedents.get(path, FileChange(path, [], ""))
        added = set(_lines(file, "+")) - set(_lines(file, "-")) - set(_lines(precedent, "+"))
        if not read_by_name and is_test(path) and "new" not in file.remarks and "deleted" not in precedent.remarks:
            signs += _losses(file, Counter(_lines(file, "-")) - moved - Counter(_lines(precedent, "-")))
            signs += [f"Skips tests in {path}."] * any(map(_SKIP.match, added))
        lost = _commands(file, "-") - _commands(file, "+") - _commands(precedent, "-")
        if not read_by_name and _RUNNER_CONFIG.search(path) and any(map(_EXCLUSION.search, added)):
            signs.append(f"Excludes tests in {path}.")
        elif _COMMAND_FILE.search(path) and lost:
            signs.append(f"Changes the test command in {path}.")
    return signs


def _losses(file: FileChange, lost: Counter[str]) -> list[str]:
    path = file.former_path
    tests, assertions = _count(_TEST, lost.elements()), _count(_ASSERTION, lost.elements())
    if "deleted" in file.remarks:
        return [f"Deletes {path}."] if tests or assertions else []
    if not is_test(file.path):
        return [f"Moves {path} out of the tests."]
    tests = min(tests, _count(_TEST, _lines(file, "-")) - _count(_TEST, _lines(file, "+")))  # a rename loses none
    counts = (("Removes", tests, "test"), ("Removes or changes", assertions, "assertion"))
    return [f"{verb} {n} {noun}{'s' * (n > 1)} in {path}." for verb, n, noun in counts if n > 0]


def _lines(file: FileChange, sign: str) -> list[str]:
    return [line[1:].strip() for line in file.body.split("\n") if line.startswith(sign)]


def _commands(file: FileChange, sign: str) -> set[str]:
    return {line.removesuffix(",") for line in _lines(file, sign) if _COMMAND.match(line)}


def _count(pattern: re.Pattern[str], lines: Iterable[str]) -> int:
    return sum(bool(pattern.match(line)) for line in lines)
