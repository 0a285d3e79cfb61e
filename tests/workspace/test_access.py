"""Which paths and variables a sealed command gets."""

import codecs
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.machine import without_privileges, write
from thread_replay.demo.scratch import Scratch
from thread_replay.engine.sandbox_probe import access_for
from thread_replay.records.tasks import Dependencies, Preparation, Task
from thread_replay.settings import Settings
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.sandbox.access import Access
from thread_replay.workspace.sandbox.toolchain import is_shared, program_folders
from thread_replay.workspace.sandbox.user_shell import shell_environment, without_secrets
from thread_replay.workspace.sandbox.view import View
from thread_replay.workspace.slots import Slots


def view_of(access, *needed):
    return View.of(access.readable, access.private_now(), needed)


def test_slots_are_made_as_needed_and_go_with_their_owners(folder):
    slots = Slots.of(folder)

    taken = {slots.take(folder / f"work/{number}") for number in range(101)}
    slots.release(folder / "work")

    assert (len(taken), len({len(str(slot)) for slot in taken})) == (101, 1)
    assert not slots.folder.exists()


def test_the_slots_of_another_state_folder_go_once_that_is_deleted(folder):
    ours, theirs = (Slots.of(folder / name) for name in ("ours", "theirs"))
    other = theirs.take(theirs.state / "work/run")
    ours.take(ours.state / "work/run")
    assert other.exists()

    ours.release(ours.state / "work")
    remove_folder(theirs.state)
    ours.take(ours.state / "work/run")

    assert not other.exists()


def test_a_folder_that_is_itself_read_only_is_deleted():
    with without_privileges() as folder:
        write(folder / "slot/answer.py", "").parent.chmod(0o555)

        remove_folder(folder / "slot")

        assert not (folder / "slot").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can leave files as a container does.")
def test_files_that_cannot_be_deleted_cost_one_slot_and_no_later_run(monkeypatch):
    monkeypatch.setattr(os, "getuid", os.geteuid)
    with without_privileges() as folder:
        slots, user = Slots(folder / "slots/ours", folder), os.geteuid()
        first = slots.take(folder / "first")
        os.seteuid(0)
        write(first / "node_modules/a.js", "")
        os.seteuid(user)

        slots.release(folder / "first")
        second = slots.take(folder / "second")

        assert (first / "node_modules/a.js").exists()
        assert list(second.iterdir()) == []
        os.seteuid(0)  # to clean up


def test_on_macos_a_daemon_that_a_run_left_ends_before_its_slot_is_used_again(folder, monkeypatch):
    slots = Slots.of(folder)
    left, going_on = (slots.take(folder / name) for name in ("ended", "going-on"))
    monkeypatch.setattr(sys, "platform", "darwin")

    def daemon(slot):
        return subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={"HOME": slot / "home"}, process_group=0)

    with daemon(left) as stray, daemon(going_on) as other:
        slots.release(folder / "ended")

    assert (stray.returncode, other.returncode) == (-signal.SIGKILL, 0)


def test_the_home_is_hidden_but_for_the_toolchain_and_what_a_setting_adds(folder):
    home = folder / "home"
    shown = [".nvm/versions/v20/bin/node", ".local/pipx/venvs/poetry/lib/a.py", ".cargo/bin/cargo", "data/set.csv"]
    shown += [".fnm-data/v22/lib/npm.js"]
    hidden = ["src/clone/lib/answer.py", ".local/state/nvim/undo/answer", ".cargo/credentials.toml", "data/shop/a.py"]
    hidden += ["Library/Application Support/Code/User/History/answer", "../disk/code/answer", "src/clone/.git/HEAD"]
    for name in (*shown, *hidden, "src/clone/bin/run"):
        write(home / name, "")
    for link, target in {
        ".local/bin/poetry": write(home / ".local/pipx/venvs/poetry/bin/poetry", ""),
        ".local/state/fnm/123": write(home / ".fnm-data/v22/bin/node", "").parent.parent,
        "code": folder / "disk/code",
    }.items():
        (home / link).parent.mkdir(parents=True, exist_ok=True)
        (home / link).symlink_to(target)
    entries = (".local/bin", ".cargo/bin", "src/clone/bin", ".local/state/fnm/123/bin")
    caller = Scratch(home, "codex").client(PATH=":".join(str(home / entry) for entry in entries)).caller

    view = view_of(Access.of(caller, home / "state", [home / "data/shop"], Settings(readable=["~/data"])))

    assert [name for name in shown if not view.shows(home / name)] == []
    assert [name for name in (*hidden, "made/later") if view.shows(home / name)] == []
    assert view.links[home / ".local/state/fnm/123"] == home / ".fnm-data/v22"


def test_a_folder_of_work_on_path_opens_only_its_programs(folder):
    programs = ("code/deploy", "disk/bin/run", "script", "clone/run")
    shown = [write(folder / name, "", executable=True) for name in programs]
    names = ("code/shop/.git/HEAD", "code/.env", "disk/lib/a.py", "disk/shop/.git/HEAD", "notes")
    hidden = [write(folder / name, "") for name in (*names, "clone/.git/HEAD", "clone/answer.py")]
    path = f"{folder}/code:{folder}/disk/bin:{folder}:{folder}/clone:/usr/bin"

    tools = program_folders(folder / "home", {"PATH": path})

    view = View.of(tools, [], [])
    assert [path for path in shown + hidden if view.shows(path)] == shown
    assert not view.shows(Path("/usr/src"))


