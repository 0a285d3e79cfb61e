"""What a Python project declares that its tests need, read without running any of its code."""

import ast
import configparser
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from thread_replay.workspace.dependencies.files import Files, dig

_FOR_TESTS = re.compile(r"(?i)(^|[-_./])(tests?|testing|pytest)($|[-_./])")
_FOR_EITHER = re.compile(r"(?i)(^|[-_./])(tests?|testing|pytest|dev|develop|development|local|ci)($|[-_./])")
_LISTS = r"^(([\w.]+[-_])?requirements([-_.][\w.-]+)?|requirements/[\w.-]+|tests?/requirements)\.txt$"
_LOCAL = re.compile(
    r"(?:(?:-e|--editable)[\s=]*|(?:[\w.-]+\s*@\s*)?file:|(?=\.|[\w-]+/))(?:file:)?([^:\[;#]+?)\s*(?:[\[;#].*)?"
)
_FOR_RUNNING = r"^requirements(/(base|common|main|default|requirements))?\.txt$"


@dataclass
class Declared:
    name: str | None = None
    python: str = ""
    """The versions that it runs on, such as `>=3.11`."""
    requirements: list[str] = field(default_factory=list)
    """With the chosen extras and groups."""
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    lists: list[str] = field(default_factory=list)
    """The chosen requirements files, from the project's folder."""
    build: list[str] = field(default_factory=list)
    """What builds the project. It is empty for one that is no package."""


def declared_in(files: Files, folder: PurePosixPath, *, with_tools: bool = False) -> Declared:
    """Read what a project needs for its tests. `with_tools` adds what it lists for development, such as linters."""
    pyproject = files.table(folder / "pyproject.toml")
    project = _from_setup_py(files.text(folder / "setup.py")) | _from_setup_cfg(files.text(folder / "setup.cfg"))
    project |= dig(pyproject, "project")
    extras, groups = dig(project, "optional-dependencies"), dig(pyproject, "dependency-groups")
    lists = [os.path.relpath(path, folder) for path in files.matching(folder, _LISTS)]
    others = _groups_of_other_tools(pyproject, files.text(folder / "tox.ini"))
    tests_have_their_own = any(map(_FOR_TESTS.search, (*extras, *groups, *lists, *others)))
    wanted = _FOR_TESTS if tests_have_their_own and not with_tools else _FOR_EITHER
    name = project.get("name") or dig(pyproject, "tool", "poetry").get("name")
    found = Declared(
        name=canonicalize_name(name) if isinstance(name, str) else None,
        python=str(project.get("requires-python", "")),
        extras=list(filter(wanted.search, extras)),
        groups=list(filter(wanted.search, groups)),
        lists=[path for path in lists if wanted.search(path) or re.search(_FOR_RUNNING, path)],
        build=_build_requirements(pyproject, folder / "setup.py" in files),
    )
    texts = [*_strings(project.get("dependencies")), *(f"{found.name}[{extra}]" for extra in found.extras if name)]
    texts += [text for group in found.groups for text in _group(groups, group, set())]
    texts += [text for extra in found.extras if not name for text in _strings(extras[extra])]
    texts += [text for group in others if wanted.search(group) for text in _strings(others[group])]
    found.requirements = list(dict.fromkeys(_expanded(texts, found.name, extras, set())))
    return found


def listed_in(files: Files, path: str, seen: set[str]) -> Iterator[str]:
    """The lines of a requirements file, and of those that it includes. `seen` gains their paths."""
    if path in seen:
        return
    seen.add(path)
    for line in files.text(path).replace("\\\n", " ").splitlines():
        text = re.sub(r"(^|\s)#.*|\s--hash.*", "", line).strip()
        if included := re.fullmatch(r"(-r|--requirement|-c|--constraint)[\s=]*(\S+)", text):
            lines = list(listed_in(files, os.path.normpath(PurePosixPath(path).parent / included[2]), seen))
            yield from lines if "-c" not in included[1] else ()
        elif text:
            yield text


def local_folder(line: str) -> str | None:
    """The path that a line such as `./libs/core[fast]` or `-e libs/core` installs from."""
    found = _LOCAL.fullmatch(line)
    return found[1] if found else None


