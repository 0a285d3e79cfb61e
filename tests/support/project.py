"""A repository whose history a test makes, on the same clock as the threads held in it."""

import subprocess

from tests.support.rewinding import chunks, rewound, turns
from tests.support.transcripts import Claude, Clock, Codex
from thread_replay.demo.scratch import Scratch
from thread_replay.workspace.git.trees import Trees

CORE = "".join(f"def step_{number}():\n    return {number}\n\n\n" for number in range(1, 7))


class Project:
    def __init__(self, home, init=""):
        self.scratch, self.clock = Scratch(home, "codex"), Clock()
        self.home, self.repo = home, self.scratch.repo
        self.repo.mkdir(parents=True)
        self.sh(f"git init -q -b main {init}")
        self.start = self.commit(
            "Start", {"core.py": CORE, "docs/guide.md": "# Guide\n", ".gitignore": "*.log\n.env\n"}
        )

    def sh(self, script, cwd=None):
        date = self.clock.iso()
        who = {f"GIT_{role}_{name}": "dev" for role in ("AUTHOR", "COMMITTER") for name in ("NAME", "EMAIL")}
        env = {**self.scratch.env, **who, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        done = subprocess.run(["sh", "-ec", script], cwd=cwd or self.repo, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files, cwd=None):
        for name, text in files.items():
            path = (cwd or self.repo) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())

    def commit(self, subject, files=None, cwd=None):
        self.clock.tick()
        self.write(files or {}, cwd)
        return self.sh(f"git add -A; git commit -q -m '{subject}'; git rev-parse HEAD", cwd)

    def forget(self):
        """As in a fresh clone: no reflog, and no commit that no branch reaches."""
        self.sh("git reflog expire --expire=all --all; rm -rf .git/logs .git/ORIG_HEAD; git gc -q --prune=now")

    def claude(self, cwd=None, branch="main"):
        return Claude(self.scratch, cwd, self.clock, branch)

    def codex(self, cwd=None, **meta):
        return Codex(self.scratch, cwd, self.clock, **meta)

    def task(self, thread, **override):
        return rewound(self.scratch, thread.save(), **override).task

    def chunks(self, thread, split_after, **override):
        return [each.task for each in chunks(self.scratch, thread.save(), split_after, **override)]

    def turns(self, thread, *numbers, overrides=None):
        return turns(self.scratch, thread.save(), numbers, overrides)

    def before(self, task, path):
        """A file as the workspace would have it."""
        return self._read(task, path, task.baseline.patch_path)

    def after(self, task, path):
        """A file as the reference leaves it."""
        return self._read(task, path, task.baseline.patch_path, task.reference.patch_path)

    def _read(self, task, path, *patches):
        with Trees.scratch(task.repo) as trees:
            tree = task.baseline.commit or trees.empty()
            for patch in filter(None, patches):
                tree = trees.with_patch(tree, patch.read_bytes())
            data = trees.read(tree, path)
        return None if data is None else data.decode()


def said(task, code, *names):
    """The task's one check with that code, whose text must name these things."""
    [check] = [check for check in task.checks if check.code == code]
    assert check.remedy and all(name in check.text for name in names)
    return check


def codes(task):
    """Those of its caveats, the gravest first."""
    return [check.code for check in task.ranked_caveats]
