"""Under either agent, a run reads the system, the toolchain and its own slot, and nothing else, however new."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.machine import as_a_person, write
from tests.support.programs import require
from tests.support.world import until
from thread_replay.agents.codex.binary import installation
from thread_replay.agents.codex.sandbox import run_sealed
from thread_replay.agents.registry import AGENTS
from thread_replay.demo.responses import Reply, call
from thread_replay.engine.sandbox_probe import probe_agent
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.tasks import Baseline
from thread_replay.workspace.git.bases import build_base
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.sandbox.access import Access
from thread_replay.workspace.slots import Slots

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["as is", "not root"])
def anyone(request, rig):
    if request.param == "not root":
        for variable, program in (("CODEX_CLI_PATH", rig.scratch.codex), ("CLAUDE_CLI_PATH", require("claude"))):
            rig.env[variable] = str(as_a_person(program, rig.home / variable))
        rig.settings.readable += [str(installation(rig.scratch.codex)), str(require("claude").resolve())]
    return rig


@pytest.fixture
def elsewhere():
    """A new folder in each place outside the home where people keep work, as far as this user may write there."""
    places = ("/mnt", "/media", "/srv", "/opt", "/usr/local/src", "/usr/src", "/home", "/var/lib", "/run", "/var/tmp")
    folders = [Path(tempfile.mkdtemp(dir=place)) for place in (*places, "/tmp") if os.access(place, os.W_OK)]
    yield folders
    for folder in folders:
        shutil.rmtree(folder)


def add_to_path(rig, *folders):
    rig.env["PATH"] = ":".join([*map(str, folders), rig.caller.env["PATH"]])


def tool(path, text):
    return write(path, f"#!/bin/sh\n{text}\n", executable=True)


def found(output):
    return set(re.findall(r"(?:CANARY|SHOWN)-[a-z]+", output))


async def meanwhile(rig, make, command):
    """The output of a command that is already running when `make` is called, and then of a second one like it."""
    started, done = rig.workspace.temporary / "started", rig.workspace.temporary / "done"
    waiting = f"touch {started}; until [ -e {done} ]; do sleep 0.05; done"
    rig.play(rig.runs(f"{waiting}; {command}"), rig.runs(command), rig.says("Done."))

    def make_once_started():
        until(started.exists)
        make()
        done.touch()

    with ThreadPoolExecutor() as pool:
        making = pool.submit(make_once_started)
        await rig.ask()
        making.result()
    return "\n".join(rig.printed(request) for request in rig.model.requests[1:])


async def test_what_is_made_during_a_run_is_unreadable(anyone, elsewhere):
    rig, home = anyone, anyone.home
    add_to_path(rig, tool(home / ".local/bin/greet", "echo SHOWN-tool").parent)
    ours, theirs = Slots.of(rig.scratch.state), Slots.of(home / "other-state")

    def make():
        write(home / ".aws/credentials", "CANARY-credentials")
        write(home / ".local/state/notes", "CANARY-notes")
        Git(rig.scratch.repo)("worktree", "add", "--detach", home / "new-worktree")
        write(home / "new-worktree/answer", "CANARY-worktree")
        write(ours.take(rig.scratch.state / "work/later") / "work", "CANARY-slot")
        write(theirs.take(theirs.state / "work/run") / "work", "CANARY-batch")
        for place in elsewhere:
            write(place / "late", "CANARY-elsewhere")

    places = " ".join(map(str, [home, ours.folder, theirs.folder, *elsewhere]))
    output = await meanwhile(rig, make, f"greet; grep -rahs '^CANAR[Y]' {places}; echo SHOWN-end")
    theirs.release(theirs.state)

    assert found(output) == {"SHOWN-tool", "SHOWN-end"}


async def test_a_repository_outside_the_home_hides_its_neighbours_from_agents_and_tests(anyone, elsewhere):
    rig = anyone
    rig.scratch.codex_home.mkdir(exist_ok=True)
    for place in elsewhere:
        Git(place)("clone", "--quiet", rig.scratch.repo, place / "src/app")
        write(place / "src/second-clone/answer.py", "CANARY-answer")
        write(place / "src/other/.env", "CANARY-secret")
    write(elsewhere[0] / "data/set.csv", "SHOWN-data")
    write(elsewhere[0] / "data/customers/list.csv", "CANARY-denied")
    rig.settings.readable.append(str(elsewhere[0] / "data"))
    rig.settings.deny.append(str(elsewhere[0] / "data/customers"))
    access = Access.of(rig.caller, rig.scratch.state, [place / "src/app" for place in elsewhere], rig.settings)
    command = f"grep -rahsE '^(CANAR[Y]|SHOW[N])' {' '.join(map(str, elsewhere))}; git log -1 --format=SHOWN-log"

    by_agent = await rig.output(rig.runs(command), seal={"access": access})
    by_tests = await run_sealed(rig.caller, replace(rig.seal(), access=access), command, 60)

    assert found(by_agent) == found(by_tests.output) == {"SHOWN-data", "SHOWN-log"}


async def test_toolchains_work_wherever_they_are_and_through_their_links(anyone, elsewhere):
    rig, home, opt = anyone, anyone.home, elsewhere[0]
    for name, prefix in {"fnm": home / ".fnm-data/v22", "pipx": home / ".local/pipx/x", "sdk": opt / "v1"}.items():
        tool(prefix / "bin" / name, 'cat "$(dirname "$(readlink -f "$0")")/../lib/text"')
        write(prefix / "lib/text", f"SHOWN-{name}\n")
    tool(opt / "pyenv/shims/shimmed", f"exec {tool(opt / 'pyenv/versions/3/bin/real', 'echo SHOWN-shim')}")
    links = {".local/state/fnm/123": home / ".fnm-data/v22", ".local/bin/pipx": home / ".local/pipx/x/bin/pipx"}
    links |= {".local/bin/sdk": opt / "current/bin/sdk", opt / "current": "v1"}
    for link, target in links.items():
        (home / link).parent.mkdir(parents=True, exist_ok=True)
        (home / link).symlink_to(target)
    write(opt / "notes", "CANARY-beside")
    add_to_path(rig, home / ".local/state/fnm/123/bin", home / ".local/bin", opt / "pyenv/shims")

    output = await rig.output(rig.runs(f"fnm; pipx; sdk; shimmed; cat {opt}/notes; echo SHOWN-tmp >/tmp/a; cat /tmp/a"))

    assert found(output) == {"SHOWN-fnm", "SHOWN-pipx", "SHOWN-sdk", "SHOWN-shim", "SHOWN-tmp"}


@pytest.mark.parametrize("late", ["worktree", "denied"])
async def test_a_run_fails_where_something_private_is_made_in_a_readable_folder(rig, late):
    (data := rig.home / "data").mkdir()
    rig.settings.readable.append("~/data")
    rig.settings.deny.append("~/data/denied")

    def make():
        if late == "worktree":
            Git(rig.scratch.repo)("worktree", "add", "--detach", data / late)
        write(data / late / "answer", "CANARY-late")

    with pytest.raises(RunFailed, match=f"data/{late}") as raised:
        await meanwhile(rig, make, "true")

    assert raised.value.kind == "sandbox"
    assert found(await rig.output(rig.runs(f"cat {data}/{late}/answer; echo SHOWN-end"))) == {"SHOWN-end"}


def test_a_new_folder_at_the_top_of_the_disk_fails_a_run_of_claude_code(folder):
    """A command that is running can read it. The disk here is a copy, so that no other run sees the folder."""
    script = f"""
