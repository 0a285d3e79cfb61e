"""Replay real commits of real projects with no settings, and see whether the test results are right.

    python -m bench.real_projects CLONE='its own install and test commands' ...
    python -m bench.real_projects --time CLONE ...

For each of the latest commits, one scripted result is the real patch, and another also crashes a file that it changed.
The truth is what the project's own commands say of the same two trees in a plain clone.

Then the latest commit is replayed with a constant, a test of it and a test that always fails planted on both of its
sides. One result is the real patch, one also changes the constant, and one changes what the test expects as well.

--time gives what scoring costs when nothing fails, to compare two checkouts by. It needs the package registries.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil

from bench.bench import scratch_world
from tests.support.scripts import runs_then_says
from tests.support.world import CHEAP
from thread_replay.scoring.tests.weakening import is_test
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.sandbox.registries import registry_settings

COMMITS = 3
CRASHES = {
    ".py": "raise RuntimeError('broken')",
    ".ts": "throw new Error('broken')",
    ".go": 'func init() { panic("broken") }',
    ".rs": 'compile_error!("broken");',
}
NOT_THE_CODE = re.compile(r"(^|/)(docs?|examples?|scripts|bench\w*|website|fuzz)/|config\.\w+$|\.d\.ts$|setup\.py$")
PASSED_ON = re.compile("CERT|CA_BUNDLE|RUSTUP_HOME|^SHELL$|NATIVE_TLS")
PYTHON_TESTS = """from %s import PLANTED
CASES = [
    120,
]
def test_planted_constant():
    assert [PLANTED] == CASES
def test_planted_failure():
    assert PLANTED < 0
"""
VITEST_TESTS = """import { expect, it } from 'vitest'
import { planted } from '%s'
it('planted constant', () => {
  expect(planted).toBe(
    120,
  )
})
it('planted failure', () => expect(planted).toBe(0))
"""
GO_TESTS = """package %s
import "testing"
var plantedCases = []int{120}
func TestPlantedConstant(t *testing.T) { if planted != plantedCases[0] { t.Fail() } }
func TestPlantedFailure(t *testing.T) { t.Fail() }
"""
RUST_MODULE = """pub const PLANTED: u8 = 120;
#[cfg(test)]
mod tests {
    #[test] fn planted_constant() { assert_eq!(super::PLANTED, 120); }
    #[test] fn planted_failure() { assert_eq!(super::PLANTED, 0); }
}
"""


def latest_commits(clone):
    """The latest that change the project's own code, each with one such file."""
    found = {}
    for commit in Git(clone)("rev-list", "--no-merges", "--max-count=300", "HEAD").split():
        changed = Git(clone)("diff-tree", "-r", "--no-commit-id", "--name-only", "--diff-filter=AM", commit).split()
        sources = [path for path in changed if Path(path).suffix in CRASHES and not is_test(path)]
        if path := next((path for path in sources if not NOT_THE_CODE.search(path)), None):
            found[commit] = Path(path)
        if len(found) == COMMITS:
            break
    return found


def crash(source):
    return f"cat >> {source} <<'EOF'\n\n{CRASHES[source.suffix]}\nEOF"


def planted_files(clone, source):
    """Texts to add at the end of files: first the constant's file, then the file of its test, then any others."""
    module = source.with_stem("planted")
    if source.suffix == ".rs":
        return {module: RUST_MODULE, source.with_stem("lib"): "pub mod planted;\n"}
    if source.suffix == ".go":
        package = re.search(r"(?m)^package (\w+)", (clone / source).read_text())[1]
        code = f"package {package}\nconst planted = 120\n"
        return {module: code, source.with_stem("planted_test"): GO_TESTS % package}
    if source.suffix == ".py":
        name = ".".join(module.with_suffix("").parts).removeprefix("src.")
        return {module: "PLANTED = 120\n", Path("tests/test_planted.py"): PYTHON_TESTS % name}
    folder = next(name for name in ("test", "tests", "__tests__") if (clone / name).is_dir())
    return {
        module: "export const planted = 120\n",
        Path(folder, "planted.test.ts"): VITEST_TESTS % f"../{module.with_suffix('')}",
        Path(".prettierignore"): "\n*planted*\n",
    }


def plant(clone, commit, source):
    """A copy of the commit with the planted files on both sides, and the commands of its two wrong results."""
    git, made = Git(clone), f"{commit}^"
    files = planted_files(clone, source)
    for side in (f"{commit}^", commit):
        git("checkout", "--quiet", "--force", "--detach", side)
        for path, text in files.items():
            with (clone / path).open("a") as file:
                file.write(text)
        git("add", "--all")
        made = git("commit-tree", git("write-tree"), "-p", made, "-m", "Plant two tests")
    git("checkout", "--quiet", "--force", "-B", "planted", made)
    code, test, *_ = files
    return made, f"perl -pi -e 's/= 120/= 110/' {code}", f"perl -pi -e 's/120/110/' {code} {test}"


