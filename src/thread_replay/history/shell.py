"""List the programs that a shell script runs, each with its arguments and folder. Nothing here runs a command.

tree-sitter-bash does the parsing. This module walks its tree as a shell would, keeping track of the working folder and
the variables. Every branch of a condition is taken.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

UNKNOWN = "**"
"""Stands for text that only running the script would give. As a glob pattern, it matches anything."""
LONGEST_SCRIPT = 1_000_000
LONGEST_VARIABLE = 4_000
MOST_STEPS = 5_000
MOST_NESTED = 40
MOST_UNROLLED = 50

_BASH = Language(tree_sitter_bash.language())
_SHELLS = frozenset({"bash", "dash", "sh", "zsh"})
_WRAPPERS = frozenset(
    {"builtin", "command", "env", "exec", "nice", "nohup", "proxy", "rtk", "sudo", "time", "timeout", "xargs"}
)
_WRAPPER_OPTION = re.compile(r"-.*|[\d.]+[smh]?|\{\}|%")
_ASSIGNMENT = re.compile(r"\w+=")
_OPERATORS = frozenset({"&&", "||", "|", "|&", "&", ";"})
_SEQUENCES = frozenset({"list", "pipeline", "negated_command"})
_SUBSHELLS = frozenset({"subshell", "command_substitution", "process_substitution"})
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
_WRITES = frozenset({">", ">>", ">|", "&>", "&>>"})


@dataclass(frozen=True, slots=True)
class Invocation:
    """One program that a script runs. Wrappers such as `env` and `timeout` are taken off."""

    words: list[str]
    """The program and its arguments. A bare redirection has none, and what cannot be parsed is `UNKNOWN`."""
    cwd: str
    outputs: list[str] = field(default_factory=list)
    """The absolute paths that its output is redirected to."""
    assignments: list[str] = field(default_factory=list)
    """Each `NAME=value` in front of it."""
    stdin: str = ""
    """Its here-document."""


def invocations(script: str, cwd: str, repo: str = UNKNOWN) -> list[Invocation]:
    """Return the programs that a script runs, in order. `repo` is the top folder of its git repository."""
    walk = _Walk(repo)
    walk.script(script, _Scope(cwd, {"HOME": "~", "TMPDIR": "/tmp"}))
    return walk.found


def absolute(cwd: str, path: str) -> str:
    """Join a path to a folder. One in the home folder keeps its `~`: a transcript does not say where that was."""
    return path if path.startswith("~") else posixpath.normpath(posixpath.join(cwd, path))


@dataclass
class _Scope:
    """The state of one shell. A subshell gets a copy, so that its changes end with it."""

    cwd: str
    variables: dict[str, str]
    pushed: tuple[str, ...] = ()

    def copy(self) -> _Scope:
        return replace(self, variables=dict(self.variables))

    def change_folder(self, program: str, arguments: Sequence[str]) -> None:
        target = next((word for word in arguments if word == "-" or not word.startswith("-")), None)
        if program == "popd":
            target, self.pushed = (self.pushed[-1] if self.pushed else UNKNOWN), self.pushed[:-1]
        elif program == "pushd":
            target, self.pushed = target or "-", (*self.pushed, self.cwd)
        if target == "-":
            target = self.variables.get("OLDPWD", UNKNOWN)
        self.variables["OLDPWD"], self.cwd = self.cwd, absolute(self.cwd, target or "~")


@dataclass
class _Step:
    node: Node
    redirects: list[Node] = field(default_factory=list)
    before: str = ";"
    after: str = ";"


def _steps(nodes: Sequence[Node]) -> list[_Step]:
    """Flatten lists and pipelines into their commands, each with the operators around it.

    The grammar gives the redirection in `a && b > f | c` to all of `a && b`, and so puts `a` into the pipeline. It
    also nests whatever follows `<<EOF` in that redirection. Flattening undoes both.
    """
    steps: list[_Step] = []
    pending, operator = list(reversed(nodes)), ";"
    while pending:
        node = pending.pop()
        if node.type in _SEQUENCES or (node.type == "redirected_statement" and node.child_by_field_name("body")):
            pending += reversed(node.children)
        elif node.type in _OPERATORS and steps:
            steps[-1].after = operator = node.type
        elif node.type in _REDIRECTS and steps:
            steps[-1].redirects.append(node)
            if node.type == "heredoc_redirect":
                pending += reversed(_rest_of_line(node))
        elif node.is_named and node.type != "comment":
            steps.append(_Step(node, before=operator))
            operator = ";"
    return steps


def _rest_of_line(heredoc: Node) -> list[Node]:
    right = heredoc.child_by_field_name("right")
    return [each for each in heredoc.children if each == right or each.type in {"pipeline", *_REDIRECTS, *_OPERATORS}]


class _Walk:
    def __init__(self, repo: str) -> None:
        self.repo = repo
        self.found: list[Invocation] = []
        self._functions: dict[str, Node] = {}
        self._depth = self._steps = 0

    def script(self, text: str, scope: _Scope) -> None:
        tree = Parser(_BASH).parse(f"{text[:LONGEST_SCRIPT]}\n".encode(errors="replace"))
        self._run(tree.root_node.children, scope)
        if tree.root_node.has_error or len(text) > LONGEST_SCRIPT:
            self.found.append(Invocation([UNKNOWN], scope.cwd))

    def _run(self, nodes: Sequence[Node], scope: _Scope) -> None:
        self._depth += 1
        start = scope.copy()
        for step in _steps(nodes):
            self._steps += 1
            if self._steps > MOST_STEPS or self._depth > MOST_NESTED:
                self.found.append(Invocation([UNKNOWN], scope.cwd))
                break
            if step.before in (";", "&"):
                start = scope.copy()
            # What follows `||` is the way out of a failure, so later commands are taken not to have gone through it.
            is_apart = step.before in ("|", "|&", "||") or step.after in ("|", "|&")
            self._step(step, scope.copy() if is_apart else scope)
            if step.after == "&":  # the whole list ran in the background, in a subshell
                scope.cwd, scope.variables, scope.pushed = start.cwd, start.variables, start.pushed
        self._depth -= 1

    def _step(self, step: _Step, scope: _Scope) -> None:
        node = step.node
        if node.type in ("command", "redirected_statement"):
            self._command(node, step.redirects, scope)
            return
        if step.redirects:
            self.found.append(self._redirected([], step.redirects, scope))
        if node.type == "variable_assignment":
            name, _, value = self._assignment(node, scope).partition("=")
            scope.variables[name] = value if len(value) <= LONGEST_VARIABLE else UNKNOWN
        elif node.type == "function_definition":
            self._functions[_text(node.child_by_field_name("name"))] = node
        elif node.type == "for_statement":
            values = self._words(node.children_by_field_name("value"), scope)
            for value in values if 0 < len(values) <= MOST_UNROLLED else [UNKNOWN]:
                scope.variables[_text(node.child_by_field_name("variable"))] = value
                self._run(node.children_by_field_name("body"), scope)
        elif node.named_child_count:
            self._run(node.children, scope.copy() if node.type in _SUBSHELLS else scope)

    def _command(self, node: Node, redirects: list[Node], scope: _Scope) -> None:
        assignments = [self._assignment(each, scope) for each in node.children if each.type == "variable_assignment"]
        words = self._words([*node.children_by_field_name("name"), *node.children_by_field_name("argument")], scope)
        redirects = [*node.children_by_field_name("redirect"), *redirects]
        call = _unwrapped(replace(self._redirected(words, redirects, scope), assignments=assignments))
        program, *arguments = call.words or [""]
        if program in ("cd", "pushd", "popd"):
            scope.change_folder(program, arguments)
        elif program == "eval":
            self.script(" ".join(arguments), scope)
        elif program in self._functions:
            scope.variables |= {str(number): word for number, word in enumerate(arguments, 1)}
            self._run(self._functions[program].children_by_field_name("body"), scope)
        elif posixpath.basename(program) in _SHELLS and (inner := _inline_script(call)):
            self.script(inner, replace(scope.copy(), cwd=call.cwd))
        else:
            self.found.append(call)
            return
        self.found += [replace(call, words=[])] if call.outputs else []

    def _redirected(self, words: list[str], redirects: Sequence[Node], scope: _Scope) -> Invocation:
        outputs, stdin = [], ""
        for node in redirects:
            targets = self._words(node.children_by_field_name("destination"), scope)
            words = [*words, *targets[1:], *self._words(node.children_by_field_name("argument"), scope)]
            if any(each.type in _WRITES for each in node.children):
                outputs += [absolute(scope.cwd, target) for target in targets[:1]]
            elif node.type == "herestring_redirect":
                stdin = " ".join(self._words(node.named_children, scope))
            stdin += "".join(_text(each) for each in node.children if each.type == "heredoc_body")
        return Invocation(words, scope.cwd, outputs, stdin=stdin)

    def _assignment(self, node: Node, scope: _Scope) -> str:
        value = "".join(self._value(each, scope) for each in node.children_by_field_name("value"))
        return f"{_text(node.child_by_field_name('name'))}={value}"

    def _words(self, nodes: Sequence[Node], scope: _Scope) -> list[str]:
        words: list[str] = []
        for node in (each.children[0] if each.type == "command_name" else each for each in nodes):
            value = self._value(node, scope)
            if node.type in ("simple_expansion", "expansion"):
                words += value.split()
            elif node.type == "concatenation" and any(each.text == b"{" for each in node.children):
                words += islice(_without_braces(value), MOST_UNROLLED)
            else:
                words.append(value)
        return words

    def _value(self, node: Node, scope: _Scope) -> str:
        text = _text(node)
        match node.type:
            case "word" | "number":
                return re.sub(r"(?s)\\(.)", r"\1", text)
            case "raw_string" | "ansi_c_string":
                return text.removeprefix("$")[1:-1]
            case "concatenation":
                return "".join(self._value(each, scope) for each in node.children)
            case "string":
                return self._quoted(node, scope)
            case "simple_expansion" | "expansion":
                named = re.fullmatch(r"\$(\w+)|\$\{(\w+)(?::?[-?].*)?\}", text)
                name = named[1] or named[2] if named else ""
                return scope.cwd if name == "PWD" else scope.variables.get(name, UNKNOWN)
            case "command_substitution" | "process_substitution":
                return self._output(node, scope)
        return UNKNOWN if node.is_named else text

    def _quoted(self, node: Node, scope: _Scope) -> str:
        """Return the value of a double-quoted string.

        The grammar leaves line ends out of a string's children, so the plain parts are cut from its text.
        """
        data, parts, position = node.text or b"", [], 1
        for each in (each for each in node.named_children if each.type != "string_content"):
            parts += [_unescaped(data[position : each.start_byte - node.start_byte]), self._value(each, scope)]
            position = each.end_byte - node.start_byte
        return "".join(parts) + _unescaped(data[position:-1])

    def _output(self, node: Node, scope: _Scope) -> str:
        """Run a substitution. Its output is known for the few commands that scripts use to name a folder."""
        before = len(self.found)
        self._run(node.children, scope.copy())
        last = self.found[-1] if self.found[before:] else Invocation([], "")
        match last.words:
            case ["mktemp", *_]:
                return "/tmp/made"
            case ["pwd", *_]:
                return last.cwd
            case ["git", "rev-parse", "--show-toplevel"] if f"{last.cwd}/".startswith(f"{self.repo}/"):
                return self.repo
        return UNKNOWN


def _unwrapped(call: Invocation) -> Invocation:
    words, cwd, assignments = list(call.words), call.cwd, list(call.assignments)
    while words and words[0] in _WRAPPERS and words[:2] != ["command", "-v"]:
        wrapper = words.pop(0)
        while words and (_WRAPPER_OPTION.fullmatch(words[0]) or _ASSIGNMENT.match(words[0])):
            word = words.pop(0)
            if _ASSIGNMENT.match(word):
                assignments.append(word)
            elif wrapper == "env" and word in ("-C", "--chdir") and words:
                cwd = absolute(cwd, words.pop(0))
            elif wrapper in ("env", "sudo") and word == "-u":
                del words[:1]
        words += [UNKNOWN] if wrapper == "xargs" and words else []
    return replace(call, words=words, cwd=cwd, assignments=assignments)


def _inline_script(shell: Invocation) -> str:
    """What a shell is given with `-c`, or else on its input."""
    for option, following in zip(shell.words[1:], shell.words[2:], strict=False):
        if re.fullmatch(r"-[a-z]*c[a-z]*", option):
            return following
    return shell.stdin if all(word.startswith("-") for word in shell.words[1:]) else ""


def _without_braces(word: str) -> Iterator[str]:
    """Expand braces: `a.{c,h}` is `a.c` and `a.h`."""
    if word.count("{") <= MOST_NESTED and (found := re.search(r"\{([^{},]*,[^{}]*)\}", word)):
        for choice in found[1].split(","):
            yield from _without_braces(word[: found.start()] + choice + word[found.end() :])
    else:
        yield word


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _unescaped(data: bytes) -> str:
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", data.decode(errors="replace"))
