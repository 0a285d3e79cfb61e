from pathlib import Path

import pytest

from thread_replay.records.tasks import Baseline, Task
from thread_replay.scoring.tests.discovery import command_from_repository, command_from_thread, narrowed
from thread_replay.workspace.git.commands import Git

TASK = Task(id="t", title="t", repo=Path("/home/dev/app"), former_roots=[Path("/old/app")])


@pytest.mark.parametrize(
    ("ran", "found"),
    [
        ("python3 -m unittest -q && git add -A && git commit -m 'Fix'", "python3 -m unittest -q"),
        ("git commit -m wip && npm test 2>&1 | tail -20", "npm test"),
        ("cd /home/dev/app && uv run pytest -q > /tmp/out.txt", "uv run pytest -q"),
        ("cd /old/app/web; pnpm test", "cd web && pnpm test"),
        ("cd web\nnpx jest -u", "cd web && npx jest"),
        ("timeout 60 pytest tests/test_new.py::test_one -k name", "pytest"),
        ("pytest /home/dev/app/tests", "pytest"),
        ("pytest $(rm -rf ~)", "pytest"),
        ("PYTHONPATH=src python -m unittest discover -s tests", "PYTHONPATH=src python -m unittest discover -s tests"),
        ("go test ./pkg/one -run TestOne", "go test ./..."),
        ("cargo test parses_dates", "cargo test"),
        ("cargo test -p parser dates", "cargo test --workspace"),
        ("go test -v", "go test ./..."),
        ("./venv/bin/python -m pytest -q", "python -m pytest -q"),
        ("./scripts/test", "./scripts/test"),
        ("cat > run.sh <<'EOF'\npytest\nEOF\nmake test", "make test"),
        ("git commit -m 'Run it && pytest passes'", None),
        ("cd /somewhere/else && pytest", None),
        ("cd ~/app && pytest", None),
        ("(cd web && npm run build); pytest", "pytest"),
        ("bash -lc 'cd web && CI=1 npm test'", "cd web && CI=1 npm test"),
        ('cd "$WHERE" && pytest', None),
        ("cd .. && pytest", None),
        ("API_TOKEN=hunter2 pytest", None),
        ("/home/dev/app/.venv/bin/pytest", None),
        ("pip install pytest; pytest --version; grep -r pytest .", None),
        ("echo 'unclosed && pytest", None),
    ],
)
def test_only_a_plain_test_command_is_taken_from_a_thread(ran, found):
    assert command_from_thread(TASK, ["ls", ran]) == found


def test_the_commonest_command_wins_and_then_the_latest():
    assert command_from_thread(TASK, ["pytest", "pytest a.py", "make test"]) == "pytest"
    assert command_from_thread(TASK, ["pytest", "make test"]) == "make test"


def test_folders_are_relative_to_where_the_thread_started():
    task = TASK.model_copy(update={"subfolder": "web"})
    assert command_from_thread(task, ["npm test"]) == "npm test"
    assert command_from_thread(task, ["cd /home/dev/app && make test"]) == "cd .. && make test"


@pytest.mark.parametrize(
    ("files", "subfolder", "found"),
    [
        ({"Makefile": "all:\n\ntest: all\n", "pytest.ini": ""}, "", "make test"),
        ({"Makefile": "all:\n", "go.mod": ""}, "", "go test ./..."),
        ({"package.json": '{"scripts": {"test": "jest"}}'}, "", "npm test"),
        ({"package.json": '{"scripts": {"test": "echo no test && exit 1"}}'}, "", None),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "package.json": '{"test": "x"}'}, "", "python3 -m pytest"),
        ({"tests/test_a.py": "def test_a(): pass"}, "", "python3 -m pytest"),
        ({"tests/test_a.py": "import unittest", "tests/__init__.py": ""}, "", "python3 -m unittest"),
        ({"tests/test_a.py": "import unittest"}, "", "python3 -m unittest discover -s tests"),
        ({"go.mod": "", "web/Cargo.toml": ""}, "web", "cargo test"),
        ({"go.mod": "", "docs/a.md": ""}, "docs", "cd .. && go test ./..."),
        ({"Cargo.toml": '[workspace]\nmembers = ["core"]\n[package]'}, "", "cargo test --workspace"),
        ({"README.md": ""}, "", None),
    ],
)
def test_the_repository_is_read_at_the_baseline(tmp_path, files, subfolder, found):
    git = Git(tmp_path)
    git("init", "--quiet")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    git("add", "--all")
    git("commit", "--quiet", "--message=Start")
    (tmp_path / "Makefile").write_text("test:\n")  # later work
    baseline = Baseline(commit=git.commit("HEAD"), basis="given")
    task = Task(id="t", title="t", repo=tmp_path, subfolder=subfolder, baseline=baseline)
    assert command_from_repository(task) == found


@pytest.mark.parametrize(
    ("command", "subfolder", "expected"),
    [
        ("uv run pytest -q", "", "uv run pytest -q 'api/tests/test_a b.py'"),
        ("python3 -m unittest", "api", "python3 -m unittest 'tests/test_a b.py'"),
        ("npx jest", "", "npx jest web/a.test.ts"),
        ("pytest", "web", "pytest"),
        ("python3 -m unittest discover -s tests", "", "python3 -m unittest discover -s tests"),
        ("cd api && pytest", "", "cd api && pytest"),
        ("make test", "", "make test"),
    ],
)
def test_a_command_is_narrowed_only_where_its_runner_takes_files(command, subfolder, expected):
    assert narrowed(command, ["api/tests/test_a b.py", "api/tests/data.json", "web/a.test.ts"], subfolder) == expected


def test_cargo_keeps_the_features_that_the_thread_tested():
    assert command_from_thread(TASK, ["cargo test --features tls,json"]) == "cargo test --features=tls,json"
