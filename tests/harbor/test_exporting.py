"""What an export holds, and what its scripts make of it."""

import json
import tarfile
import tomllib

import pytest

from tests.support.checkouts import GIT_CRYPT, SUBMODULES, User, sh
from tests.support.harbor_jobs import ONE_TURN, TWO_TURNS
from tests.support.programs import require
from tests.support.world import CHEAP
from thread_replay.errors import Refusal
from thread_replay.harbor.exporting.environment import dockerfile, setup_script
from thread_replay.harbor.exporting.snapshots import Snapshots
from thread_replay.harbor.exporting.tasks import task_files
from thread_replay.records.tasks import Baseline, Dependencies, Exchange, Preparation, Prompt, Reference, Task
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.git.trees import Trees
from thread_replay.workspace.git.working_form import working_form_of

KEY = "sk-" + "Zq81xT" * 6


def exported(user, **fields):
    """Write a task's files, with the folders of its image moved into the user's home, and unpack its workspace."""
    task = Task(**{"id": "task", "title": "", "repo": user.repo, "prompts": [Prompt(text="Go.")], **fields})
    with working_form_of(task, user.env) as form:
        snapshot = Snapshots().take(task, form)
    files = task_files(task, snapshot, user.home, 60, 60)
    (image := user.home / "image").mkdir()
    (image / "baseline.bundle").write_bytes(files["environment/baseline.bundle"])
    script = files["environment/workspace.sh"].decode().replace("/app", f"{user.home}/app")
    script = script.replace("/tmp/thread-replay-result", f"{user.home}/result")
    (image / "workspace.sh").write_text(script.replace("/opt/thread-replay", str(image)))
    sh("bash workspace.sh unpack; bash workspace.sh mark-prepared", image, user.home)
    return snapshot, files


def patch_of(user, script):
    (path := user.home / f"{len(script)}.diff").write_text(user.sh(f"{script}; git add -A; git diff --cached") + "\n")
    user.sh("git reset -q --hard")
    return path


def test_neither_a_secret_nor_the_answer_reaches_the_image(folder):
    require("git-crypt")
    user = User(folder)
    user.sh(f"echo {KEY} > old; git add .; git commit -qm Oops; git rm -q old")
    user.sh(GIT_CRYPT.replace("secret", "ledger") + SUBMODULES)
    user.sh(f"echo A=1 > .env; echo 'key = \"{KEY}\"' > app.py; git add .; git commit -qm More")
    baseline = Baseline(commit=user.sh("git rev-parse HEAD"), basis="given", patch_path=patch_of(user, "echo x > wip"))
    answer = patch_of(user, f"echo ANSWER > a; echo ANSWER > test_a.py; echo B={KEY} >> .env")
    user.sh(f"git apply {answer}; git add .; git commit -qm ANSWER")

    snapshot, files = exported(
        user,
        baseline=baseline,
        reference=Reference(basis="edits", patch_path=answer),
        context=[Exchange(prompt="Earlier.", reply="Did it.")],
        prompts=[Prompt(text=f"Fix {user.repo}/a with {KEY}."), Prompt(text="More.")],
        test="pytest",
    )

    assert (snapshot.left_out, snapshot.masked) == ({".env", "ledger.txt"}, {"app.py"})
    objects = Git(folder / "image/git").raw("cat-file", "--batch-all-objects", "--batch")
    assert not any(text.encode() in objects for text in (KEY, "ANSWER", "PLAIN-one", "A=1"))
    assert not any(KEY.encode() in content for content in files.values())
    assert sh("git status --short; cat vendor/lib/inner/inner.txt", folder / "app", folder) == "?? wip\ninner"
    opening = files["steps/turn-1/instruction.md"].decode()
    assert "Did it." in opening and opening.endswith("Fix /app/a with [masked].")
    assert b"+ANSWER" in files["solution/reference.diff"]
    assert [name for name in files if "reference-tests" in name] == ["steps/turn-2/tests/reference-tests.tar.gz"]


