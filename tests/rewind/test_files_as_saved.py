"""A repository's own settings, as people really type and save them: each works, or the preview says why not."""

import pytest

from tests.support.project import said
from thread_replay.errors import Refusal
from thread_replay.rewind.setup.preparation import ENVIRONMENT_FILE, setup_script


def task_of(project):
    return project.task(project.claude().prompt("Why?").reply())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[Setup]\nscript = "x"', "line 1: unknown key 'Setup'."),
        ('[set-up]\nscript = "x"', "unknown key 'set-up'"),
        ('[setup]\nSCRIPT = "x"', "line 2: unknown key 'SCRIPT'."),
        ('[setup]\nscirpt = "x"', "unknown key 'scirpt'"),
        ('[setup]\ncommand = "x"', "unknown key 'command'"),
        ('[setup.Linux]\nscript = "x"', "unknown key 'Linux'"),
        ('[setup.macos]\nscript = "x"', "unknown key 'macos'"),
        ('script = "x"', "unknown key 'script'"),
    ],
)
def test_a_mistyped_key_of_the_environment_is_named(tmp_path, text, message):
    (path := tmp_path / "environment.toml").write_text(text)
    with pytest.raises(Refusal) as refused:
        setup_script(path)
    assert message in str(refused.value)


def test_the_keys_that_only_codex_reads_are_left_alone(tmp_path):
    (path := tmp_path / "environment.toml").write_text(
        'version = 1\nname = "shop"\n[setup]\nscript = "make"\ntimeout = 5\n[setup.win32]\nscript = "nmake"\n'
        '[cleanup]\nscript = "make clean"\n[[actions]]\nname = "Run"\ncommand = "make run"'
    )
    assert setup_script(path) == "make"


def test_files_that_cannot_be_read_as_meant_are_named_before_any_spend(project):
    (project.repo / "AGENTS.md").write_text("Use tabs.", encoding="utf-16")
    (project.repo / "CLAUDE.md").write_text("Évitez les tabulations.", encoding="latin-1")
    project.sh("git add AGENTS.md CLAUDE.md")
    project.commit("Instruct", {".gitignore": "local.cfg\n"})
    project.write({ENVIRONMENT_FILE: '[Setup]\nscript = "make"', "local.cfg": "a=1"})
    (project.repo / ".worktreeinclude").write_text("local.cfg\r\n", encoding="utf-16")

    task = task_of(project)

    said(task, "instructions_garbled", "AGENTS.md", "CLAUDE.md")
    assert "unknown key" in said(task, "setup_unreadable").text
    assert said(task, "worktreeinclude_unusable", ".worktreeinclude").remedy == "Save it as UTF-8."


def test_worktreeinclude_takes_paths_from_the_current_folder(project):
    project.commit("Ignore", {".gitignore": "*.cfg\n"})
    project.write(dict.fromkeys(["a.cfg", "deep/a.cfg", "local/b.cfg", "local/c.cfg"], "a=1"))
    project.write({".worktreeinclude": "\ufeff./a.cfg\r\n./local/*\r\n!./local/c.cfg\r\n"})
    assert task_of(project).preparation.included_files == ["a.cfg", "local/b.cfg"]


def test_what_reports_mask_stays_out_of_workspaces_and_ordinary_code_does_not(project):
    code = 'next_token = "LPAREN"\ntoken = sha256_digest\n# The token is base64-encoded.\n'
    maps, gitlab = f"maps = 'AIza{'Zx81' * 9}'\n", f"glpat-{'Zx81' * 5}\n"
    project.commit("Begin", {".gitignore": "local/\n", "app.py": "a = 1\n", "fixture.py": maps})
    start = project.sh("git rev-parse HEAD").strip()
    files = {"lexer.py": code, "notes.txt": gitlab, "app.py": f"a = 1\n{maps}", "fixture.py": f"{maps}b = 2\n"}
    project.write(files | {"local/lexer.py": code, "local/maps.cfg": maps})
    thread = project.claude().prompt("Why?").status(start, project.sh("git status --short"))
    for name in files:
        thread.read(name)

    task = project.task(thread.reply(), include=["local/"])

    assert task.baseline.restored_files == ["fixture.py", "lexer.py"]
    assert task.preparation.included_files == ["local/lexer.py"]
    said(task, "secrets_withheld", "app.py", "notes.txt")
    said(task, "included_secrets", "local/maps.cfg")