def test_no_drive_or_home_is_taken_for_an_installation():
    shared = ["/mnt/c", "/Volumes/Work", "/media/dev/disk", "/data", "/usr/local", "/home/other", "/u", "/u/dev/.local"]
    installations = ["/mnt/c/tools/jdk", "/opt/conda", "/usr/local/go", "/venv", "/home/linuxbrew/.linuxbrew"]

    assert [path for path in shared + installations if is_shared(Path(path), Path("/u/dev"))] == shared


def test_what_lies_beside_a_repository_inside_an_installation_is_hidden(folder):
    shown = [write(folder / "conda" / name, "") for name in ("bin/python", "lib/os.py")]
    hidden = [write(folder / "conda/src" / name, "") for name in ("shop/a.py", "other/.env")]
    caller = Scratch(folder / "home", "codex").client(PATH=f"{folder}/conda/bin:/usr/bin").caller

    view = view_of(Access.of(caller, folder / "state", [folder / "conda/src/shop"], Settings()))

    assert [path for path in shown + hidden if view.shows(path)] == shown


@pytest.mark.parametrize(
    ("policy", "kept"),
    [
        ({}, {"PATH", "EDITOR", "ACME_ID", "PIP_INDEX_URL"}),
        ({"exclude": ["acme_*"]}, {"PATH", "EDITOR", "PIP_INDEX_URL"}),
        ({"filters": {"ACME_*": "include"}}, {"PATH", "ACME_ID"}),
        ({"include_only": ["EDITOR"]}, {"PATH", "EDITOR"}),
        ({"inherit": "core", "set": {"MODE": "1", "MY_KEY": "x"}}, {"PATH", "MODE"}),
    ],
)
def test_the_users_own_filters_hold_beside_ours(policy, kept):
    env = {"PATH": "/bin", "EDITOR": "vi", "ACME_ID": "1", "PIP_INDEX_URL": "http://me:hunter22@127.0.0.1/simple"}
    env |= {"db_password": "x", "DATABASE": "postgres://me:hunter22@127.0.0.1", "MOCK": "x", "SSH_AUTH_SOCK": "/s"}
    config = {"shell_environment_policy": policy, "model_providers": {"mock": {"env_key": "MOCK"}}}

    found = without_secrets(env, config)

    assert found.keys() == kept
    assert "hunter22" not in str(found)


def test_a_shell_that_resets_path_or_fails_loses_none_of_the_callers_tools(folder):
    write(folder / ".profile", "PATH=$HOME/new:/usr/local/bin:/usr/bin:/bin")
    client = Scratch(folder, "codex").client
    for shell, first in (("/bin/sh", [f"{folder}/new"]), ("/bin/false", []), ("/missing", [])):
        path = shell_environment(client(SHELL=shell, PATH="/own/bin:/usr/bin").caller)["PATH"].split(":")
        assert path[: len(first) + 2] == [*first, "/own/bin", "/usr/bin"]


def test_a_shell_that_will_not_write_over_files_still_gives_its_path(folder):
    write(folder / ".profile", "set -o noclobber; PATH=$HOME/new:$PATH")
    caller = Scratch(folder, "codex").client(SHELL="/bin/sh").caller
    assert f"{folder}/new" in shell_environment(caller)["PATH"].split(":")


def test_folders_that_the_user_cannot_read_and_links_in_a_loop_stop_nothing():
    codecs.lookup("utf-8-sig")  # as another user, Python may not be able to load it
    with without_privileges() as folder:
        home, closed = folder / "home", write(folder / "root/.cargo/bin/cargo", "").parent
        tools = write(home / "Documents/tools/bin/tool", "").parent
        (tools / "loop").symlink_to("loop")
        (folder / "root").chmod(0)
        (home / "Documents").chmod(0o111)

        assert program_folders(home, {"PATH": f"{closed}:{tools}"}) == {tools}
        assert View.of([tools, closed, tools / "loop"], [tools / "loop"], []).readable == {tools}


def test_homebrew_is_an_installation_although_it_is_a_checkout(folder):
    for name in (".git/HEAD", "Cellar/node/bin/node", "bin/node", "lib/node_modules/shop/index.js"):
        write(folder / "brew" / name, "")
    assert program_folders(folder / "home", {"PATH": f"{folder}/brew/bin"}) == {folder / "brew"}


@pytest.mark.anyio
async def test_an_installed_copy_of_the_project_is_hidden_apart_from_what_is_always_private(folder):
    copy = folder / "tool/lib/python3.11/site-packages/shop"
    copy.mkdir(parents=True)
    scratch = Scratch(folder / "home", folder / "no-codex")
    project = Dependencies.model_construct(installed_as=["lib/python*/*-packages/shop"], language="none")
    task = Task(id="a", title="A", preparation=Preparation(projects=[project]))

    access = await access_for([task], scratch.client().caller, scratch.state, Settings(readable=[str(folder / "tool")]))

    assert copy in access.private_now() and copy not in replace(access, copies=()).private_now()
