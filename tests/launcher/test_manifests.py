"""What is written in more than one place must agree."""

import json
import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tests.support.plugin import FORWARDED, ROOT
from thread_replay import __version__
from thread_replay.api import OPERATIONS
from thread_replay.demo import codex
from thread_replay.workspace.sandbox.private_paths import BY_VARIABLE

CONSTRAINTS = (ROOT / "constraints.txt").read_text().splitlines()
PINS = dict(line.partition(" ;")[0].split("==") for line in CONSTRAINTS)


@pytest.mark.parametrize("name", ["plugin.json", ".codex-plugin/plugin.json"])
def test_manifests_carry_the_version_of_the_package(name):
    manifest = json.loads((ROOT / name).read_text())
    assert (manifest["name"], manifest["version"]) == ("thread-replay", __version__)


def test_the_variables_that_the_code_reads_are_forwarded():
    passed_by_codex = {"HOME", "PATH", "LANG", "TERM", "USER", "SHELL", "TMPDIR", "PLUGIN_ROOT", "PWD"}
    code = "".join(path.read_text() for folder in ("src", "scripts") for path in (ROOT / folder).rglob("*.py"))
    read = set(re.findall(r'(?:environ|caller\.env)\.get\("(\w+)"', code)) | set(BY_VARIABLE)
    assert "THREAD_REPLAY_HOME" in read
    assert read - passed_by_codex - set(FORWARDED) == set(), "add these to .codex-plugin/plugin.json"


def test_every_dependency_is_pinned_to_a_plain_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["dev"]
    assert {re.match(r"[\w-]+", each)[0] for each in requirements} <= PINS.keys()
    assert all(re.fullmatch(r"\d[\w.]*", version) for version in PINS.values())


@pytest.mark.parametrize(
    ("system", "machine", "pin"),
    [("darwin", "x86_64", "<49"), ("darwin", "arm64", ">=49"), ("linux", "x86_64", ">=49")],
)
def test_only_intel_macs_get_the_last_cryptography_with_a_wheel_for_them(system, machine, pin):
    pins = [Requirement(line) for line in CONSTRAINTS if line.startswith("cryptography")]
    [chosen] = [each for each in pins if each.marker.evaluate({"sys_platform": system, "platform_machine": machine})]
    assert str(chosen.specifier).removeprefix("==") in SpecifierSet(pin)


def test_the_demo_fetches_the_codex_that_the_tests_use():
    assert PINS[codex.PACKAGE] == codex.VERSION


@pytest.mark.parametrize("skill", sorted(ROOT.glob("skills/*/SKILL.md")), ids=lambda path: path.parent.name)
def test_skills_name_only_tools_that_exist(skill):
    named = set(re.findall(r"`(setup_[a-z]+_[a-z]+)\b", skill.read_text()))
    assert named
    assert named <= {operation.tool for operation in OPERATIONS.values()}
