"""The tool calls in the JavaScript that a model writes in Codex's code mode.

The script is parsed, never run. Constants are followed through variables, templates, loops and helper functions. A
value that depends on anything else, such as an earlier call's output, is `UNKNOWN`.
"""

import json
import re
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass, field

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

UNKNOWN = object()
MOST_STEPS = 200_000
MOST_CHARACTERS = 2**23
_LANGUAGE = Language(tree_sitter_javascript.language())
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_BRANCHES = ("if_statement", "ternary_expression", "switch_statement", "catch_clause")
_COUNTED_LOOPS = ("while_statement", "do_statement", "for_statement")

Scope = ChainMap[str, object]


@dataclass(frozen=True)
class ToolCall:
    name: str
    argument: object
    """Text, numbers, lists and dictionaries, any of which may be `UNKNOWN`."""
    conditional: bool = False
    """It stands in a branch, so it may not have been made."""


@dataclass(frozen=True)
class _Function:
    node: Node
    scope: Scope


class _TooLong(Exception):
    pass


def tool_calls(script: str) -> list[ToolCall] | None:
    """In the order that they would be made. None if the script cannot be followed."""
    tree, reader = Parser(_LANGUAGE).parse(script.encode()), _Reader()
    if tree.root_node.has_error:
        return None
    try:
        reader.value(tree.root_node, ChainMap())
    except (_TooLong, RecursionError):
        return None
    return reader.calls


@dataclass
class _Reader:
    calls: list[ToolCall] = field(default_factory=list)
    steps: int = 0
    open_branches: int = 0

    def value(self, node: Node | None, scope: Scope) -> object:
        """What `node` evaluates to. Tool calls are noted on the way."""
        self.steps += 1
        found = UNKNOWN if node is None else self._value(node, scope)
        if self.steps > MOST_STEPS or (isinstance(found, str | list) and len(found) > MOST_CHARACTERS):
            raise _TooLong
        return found

    def _value(self, node: Node, scope: Scope) -> object:
        child = node.child_by_field_name
        match node.type:
            case "string" | "template_string":
                return self._string(node, scope, raw=False)
            case "number":
                return int(_text(node)) if re.fullmatch(r"\d{1,15}", _text(node)) else UNKNOWN
            case "identifier" | "shorthand_property_identifier":
                return scope.get(_text(node), UNKNOWN)
            case "array":
                return self._items(node, scope)
            case "object":
                return self._object(node, scope)
            case "member_expression" | "subscript_expression":
                return _member(self.value(child("object"), scope), self._key(node, scope))
            case "binary_expression":
                return self._binary(node, scope)
            case "call_expression":
                return self._call(node, scope)
            case "await_expression" | "parenthesized_expression" | "return_statement":
                return next(reversed(self._items(node, scope)), UNKNOWN)
            case "arrow_function" | "function_expression":
                return _Function(node, scope)
        return self._statement(node, scope)

    def _statement(self, node: Node, scope: Scope) -> object:
        child = node.child_by_field_name
        if node.type in ("program", "statement_block"):
            return self._block(node, scope.new_child())
        if node.type == "variable_declarator":
            _bind(child("name"), self.value(child("value"), scope), scope)
        elif node.type in ("assignment_expression", "augmented_assignment_expression", "update_expression"):
            self._assign(node, scope)
        elif node.type == "for_in_statement":
            items = self.value(child("right"), scope)
            for item in items if isinstance(items, list) and _text(child("operator")) == "of" else [UNKNOWN]:
                _bind(child("left"), item, inner := scope.new_child())
                self.value(child("body"), inner)
        elif node.type in (*_BRANCHES, *_COUNTED_LOOPS):
            self.value(child("condition"), scope)
            for part in _parts(node):
                if part != child("condition"):
                    self._maybe(part, scope)
        elif node.type != "function_declaration":
            self._items(node, scope)
        return UNKNOWN

    def _block(self, node: Node, scope: Scope) -> object:
        for part in _parts(node):
            if part.type == "function_declaration":
                scope[_text(part.child_by_field_name("name"))] = _Function(part, scope)
        for part in _parts(node):
            found = self.value(part, scope)
            if part.type == "return_statement":
                return found
        return UNKNOWN

    def _maybe(self, node: Node | None, scope: Scope) -> None:
        self.open_branches += 1
        self.value(node, scope)
        self.open_branches -= 1

    def _assign(self, node: Node, scope: Scope) -> None:
        name = _text(node.child_by_field_name("left") or node.child_by_field_name("argument"))
        given = self.value(node.child_by_field_name("right"), scope)
        if operator := node.child_by_field_name("operator"):
            given = _joined([scope.get(name, UNKNOWN), given]) if _text(operator) == "+=" else UNKNOWN
        if not name.isidentifier():  # a part of a list or an object changed
            name, given = re.split(r"[.\[]", name)[0], UNKNOWN
        owner = next((names for names in scope.maps if name in names), scope)
        owner[name] = UNKNOWN if self.open_branches else given

    def _items(self, node: Node, scope: Scope) -> list[object]:
        items: list[object] = []
        for part in _parts(node):
            if part.type == "spread_element":
                spread = self.value(part.named_child(0), scope)
                items += spread if isinstance(spread, list) else [UNKNOWN]
            else:
                items.append(self.value(part, scope))
        return items

    def _object(self, node: Node, scope: Scope) -> dict[object, object]:
        fields: dict[object, object] = {}
        for part in _parts(node):
            if part.type == "spread_element":
                spread = self.value(part.named_child(0), scope)
                fields |= spread if isinstance(spread, dict) else {}
            elif key := part.child_by_field_name("key"):
                name = self._string(key, scope, raw=False) if key.type == "string" else _text(key)
                fields[name] = self.value(part.child_by_field_name("value"), scope)
            elif part.type == "shorthand_property_identifier":
                fields[_text(part)] = self.value(part, scope)
        return fields

    def _string(self, node: Node, scope: Scope, *, raw: bool) -> object:
        pieces: list[object] = []
        for part in _parts(node):
            if part.type == "template_substitution":
                pieces.append(self.value(part.named_child(0), scope))
            else:
                pieces.append(_text(part) if raw else _ESCAPE.sub(_unescaped, _text(part)))
        text = _joined(pieces)
        # An emoji is often written as two escapes, which only together are a character.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if isinstance(text, str) else text

    def _binary(self, node: Node, scope: Scope) -> object:
        left, operator, right = map(node.child_by_field_name, ("left", "operator", "right"))
        first = self.value(left, scope)
        if _text(operator) in ("&&", "||", "??"):
            self._maybe(right, scope)
            return UNKNOWN
        both = [first, self.value(right, scope)]
        return _joined(both) if _text(operator) == "+" and str in map(type, both) else UNKNOWN

    def _key(self, node: Node, scope: Scope) -> object:
        name = node.child_by_field_name("property")
        return _text(name) if name else self.value(node.child_by_field_name("index"), scope)

    def _call(self, node: Node, scope: Scope) -> object:
        function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        assert function and arguments
        if arguments.type == "template_string":
            return self._string(arguments, scope, raw=True) if _text(function) == "String.raw" else UNKNOWN
        owner = function.child_by_field_name("object")
        if owner is None:
            return self._invoke(self.value(function, scope), self._items(arguments, scope))
        receiver, method = self.value(owner, scope), self._key(function, scope)
        given = self._items(arguments, scope)
        first, second, *_ = [*given, UNKNOWN, UNKNOWN]
        match _text(owner), method:
            case "tools", _:
                self.calls.append(ToolCall(method if isinstance(method, str) else "", first, self.open_branches > 0))
            case "codex", "tool":  # how the older `js_repl` tool calls others
                self.calls.append(ToolCall(first if isinstance(first, str) else "", second, self.open_branches > 0))
            case "JSON", "parse" | "stringify":
                with suppress(TypeError, ValueError):
                    return json.loads(str(first)) if method == "parse" else json.dumps(first, ensure_ascii=False)
            case "Object", "entries" | "values" if isinstance(first, dict):
                return [[key, each] if method == "entries" else each for key, each in first.items()]
            case _:
                return self._method(receiver, method, given)
        return UNKNOWN

    def _method(self, receiver: object, method: object, given: list[object]) -> object:
        match receiver, method, given:
            case list(items), "map" | "forEach" | "flatMap", [function]:
                results = [self._invoke(function, [item, index]) for index, item in enumerate(items[:])]
                return results if method == "map" else UNKNOWN
            case list(items), "join", [str(separator)]:
                return _joined(items, separator)
            case list(items), "push", _:
                items += [UNKNOWN] if self.open_branches else given
            case str(text), "replaceAll", [str(old), str(new)] if old:
                return _joined([*text.split(old)], new)
            case str(text), "trim", []:
                return text.strip()
            case _:
                for callback in given:
                    self._invoke(callback, [])
        return UNKNOWN

    def _invoke(self, function: object, given: list[object]) -> object:
        if not isinstance(function, _Function):
            return UNKNOWN
        child, scope = function.node.child_by_field_name, function.scope.new_child()
        several = child("parameters")
        for index, parameter in enumerate(_parts(several) if several else [child("parameter")]):
            default = parameter.child_by_field_name("right") if parameter and index >= len(given) else None
            _bind(parameter, self.value(default, scope) if default else _member(given, index), scope)
        return self.value(child("body"), scope)


