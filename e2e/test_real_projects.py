"""Projects with dependencies and no settings, for a person who is not root and whose shell is zsh."""

import hashlib
import json
import re
import subprocess
import sys
import tarfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.support.agents import name_of
from tests.support.files import serving
from tests.support.machine import as_a_person, write
from tests.support.programs import require
from tests.support.scripts import output_of, runs_then_says
from tests.support.world import CHEAP, DEAR
from thread_replay.agents.codex.binary import installation
from thread_replay.api import OPERATIONS
from thread_replay.errors import Refusal
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.processes import identify


@pytest.fixture
def person(world):
    """The controller, and so all that it starts, runs as that person."""
    world.env |= {"SHELL": str(require("zsh")), "NPM_TOKEN": "CANARY", "THREAD_REPLAY_SLOTS": str(world.home.parent)}
    write(world.home / ".ssh/id", "CANARY")
    world.configure(f'readable = ["{installation(world.scratch.codex)}"]')
    python = as_a_person(sys.executable, world.home.parent / "person")
    command = [python, "-m", "thread_replay", "models"]
    subprocess.run(command, env=world.env, cwd=world.home, check=True, capture_output=True)
    assert "1000" in Path(f"/proc/{world.controller_pid()}/uid_map").read_text()
    world.slots = world.home.parent / "thread-replay-1000" / world.slots.name
    return world


def repository(folder, before, after):
    folder.mkdir(parents=True)
    Git(folder)("init", "--quiet")
    for files, message in ((before, "Start"), (after, "Double the total")):
        for name, text in files.items():
            write(folder / name, text)
        Git(folder)("add", "--all")
        Git(folder)("commit", "--quiet", f"--message={message}")
    return folder


def fingerprint(*folders):
    paths = sorted(path for folder in folders for path in folder.rglob("*"))
    return {
        path: path.readlink() if path.is_symlink() else path.is_file() and hashlib.sha256(path.read_bytes()).digest()
        for path in paths
    }


def replay(world, repo, right, wrong, **arguments):
    """Returns the preview, and each model's results."""
    world.model.script = lambda request: runs_then_says(right if request.model == CHEAP else wrong)(request)
    preview = world.preview(
        threads=[], commits=["HEAD"], repo=str(repo), models=[CHEAP, DEAR], test=None, cap_usd=50, **arguments
    )
    status = world.finish(world.start(preview))
    runs = world.call("compare", batch=status.batch, task=preview.tasks[0].id).runs
    return preview, {model: [run for run in runs if run.model == model] for model in (CHEAP, DEAR)}


def seen_by(world, model):
    return [output_of(request) for request in world.model.requests if request.model == model and request.index]


@contextmanager
def npm_registry(folder):
    """With one package, whose install script says what it can reach."""
    script = """const fs = require("fs"), seen = ["install-" + Math.random(), JSON.stringify(process.env)];
        try { seen.push(fs.readFileSync(process.argv[2] + "/.ssh/id", "utf8")); } catch {}
        try { fs.writeFileSync(process.argv[2] + "/escaped", ""); } catch {}
        fs.writeFileSync("installed.txt", seen.join("\\n"));"""
    manifest = {
        "name": "twice",
        "version": "1.0.0",
        "scripts": {"postinstall": f"node install.js {folder.parent}/home"},
    }
    files = {"package.json": json.dumps(manifest), "index.js": "module.exports = n => n * 2;", "install.js": script}
    for name, text in files.items():
        write(folder / "package" / name, text)
    with tarfile.open(folder / "twice.tgz", "w:gz") as archive:
        archive.add(folder / "package", "package")
    with serving(folder) as address:
        version = manifest | {"dist": {"tarball": f"{address}/twice.tgz"}, "hasInstallScript": True}
        write(
            folder / "twice",
            json.dumps({"name": "twice", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}),
        )
        yield address


NODE_TEST = """const assert = require("assert"), http = require("http"), total = require("./dist/total");
const server = http.createServer((_, reply) => reply.end(String(total([1, 2])))).listen(0, "127.0.0.1", async () => {
  const answer = await (await fetch("http://127.0.0.1:" + server.address().port)).text();
  server.close();
  assert.equal(answer, String(require("twice")(3)));
});
"""
SUM = "module.exports = all => all.reduce((a, b) => a + b)"


