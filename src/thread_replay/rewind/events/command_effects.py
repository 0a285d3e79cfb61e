"""What a shell command may have done to files, judged from its text. Nothing here runs a command."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

LONGEST_PARSED = 20_000

_HARMLESS = frozenset(
    """: [ [[ ack ag awk basename bat cat cmp column comm command curl cut date df diff dig dirname done du echo egrep
    esac exit export false fd fi file find for fgrep gh grep head hostname id jq kill less ls lsof man md5sum mkdir nl
    od popd printenv printf ps pwd read readlink realpath rg sed set sha256sum shasum sleep sort stat strings tail test
    tr tree true type uname uniq wc which whoami xxd yq mypy pyright""".split()  # noqa: SIM905
)
_WRAPPERS = frozenset(
    "! do elif else env if nice nohup proxy rtk sudo then time timeout while xargs { }".split()  # noqa: SIM905
)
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
_INTERPRETERS = re.compile(r"(python[\d.]*|node|ruby|perl|php)")
_IN_PLACE = re.compile(r"-[a-zA-Z]{0,3}i(\.\w+)?|-i[Er]|--in-place.*")
_REWRITES = frozenset({"-w", "--write", "--fix", "format", "fmt"})
_SCRIPT_WRITES = re.compile(r"""write|unlink|remove|rename|shutil|['"][wa]b?\+?['"]""", re.IGNORECASE)
_MOVES_HEAD = frozenset({"checkout", "cherry-pick", "merge", "pull", "rebase", "reset", "stash", "switch"})
_ONLINE = re.compile(
    r"(curl|wget|gh|ssh|scp|git (fetch|pull|push|clone)|go get|(npm|pnpm|yarn|bun|pip3?|uv pip|uv|cargo|bundle|brew)"
    r" (install|add|ci|sync))\b"
)
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1")
_NOISE = re.compile(r"""(?P<quoted>'[^']*'|"(?:\\.|[^"\\])*"|\\.)|(?<!\S)#.*|\\\n|(?<=\s)\d(?=>)""")
"""Comments, continued lines and descriptor numbers, which shlex would misread."""
_ASSIGNMENT = re.compile(r"""(?<![^\s;])(\w+)=["']?([\w./~-]{1,300})["']?(?![^\s;])""")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::-[\w/]*)?\})")
_HEREDOC = re.compile(r"<<-?\s*(['\"]?)(\w+)\1([^\n]*)\n.*?\n\s*\2(?=\n|$)", re.DOTALL)


@dataclass
class Effects:
    """Paths are absolute, and may be folders or glob patterns."""

    writes: list[str] = field(default_factory=list)
    moves: list[tuple[str, str | None]] = field(default_factory=list)
    """What was certainly moved, or removed where there is no destination."""
    reverts: list[str] = field(default_factory=list)
    """What git was told to put back as it was last committed."""
    executables: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """Where it changed directory to."""
    worktrees: list[tuple[str, str]] = field(default_factory=list)
    """Those that it added for a new branch, each after the folder that git ran in."""
    online: list[str] = field(default_factory=list)
    """The programs that need the network."""
    commits: bool = False
    moves_head: bool = False
    discards_to: str | None = None
    """The revision that a hard reset or a stash put the files back to."""
    unstashes: bool = False
    opaque: bool = False
    """It ran a program that may write anywhere."""
    generates: bool = False
    """That program was more than a formatter or a linter."""


def effects_of(script: str, cwd: str) -> Effects:
    effects = Effects()
    for words, outputs in _simple_commands(_expanded(script[:1_000_000])):
        effects.writes += (_path(cwd, output) for output in outputs)
        if words[:1] in (["cd"], ["pushd"]):
            cwd = _path(cwd, words[-1] if words[1:] else "~")
            effects.folders.append(cwd)
        elif words:
            online = _ONLINE.match(" ".join(words[:3]))
            effects.online += [online[0]] if online and not _LOOPBACK.search(" ".join(words)) else []
            _add_program(effects, words, cwd, script)
    return effects


def _expanded(script: str) -> str:
    """With the variables filled in whose value is plain, since most of them name files outside the repository."""
    if "$" not in script:
        return script
    script = re.sub(r"\$\(mktemp[^()]{0,200}\)", "/tmp/made", script)
    values = {"HOME": "~", "TMPDIR": "/tmp", **dict(_ASSIGNMENT.findall(script))}
    return _VARIABLE.sub(lambda found: values.get(found[1] or found[2], found[0]), script, count=1_000)


