"""A user with git settings of their own, and workspaces made from their repository."""

import os
import subprocess
import tempfile
from pathlib import Path

from thread_replay.records.tasks import Baseline, Task
from thread_replay.workspace.git.bases import build_base
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.git.results import put_on_branch
from thread_replay.workspace.git.worktrees import Workspace

IDENTITY = {f"GIT_{who}_{what}": "dev" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
GIT_CRYPT = """
git-crypt init; echo 'secret* filter=git-crypt diff=git-crypt' > .gitattributes; echo PLAIN-one > secret.txt
git add -A; git commit -qm Encrypt
"""
SUBMODULES = """
for name in inner lib; do git init -q ~/$name; echo $name > ~/$name/$name.txt; git -C ~/$name add .; done
add() { git -c protocol.file.allow=always submodule add -q ~/$1 $2; git commit -qm "Add $1"; }
git -C ~/inner commit -qm 1; (cd ~/lib; add inner inner; git tag v7); add lib vendor/lib
git -c protocol.file.allow=always submodule update -q --init --recursive
"""


def sh(script, cwd, home):
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", **IDENTITY}
    done = subprocess.run(["sh", "-ec", script], cwd=cwd, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="replace").rstrip("\n")


class User:
    def __init__(self, home):
        self.home, self.repo = home, home / "repo"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        sh("git init -q -b main repo; cd repo; echo a > a; git add a; git commit -qm 1", home, home)

    def sh(self, script):
        return sh(script, self.repo, self.home)

    def start(self, revision="HEAD", **baseline):
        """Make a task at that commit, and its workspace."""
        baseline = Baseline(commit=Git(self.repo).commit(revision), basis="given", **baseline)
        self.task = Task(id="task", title="", repo=self.repo, baseline=baseline)
        self.run = Path(tempfile.mkdtemp(dir=self.home))
        self.base = build_base(self.run / "base", self.repo, baseline, self.env)
        self.workspace = Workspace.create(self.run / "private", self.run / "slot", self.base, "project")
        return self.workspace

    def agent(self, script):
        """As in the seal, which has none of the user's home."""
        return sh(script, self.workspace.root, self.workspace.temporary)

    def apply(self, branch="result"):
        return put_on_branch(self.task, self.workspace.capture().patch, branch, "The result", self.env)

    def readable(self):
        """All that a run can read of its repositories: their objects, and their other files."""
        repositories = [self.base.folder, *filter(None, self.base.submodules.values())]
        objects = (Git(each).raw("cat-file", "--batch-all-objects", "--batch") for each in repositories)
        files = (path for top in (self.base.folder, self.workspace.slot) for path in top.rglob("*"))
        return b"".join((*objects, *(path.read_bytes() for path in files if path.is_file())))