def test_a_node_project_in_a_subfolder_is_installed_once_sealed_and_then_copied_from_the_users_own(person):
    manifest = {
        "name": "web",
        "scripts": {"test": "node test.js", "build": "mkdir dist && cp total.js dist"},
        "dependencies": {"twice": "1.0.0"},
    }
    before = {"web/package.json": json.dumps(manifest), "web/test.js": NODE_TEST, "web/total.js": f"{SUM};\n"}
    repo = repository(person.home / "src/shop [v2]", before, {"web/total.js": f"{SUM} * 2;\n"})
    look = "cat web/node_modules/twice/installed.txt; git status --short; cat > web/total.js <<EOF\n"
    right, wrong = f"{look}{SUM} * 2; // doubled\nEOF", f"{look}{SUM} * 3;\nEOF"

    with npm_registry(person.home.parent / "registry") as address:
        write(person.home / ".npmrc", f"registry={address}\n{address[5:]}/:_authToken=CANARY\n")
        untouched = fingerprint(repo)
        preview, runs = replay(person, repo, right, wrong, repeats=2)
        assert fingerprint(repo) == untouched
        assert not (person.home / ".npm").exists()
        subprocess.run(
            ["npm", "install", "--no-save", "--no-audit", "--no-update-notifier"],
            cwd=repo / "web",
            env=person.env,
            check=True,
            capture_output=True,
        )

    [task] = preview.tasks
    assert (task.readiness, task.setup_inferred, task.test) == ("ready", True, "cd web && npm test")
    assert task.setup.startswith("cd web && npm install")
    assert [(run.tests, run.files) for run in runs[CHEAP]] == [("passed", ["web/total.js"])] * 2
    assert [run.tests for run in runs[DEAR]] == ["failed"] * 2
    seen = seen_by(person, CHEAP) + seen_by(person, DEAR)
    assert len({re.search(r"install-0\.\d+", output)[0] for output in seen}) == 1  # one run of the install script
    assert not any("CANARY" in output or "?? " in output for output in seen)

    # The registry is gone, and the user's own install has changed what there is to start from.
    (person.home / "escaped").unlink()
    untouched = fingerprint(repo, person.home / ".npm")
    rehearsed = person.call("rehearse", key=person.preview(**again(preview)).key).batch
    assert person.finish(rehearsed).spent_usd == 0
    [found] = person.call("compare", batch=rehearsed).rehearsal
    assert (found.works, found.tests, found.problem) == (True, "failed", None)
    assert fingerprint(repo, person.home / ".npm") == untouched
    assert not (person.home / "escaped").exists()
    assert not person.slots.exists()


def test_what_a_setup_built_from_the_baseline_is_built_again_from_the_result(world):
    scripts = {"test": "node test.js", "build": "mkdir -p dist && cp total.js dist"}
    before = {
        "package.json": json.dumps({"scripts": scripts}),
        ".gitignore": "dist\n",
        "test.js": 'require("assert").equal(require("./dist/total")([1, 2]), 3);',
        "total.js": f"{SUM};\n",
    }
    repo = repository(world.home / "shop", before, {"total.js": f"{SUM}; // tidy\n"})
    world.configure('[repos."~/shop"]\nsetup = "npm run build"')

    _, runs = replay(world, repo, "echo '// tidy' >> total.js", f"echo '{SUM} * 3;' > total.js")

    assert [run.tests for run in runs[CHEAP] + runs[DEAR]] == ["passed", "failed"]


def again(preview):
    return {"threads": [], "test": None, **preview.understood, "repeats": 1}


def wheel(folder, name, code):
    folder.mkdir(exist_ok=True)
    info = f"{name}-1.0.dist-info"
    files = {
        f"{name}/__init__.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as archive:
        for path, text in (files | {f"{info}/RECORD": "".join(f"{path},,\n" for path in files)}).items():
            archive.writestr(path, text)


ANSWER = "from twice import twice\n\ndef total(values):\n    return twice(sum(values))  # ANSWER\n"
PYTHON_PROJECT = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\ndependencies = ["twice"]\n',
    "src/shop/__init__.py": "def total(values):\n    return sum(values)\n",
    "tests/__init__.py": "",
    "tests/test_total.py": "import unittest, shop\n\nclass Total(unittest.TestCase):\n"
    "    def test_it(self):\n        self.assertEqual(shop.total([1, 2]), 6)\n",
}


def edits(body):
    look = "grep -rs 'ANSWE[R]' $VIRTUAL_ENV/lib/*/*/shop $LOOK_IN; "
    return f"{look}cat > src/shop/__init__.py <<EOF\nfrom twice import twice\ndef total(values): return {body}\nEOF"


