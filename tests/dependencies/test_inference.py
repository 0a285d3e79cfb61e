"""Which projects a task gets, how each is installed, and when the user's own copy will do."""

import json
import os

import pytest

from tests.support.machine import without_privileges, write
from thread_replay.dependencies.discovery import find_projects
from thread_replay.dependencies.files import Files
from thread_replay.dependencies.project import Installation
from thread_replay.dependencies.shelf import MOST_KEPT, Shelf
from thread_replay.records.tasks import Baseline, Preparation, Reference, Task
from thread_replay.scoring.discovery import command_from_repository
from thread_replay.workspace.git import Git
from thread_replay.workspace.worktrees import Workspace


def package(**fields):
    return json.dumps({"dependencies": {"left": "^1"}, "scripts": {"test": "vitest"}, **fields})


def projects_in(repo, files, subfolder="", changed=()):
    for name, text in files.items():
        write(repo / name, text)
    git = Git(repo)
    git("init", "--quiet")
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message=Files")
    return find_projects(Files(git, "HEAD"), repo, subfolder, changed)


PYPROJECT = """[project]
name = "Shop"
dependencies = ["attrs>=23"]
optional-dependencies = { docs = ["sphinx"], fast = ["orjson"], test = ["pytest", "shop[fast]"] }
"""
SETUP_PY = "NEEDS = ['six']\nsetup(name='shop', install_requires=NEEDS + ['attrs'], extras_require={'dev': ['mock']})"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": package(), "package-lock.json": "{}"}, "npm ci --ignore-scripts"),
        ({"package.json": "\ufeff" + package()}, "npm install --no-save --ignore-scripts"),
        ({"package.json": package(), "pnpm-lock.yaml": ""}, "pnpm install"),
        ({"package.json": package(), "yarn.lock": "# v1"}, "yarn install --pure-lockfile --ignore-scripts"),
        ({"package.json": package(), "yarn.lock": "__metadata:"}, "yarn install --mode=skip-build"),
        ({"package.json": package(packageManager="bun@1"), "bun.lock": "", "yarn.lock": ""}, "bun install"),
        ({"package.json": "{ broken"}, ""),
        ({"pyproject.toml": PYPROJECT, "uv.lock": ""}, "uv sync --frozen --no-install-workspace --extra=test"),
        ({"pyproject.toml": PYPROJECT, "poetry.lock": ""}, "poetry install --no-root"),
        ({"pyproject.toml": PYPROJECT}, "pip install 'attrs>=23' pytest orjson"),
        (
            {"pyproject.toml": PYPROJECT, "tox.ini": "[testenv]\ndeps =\n  py27: old\n  freezegun  # time"},
            "pip install 'attrs>=23' pytest orjson freezegun || pip install 'attrs>=23' pytest orjson",
        ),
        ({"setup.py": SETUP_PY}, "pip install six attrs mock"),
        (
            dict.fromkeys(("requirements.txt", "requirements-dev.txt", "requirements-docs.txt"), "a"),
            "pip install -rrequirements-dev.txt -rrequirements.txt",
        ),
        ({"go.mod": "module a\nrequire b v1.0.0"}, "go mod download"),
        ({"go.mod": "module a\nrequire b v1.0.0", "vendor/modules.txt": ""}, ""),
        ({"Cargo.toml": '[target.x.dev-dependencies]\nlibc = "1"'}, "cargo fetch"),
        ({"Cargo.toml": '[dependencies]\ncore = { path = "core" }'}, ""),
    ],
)
def test_each_kind_of_project_gets_its_own_install(tmp_path, files, command):
    [project] = projects_in(tmp_path, files)
    assert project.command.startswith(command)
    assert bool(project.command) == bool(command)


MONOREPO = {
    "web/package.json": package(workspaces=["packages/*"], scripts={}),
    "web/yarn.lock": "",
    "web/packages/cart/package.json": package(),
    "api/pyproject.toml": PYPROJECT,
    "api/tests/test_api.py": "",
    "docs/package.json": package(),
    "api/tests/fixtures/app/package.json": package(),
}


@pytest.mark.parametrize(
    ("subfolder", "changed", "folders", "test"),
    [
        ("", ["api/shop.py"], ["api"], "cd api && python3 -m pytest"),
        ("", ["web/packages/cart/a.ts"], ["web"], "cd web/packages/cart && yarn test"),
        ("web/packages/cart", [], ["web"], "yarn test"),
        ("", [], ["api", "web"], "cd api && python3 -m pytest"),
    ],
)
def test_a_monorepo_gets_the_projects_that_the_work_is_in(tmp_path, subfolder, changed, folders, test):
    found = [project.record() for project in projects_in(tmp_path, MONOREPO, subfolder, changed)]
    task = Task(
        id="t",
        title="t",
        repo=tmp_path,
        subfolder=subfolder,
        baseline=Baseline(commit=Git(tmp_path).commit("HEAD"), basis="given"),
        reference=Reference(basis="commits", files=changed),
        preparation=Preparation(projects=found),
    )
    assert ([project.folder for project in found], command_from_repository(task)) == (folders, test)


