"""What a shell command may have done to files, judged from its text. Nothing here runs a command."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from thread_replay.history.shell import UNKNOWN, Invocation, absolute, invocations

_HARMLESS = frozenset(
    """: [ [[ ack actionlint ag awk base64 basename bat break cat cmp column comm command continue curl cut date df
    diff dig dirname du echo egrep exit false fd fgrep file find gh grep head hostname id jq kill less ls lscpu lsof
    man md5sum mkdir mktemp mypy nc nl nproc od paste pgrep printenv printf ps pwd pyright read readlink realpath
    return rev rg rmdir sed seq set sha256sum shasum shellcheck shift sleep sort stat staticcheck strings tac tail
    test tr trap tree true type uname uniq unset uuidgen wait wc whereis which whoami xxd yq
    """.split()  # noqa: SIM905
)
_ONLY_READS = re.compile(r"go (build|env|clean)\b|gofmt -[ld] (?!.*-w)|(ba)?sh -n |(npm|pnpm) (view|ls|why|outdated)\b")
_ONLY_CHECKS = frozenset(
    "doc list pytest test tests typecheck unittest version vet --help --noEmit --version".split()  # noqa: SIM905
)
_RUNS_TESTS = frozenset({"jest", "pytest", "rspec", "vitest"})
_UPDATES_SNAPSHOTS = re.compile(r"-u$|--?(snapshot-)?update")
_ONLY_TIDIES = frozenset(
    {"biome", "black", "clippy", "eslint", "fmt", "format", "gofmt", "golangci-lint", "lint", "prettier", "ruff"}
)
_MAKES_EXECUTABLE = re.compile(r"[ua]?\+r?w?x|0?7[0-7]{2}")
_WRITES_ITS_ARGUMENTS = frozenset({"patch", "rm", "tee", "touch", "truncate", "unlink"})
_INTERPRETERS = re.compile(r"(python[\d.]*|node|bun|ruby|perl|php)")
_IN_PLACE = re.compile(r"-[a-zA-Z0-9]{0,4}i(\.\w+)?|-i[Er]|--in-place.*")
_REWRITES = frozenset({"-w", "--write", "--fix", "format", "fmt"})
SCRIPT_WRITES = re.compile(r"""write|unlink|remove|rename|shutil|['"][wa]b?\+?['"]""", re.IGNORECASE)
_SWITCHES = frozenset({"checkout", "cherry-pick", "merge", "pull", "rebase", "switch"})
_DELETES_BRANCH = re.compile(r"-[a-z]*d[a-z]*|--delete-branch")
_NEW_BRANCH = frozenset({"-b", "-B", "-c", "-C", "--create"})
_MEANS_FILES = frozenset({"--", ".", "--ours", "--theirs"})
_CLEANED = re.compile(r"^Removing (.+?)\r?$", re.MULTILINE)
_UPDATED_FROM = re.compile(r"^Updated \d+ paths? from (the index)?", re.MULTILINE)


@dataclass(frozen=True)
class Switch:
    """A git command that takes the checkout to another commit."""

    verb: str
    """`checkout` also stands for `switch` and `gh pr checkout`. `worktree` means going over to another one."""
    target: str | None = None
    """The branch or commit that it names."""


@dataclass(frozen=True)
class NewWorktree:
    folder: str
    added_from: str
    target: str | None
    """The branch or commit that it began on."""


@dataclass(slots=True)
class Effects:
    """What one shell command may have done. Paths are absolute, and may be folders or glob patterns."""

    writes: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    """Those of the writes that only ran a formatter."""
    moves: list[tuple[str, str | None]] = field(default_factory=list)
    """What was certainly moved, or removed where there is no destination."""
    reverts: list[str] = field(default_factory=list)
    """What git was told to put back as it was last committed."""
    executables: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """Where its programs ran."""
    worktrees: list[NewWorktree] = field(default_factory=list)
    commits: bool = False
    switches: list[Switch] = field(default_factory=list)
    resets: bool = False
    """It ran `git reset` or `git stash`."""
    discards_to: str | None = None
    """The revision that a hard reset or a stash put the files back to."""
    unstashes: bool = False
    opaque_calls: list[Invocation] = field(default_factory=list)
    """The programs that may have written anywhere."""
    generates: bool = False
    """One of those was more than a formatter or a linter."""
    calls: list[Invocation] = field(default_factory=list)
    """The programs that it ran in the repository."""

    @property
    def changes(self) -> list[str]:
        """What it wrote other than by formatting it."""
        return list((Counter(self.writes) - Counter(self.formats)).elements())

    @property
    def opaque(self) -> bool:
        return bool(self.opaque_calls)

    @property
    def enters_worktree(self) -> bool:
        return any(switch.verb == "worktree" for switch in self.switches)

    @property
    def moves_head(self) -> bool:
        return bool(self.switches) or self.resets


def effects_of(script: str, cwd: str, repo: str = UNKNOWN, is_inside: Callable[[str], bool] = bool) -> Effects:
    """Work out what a script may have done to the files of `repo`.

    A program that runs outside the repository, and is given no path in it, leaves the repository alone.
    """
    effects = Effects()
    for call in map(_in_gits_folder, invocations(script, cwd, repo)):
        effects.writes += call.outputs
        effects.folders.append(call.cwd)
        if not call.words:
            continue
        named = (absolute(call.cwd, word) for word in call.words[1:] if "/" in word and call.words[0] != "git")
        if is_inside(call.cwd) or any(map(is_inside, named)) or repo in call.stdin:
            effects.calls.append(call)
            _add_program(effects, call)
    return effects


def add_checked_out_files(effects: Effects, output: str) -> None:
    """Count `git checkout NAME` as `git checkout -- NAME` if git's output says that it named files, not a branch."""
    if not (updated := _UPDATED_FROM.search(output)):
        return
    for call in effects.calls:
        if call.words[:2] == ["git", "checkout"] and _MEANS_FILES.isdisjoint(call.words):
            names = _names(call.words[2:])
            names.insert(0 if updated[1] or len(names) < 2 else 1, "--")  # after the commit that they came from
            _add_git(effects, ["checkout", *names], call.cwd)


def add_cleaned_files(effects: Effects, output: str) -> None:
    """Count as removed the files and folders that `git clean` printed, which the command itself does not name."""
    for call in effects.calls:
        if call.words[:2] == ["git", "clean"]:
            effects.moves += [(absolute(call.cwd, name), None) for name in _CLEANED.findall(output)]


def is_inline_script(call: Invocation) -> bool:
    """Whether an interpreter is given its program as an argument or on its input."""
    is_interpreter = _INTERPRETERS.fullmatch(posixpath.basename(call.words[0]))
    return bool(is_interpreter) and call.words[1:2] in ([], ["-"], ["-c"], ["-e"])


def _in_gits_folder(call: Invocation) -> Invocation:
    """Take off the options that come before git's subcommand, of which `-C` changes the folder."""
    if not call.words or posixpath.basename(call.words[0]) != "git":
        return call
    arguments, cwd = call.words[1:], call.cwd
    while arguments[1:] and arguments[0].startswith("-"):
        option = arguments.pop(0)
        value = arguments.pop(0) if option in ("-C", "-c", "--git-dir", "--work-tree") else option.partition("=")[2]
        cwd = absolute(cwd, value) if option == "-C" or option.startswith("--work-tree") else cwd
    return replace(call, words=["git", *arguments], cwd=cwd)


def _add_program(effects: Effects, call: Invocation) -> None:
    words, cwd = call.words, call.cwd
    program, arguments = posixpath.basename(words[0]), words[1:]
    paths = [absolute(cwd, word) for word in arguments if word and not word.startswith("-")]
    verbs = [word.partition(":")[0] for word in arguments[:3]]
    if program in ("npx", "bunx", "uvx") and verbs and not verbs[0].startswith("-"):
        _add_program(effects, replace(call, words=arguments))
    elif program == "git":
        _add_git(effects, arguments, cwd)
    elif program == "find" and "-exec" in arguments[:-1]:
        found = absolute(cwd, UNKNOWN if arguments[0].startswith("-") else f"{arguments[0]}/{UNKNOWN}")
        inner = takewhile(lambda word: word not in (";", "+"), arguments[arguments.index("-exec") + 1 :])
        _add_program(effects, replace(call, words=[word.replace("{}", found) for word in inner] or [":"]))
    elif program in ("sed", "perl") and any(map(_IN_PLACE.fullmatch, arguments)):
        effects.writes += paths[max(sum(word == "-e" for word in arguments), 1) :]  # the scripts come first
    elif program in ("mv", "cp", "ln"):
        effects.writes += paths if program == "mv" else paths[-1:]
        if program == "mv" and len(paths) == 2 and UNKNOWN not in "".join(paths):
            effects.moves.append((paths[0], paths[1]))
    elif program == "chmod":
        effects.executables += paths[1:] if arguments and _MAKES_EXECUTABLE.fullmatch(arguments[0]) else []
    elif program in _WRITES_ITS_ARGUMENTS:
        effects.writes += [absolute(cwd, UNKNOWN)] if program == "patch" else paths
        if program == "rm" and "--cached" not in arguments:
            effects.moves += [(path, None) for path in paths if UNKNOWN not in path]
    elif is_inline_script(call):
        script = " ".join([*arguments, call.stdin])
        if SCRIPT_WRITES.search(script):
            effects.opaque_calls.append(call)
            effects.generates = True
            effects.writes += (
                absolute(cwd, name) for name in re.findall(r"""['"]([\w./*@ -]+\.[A-Za-z]\w*)\\?['"]""", script)
            )
    elif words[:3] == ["gh", "pr", "checkout"]:
        effects.switches.append(Switch("checkout"))
    elif words[:3] == ["gh", "pr", "merge"] and any(map(_DELETES_BRANCH.fullmatch, arguments)):
        effects.switches.append(Switch("pull"))  # it leaves the deleted branch for its base, and updates that
    elif program in ("curl", "sort") and "-o" in arguments[:-1]:
        effects.writes.append(absolute(cwd, arguments[arguments.index("-o") + 1]))
    elif program in _RUNS_TESTS or (program not in _HARMLESS and not _ONLY_CHECKS.isdisjoint(verbs)):
        if any(map(_UPDATES_SNAPSHOTS.match, arguments)):
            effects.opaque_calls.append(call)
            effects.generates = True
    elif program not in _HARMLESS and not _ONLY_READS.match(" ".join(words)):
        effects.opaque_calls.append(call)
        only_tidies = not _ONLY_TIDIES.isdisjoint([program, *verbs])
        effects.generates |= not only_tidies
        if _REWRITES.intersection(arguments):  # a formatter, whose other arguments are subcommands or whole trees
            files = [path for path in paths if posixpath.splitext(path)[1][1:].isalnum()]
            effects.writes += files
            effects.formats += files if only_tidies and "--fix" not in arguments else []


def _add_git(effects: Effects, arguments: list[str], cwd: str) -> None:
    verb, *rest = arguments or [""]
    if verb in ("rm", "mv"):
        _add_program(effects, Invocation([verb, *rest], cwd))
    elif verb in ("commit", "revert"):
        effects.commits = True
    elif verb == "worktree" and rest[:1] == ["add"] and (names := _names(rest[1:])):
        effects.worktrees.append(NewWorktree(absolute(cwd, names[0]), cwd, names[1] if names[1:] else None))
    elif verb == "apply":
        effects.writes.append(absolute(cwd, UNKNOWN))
    elif (verb == "restore" and ("--staged" not in rest or "--worktree" in rest)) or (
        verb == "checkout" and not _MEANS_FILES.isdisjoint(rest)
    ):
        paths = [absolute(cwd, word) for word in rest[rest.index("--") if "--" in rest else 0 :] if word[:1] != "-"]
        effects.writes += paths
        names_a_source = rest[:1] not in (["--"], ["."], ["HEAD"]) if verb == "checkout" else len(paths) < len(rest)
        effects.reverts += [] if names_a_source else paths
    elif verb in _SWITCHES:
        target = next(reversed(_names(rest)[verb == "pull" :]), None)  # a pull names the remote first
        if target or _NEW_BRANCH.isdisjoint(rest):  # a new branch that begins here changes no file
            effects.switches.append(Switch("checkout" if verb == "switch" else verb, target))
    elif verb == "reset":
        effects.resets = True
        if "--hard" in rest:
            effects.discards_to = next(iter(_names(rest)), "HEAD")
            effects.switches += [] if effects.discards_to.startswith("HEAD") else [Switch(verb, effects.discards_to)]
    elif verb == "stash" and rest[:1] not in (["list"], ["show"]):
        effects.resets = True
        if rest[:1] in (["pop"], ["apply"]):
            effects.unstashes = True
        elif not {"drop", "clear", "--"} & {*rest}:
            effects.discards_to = "HEAD"


def _names(arguments: list[str]) -> list[str]:
    """Git's arguments without the options, a message, or the name of a new branch."""
    return [
        word
        for before, word in pairwise(["", *arguments])
        if (word == "-" or not word.startswith("-")) and before not in {*_NEW_BRANCH, "-m", "-X"}
    ]
