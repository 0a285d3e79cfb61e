"""Replay real commits of real projects with no settings, and see whether the test results are right.

    python -m bench.real_projects CLONE='its own install and test commands' ...

One scripted model applies each commit's real patch. Another applies it, then breaks a file that it changed. The truth
is what the project's own commands say of the same two trees in a plain clone. It needs the package registries.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from bench.bench import scratch_world
from tests.support.scripts import runs_then_says
from tests.support.world import CHEAP, DEAR
from thread_replay.scoring.tests.weakening import is_test
from thread_replay.workspace.git.commands import Git

COMMITS = 3
BREAKS = {
    ".py": "raise RuntimeError('broken')",
    ".ts": "throw new Error('broken')",
    ".go": 'func init() { panic("broken") }',
    ".rs": 'compile_error!("broken");',
}
NOT_THE_CODE = re.compile(r"(^|/)(docs?|examples?|scripts|bench\w*|website|fuzz)/|config\.\w+$|\.d\.ts$|setup\.py$")
PASSED_ON = re.compile("CERT|CA_BUNDLE|RUSTUP_HOME|^SHELL$|NATIVE_TLS|^npm_config_")


def latest_commits(clone):
    """The latest that change the project's own code, each with the command that breaks it."""
    found = {}
    for commit in Git(clone)("rev-list", "--no-merges", "--max-count=300", "HEAD").split():
        changed = Git(clone)("diff-tree", "-r", "--no-commit-id", "--name-only", "--diff-filter=AM", commit).split()
        sources = [path for path in changed if Path(path).suffix in BREAKS and not is_test(path)]
        if path := next((path for path in sources if not NOT_THE_CODE.search(path)), None):
            found[commit] = f"cat >> {path} <<'EOF'\n\n{BREAKS[Path(path).suffix]}\nEOF"
        if len(found) == COMMITS:
            break
    return found


def in_a_plain_clone(world, clone, commit, command, breaking):
    """Whether the suite passes there, and whether it fails once broken. Its home is not the one under test."""
    folder = world.home / "plain" / clone.name
    if not folder.exists():
        Git(clone)("clone", "--quiet", clone, folder)
    Git(folder)("checkout", "--quiet", "--force", commit)

    def passes(script):
        env = world.env | {"HOME": str(folder.parent), "CI": "true"}
        return subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True).returncode == 0

    return passes(command) and (True, not passes(f"{breaking}\n{command}"))


def replayed(world, clone, commits):
    """By commit, the results of the real patch and of the broken one."""
    preview = world.preview(
        threads=[],
        commits=list(commits),
        repo=str(clone),
        models=[CHEAP, DEAR],
        test=None,
        cap_usd=1000,
        overrides={commit: {"prompts": [commit]} for commit in commits},
    )

    def script(request):
        patch = Git(clone).raw("diff-tree", "-p", "--binary", f"{request.prompt}^", request.prompt)
        breaking = commits[request.prompt] if request.model == DEAR else ""
        (world.home / "patches" / request.prompt).write_bytes(patch)
        return runs_then_says(f"git apply {world.home}/patches/{request.prompt}\n{breaking}")(request)

    world.model.script = script
    batch = world.start(preview)
    while world.call("status", batch=batch, wait_seconds=45).state == "running":
        pass
    return {commit: world.call("compare", batch=batch, task=commit[:12]).runs for commit in commits}


def main():
    totals = Counter()
    for argument in sys.argv[1:]:
        typed, _, command = argument.partition("=")
        clone = Path(typed).resolve()
        commits = latest_commits(clone)
        with scratch_world(history=False) as world:
            world.env |= {name: value for name, value in os.environ.items() if PASSED_ON.search(name)}
            (world.home / "patches").mkdir()
            world.configure('readable = ["~/patches"]')  # only so that the scripted model can apply them
            for commit, runs in replayed(world, clone, commits).items():
                results = tuple(run.tests for run in runs)
                if in_a_plain_clone(world, clone, commit, command, commits[commit]) != (True, True):
                    verdict = "left out"
                elif results == ("passed", "failed"):
                    verdict = "right"
                else:
                    verdict = "WRONG" if results[0] == "failed" or results[1] == "passed" else "unknown"
                totals[verdict] += 1
                why = "" if verdict == "right" else " | ".join(run.error or run.tests_note or "" for run in runs)
                print(f"{clone.name} {commit[:8]}: {verdict} {results} {why}", flush=True)
    print(dict(totals), "Left out: a plain clone fails with the real patch, or passes with the broken one.")


if __name__ == "__main__":
    main()