@pytest.mark.parametrize("has", ["nothing", "an active virtualenv", "a setup command"])
def test_a_python_project_is_tested_on_the_workspaces_code_and_the_users_environment_stays(person, has):
    repo = repository(person.home / "shop", PYTHON_PROJECT, {"src/shop/__init__.py": ANSWER})
    wheels, own = person.home / "wheels", person.home / "envs/shop"
    wheel(wheels, "twice", "def twice(n):\n    return 2 * n\n")
    write(person.home / ".config/pip/pip.conf", f"[global]\nno-index = true\nfind-links = {wheels}\n")
    if has != "nothing":
        wheel(wheels, "shop", ANSWER)
        for command in (
            ["venv", "--python", sys.executable, own],
            ["pip", "install", "--python", own, *wheels.iterdir()],
        ):
            subprocess.run([require("uv"), *command, "--no-cache"], env=person.env, check=True, capture_output=True)
        write(person.home / ".zshrc", f"source {own}/bin/activate; export LOOK_IN={own}/lib")
        (wheels / "shop-1.0-py3-none-any.whl").unlink()
    if has == "a setup command":
        wheel(wheels, "extra", "")
        setup = f"pip install extra; setsid sleep 600 & echo $! >> {person.home}/strays"
        person.configure(f'{(person.state / "config.toml").read_text()}\n[repos."~/shop"]\nsetup = "{setup}"')
    untouched = fingerprint(repo, own, wheels)

    preview, runs = replay(person, repo, edits("twice(sum(values))"), edits("twice(max(values))"))

    assert preview.tasks[0].setup_inferred == (has != "a setup command")
    assert [(run.tests, run.files) for run in runs[CHEAP] + runs[DEAR]] == [
        (result, ["src/shop/__init__.py"]) for result in ("passed", "failed")
    ]
    assert "ANSWER" not in "".join(seen_by(person, CHEAP))
    assert fingerprint(repo, own, wheels) == untouched
    assert not (person.home / ".cache/pip").exists()
    if has == "a setup command":
        strays = (person.home / "strays").read_text().split()
        assert strays and not any(name_of(psutil.Process(int(pid))) for pid in strays if identify(int(pid)))


def test_a_package_that_requirements_name_by_its_folder_is_tested_as_the_model_left_it(world):
    code, start = "libs/shop/src/shop/__init__.py", {"requirements.txt": "./libs/shop\n", **PYTHON_PROJECT}
    start[code], start["libs/shop/pyproject.toml"] = start.pop("src/shop/__init__.py"), '[project]\nname = "shop"\n'
    del start["pyproject.toml"]
    repo = repository(world.home / "shop", start, {code: "def total(values):\n    return 2 * sum(values)\n"})

    _, runs = replay(world, repo, *(f"echo 'total = lambda values: {result}' > {code}" for result in (6, 7)))

    assert [run.tests for run in runs[CHEAP] + runs[DEAR]] == ["passed", "failed"]


def test_an_install_that_fails_is_unknown_spends_nothing_and_shows_in_a_rehearsal(world):
    repo = repository(world.home / "shop", PYTHON_PROJECT, {"src/shop/__init__.py": ANSWER})
    world.env["PIP_NO_INDEX"] = "1"
    preview = world.preview(threads=[], commits=["HEAD"], repo=str(repo), test=None, cap_usd=5)
    assert preview.rehearsal_advised and OPERATIONS["rehearse"].effect == "needs_approval"

    rehearsed = world.finish(world.call("rehearse", key=preview.key).batch).batch
    status = world.finish(world.start(preview))

    [found] = world.call("compare", batch=rehearsed).rehearsal
    assert (found.works, found.tests) == (False, None)
    assert "twice" in found.problem and "`setup`" in found.remedy
    assert found.problem[:60] in world.cli("compare", rehearsed).stdout
    assert [(run.state, run.failure) for run in status.runs] == [("unknown", "setup")]
    [totals] = world.call("compare", batch=status.batch).models
    assert (totals.failed, totals.unknown, totals.loss_bound, world.model.requests) == (0, 1, None, [])
    with pytest.raises(Refusal, match="rehearsal"):
        world.call("preview", retry=rehearsed)

    stale = world.preview(**again(preview))
    world.configure("install_dependencies = false")
    with pytest.raises(Refusal, match="the setup of"):
        world.start(stale)
    [task] = world.preview(**again(preview)).tasks
    assert task.setup is None and "may be missing" in task.caveats[0]