def _bind(pattern: Node | None, value: object, scope: Scope) -> None:
    """Name `value`, or its parts where the pattern takes it apart."""
    if pattern is None:
        return
    if pattern.type == "array_pattern":
        index = 0
        for part in pattern.children:
            index += part.type == ","
            if part.is_named:
                _bind(part, _member(value, index), scope)
    elif pattern.type == "object_pattern":
        for part in _parts(pattern):
            key = part.child_by_field_name("key") or part.child_by_field_name("left") or part
            _bind(part.child_by_field_name("value") or key, _member(value, _text(key)), scope)
    else:
        scope[_text(pattern.child_by_field_name("left") or pattern)] = value


def _member(owner: object, key: object) -> object:
    if isinstance(owner, list) and isinstance(key, int):
        return owner[key] if 0 <= key < len(owner) else UNKNOWN
    return owner.get(key, UNKNOWN) if isinstance(owner, dict) and isinstance(key, str) else UNKNOWN


def _joined(pieces: list[object], separator: str = "") -> object:
    if not all(isinstance(piece, str | int) for piece in pieces):
        return UNKNOWN
    texts = list(map(str, pieces))
    if sum(map(len, texts)) + len(separator) * len(texts) > MOST_CHARACTERS:
        raise _TooLong
    return separator.join(texts)


def _unescaped(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if digits else _ESCAPED.get(escape[4], escape[4])


def _parts(node: Node) -> list[Node]:
    return [part for part in node.named_children if part.type != "comment"]


def _text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""