def test_the_captured_patch_fits_the_real_baseline_whatever_the_agent_did_with_git(folder):
    user = User(folder)
    user.sh("echo 'a export-ignore' > .gitattributes; echo build > .gitignore; git add .; git commit -qm 2")
    exported(user, baseline=Baseline(commit=user.sh("git rev-parse HEAD"), basis="given"))
    work = "echo b >> a; git commit -qam Mine; printf '\\0\\1' > 'é b.bin'; echo x > build; rm -rf .git"

    sh(f"{work}; bash ../image/workspace.sh capture", folder / "app", folder)

    with Trees.scratch(user.repo) as trees:
        head = user.sh("git rev-parse HEAD")
        result = trees.with_patch(head, (folder / "result/patch.diff").read_bytes())
        assert trees.changed_files(head, result) == ["a", "é b.bin"]


@pytest.mark.parametrize(
    ("work", "is_whole"),
    [
        ("true", True),
        ("git switch -qc try; git commit -q --allow-empty -m Try; git switch -q main; echo b >> a", True),
        ("echo .trees > .gitignore; git worktree add -q .trees/x; echo b >> .trees/x/a", False),
        ("echo b >> a; git stash -q", False),
    ],
)
def test_work_that_was_left_elsewhere_is_not_vouched_for_as_an_empty_patch(folder, work, is_whole):
    user = User(folder)
    exported(user, baseline=Baseline(commit=user.sh("git rev-parse HEAD"), basis="given"))
    sh(f"{work}; bash ../image/workspace.sh capture", folder / "app", folder)
    assert (folder / "result/patch.sha256").exists() == is_whole


def test_the_image_has_each_toolchain_and_only_the_main_project_must_install():
    def project(language, manager, folder, command):
        return Dependencies(
            language=language, manager=manager, folder=folder, command=command, declares_any=True, digest=""
        )

    projects = [project("python", "uv", "api", "uv sync"), project("node", "pnpm", "my web", "pnpm install")]
    task = Task(id="task", title="", preparation=Preparation(projects=projects, infers=True))

    assert all(each in dockerfile(task) for each in ("--from=node:", "install uv", "corepack", '"/app/api/.venv"'))
    assert "\n(cd api && uv sync)\n(cd 'my web' && pnpm install) || true\n" in setup_script(task)
    task.preparation = Preparation(projects=projects, command="make deps")
    assert setup_script(task).endswith("\nmake deps\n") and "uv sync" not in setup_script(task)


def test_the_command_exports_a_rehearsal(world, folder):
    variants = {"bare": {"instructions": "none"}}
    options = {"threads": [ONE_TURN, TWO_TURNS], "repeats": 2, "test": None}
    preview = world.preview(models=[CHEAP, f"{CHEAP}+bare"], variants=variants, **options)
    batch = world.call("stop", batch=world.call("rehearse", key=preview.key).batch).batch
    out = folder / "for harbor"

    said = world.cli("export", batch, "--format", "harbor", "--output", out).stdout

    for words in (
        "your code and prompts",
        "cap does not reach",
        "spending limit",
        "Estimate: $",
        "+bare",
        "not finished",
    ):
        assert words in said
    assert f"cd '{out}' && HARBOR_TELEMETRY=0 harbor run" in said
    job = json.loads((out / "job.json").read_text())
    [agent], first = job["agents"], out / job["tasks"][0]["path"]
    assert (job["n_attempts"], len(job["tasks"]), agent["model_name"]) == (2, 2, f"openai/{CHEAP}")
    assert agent["kwargs"]["config"]["features"]["rollout_budget"]["enabled"]
    settings = tomllib.loads((first / "task.toml").read_text())
    assert settings["agent"]["network_mode"] == "no-network" and settings["agent"]["timeout_sec"] > 0
    with tarfile.open(first / "tests/reference-tests.tar.gz") as tests:
        assert tests.getnames() and all(name.startswith("tests/") for name in tests.getnames())
    assert not world.model.requests
    for output, cause in ((str(out), "not an empty folder"), (None, "is a folder")):
        with pytest.raises(Refusal, match=cause):
            world.call("export", batch=batch, format="harbor", output=output)