def test_only_what_decides_an_install_makes_another(tmp_path):
    def digest(files):
        return projects_in(tmp_path, files)[0].record().digest

    first = digest({"package.json": package(), "yarn.lock": "1"})
    assert digest({"package.json": package(version="2.0.0"), "index.js": ""}) == first
    assert len({first, digest({"yarn.lock": "2"}), digest({"patches/left.patch": ""})}) == 3


LOCKS = {
    "package-lock.json": json.dumps({"packages": {"node_modules/left": {"version": "1.2.0"}}}),
    "yarn.lock": 'left@^1:\n  version "1.2.0"\n',
    "bun.lock": '{"packages": {"left": ["left@1.2.0"]}}',
    "pnpm-lock.yaml": "left@1.2.0",
}


@pytest.mark.parametrize("lock", LOCKS)
@pytest.mark.parametrize("version", ["1.2.0", "1.0.0"], ids=["current", "stale"])
def test_the_users_node_modules_is_copied_only_if_it_agrees_with_the_lockfile(tmp_path, lock, version):
    repo = tmp_path / "shop"
    [project] = projects_in(repo, {"package.json": package(), lock: LOCKS[lock]})
    write(repo / "node_modules/left/package.json", json.dumps({"version": version}))
    write(repo / "node_modules/.pnpm/lock.yaml", f"left@{version}")
    write(repo / "node_modules/.cache/compiled.js", "the answer")
    write(repo / "node_modules/.bin/left", f"exec {repo}/node_modules/left {repo}-other", executable=True)
    (repo / "node_modules/shop").symlink_to(repo)
    first, second = (Workspace.empty(tmp_path / "private", tmp_path / slot) for slot in "ab")
    installation, shelf = Installation(first, repo, tmp_path, {}, ""), Shelf(tmp_path / "shelf")

    steps = project.begin(installation)
    shelf.keep("key", first.reachable, project.finish(installation), [])
    shelf.copy_to("key", second.reachable)

    modules = second.root / "node_modules"
    assert (bool(steps), modules.exists()) == (version == "1.0.0", version == "1.2.0")
    if not steps:
        assert (modules / ".bin/left").read_text() == f"exec {modules}/left {repo}-other"
        assert (modules / "shop").resolve() == second.root
        assert (modules / "left/package.json").stat().st_nlink == 1
        assert not (modules / ".cache").exists()


def test_the_shelf_keeps_the_latest_and_those_in_use(tmp_path):
    shelf, keys = Shelf(tmp_path / "shelf"), [f"key{number}" for number in range(MOST_KEPT + 2)]
    for age, key in enumerate(keys):
        shelf.keep(key, tmp_path, [], [])
        os.utime(shelf.folder / key, (age, age))
    shelf.prune(in_use=keys[:1])
    assert [key for key in keys if not shelf.has(key)] == keys[1:2]


def test_cargo_gets_only_the_users_clones_that_its_lockfile_names(tmp_path):
    lock = 'name = "left"\nversion = "1.0.0"\nsource = "git+https://example.test/team/left.git?branch=main#abc"'
    [project] = projects_in(tmp_path / "shop", {"Cargo.toml": '[dependencies]\nleft = "1"', "Cargo.lock": lock})
    workspace = Workspace.empty(tmp_path / "private", tmp_path / "slot")
    write(workspace.root / "Cargo.lock", lock)
    for name in ("left", "shop"):
        write(tmp_path / f".cargo/git/db/{name}-0123456789abcdef/HEAD", "")

    project.begin(Installation(workspace, tmp_path / "shop", tmp_path, {}, ""))

    assert [each.name for each in workspace.home.glob(".cargo/git/db/*")] == ["left-0123456789abcdef"]


def test_a_cache_that_cannot_be_copied_whole_is_done_without():
    with without_privileges() as home:
        workspace = Workspace.empty(home / "private", home / "slot")
        write(home / ".npm/_cacache/mine", "")
        write(home / ".npm/_cacache/left-by-sudo", "").chmod(0)

        Installation(workspace, home, home, {}, "").seed_cache(".npm/_cacache")

        assert list(workspace.home.glob(".npm/*")) == []
