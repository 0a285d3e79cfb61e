"""Which projects a task gets, how each is installed, and when the user's own copy will do."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.machine import without_privileges, write
from thread_replay.records.tasks import Baseline, Preparation, Reference, Task
from thread_replay.scoring.tests.discovery import command_from_repository
from thread_replay.workspace.dependencies.activation import setup_virtualenv, variables_for
from thread_replay.workspace.dependencies.discovery import find_projects
from thread_replay.workspace.dependencies.files import Files
from thread_replay.workspace.dependencies.project import Installation
from thread_replay.workspace.dependencies.python.virtualenvs import Environment
from thread_replay.workspace.dependencies.shelf import MOST_KEPT, Shelf
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.git.worktrees import Workspace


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
    shelf.keep("key", first.slot, project.finish(installation), [])
    shelf.copy_to("key", second.slot)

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


@pytest.mark.parametrize(("lock", "copied"), [("yarn.lock", ["libs/cart/index.js"]), ("package-lock.json", [])])
def test_the_files_that_end_up_in_node_modules_are_known(tmp_path, lock, copied):
    files = dict.fromkeys((lock, "libs/cart/index.js", "patches/left.patch", "src/patches/apply.ts"), "")
    [project] = projects_in(tmp_path, files | {"package.json": package(dependencies={"cart": "file:libs/cart"})})
    assert sorted(project.installed_files) == [*copied, "patches/left.patch"]


FLAT = {"pyproject.toml": '[project]\nname = "shop"', "shop/__init__.py": ""}


def virtualenv(folder):
    """Returns its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def test_a_copy_that_a_setup_installed_does_not_come_before_the_workspaces_code(tmp_path):
    workspace = Workspace.empty(tmp_path / "private", tmp_path / "slot")
    projects = [project.record() for project in projects_in(workspace.root, FLAT)]
    site = virtualenv(setup_virtualenv(workspace))
    assert "PYTHONPATH" not in variables_for(workspace, projects)

    write(site / "shop/__init__.py", "")

    assert variables_for(workspace, projects)["PYTHONPATH"] == str(workspace.root)


def test_what_an_editable_install_compiled_or_copied_does_not_reach_the_workspace(tmp_path):
    root = tmp_path / "shop"
    [project] = projects_in(root, FLAT)
    site = virtualenv(root / ".venv")
    kept, gone = ["_shop.pth", "../../../bin/shop"], ["shop_core/shop_core.so", "../../../bin/shop-report"]
    info = {
        "METADATA": "Name: shop\nVersion: 1",
        "RECORD": "\n".join(f"{name},," for name in kept + gone),
        "entry_points.txt": "[console_scripts]\nshop = shop:main",
        "direct_url.json": json.dumps({"url": root.as_uri(), "dir_info": {"editable": True}}),
    }
    for name in kept + gone:
        write(site / name, "")
    for name, text in info.items():
        write(site / "shop-1.dist-info" / name, text)

    project.point_at(root / ".venv", root)

    assert [name for name in kept + gone if (site / name).exists()] == kept


@pytest.mark.parametrize(
    ("files", "is_enough"),
    [
        ({"requirements.txt": "--index-url x\n-e .\npytest"}, True),
        ({"requirements.txt": "git+https://example.test/left.git"}, False),
        ({"requirements.txt": "left\n".encode("utf-16-le").decode()}, False),
        ({"pyproject.toml": '[project]\nrequires-python = ">=4"'}, False),
    ],
)
def test_the_plain_python_is_used_only_if_it_is_known_to_have_everything(tmp_path, files, is_enough):
    [project] = projects_in(tmp_path / "shop", files)
    workspace = Workspace.empty(tmp_path / "private", tmp_path / "slot")
    env = {"PATH": f"{sys.prefix}/bin"}
    assert (project.begin(Installation(workspace, tmp_path / "shop", tmp_path, env, "")) == []) == is_enough


def test_a_version_manager_chooses_the_python_by_the_projects_folder(tmp_path):
    write(tmp_path / "shims/python3", '#!/bin/sh\nread python <.python-version && exec "$python" "$@"', executable=True)
    write(tmp_path / "shop/.python-version", f"{sys.executable}\n")
    write(tmp_path / "shop/json.py", "raise SystemExit")
    assert str(Environment.on_path({"PATH": f"{tmp_path}/shims"}, tmp_path / "shop").python) == sys.executable


MEMBERS = ["apps/web", "apps/old", "libs/core", "libs/core/fixture", "tools/lint"]


@pytest.mark.parametrize(
    ("files", "members"),
    [
        ({"package.json": package(workspaces=["{apps,libs}/*"])}, ["apps/old", "apps/web", "libs/core"]),
        ({"package.json": package(workspaces={"packages": ["./apps/*/", "!apps/old"]})}, ["apps/web"]),
        ({"package.json": package(workspaces=["@(libs|tools)/[cl]*"])}, ["libs/core", "tools/lint"]),
        (
            {
                "pnpm-lock.yaml": "",
                "pnpm-workspace.yaml": "\ufeffpackages: # all\r\n- '{libs,x}/**'\r\n- '!**/fixture'",
            },
            ["libs/core"],
        ),
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "'packages': [tools/*]\ncatalog: {a: ^1}"}, ["tools/lint"]),
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [unclosed"}, []),
    ],
)
def test_a_workspaces_patterns_find_its_members(tmp_path, files, members):
    files = {"package.json": package(), **files, **{f"{name}/package.json": package() for name in MEMBERS}}
    project = projects_in(tmp_path, files)[0]
    assert list(project.inputs[1]) == [".", *members]


@pytest.mark.parametrize(
    "line", ["./libs/core", "-e libs/core", "libs/core/", "--editable=./libs/core[fast]", "core @ file:libs/core"]
)
def test_a_local_package_in_requirements_is_part_of_the_project(tmp_path, line):
    files = {
        "requirements.txt": f"{line}  # ours\n",
        "libs/core/pyproject.toml": '[project]\nname = "core"',
        "libs/core/src/core/__init__.py": "",
    }
    [project] = projects_in(tmp_path, files, changed=["libs/core/src/core/__init__.py"])
    assert project.import_folders == [".", "libs/core/src"]