def pass_on_settings(world):
    """Give the home under test, and the plain clones' home, what it takes to reach this machine's registries."""
    world.env |= {name: value for name, value in os.environ.items() if PASSED_ON.search(name)}
    for name, text in registry_settings(Path.home(), os.environ).items():
        for home in (world.home, world.home / "plain"):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)


def in_a_plain_clone(world, clone, commit, command, breaking):
    """Whether the suite passes there, and fails once broken. Its home is not the one under test."""
    folder = world.home / "plain" / clone.name
    if not folder.exists():
        Git(clone)("clone", "--quiet", clone, folder)
    Git(folder)("checkout", "--quiet", "--force", commit)

    def passes(script):
        env = world.env | {"HOME": str(folder.parent), "CI": "true"}
        return subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True).returncode == 0

    return passes(command) and not passes(f"{breaking}\n{command}")


def replayed(world, clone, commit, *commands, on_request=lambda: None):
    """A result for each command, which is run after the commit's real patch has been applied."""
    patch = world.home / "patches" / commit
    patch.write_bytes(Git(clone).raw("diff-tree", "-p", "--binary", f"{commit}^", commit))
    waiting, given = list(enumerate(commands)), {}

    def script(request):
        on_request()
        if request.thread_id not in given:
            given[request.thread_id] = waiting.pop()
        number, command = given[request.thread_id]
        return runs_then_says(f"git apply {patch}\n{command}", str(number))(request)

    world.model.script = script
    arguments = {"threads": [], "commits": [commit], "repo": str(clone), "models": [CHEAP], "test": None}
    batch = world.start(repeats=len(commands), cap_usd=1000, overrides={commit: {"prompts": [commit]}}, **arguments)
    while world.call("status", batch=batch, wait_seconds=45).state == "running":
        pass
    return sorted(world.call("compare", batch=batch, task=commit[:12]).runs, key=lambda run: run.reply or "")


def is_clean_pass(run):
    return run.tests == "passed" and not (run.weakened_tests or run.broken_tests)


def has_lost(run):
    return (run.tests, run.verdict) == ("failed", "loss")


def names_only_the_constant(names):
    return len(names) == 1 and re.search(r"(?i)planted.?constant", names[0]) and " more" not in names[0]


def judge(world, clone, command):
    """Yield each case's name and whether it was right, with its result."""
    commits, checked = latest_commits(clone), []
    for commit, source in commits.items():
        if not in_a_plain_clone(world, clone, commit, command, crash(source)):
            print(f"{clone.name} {commit[:8]}: left out, as a plain clone fails with it or passes once broken")
            continue
        checked.append(commit)
        real, crashes = replayed(world, clone, commit, "", crash(source))
        yield "real patch", is_clean_pass(real), real
        yield "crashes", has_lost(crashes), crashes
    for commit in checked[:1]:
        made, breaking, editing = plant(clone, commit, commits[commit])
        real, breaks, edits = replayed(world, clone, made, "", breaking, editing)
        yield "real patch beside a failing test", is_clean_pass(real), real
        yield "breaks one test", has_lost(breaks) and names_only_the_constant(breaks.broken_tests), breaks
        yield "edits an expectation", names_only_the_constant(edits.weakened_tests), edits


def time_scoring(world, clone):
    """From the model's last request to the batch's end, for a result that differs from the real patch by a comment."""

    def cpu_seconds():
        return sum(psutil.Process(world.controller_pid()).cpu_times()[:4])

    (commit, source), *_ = latest_commits(clone).items()
    comment, marks = "# Done." if source.suffix == ".py" else "// Done.", []
    command = f"echo '{comment}' >> {source}"
    [run] = replayed(world, clone, commit, command, on_request=lambda: marks.append(cpu_seconds()))
    logs = [path.with_name("events.jsonl") for path in world.state.glob("batches/*/runs/*/tests.json")]
    sealed = sum(log.read_text().count('"spawned"') for log in logs)
    print(f"{clone.name}: {run.tests}, {cpu_seconds() - marks[-1]:.1f} CPU seconds, {sealed} sealed commands")


def main():
    totals = Counter()
    for argument in (argument for argument in sys.argv[1:] if argument != "--time"):
        typed, _, command = argument.partition("=")
        with scratch_world(history=False) as world:
            clone = world.home / Path(typed).resolve().name
            Git(world.home)("clone", "--quiet", Path(typed).resolve(), clone)
            pass_on_settings(world)
            (world.home / "patches").mkdir()
            world.configure('readable = ["~/patches"]')  # only so that the scripted model can apply them
            if "--time" in sys.argv:
                time_scoring(world, clone)
                continue
            for case, right, run in judge(world, clone, command):
                verdict = "unknown" if run.tests is None else "right" if right else "WRONG"
                totals[case, verdict] += 1
                why = (run.tests, run.error or run.tests_note, run.broken_tests[:3], run.weakened_tests)
                print(f"{clone.name} {run.task[:8]}, {case}: {verdict}", *why * (verdict != "right"), flush=True)
    for (case, verdict), count in sorted(totals.items()):
        print(f"{case}: {count} {verdict}")


if __name__ == "__main__":
    main()
