"""Find a project's test command: in the commands that a thread ran, or else in the repository."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from thread_replay.history.shell import UNKNOWN, invocations
from thread_replay.records.tasks import Dependencies, Task
from thread_replay.scoring.tests.weakening import is_test
from thread_replay.workspace.git.commands import Git

_IN_VIRTUALENV = r"(\./)?\.?v?env/bin/"
_RUNNER = re.compile(
    r"((PYTHONPATH=(?!\S*\.\.)[\w.][\w./]*|CI=\w+|NODE_ENV=\w+) )*"
    r"((uv|poetry|pdm|pipenv|hatch) run |bundle exec |npx |(pnpm|yarn)( exec)? |bunx )?"
    rf"({_IN_VIRTUALENV})?"
    r"(pytest|python[\d.]* (-m (pytest|unittest)|manage\.py test)|jest|vitest run|mocha|rspec|node --test|ctest"
    r"|(npm|pnpm|yarn|bun)( run)? test|cargo nextest run|(\./)?vendor/bin/phpunit"
    r"|(cargo|go|deno|dotnet|swift|mix|rake|make|just|mvn|gradle|\./gradlew|\./mvnw) test"
    r"|((ba)?sh )?(\./)?((scripts?|bin)/tests?(\.sh)?|(run[_-]?)?tests?\.sh))(?= |$)"
)
# Any other argument could pick tests by names that only the historical result has, or rewrite snapshots.
_WHOLE_SUITE = re.compile(
    r"-[qv]+|--(quiet|verbose|run|workspace|all|all-features|features=[\w,/-]+|)|discover|-[st]|\./\.\.\.|(\./)?(tests?|spec|src|\.)/?"
)
_PICKS_CRATES = re.compile(r"-p|--(package|workspace|all$)")
_TAKES_FILES = (  # runners, and the files that they can be given
    (r"(pytest|-m unittest)", r"(.*/)?(test[^/]*|[^/]*_test)\.py"),
    (r"(jest|vitest run|node --test)", r".*\.(test|spec)\.[cm]?[jt]sx?"),
    (r"rspec", r".*_spec\.rb"),
)
_ASKS_FOR_HELP = {"--version", "--help", "-h"}
_SIGNS = (  # a file, what it must hold, and the command
    ("package.json", r'"test"\s*:\s*"(?!echo)', "npm test"),
    ("Cargo.toml", r"(?ms)\A(?=.*^\[package])(?=.*^members\b)", "cargo test --workspace"),  # else only the top crate
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("mix.exs", "", "mix test"),
    (".rspec", "", "bundle exec rspec"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn test"),
    ("Package.swift", "", "swift test"),
    ("manage.py", "django", "python3 manage.py test"),
)
_PROGRAMS = {"python": "python3", "node": "npm", "go": "go", "rust": "cargo"}
_WATCHES = r'"test"\s*:\s*"[^"]*(react-scripts|craco)'
# A `test` target that installs something first cannot work without the network.
_RECIPE_THAT_INSTALLS = (
    r"(?m)^test\s*:(.*\b(install|deps|venv|sync)|.*(\n\t.*)*\n\t.*\b(tox|nox|hatch|docker|install|sync|get)\b)"
)
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")


def command_from_thread(task: Task, commands: Sequence[str]) -> str | None:
    """The test runner that the thread used most, as a command for the whole suite. Other arguments are dropped."""
    found = Counter(test for command in reversed(commands) for test in _tests_in(task, command))
    return max(found, key=found.__getitem__, default=None)


def command_from_repository(task: Task) -> str | None:
    """The test command that the baseline's files suggest, in the nearest folder with a sign of tests. It blocks.

    The search keeps to the project that the work is in: its top, then down towards the changed files. Then it goes up.
    """
    if not (task.repo and task.baseline and task.baseline.commit):
        return None
    start, project = PurePosixPath(task.subfolder), next(iter(task.preparation.projects), None)
    changed = [PurePosixPath(path) for path in (task.reference.files if task.reference else [])]
    folders = [start, *start.parents]
    if project:
        top = PurePosixPath(project.folder)
        downwards = (folder for path in changed for folder in reversed(path.parents))
        folders = [folder for folder in (*folders, top, *downwards) if folder.is_relative_to(top)] + folders
    # A suite in another language than the work's would pass whatever a result did.
    may_be_python = not (project and changed) or any(path.suffix == ".py" for path in changed)
    for folder in dict.fromkeys(folders):
        command = _command_in(Git(task.repo), task.baseline.commit, folder, project)
        if command and (may_be_python or (project and project.language == "python") or "python3" not in command):
            return _in_folder(os.path.relpath(folder, start), command)
    return None


def narrowed(command: str, files: Sequence[str], subfolder: str) -> str:
    """The command for just these test files, where it can be given them. Otherwise the command as it is."""
    named = [os.path.relpath(file, subfolder or ".") for file in files if is_runnable(command, file)]
    if any(name.startswith(("..", "-")) for name in named):
        return command
    return " ".join([command, *map(shlex.quote, named)])


def is_runnable(command: str, file: str) -> bool:
    """Whether the command is a plain runner that can be given this test file."""
    return any(
        re.fullmatch(rf"([\w./= -]*[ /])?{runner}( -[qvx]+)*", command) and re.fullmatch(runnable, file)
        for runner, runnable in _TAKES_FILES
    )


def _tests_in(task: Task, command: str) -> Iterator[str]:
    roots = task.roots
    start = Path(task.repo or "/", task.subfolder)
    for call in invocations(command, str(start), str(task.repo)):
        if runner := _RUNNER.match(" ".join([*call.assignments, *call.words])):
            arguments, folder = runner.string[runner.end() :].split(), Path(call.cwd)
            root = next((root for root in roots if folder.is_relative_to(root)), None)
            if root and UNKNOWN not in call.cwd and _ASKS_FOR_HELP.isdisjoint(arguments):
                inside = os.path.relpath(roots[0] / folder.relative_to(root), start)
                yield _in_folder(inside, _on_whole_suite(runner[0], arguments))


def _on_whole_suite(runner: str, arguments: list[str]) -> str:
    """The runner with only those arguments that leave it running every test."""
    runner = re.sub(_IN_VIRTUALENV, "", runner)  # a workspace's is first on PATH, and may have another name
    arguments = (
        re.sub(r"(--features|-F) ", "--features=", " ".join(arguments)).split() if "cargo" in runner else arguments
    )
    kept = arguments if all(map(_WHOLE_SUITE.fullmatch, arguments)) else []
    if re.search(r"\bgo test$", runner) and "./..." not in kept:
        kept = ["./..."]
    elif re.search(r"\bcargo ", runner) and not kept and any(map(_PICKS_CRATES.match, arguments)):
        kept = ["--workspace"]
    return " ".join([runner, *kept])


def _command_in(git: Git, commit: str, folder: PurePosixPath, project: Dependencies | None) -> str | None:
    tree = f"{commit}:{'/'.join(folder.parts)}"
    files = set((git.maybe("ls-tree", "-r", "-z", "--name-only", tree) or "").split("\0"))

    def holds(name: str, pattern: str) -> bool:
        return name in files and bool(re.search(pattern, git.maybe("show", f"{commit}:{folder / name}") or ""))

    found = [command for name, pattern, command in _SIGNS if holds(name, pattern)]
    if "pytest.ini" in files or any(holds(name, r"\[(tool[.:])?pytest") for name in _PYTEST_SETTINGS):
        strays = any(_is_python_test(name) and re.match(r"(examples?|docs?|bench\w*)/", name) for name in files)
        has_paths = any(holds(name, "testpaths") for name in ("pytest.ini", *_PYTEST_SETTINGS))
        only_tests = strays and not has_paths and any(name.startswith("tests/") for name in files)
        found.insert(0, "python3 -m pytest" + " tests" * only_tests)
    if holds("Makefile", r"(?m)^test\s*:") and not ((found or project) and holds("Makefile", _RECIPE_THAT_INSTALLS)):
        return "make test"
    own = [command for command in found if project and command.startswith(_PROGRAMS[project.language])]
    if project and project.language == "python":
        found = own or ([] if any(map(_is_python_test, files)) else found)
    if command := next(iter(own or found), None):
        return _with_manager(command, project, watches=holds("package.json", _WATCHES))
    if project and project.manager == "bun" and "package.json" in files and any(map(is_test, files)):
        return "bun test"
    tests = sorted(filter(_is_python_test, files))
    if not tests:
        return None
    if any(holds(name, "pytest") for name in _PYTEST_SETTINGS) or not holds(tests[0], "unittest"):
        return "python3 -m pytest"
    home = str(PurePosixPath(tests[0]).parent)
    found_unaided = home == "." or f"{home}/__init__.py" in files
    return "python3 -m unittest" + ("" if found_unaided else f" discover -s {shlex.quote(home)}")


def _is_python_test(name: str) -> bool:
    return is_test(name) and bool(re.search(r"(^|/)test[^/]*\.py$|_test\.py$", name))


def _with_manager(command: str, project: Dependencies | None, *, watches: bool) -> str:
    """`npm test` in the project's own manager: only Yarn finds Yarn's packages, and Bun's users may have no npm."""
    if command != "npm test":
        return command
    runners = {"yarn": "yarn test", "bun": "bun run test"}
    return "CI=true " * watches + runners.get(project.manager if project else "", command)


def _in_folder(folder: str, command: str) -> str:
    return command if folder == "." else f"cd {shlex.quote(folder)} && {command}"
