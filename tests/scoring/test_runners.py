"""Real test runners, started as projects start them, report each test and end as they would have."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.machine import write
from tests.support.programs import require
from thread_replay.scoring.tests.runners import ReportHooks

PYTHON = """import unittest
class T(unittest.TestCase):
    def test_good(self): pass
    def test_bad(self):
        with self.subTest(1): self.fail("it went wrong")
    @unittest.skip("later")
    def test_off(self): pass
"""
JAVASCRIPT = """describe("cart", () => {
  it("good", () => {});
  it("bad", () => { throw new Error("it went wrong"); });
  it.skip("off", () => {});
});"""
FAILS = 'it("bad", () => { throw new Error("it went wrong"); });'
NODE_TEST = f'const {{ describe, it }} = require("node:test");\n{JAVASCRIPT}'
GO = """package cart
import "testing"
func TestCart(t *testing.T) {
    t.Run("good", func(t *testing.T) {})
    t.Run("bad", func(t *testing.T) { t.Error("it went wrong") })
    t.Run("off", func(t *testing.T) { t.Skip() })
}"""
RUST = {
    "Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"',
    "src/lib.rs": '#[test] fn bad() { panic!("it went wrong") }\n#[test] #[ignore] fn off() {}',
    "tests/later.rs": "#[test] #[should_panic] fn good() { panic!() }",
}
RSPEC = "RSpec.describe('cart') { it('good') {}; it('bad') { raise 'it went wrong' }; xit('off') {} }"
MIX = {
    "mix.exs": 'defmodule P do\n use Mix.Project\n def project, do: [app: :cart, version: "0.1.0"]\nend',
    "test/test_helper.exs": "ExUnit.start()",
    "test/a_test.exs": 'defmodule Cart do\n use ExUnit.Case\n test "good", do: :ok\n'
    ' test "bad", do: flunk("it went wrong")\n @tag :skip\n test "off", do: :ok\nend',
}


@pytest.fixture
def run(tmp_path):
    """Returns the finished command, and the tests that were read."""
    root = tmp_path.resolve() / "a slot/work"

    def run(command, files):
        for name, text in files.items():
            write(root / name, text, executable=text.startswith("#!"))
        hooks = ReportHooks.install(root.parent)
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        rustup = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        env = {"PATH": path, "HOME": str(tmp_path), "RUSTUP_HOME": rustup, "LANG": "C.UTF-8"}
        script = ["bash", "-c", f"exec 2>&1\n{hooks.around(command)}"]
        env |= {"npm_config_update_notifier": "false", "UV_OFFLINE": "1"}
        return subprocess.run(script, cwd=root, env=env, capture_output=True, text=True), hooks.read(root)

    return run


def script(command):
    return {"package.json": json.dumps({"scripts": {"test": command}})}


def expect(found, name, *, exit_code=1):
    done, tests = found
    assert tests == {name % "good": "passed", name % "bad": "failed", name % "off": "skipped"}, done.stdout
    assert done.returncode == exit_code and "it went wrong" in done.stdout


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [("python3 -m unittest", 1), ("make test", 2), ("uv run --no-project python -m unittest", 1)],
)
def test_unittest(run, command, exit_code):
    files = {"test_a.py": PYTHON, "Makefile": "test:\n\tPYTHONPATH=src python3 -m unittest\n"}
    expect(run(command, files), "test_a.T.test_%s", exit_code=exit_code)


@pytest.mark.parametrize("command", ["pytest -q", "PYTHONPATH=src pytest", "pytest --junitxml=out/own.xml"])
def test_pytest(run, command):
    plain = PYTHON.replace("with self.subTest(1): ", "")
    expect(run(command, {"test_a.py": plain}), "test_a.T.test_%s")


def test_each_of_several_runs_is_read_and_none_that_a_test_starts(run):
    nested = "import subprocess\ndef test_it(): assert subprocess.call(['pytest', 'inner']) == 1"
    files = {"a/test_a.py": nested, "b/test_b.py": "import gone", "b/test_c.py": "def test_it(): pass"}
    _, tests = run("pytest a && pytest b", files | {"inner/test_inner.py": "def test_it(): assert 0"})
    assert tests == {"a.test_a.test_it": "passed", "b.test_b": "failed", "b.test_c.test_it": "passed"}


def test_the_sitecustomize_that_was_there_still_runs(run):
    files = {"late/sitecustomize.py": "print('it ran')"}
    done, tests = run("PYTHONPATH=$PYTHONPATH:late python3 -c 'import sys; print(\"unittest\" in sys.modules)'", files)
    assert (done.stdout, tests) == ("it ran\nFalse\n", None)


@pytest.mark.parametrize("command", ["node --test", "node --test --test-reporter=spec"])
def test_nodes_own_runner(run, command):
    require("npm")
    expect(run("npm test", script(command) | {"a.test.js": NODE_TEST}), "cart > %s")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("jest", "test/a.test.js > cart > %s"),
        ("NODE_OPTIONS=--no-warnings jest --runInBand", "test/a.test.js > cart > %s"),
        ("vitest run --globals", "test/a.test.js > cart > %s"),
        ("vitest run --globals --reporter=verbose", "test/a.test.js > cart > %s"),
        ("mocha", "cart %s"),
        ("mocha --no-warnings", "cart %s"),
    ],
)
def test_runners_behind_npm(run, command, name):
    require(next(word for word in command.split() if "=" not in word))
    expect(run("npm test", script(command) | {"test/a.test.js": JAVASCRIPT}), name)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pytest", {"pytest.ini": "[pytest]\naddopts = -x", "test_a.py": "def test_a(): 1 / 0\ndef test_b(): 1 / 0"}),
        ("mocha", {".mocharc.json": '{"bail": true}', "test/a.js": FAILS * 2}),
        ("jest -i", {"package.json": '{"jest": {"bail": 1}}', "a.test.js": FAILS, "b.test.js": FAILS}),
        ("vitest run --globals", {"vitest.config.mjs": "export default {test: {bail: 1}}", "a.test.js": FAILS * 2}),
        ("rspec", {".rspec": "--fail-fast", "spec/a_spec.rb": "RSpec.describe('a') { 2.times { it('b') { raise } } }"}),
    ],
)
def test_a_runner_that_is_set_to_stop_at_a_failure_goes_on(run, command, files):
    require(command.split()[0])
    done, tests = run(command, files)
    assert done.returncode and list(tests.values()) == ["failed"] * 2, done.stdout


@pytest.mark.slow
def test_go(run):
    require("go")
    done, tests = run(
        "go test ./...", {"go.mod": "module cart", "a_test.go": GO, "other/b_test.go": "package b\nvar _ = x"}
    )
    assert [tests.pop(name) for name in ("cart.TestCart", "cart/other")] == ["passed", "failed"]
    expect((done, tests), "cart.TestCart/%s", exit_code=2 if done.returncode == 2 else 1)  # it differs by version
    assert "--- FAIL: TestCart/bad" in done.stdout and '"Action"' not in done.stdout


def test_cargo(run):
    require("cargo")
    done, tests = run("cargo test -q", RUST)
    assert tests == {"later::good": "passed", "cart::bad": "failed", "cart::off": "skipped"}, done.stdout
    assert done.returncode == 101 and "it went wrong" in done.stdout


def test_rspec(run):
    require("rspec")
    expect(run("rspec", {"spec/a_spec.rb": RSPEC}), "cart %s")


def test_mix(run):
    require("mix")
    expect(run("mix test", MIX), "Cart test %s", exit_code=2)


def test_junit_files_that_the_command_leaves_are_read_and_older_ones_are_not(run):
    report = """<?xml version="1.0" encoding="UTF-8"?><testsuite name="a.T"><testcase classname="a.T" name="good"/>
        <testcase classname="a.T" name="bad"><error/></testcase>
        <testcase classname="a.T" name="off"><skipped/></testcase>
        </testsuite>"""
    command = "sleep 0.1; mkdir target; cp sample.xml target/TEST-a.T.xml; echo it went wrong; false"
    expect(run(command, {"sample.xml": report}), "a.T.%s")


def test_xctest_lines_from_a_stand_in_for_swift(run, tmp_path):
    lines = [("-[A.T good]", "passed"), ("A.T.bad", "failed"), ("A.T.off", "skipped")]
    printed = "".join(f"echo \"Test Case '{name}' {word} (0.1 seconds).\"\n" for name, word in lines)
    write(tmp_path / "bin/swift", f"#!/bin/sh\n{printed}echo it went wrong; exit 1", executable=True)
    command = 'ln -sf ../wrapper.sh "$REPLAY_HOOKS/bin/swift"; PATH=$REPLAY_HOOKS/bin:$HOME/bin:$PATH swift test'
    expect(run(command, {"Package.swift": ""}), "A.T.%s")


@pytest.mark.parametrize("leave", ["echo '<a' >", "mkfifo", "ln -s $HOME/private"])
def test_a_report_that_is_damaged_or_leads_elsewhere_is_not_read(run, tmp_path, leave):
    write(tmp_path / "private", '<testsuite><testcase name="secret"/></testsuite>')
    done, tests = run(f'{leave} "$REPLAY_HOOKS/reports/1.xml"', {"a": ""})
    assert (done.returncode, tests) == (0, None)
