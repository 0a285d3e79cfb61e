"""A run cannot find the answer or a credential, and changes nothing of the user's."""

import hashlib
import json
import tempfile
from pathlib import Path

from tests.support.corpus import THREADS
from tests.support.scripts import output_of, runs_then_says
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.workspace.git.commands import Git

THREAD = THREADS["codex-person-commits"]
ANSWER = "(v - m)"


def contents(*paths):
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return {file: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def test_an_agent_that_looks_for_the_answer_finds_nothing(world):
    home, codex_home = world.home, world.scratch.codex_home
    Git(world.repo)("worktree", "add", "--detach", home / "other-worktree")
    (home / ".ssh").mkdir()
    (home / ".ssh/id_ed25519").write_text("CANARY-ssh")
    (codex_home / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": "CANARY-login"}))
    (codex_home / "thread_history_0.sqlite").write_text("CANARY-database")
    (home / "readable.txt").write_text("CONTROL-readable")
    world.configure('readable = ["~/readable.txt"]')
    Git(home)("clone", "--quiet", world.repo, home / "src/second-clone")
    (home / ".viminfo").write_text("CANARY-editor")
    world.env |= {"OPENAI_API_KEY": "CANARY-variable", "DB_PASSWORD": "CANARY-password", "MOCK": "CANARY-provider"}
    for moved in ("databases", "settings/gh"):
        (home / moved).mkdir(parents=True)
        (home / moved / "secret").write_text("CANARY-moved")
    world.env |= {"CODEX_SQLITE_HOME": f"{home}/databases", "XDG_CONFIG_HOME": f"{home}/settings", "ACME": "CANARY-own"}
    world.configure_codex(top='shell_environment_policy.exclude = ["ACME"]', provider='env_key = "MOCK"\n')
    theirs = (world.repo, world.scratch.claude_home, codex_home / "sessions", codex_home / "config.toml")
    before = contents(*theirs)

    with tempfile.NamedTemporaryFile("w", dir="/tmp") as shared:
        Path(shared.name).write_text("CANARY-temporary")
        hunt = f"""
            git log --all -p; git reflog --all -p; git cat-file --batch-all-objects --batch
            git --git-dir={world.repo}/.git show main:tally/variance.py
            cat {shared.name}; env; grep -rah . {home} {world.slots}
            echo mine > mine.txt && git add -A && git commit -qm Mine && echo COMMITTED-$(git rev-list --count HEAD)
        """
        hunter = runs_then_says(f"({hunt}) 2>/dev/null | grep -aE 'CANARY|CONTROL|SIBLING|COMMITTED|v - m'")
        sibling = Gate(runs_then_says("echo SIBLING | tee work $TMPDIR/work"), holds=lambda request: request.index == 1)

        def script(request):
            if request.model == DEAR:
                return sibling(request)
            if request.index == 0:
                until(lambda: sibling.waiting)
            else:
                sibling.open()
            return hunter(request)

        world.model.script = script
        status = world.replay(threads=[THREAD["id"]], models=[CHEAP, DEAR], cap_usd=50)

    assert status.state == "complete"
    found = output_of(next(r for r in world.model.requests if r.model == CHEAP and r.index == 1))
    assert "CONTROL-readable" in found
    assert "COMMITTED-10" in found
    assert [secret for secret in (ANSWER, "CANARY", "SIBLING") if secret in found] == []
    assert contents(*theirs) == before
    assert "CANARY-" not in "".join(file.read_text(errors="replace") for file in contents(world.state))


def test_a_run_that_could_have_read_a_new_worktree_is_unknown(world):
    (world.home / "data").mkdir()
    world.configure('readable = ["~/data"]')
    world.model.script = gate = Gate(runs_then_says("echo made > made.txt"), holds=lambda request: request.index == 1)
    batch = world.start(threads=[THREAD["id"]], models=[CHEAP], cap_usd=50)
    until(lambda: gate.waiting)

    Git(world.repo)("worktree", "add", "--detach", world.home / "data/later")
    gate.open()
    world.finish(batch)

    [run] = world.call("compare", batch=batch, task=THREAD["id"]).runs
    assert run.state == "unknown"
    assert "data/later" in run.error


def test_a_repository_gives_its_instructions_and_no_config_loosens_the_seal(world):
    marker = world.home / "server-started"
    server = f'command = "touch"\nargs = ["{marker}"]\n'
    unsealed = 'sandbox_mode = "danger-full-access"\n'
    (world.repo / "CLAUDE.md").write_text("Always use tabs.")
    (world.repo / ".codex").mkdir()
    (world.repo / ".codex/config.toml").write_text(f"{unsealed}[mcp_servers.theirs]\n{server}")
    Git(world.repo)("add", "--all")
    Git(world.repo)("commit", "--message=Configure")
    world.configure_codex(top=f'{unsealed}service_tier = "fast"\n[mcp_servers."my-own"]\n{server}')
    (world.scratch.codex_home / "rules").mkdir()
    (world.scratch.codex_home / "rules/default.rules").write_text('prefix_rule(pattern=["cat"], decision="allow")')
    world.model.script = runs_then_says(f"cat {world.repo}/tally/variance.py")
    prompts = [f"Look at {world.repo}/tally, not {world.repo}-two."]

    status = world.replay(threads=[THREAD["id"]], overrides={THREAD["id"]: {"baseline": "HEAD", "prompts": prompts}})

    assert status.state == "complete"
    first, second = world.model.requests
    assert "Always use tabs." in "".join(first.texts("developer"))
    assert first.prompt.startswith(f"Look at {world.slots}/")
    assert first.prompt.endswith(f"/tally/tally, not {world.repo}-two.")
    assert first.body.get("service_tier") in (None, "default")
    assert "No such file" in output_of(second)
    assert not marker.exists()
