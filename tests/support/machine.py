"""Programs as a person's machine would run them: not as root, under zsh, and perhaps with managed settings."""

import os
import shlex
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import require

_KEPT_OF_ETC = ("hosts", "resolv.conf", "nsswitch.conf", "ssl", "alternatives", "ld.so.cache", "profile", "zsh")


def as_a_person(program, folder, etc=None):
    """A script that starts `program` as a user who is not root and whose shell is zsh. `etc` are more files of /etc."""
    files = {"passwd": f"dev:x:1000:1000::/nonexistent:{require('zsh')}\n", "group": "dev:x:1000:\n", **(etc or {})}
    mounts = ["--tmpfs", "/etc"]
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / Path(name).name).write_text(text)
        mounts += ["--ro-bind", folder / Path(name).name, f"/etc/{name}"]
    for name in _KEPT_OF_ETC:
        mounts += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    command = [require("bwrap"), "--unshare-user", "--uid", "1000", "--gid", "1000", "--dev-bind", "/", "/", *mounts]
    script = folder / Path(program).name
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [*command, program]))} "$@"\n')
    script.chmod(0o755)
    return script


@contextmanager
def without_privileges():
    """A folder to work in, as someone whom file permissions stop. They never stop root."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            yield Path(folder).resolve()
    finally:
        os.seteuid(user)


def write(path, text, executable=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755 if executable else 0o644)
    return path
