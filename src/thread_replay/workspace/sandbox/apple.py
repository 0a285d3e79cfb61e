"""Stand-ins for the programs of macOS that ignore TMPDIR, and ask the system for a folder that the seal closes."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

STAND_INS = ".stand-ins"
"""The folder of these scripts, in a workspace's home."""
ASKING_SECONDS = 30
_MKTEMP = """\
#!/bin/sh
flags= prefix=tmp
while getopts :dqut: flag; do
  case $flag in t) prefix=$OPTARG ;; [dqu]) flags="$flags -$flag" ;; *) exec {real} "$@" ;; esac
done
[ $# -lt $OPTIND ] || exec {real} "$@"
exec {real} $flags "${{TMPDIR%/}}/$prefix.XXXXXXXXXX"
"""


def stand_ins(env: Mapping[str, str]) -> dict[str, str]:
    """The text of each script, by its name in the home folder. There are none on other systems."""
    apples = _apples_programs(env)
    return {f"{STAND_INS}/mktemp": _MKTEMP.format(real=shlex.quote(str(apples / "mktemp")))} if apples else {}


def developer_variables(env: Mapping[str, str]) -> dict[str, str]:
    """PATH with the real git and compilers just ahead of Apple's shims for them, and the SDK that the shims select."""
    if not (apples := _apples_programs(env)):
        return {}
    # Without the developer tools, asking opens a window that offers to install them.
    if _ask(env, apples / "xcode-select", "--print-path") and (git := _ask(env, apples / "xcrun", "--find", "git")):
        sdk = env.get("SDKROOT") or _ask(env, apples / "xcrun", "--show-sdk-path")
        return {"PATH": ahead_of_apples(str(Path(git).parent), env), **({"SDKROOT": sdk} if sdk else {})}
    return {}


def ahead_of_apples(folder: str, env: Mapping[str, str]) -> str:
    """PATH with `folder` before Apple's programs, but after the user's own, such as Homebrew's."""
    entries, apples = env.get("PATH", os.defpath).split(":"), _apples_programs(env)
    if apples:
        entries.insert([Path(entry) for entry in entries].index(apples), folder)
    return ":".join(entries)


def _apples_programs(env: Mapping[str, str]) -> Path | None:
    found = shutil.which("xcode-select", path=env.get("PATH", os.defpath))
    return Path(found).parent if found else None


def _ask(env: Mapping[str, str], *command: Path | str) -> str:
    try:
        done = subprocess.run(command, env=env, capture_output=True, timeout=ASKING_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout).strip()