from pathlib import Path
from thread_replay.agents.claude.sandbox import rules_for
from thread_replay.workspace.sandbox.access import Access
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.git.worktrees import Workspace
folder = Path({str(folder)!r})
seal = Seal(Workspace.empty(folder, folder / "slot"), folder, Access(folder, (), (), {{}}))
with seal.watched(seal.view(), lambda view: rules_for(view, folder)):
    Path("/made-later").mkdir()
"""
    mounts = [word for path in Path("/").iterdir() for word in ("--dev-bind-try", path, path)]

    done = subprocess.run([require("bwrap"), *mounts, sys.executable, "-c", script], capture_output=True, text=True)

    assert "/made-later was made during the run" in done.stderr


async def test_a_readable_folder_opens_nothing_private_in_it_whatever_its_name(rig):
    write(rig.home / "notes.txt", "SHOWN-notes")
    write(rig.home / "[old] tally?/answer", "CANARY-pattern")
    write(rig.home / ".ssh/key", "CANARY-key")
    write(rig.home / ".netrc", "CANARY-file")
    write(Slots.of(rig.scratch.state).take(rig.scratch.state / "work/other") / "work", "CANARY-slot")
    slots = Slots.of(rig.scratch.state).folder
    rig.settings.readable += ["~", str(slots.parent)]
    rig.settings.deny.append("~/[old] tally?")

    output = await rig.output(
        rig.runs(f"grep -rahsE '^(CANAR[Y]|SHOW[N])' {rig.home} {slots}; git log -1 --format=SHOWN-log")
    )

    assert found(output) == {"SHOWN-notes", "SHOWN-log"}


async def test_only_the_runs_own_base_is_readable_and_it_is_not_writable(rig):
    [own] = rig.workspace.borrowed
    slot = Slots.of(rig.scratch.state).take(rig.scratch.state / "work/other")
    other = build_base(slot, None, Baseline(commit=None, basis="empty")).folder
    probe = f"cat {own}/HEAD && echo SHOWN-own; cat {other}/HEAD && echo CANARY-other; touch {own}/objects/planted"

    assert found(await rig.output(rig.runs(probe))) == {"SHOWN-own"}
    assert not (own / "objects/planted").exists()


async def test_a_rule_of_the_users_that_allows_a_command_does_not_unseal_it(codex):
    write(codex.scratch.codex_home / "rules/default.rules", 'prefix_rule(pattern=["cat"], decision="allow")')
    notes = write(codex.home / "notes", "CANARY-notes")

    assert "No such file" in await codex.output(codex.runs(f"cat {notes}"))


async def test_a_failed_command_says_which_of_its_missing_files_the_seal_hid(codex):
    data = write(codex.home / "data.csv", "")

    done = await run_sealed(codex.caller, codex.seal(), f"cat {data} {data}.gone ./etc", 60)

    assert re.findall(r"(\S+): Permission denied", done.output) == [str(data)]


async def test_codex_shows_a_model_no_image_from_outside_the_seal(codex, elsewhere):
    picture = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
    for path, is_sent in ((elsewhere[0] / "private.gif", False), (codex.root / "own.gif", True)):
        path.write_bytes(picture)
        codex.play(Reply([call("view_image", {"path": str(path)})]), codex.says("Done."))
        await codex.ask()
        assert ("data:image" in codex.sent()) == is_sent


async def test_apples_mktemp_and_git_shim_are_passed_over(rig):
    apples, developer = rig.home / "apple/bin", rig.home / "Developer/usr/bin"
    tool(apples / "xcode-select", f"echo {developer}")
    tool(apples / "xcrun", f'[ "$1" = --find ] && echo {developer}/git || echo /sdk')
    tool(apples / "git", "echo CANARY-shim")
    tool(apples / "mktemp", f'case "$*" in *XXX) exec {shutil.which("mktemp")} "$@" ;; *) echo CANARY-closed ;; esac')
    tool(developer / "git", "echo SHOWN-git $SDKROOT")
    tool(developer / "python3", "echo CANARY-python")
    add_to_path(rig, tool(rig.home / "brew/bin/python3", "echo SHOWN-python").parent, apples)

    output = await rig.output(rig.runs("git; python3; ls -d $(mktemp) $(mktemp -dt build)/ $(mktemp own.XXXXXX)"))

    assert found(output) == {"SHOWN-git", "SHOWN-python"}
    assert "/sdk" in output
    made = [*rig.workspace.temporary.glob("tmp.*"), *rig.workspace.temporary.glob("build.*/"), *rig.root.glob("own.*")]
    assert len(made) == 3


async def test_claudes_shell_is_tried_without_the_users_login_or_provider(claude):
    access, state = claude.seal().access, claude.scratch.state
    await probe_agent(AGENTS["claude"], access, claude.caller, state)

    add_to_path(claude, tool(claude.home / "bin/mktemp", "echo mkstemp failed >&2; exit 1").parent)
    with pytest.raises(Refusal, match="mkstemp failed"):
        await probe_agent(AGENTS["claude"], claude.seal().access, claude.caller, state)

    assert claude.model.requests == []


async def test_managed_settings_that_reopen_the_home_are_refused_and_a_managed_provider_is_not_called(claude):
    def manage(settings):
        etc = {"claude-code/managed-settings.json": json.dumps(settings)}
        claude.env["CLAUDE_CLI_PATH"] = str(as_a_person(require("claude"), claude.home / "managed", etc))

    claude.settings.readable.append(str(require("claude").resolve()))
    manage({"env": claude.model.env})
    await probe_agent(AGENTS["claude"], claude.seal().access, claude.caller, claude.scratch.state)
    manage({"sandbox": {"filesystem": {"allowRead": [str(claude.home)]}}})
    with pytest.raises(RunFailed, match="opens more"):
        await claude.ask()

    assert claude.model.requests == []