def _simple_commands(script: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each program with its arguments, and the files that its output goes to."""
    text = _HEREDOC.sub(r"\3", script) if script.count("<<") < 100 else script
    text = _NOISE.sub(lambda found: found["quoted"] or " ", text[:LONGEST_PARSED])
    lexer = shlex.shlex(text, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    outputs: list[str] = []
    try:
        for token in lexer:
            if token in (">", ">>", "&>", ">|"):
                outputs.append(lexer.get_token() or "/dev/null")
            elif token in ("<", ">&", "<<", "<<<"):
                lexer.get_token()
            elif token and not token.strip("();<>|&\n"):
                yield words, outputs
                words, outputs = [], []
            elif words or not (token in _WRAPPERS or re.match(r"\w+=|-|\d+[sm]?$", token)):
                words.append(token)
    except ValueError:  # an open quote: what follows could be anything
        yield ["sh"], []
    yield words, outputs


def _add_program(effects: Effects, words: list[str], cwd: str, script: str) -> None:
    program, arguments = posixpath.basename(words[0]), words[1:]
    paths = [_path(cwd, word) for word in arguments if word and not word.startswith("-")]
    verbs = [word.partition(":")[0] for word in arguments[:3]]
    if program == "git":
        _add_git(effects, arguments, cwd)
    elif program == "find" and "-exec" in arguments[:-1]:
        _add_program(effects, arguments[arguments.index("-exec") + 1 :], cwd, script)
    elif program in ("sed", "perl") and any(map(_IN_PLACE.fullmatch, arguments)):
        effects.writes += paths[1:] or [_path(cwd, "*")]  # with no file named, they came from xargs
    elif program in ("mv", "cp", "ln"):
        effects.writes += paths if program == "mv" else paths[-1:]
        effects.moves += [(paths[0], paths[1])] if program == "mv" and len(paths) == 2 else []
    elif program == "chmod":
        effects.executables += paths[1:] if arguments and _MAKES_EXECUTABLE.fullmatch(arguments[0]) else []
    elif program in _WRITES_ITS_ARGUMENTS:
        effects.writes += [_path(cwd, "*")] if program == "patch" else paths
        effects.moves += [(path, None) for path in paths if program == "rm" and "--cached" not in arguments]
    elif _INTERPRETERS.fullmatch(program) and arguments[:1] in ([], ["-"], ["-c"], ["-e"]):
        if _SCRIPT_WRITES.search(script):
            effects.opaque = effects.generates = True
            effects.writes += (
                _path(cwd, name) for name in re.findall(r"""['"]([\w./*@ -]+\.[A-Za-z]\w*)\\?['"]""", script)
            )
    elif words[:3] == ["gh", "pr", "checkout"]:
        effects.moves_head = True
    elif program in ("curl", "sort") and "-o" in arguments[:-1]:
        effects.writes.append(_path(cwd, arguments[arguments.index("-o") + 1]))
    elif program in _RUNS_TESTS or (program not in _HARMLESS and not _ONLY_CHECKS.isdisjoint(verbs)):
        if any(map(_UPDATES_SNAPSHOTS.match, arguments)):
            effects.opaque = effects.generates = True
    elif program not in _HARMLESS:
        effects.opaque = True
        effects.generates |= _ONLY_TIDIES.isdisjoint([program, *verbs])
        if _REWRITES.intersection(arguments):  # a formatter, whose other arguments are subcommands or whole trees
            effects.writes += (path for path in paths if posixpath.splitext(path)[1][1:].isalnum())


def _add_git(effects: Effects, arguments: list[str], cwd: str) -> None:
    while arguments[:1] in (["-C"], ["-c"]) and arguments[1:]:
        if arguments[0] == "-C":
            cwd = _path(cwd, arguments[1])
            effects.folders.append(cwd)
        arguments = arguments[2:]
    verb, *rest = [word for word in arguments if word != "--no-pager"] or [""]
    if verb in ("rm", "mv"):
        _add_program(effects, [verb, *rest], cwd, "")
    elif verb in ("commit", "revert"):
        effects.commits = True
    elif verb == "worktree" and rest[:1] == ["add"] and "-b" in rest:
        del rest[rest.index("-b") : rest.index("-b") + 2]
        effects.worktrees += [(cwd, _path(cwd, word)) for word in rest[1:] if not word.startswith("-")][:1]
    elif verb == "apply":
        effects.writes.append(_path(cwd, "*"))
    elif (verb == "restore" and "--staged" not in rest) or (verb == "checkout" and {"--", "."} & {*rest}):
        paths = [_path(cwd, word) for word in rest[rest.index("--") if "--" in rest else 0 :] if word[:1] != "-"]
        effects.writes += paths
        names_a_source = rest[:1] not in (["--"], ["."], ["HEAD"]) if verb == "checkout" else len(paths) < len(rest)
        effects.reverts += [] if names_a_source else paths
    elif verb in _MOVES_HEAD and not (rest[:1] in (["-b"], ["-c"], ["list"], ["show"]) and len(rest) <= 2):
        effects.moves_head = True
        if verb == "reset" and "--hard" in rest:
            effects.discards_to = next((word for word in rest if not word.startswith("-")), "HEAD")
        elif verb == "stash" and rest[:1] in (["pop"], ["apply"]):
            effects.unstashes = True
        elif verb == "stash" and not {"drop", "clear", "--"} & {*rest}:
            effects.discards_to = "HEAD"


def _path(cwd: str, word: str) -> str:
    """What a variable or `find` stands for is unknown, so it stands for anything."""
    word = _VARIABLE.sub("*", word).replace("{}", "*")
    return word if word.startswith("~") else posixpath.normpath(posixpath.join(cwd, word))