def parsed(text: str) -> Requirement | None:
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def _expanded(texts: list[str], own: str | None, extras: dict[str, Any], seen: set[str]) -> Iterator[str]:
    """The requirements, with the project's own extras spelt out, or the index would send a release of it."""
    by_name = {canonicalize_name(name): each for name, each in extras.items()}
    for text, requirement in zip(texts, map(parsed, texts), strict=True):
        if requirement and canonicalize_name(requirement.name) != own:
            yield text
        for extra in map(canonicalize_name, sorted(requirement.extras)) if requirement else ():
            if requirement and canonicalize_name(requirement.name) == own and extra not in seen:
                seen.add(extra)
                yield from _expanded(_strings(by_name.get(extra)), own, extras, seen)


def _group(groups: dict[str, Any], name: str, seen: set[str]) -> Iterator[str]:
    if name not in seen and isinstance(groups.get(name), list):
        seen.add(name)
        for entry in groups[name]:
            yield from [entry] if isinstance(entry, str) else _group(groups, str(dig(entry).get("include-group")), seen)


def _groups_of_other_tools(pyproject: dict[str, Any], tox_ini: str) -> dict[str, object]:
    """The dependency groups that PDM, Hatch, uv, Rye and tox keep in places of their own."""
    tool, tox = dig(pyproject, "tool"), _ini(tox_ini)
    hatch = {name: dig(each).get("dependencies") for name, each in dig(tool, "hatch", "envs").items()}
    groups = {
        **dig(tool, "pdm", "dev-dependencies"),
        **{f"hatch-{name.replace('default', 'dev')}": listed for name, listed in hatch.items()},
        "uv-dev": dig(tool, "uv").get("dev-dependencies") or dig(tool, "rye").get("dev-dependencies"),
        "tox-dev": tox.get("testenv", "deps", fallback=None),
    }
    return {name: listed for name, listed in groups.items() if listed}


def _ini(text: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#",))
    with suppress(configparser.Error):
        parser.read_string(text)
    return parser


def _build_requirements(pyproject: dict[str, Any], has_setup_py: bool) -> list[str]:
    tool = dig(pyproject, "tool")
    if dig(tool, "uv").get("package") is False or dig(tool, "poetry").get("package-mode") is False:
        return []
    return _strings(dig(pyproject, "build-system").get("requires")) or (["setuptools", "wheel"] if has_setup_py else [])


def _from_setup_cfg(text: str) -> dict[str, Any]:
    """What setup.cfg declares, under the keys of pyproject.toml."""
    parser = _ini(text)
    extras = dict(parser["options.extras_require"]) if parser.has_section("options.extras_require") else {}
    found = {
        "name": parser.get("metadata", "name", fallback=None),
        "dependencies": parser.get("options", "install_requires", fallback=None),
        "optional-dependencies": extras,
    }
    return {key: value for key, value in found.items() if value}


def _from_setup_py(text: str) -> dict[str, Any]:
    """What setup.py declares, under the keys of pyproject.toml: arguments that are literals, or name one."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return {}
    assigned = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}

    def value(node: ast.expr | None, depth: int = 5) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name() if depth:
                return value(assigned.get(node.id), depth - 1)
            case ast.List() | ast.Tuple():
                return [value(item, depth) for item in node.elts]
            case ast.Dict():
                return {
                    str(value(key, depth)): value(each, depth) for key, each in zip(node.keys, node.values, strict=True)
                }
            case ast.BinOp():
                return _strings(value(node.left, depth)) + _strings(value(node.right, depth))
        return None

    calls = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"))
    given = {keyword.arg: value(keyword.value) for call in calls for keyword in call.keywords}
    extras = dig(given, "extras_require") | (
        {"tests-require": given["tests_require"]} if given.get("tests_require") else {}
    )
    found = {"name": given.get("name"), "dependencies": given.get("install_requires"), "optional-dependencies": extras}
    return {key: each for key, each in found.items() if each}


def _strings(value: object) -> list[str]:
    lines = value.splitlines() if isinstance(value, str) else value if isinstance(value, list) else []
    return [line.strip() for line in lines if isinstance(line, str) and line.strip()]
