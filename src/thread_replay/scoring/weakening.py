"""Which files are tests, and signs that a patch deletes or weakens them. Signs, not proof: they are only flagged."""

import io
import re
from collections import Counter
from collections.abc import Iterable

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|spec|e2e|testdata)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|[._-](test|spec)\.\w+$|[a-z]Tests?\.(java|kt|cs|swift|php|scala)$"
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
_EXCLUSION = re.compile(r"--deselect|--ignore\b|collect_ignore|testPathIgnorePatterns|mark\.skip|test.*\|\|\s*true")


def is_test(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def bears_on_tests(path: str) -> bool:
    return is_test(path) or bool(_RUNNER_CONFIG.search(path))


def weakening(patch: bytes, reference: bytes = b"") -> list[str]:
    """What the reference removed too was presumably meant to go, and a line that only moved is not lost."""
    try:
        files, precedent = _parse(patch), _parse(reference)
    except UnidiffParseError:
        return ["The patch could not be searched for weakened tests."]
    moved = Counter(line for file in files if is_test(_new_path(file)) for line in _lines(file, "+"))
    signs = []
    for file in files:
        path = _old_path(file)
        same = [other for other in precedent if _old_path(other) == path]
        meant = Counter(line for other in same for line in _lines(other, "-"))
        if is_test(path) and not file.is_added_file and not any(other.is_removed_file for other in same):
            signs += _losses(file, Counter(_lines(file, "-")) - moved - meant)
        added = set(_lines(file, "+")) - set(_lines(file, "-")) - {line for o in same for line in _lines(o, "+")}
        if is_test(path) and not file.is_added_file and any(map(_SKIP.match, added)):
            signs.append(f"Skips tests in {path}.")
        elif _RUNNER_CONFIG.search(path) and any(map(_EXCLUSION.search, added)):
            signs.append(f"Excludes tests in {path}.")
    return signs


def _losses(file: PatchedFile, lost: Counter[str]) -> list[str]:
    path = _old_path(file)
    tests, assertions = _count(_TEST, lost.elements()), _count(_ASSERTION, lost.elements())
    if file.is_removed_file:
        return [f"Deletes {path}."] if tests or assertions else []
    if not is_test(_new_path(file)):
        return [f"Moves {path} out of the tests."]
    counts = (
        ("Removes", min(tests, _count(_TEST, _lines(file, "-")) - _count(_TEST, _lines(file, "+"))), "test"),
        ("Removes or changes", assertions, "assertion"),
    )
    return [f"{verb} {n} {noun}{'s' * (n > 1)} in {path}." for verb, n, noun in counts if n > 0]


def _parse(patch: bytes) -> PatchSet:
    return PatchSet(io.StringIO(patch.decode(errors="replace"), newline="\n"))


def _lines(file: PatchedFile, kind: str) -> list[str]:
    return [line.value.strip() for hunk in file for line in hunk if line.line_type == kind]


def _count(pattern: re.Pattern[str], lines: Iterable[str]) -> int:
    return sum(bool(pattern.match(line)) for line in lines)


def _old_path(file: PatchedFile) -> str:
    return str(file.target_file if file.is_added_file else file.source_file).strip('"')[2:]


def _new_path(file: PatchedFile) -> str:
    return "" if file.is_removed_file else str(file.target_file).strip('"')[2:]
