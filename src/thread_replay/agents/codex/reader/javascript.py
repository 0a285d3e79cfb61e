"""Find the tool calls in the JavaScript that a model writes in Codex's code mode.

The script is parsed, never run. Literals and constants are followed through templates, `+`, and loops over a literal
list, which is all that public threads need. Any other value is `UNKNOWN`, and its call counts as unread.
"""

import json
import re
from collections import ChainMap
from dataclasses import dataclass, field

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

UNKNOWN = object()
MOST_STEPS = 200_000
MOST_CHARACTERS = 2**23
_LANGUAGE = Language(tree_sitter_javascript.language())
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_MAY_NOT_RUN = (
    *("if_statement", "ternary_expression", "switch_statement", "catch_clause", "while_statement", "do_statement"),
    *("for_statement", "arrow_function", "function_expression", "function_declaration"),
)

Scope = ChainMap[str, object]


@dataclass(frozen=True)
class ToolCall:
    name: str
    argument: object
    """Text, numbers, lists and dictionaries, any of which may be `UNKNOWN`."""
    conditional: bool = False
    """It stands in a branch, so it may not have been made."""


class _TooLong(Exception):
    pass


def tool_calls(script: str) -> list[ToolCall] | None:
    """Return a script's calls in the order that they would be made, or None if it cannot be followed."""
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
            case "binary_expression":
                return self._binary(node, scope)
            case "call_expression":
                return self._call(node, scope)
            case "await_expression" | "parenthesized_expression":
                return next(reversed(self._items(node, scope)), UNKNOWN)
        self._statement(node, scope)
        return UNKNOWN

    def _statement(self, node: Node, scope: Scope) -> None:
        child = node.child_by_field_name
        if node.type == "variable_declarator":
            _bind(child("name"), self.value(child("value"), scope), scope)
        elif node.type in ("assignment_expression", "augmented_assignment_expression", "update_expression"):
            self.value(child("right"), scope)
            _forget(child("left") or child("argument"), scope)
        elif node.type == "for_in_statement":
            items = self.value(child("right"), scope)
            known = items if isinstance(items, list) and _text(child("operator")) == "of" else [UNKNOWN]
            self._for_each(known, child("left"), child("body"), scope)
        elif node.type in _MAY_NOT_RUN:
            self.value(child("condition"), scope)
            _bind(child("parameters") or child("parameter"), UNKNOWN, scope := scope.new_child())
            for part in _parts(node):
                if part != child("condition"):
                    self._maybe(part, scope)
        else:
            self._items(node, scope.new_child() if node.type == "statement_block" else scope)

    def _for_each(self, items: list[object], pattern: Node | None, body: Node | None, scope: Scope) -> None:
        for item in items:
            _bind(pattern, item, inner := scope.new_child())
            self.value(body, inner)

    def _maybe(self, node: Node | None, scope: Scope) -> None:
        self.open_branches += 1
        self.value(node, scope)
        self.open_branches -= 1

    def _items(self, node: Node, scope: Scope) -> list[object]:
        return [self.value(part, scope) for part in _parts(node)]

    def _object(self, node: Node, scope: Scope) -> object:
        fields: dict[object, object] = {}
        for part in _parts(node):
            key = part.child_by_field_name("key") or part
            name = self._string(key, scope, raw=False) if key.type == "string" else _text(key)
            fields[name] = self.value(part.child_by_field_name("value") or part, scope)
        return UNKNOWN if any(part.type == "spread_element" for part in _parts(node)) else fields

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

    def _call(self, node: Node, scope: Scope) -> object:
        function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        assert function and arguments
        if arguments.type == "template_string":
            return self._string(arguments, scope, raw=True) if _text(function) == "String.raw" else UNKNOWN
        owner, index = function.child_by_field_name("object"), function.child_by_field_name("index")
        receiver = self.value(owner or function, scope)
        method = self.value(index, scope) if index else _text(function.child_by_field_name("property"))
        match receiver, method, _parts(arguments):
            case list(items), "map", [callback] if callback.type == "arrow_function":
                child = callback.child_by_field_name
                given = [[item, n] for n, item in enumerate(items)] if child("parameters") else items
                self._for_each(list(given), child("parameters") or child("parameter"), child("body"), scope)
                return UNKNOWN
        first, second, *_ = [*self._items(arguments, scope), UNKNOWN, UNKNOWN]
        match _text(owner), method, receiver, first, second:
            case "tools", *_:
                self.calls.append(ToolCall(method if isinstance(method, str) else "", first, self.open_branches > 0))
            case "codex", "tool", *_:  # how the older `js_repl` tool calls others
                self.calls.append(ToolCall(first if isinstance(first, str) else "", second, self.open_branches > 0))
            case "JSON", "stringify", _, str(text), _:
                return json.dumps(text, ensure_ascii=False)
            case _, "replaceAll", str(text), str(old), str(new) if old:
                return _joined([*text.split(old)], new)
            case _, _, list(), *_:  # such as `push` or `sort`
                _forget(owner, scope)
        return UNKNOWN


def _bind(pattern: Node | None, value: object, scope: Scope) -> None:
    """Name `value`, or its items where the pattern takes a list apart. Names in any other pattern are unknown."""
    if pattern is None:
        return
    if not pattern.named_children:
        scope[_text(pattern)] = value
    items = value if isinstance(value, list) and pattern.type in ("array_pattern", "formal_parameters") else []
    index = 0
    for part in pattern.children:
        index += part.type == ","
        if part.is_named:
            _bind(part, items[index] if index < len(items) else UNKNOWN, scope)


def _forget(target: Node | None, scope: Scope) -> None:
    """Make a variable unknown, because it or a part of it was changed."""
    for name in re.findall(r"[\w$]+", _text(target)):
        for names in scope.maps:
            if name in names:
                names[name] = UNKNOWN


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
