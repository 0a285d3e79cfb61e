"""Have test runners report each test, and read their reports.

The command is run as it stands, since the runner may be behind `make`, `npm` or `uv`. The files in hooks/ reach the
runner through the environment. To add a runner, ask it for a report there, and name its reader in `_READERS`.
"""

import os
import re
import shlex
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from junitparser import JUnitXml, JUnitXmlError, TestCase, TestSuite

State = Literal["passed", "skipped", "failed", "flaky"]
Results = Iterator[tuple[str, State]]
LARGEST_REPORT = 2**28
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_STATES: dict[str, State] = {
    **dict.fromkeys(("passed", "pass", "ok"), "passed"),
    **dict.fromkeys(("failed", "fail", "FAILED"), "failed"),
}
"""In each runner's words. Any other word means skipped."""
_NOT_THE_PROJECT = {".git", "node_modules", ".venv", "venv"}


@dataclass(frozen=True)
class ReportHooks:
    """The hooks of one run of a test command, in a folder that the command can write. Its methods block."""

    folder: Path

    @classmethod
    def install(cls, parent: Path) -> "ReportHooks":
        folder = Path(tempfile.mkdtemp(prefix="hooks-", dir=parent))
        shutil.copytree(Path(__file__).with_name("hooks"), folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        folder.chmod(0o700)
        (folder / "wrapper.sh").chmod(0o700)
        return cls(folder)

    def around(self, command: str) -> str:
        """The script that runs `command` with the hooks."""
        return f'export REPLAY_HOOKS={shlex.quote(str(self.folder))}; . "$REPLAY_HOOKS/start.sh"\n{command}'

    def were_refused(self, output: str) -> bool:
        """Whether a failed command complains of the hooks, as pytest does when its JUnit plugin is turned off."""
        return "$REPLAY_HOOKS" in output or self.folder.name in output

    def read(self, root: Path) -> dict[str, State] | None:
        """Each test's result by name, or None if there is no report or a damaged one. `root` is the project's."""
        try:
            reports = [path for path in (self.folder / "reports").glob("*") if path.suffix in _READERS]
            reports = reports or list(self._junit_files_in(root))
            results = [result for path in reports for result in _READERS[path.suffix](self._text(path))]
        except (OSError, ValueError, SyntaxError, RecursionError, JUnitXmlError, msgspec.MsgspecError):
            return None
        return _by_name(results, root, self.folder.parent) if reports else None

    def _junit_files_in(self, root: Path) -> Iterator[Path]:
        """The JUnit files that the command wrote unasked, as Maven and Gradle do."""
        began = (self.folder / "bin").stat().st_mtime_ns
        for folder, inner, names in os.walk(root):
            inner[:] = [name for name in inner if name not in _NOT_THE_PROJECT]
            for path in (Path(folder, name) for name in names if name.endswith(".xml")):
                if path.lstat().st_mtime_ns > began and "<testsuite" in self._text(path)[:1000]:
                    yield path

    def _text(self, path: Path) -> str:
        """Read a report safely. The tested code could have left a link to a private file, or a pipe that never ends."""
        inside = path.resolve().is_relative_to(self.folder.parent.resolve())
        if not (inside and path.is_file() and path.stat().st_size <= LARGEST_REPORT):
            raise ValueError(f"{path} is no report")
        return COLOUR.sub("", path.read_text(encoding="utf-8", errors="replace"))


def _by_name(results: Iterable[tuple[str, State]], root: Path, slot: Path) -> dict[str, State]:
    """Give each test a name without the workspace's paths. Namesakes are numbered, passes first, whatever the order."""
    seen: Counter[str] = Counter()
    found = {}
    for name, state in sorted(results, key=lambda result: ("passed", "failed", "skipped").index(result[1])):
        plain = " ".join(name.replace(f"{root}/", "").replace(str(slot), "").split())
        seen[plain] += 1
        found[plain if seen[plain] == 1 else f"{plain} ({seen[plain]})"] = state
    return found


def _state(word: str) -> State:
    return _STATES.get(word, "skipped")


def _junit(text: str) -> Results:
    """Read JUnit XML, from pytest, `node --test`, Maven, Gradle or Swift Testing."""

    def walk(suite: JUnitXml | TestSuite, groups: list[str]) -> Results:
        for case in suite.iterchildren(TestCase):  # type: ignore[no-untyped-call]
            # Node gives every test the class "test", and says where it belongs by nesting.
            parts = [*groups, case.name] if case.classname == "test" else [case.classname, case.name]
            name = (" > " if case.classname == "test" else ".").join(filter(None, parts))
            yield name, "skipped" if case.is_skipped else "passed" if case.is_passed else "failed"
        for inner in suite.iterchildren(TestSuite):  # type: ignore[no-untyped-call]
            yield from walk(inner, [*groups, inner.name])

    return walk(JUnitXml.fromstring(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", text).encode()), [])


class _JestTest(msgspec.Struct, rename="camel"):
    ancestor_titles: list[str]
    title: str
    status: str


class _JestFile(msgspec.Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_JestTest]


class _JestReport(msgspec.Struct, rename="camel"):
    test_results: list[_JestFile]


def _jest(text: str) -> Results:
    """Read the JSON of Jest or Vitest. A file that fails outside its tests counts as a test."""
    whole_characters = re.sub(r"(?i)\\ud[89a-f]\w\w", "?", text)  # JavaScript allows half of one in a name
    for file in msgspec.json.decode(whole_characters, type=_JestReport).test_results:
        for test in file.assertion_results:
            yield " > ".join(filter(None, [file.name, *test.ancestor_titles, test.title])), _state(test.status)
        if file.status == "failed" and all(test.status != "failed" for test in file.assertion_results):
            yield file.name, "failed"


class _GoEvent(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""


def _go(text: str) -> Results:
    """Read Go's events. The innermost subtest takes a failure, and a package that fails by itself counts as a test."""
    events = (msgspec.json.decode(line, type=_GoEvent) for line in text.split("\n") if line.startswith("{"))
    explained: set[tuple[str, str]] = set()
    for event in (event for event in events if event.action in ("pass", "fail", "skip")):
        state = "passed" if (event.package, event.test) in explained else _state(event.action)
        if state == "failed":
            parts = event.test.split("/")
            explained.update((event.package, "/".join(parts[:depth])) for depth in range(len(parts)))
        if event.test or state == "failed":
            yield ".".join(filter(None, (event.package, event.test))), state
    for package in re.findall(r"(?m)^FAIL\t(\S+) \[\w+ failed]", text):  # before Go 1.24 this is no event
        yield package, "failed"


class _Example(msgspec.Struct):
    full_description: str
    status: str


class _RSpecReport(msgspec.Struct):
    examples: list[_Example]


def _rspec(text: str) -> Results:
    for example in msgspec.json.decode(text, type=_RSpecReport).examples:
        yield example.full_description, _state(example.status)


def _cargo(text: str) -> Results:
    """Read Cargo's output. A name starts with its binary's, and lacks a doctest's line number, which edits change."""
    binary = ""
    for line in text.split("\n"):
        if start := re.match(r" +(?:Running .*/(\w+)-[0-9a-f]+\)?|Doc-tests (\S+))$", line):
            binary = start[1] or start[2]
        elif test := re.match(r"test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)\b", line):
            yield f"{binary}::{test[1]}", _state(test[2])


def _xctest(text: str) -> Results:
    """Read XCTest's output. It writes JUnit XML only when it runs in parallel, which not every suite can."""
    for name, word in re.findall(r"(?m)^Test Case '(?:-\[)?(.+?)]?' (passed|failed|skipped) ", text):
        yield name.replace(" ", "."), _state(word)


def _lines(text: str) -> Results:
    """Read the lines that the hooks write for unittest, Django, Mocha and ExUnit."""
    for line in filter(None, text.split("\n")):
        word, name = line.split("\t", 1)
        yield name, _state(word)


_READERS: dict[str, Callable[[str], Results]] = {
    ".xml": _junit,
    ".jest": _jest,
    ".go": _go,
    ".rspec": _rspec,
    ".cargo": _cargo,
    ".xctest": _xctest,
    ".tsv": _lines,
}
