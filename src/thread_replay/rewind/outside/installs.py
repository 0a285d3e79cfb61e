"""Say which of the packages that a thread installed its replay will lack."""

import posixpath
import re
from collections.abc import Iterator

from thread_replay.history.shell import invocations
from thread_replay.records.tasks import Check, Task
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.readiness.checks import caveat_on
from thread_replay.workspace.git.patches import file_changes

_MAY_INSTALL = re.compile(r"\b(install|add|i|ci|sync|get|tidy|download|require|update|upgrade|dlx|uvx|npx|bunx|yarn)\b")
_INSTALLS = re.compile(
    r"""(?:(?:npm|pnpm|yarn|bun)\ (?:workspace\ \S+\ )?(?:install|add|i|ci|update|upgrade)|yarn$
    | (?:python[\d.]*\ )?(?:uv\ )?pip[\d.]*\ install | (?:uv|poetry|pdm|pipenv)\ (?:add|install|sync|update)
    | go\ (?:get|install|mod\ (?:tidy|download)) | cargo\ (?:add|install|update)
    | (?:gem|bundle)\ (?:install|add|update) | composer\ (?:install|require|update) | dotnet\ add\ (?:\S+\ )?package
    | (?:brew|apt|apt-get|dnf|apk|conda|mamba|pipx|uv\ tool)\ (?:install|add))(?:\ |$)""",
    re.VERBOSE,
)
_RUNS_A_PACKAGE = re.compile(r"(?:uvx|pipx run|(?:pnpm|yarn) dlx|(?:npx|bunx)(?= (?:\S+@|create-|shadcn|degit))) (\S+)")
_OPTIONS_WITH_A_VALUE = frozenset(
    """-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url --filter --prefix --cwd -C --dir
    --workspace --group --extra --python -p --package --features -F --target --registry --project --directory --from
    """.split()  # noqa: SIM905
)
_LOCK = re.compile(r"[.-]lock(\.json|\.yaml)?$|(^|/)go\.sum$")
_NEW_CHECKSUM = re.compile(r"(?m)^\+.*(checksum|sha(256|512)[:-]| h1:)")
_NEW_REQUIREMENT = re.compile(r"""(?m)^\+(?!\s*"?version\b).*(": "[~^]?\d|[<>=~]= ?\d| = "\d| v\d|gem ['"])""")
_MANIFESTS = (
    "package.json", "pyproject.toml", "requirements.txt", "requirements-dev.txt", "go.mod", "Cargo.toml", "Gemfile",
    "composer.json",
)  # fmt: skip


def install_caveats(task: Task, evidence: Evidence, baseline: str) -> Iterator[Check]:
    """Yield a caveat if the thread installed packages that its replay will lack.

    A workspace gets the packages that its `baseline` tree declares, and no others. Call it once the task has its setup.
    """
    preparation, lacking = task.preparation, list[str]()
    if preparation.network:
        return
    installs = [each for shell in evidence.events.shells for each in _installs_in(shell.command.text)]
    declared = _manifests(task, evidence, baseline) if installs else ""
    for command, packages in installs:
        new = [name for name in packages if not re.search(rf"(?i)(?<![\w/.-]){re.escape(name)}(?![\w/-])", declared)]
        lacking += new or ([] if preparation.command or preparation.installs else [f"those of `{command}`"])
    patch = task.reference.patch_path if task.reference else None
    for file in file_changes(patch.read_bytes()) if patch and not lacking else ():
        # Go, cargo and uv install what a manifest newly names as they build, so a lockfile tells by itself.
        is_locked = _LOCK.search(file.path) and _NEW_CHECKSUM.search(file.body)
        is_required = posixpath.basename(file.path) in _MANIFESTS and _NEW_REQUIREMENT.search(file.body)
        if is_locked or (installs and is_required):
            lacking.append(f"those that it added to {file.path}")
    if lacking:
        topic = "It installed packages that the replay will lack, as the network is off"
        yield caveat_on("lacks_packages", topic, lacking, "Set `network`, or install them with a setup command.")


def _installs_in(script: str) -> Iterator[tuple[str, list[str]]]:
    """Each command that installs something, with the packages that it names."""
    for call in invocations(script, "/") if _MAY_INSTALL.search(script) else ():
        if not call.words or {"--help", "--dry-run"} & {*call.words}:
            continue
        pairs = zip(call.words, call.words[1:], strict=False)
        names = [word for before, word in pairs if not word.startswith("-") and before not in _OPTIONS_WITH_A_VALUE]
        line = " ".join([posixpath.basename(call.words[0]), *names])
        if found := _INSTALLS.match(line):
            yield found[0].strip(), [_bare(name) for name in line[found.end() :].split() if name[0] not in "./~"]
        elif found := _RUNS_A_PACKAGE.match(line):
            yield found[0], [_bare(found[1])]


def _bare(requirement: str) -> str:
    """A package's name, without its version and extras."""
    return re.split(r"(?<=.)[@=<>~!\[]", requirement)[0]


def _manifests(task: Task, evidence: Evidence, baseline: str) -> str:
    """The text of the manifests at the top, and of the projects that are prepared."""
    folders = {".", *(project.folder for project in task.preparation.projects)}
    paths = [posixpath.normpath(f"{folder}/{name}") for folder in folders for name in _MANIFESTS]
    return "\n".join(filter(None, evidence.repository.files(baseline, paths).values()))
