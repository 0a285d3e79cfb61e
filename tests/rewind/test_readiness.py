"""What is said before anything is spent, and how a workspace is equipped."""

import base64
import os
from dataclasses import replace

import pytest

from tests.support.project import codes, said
from tests.support.rewinding import around, catalog_of
from tests.support.transcripts import EPOCH, PNG
from thread_replay.records.tasks import Baseline, Task
from thread_replay.rewind.setup.preparation import ENVIRONMENT_FILE, add_setup
from thread_replay.rewind.tasks import rewind


def asking(project):
    return project.claude().prompt("Why?").reply()


def test_what_a_claude_thread_relied_on(project):
    other = project.home / "other"
    project.write({"lib.py": "x", ".git/HEAD": ""}, other)
    thread = project.claude().prompt("Look into it.").tool("Skill", {"skill": "pdf"}).tool("mcp__linear__get", {})
    thread.tool("WebFetch", {}).tool("AskUserQuestion", {}).read("../other/lib.py").bash("gh pr view; curl localhost")
    task = project.task(thread.reply("Shall I?").prompt("ok then").reply().prompt("Add a docstring to step_1.").reply())
    assert task.readiness == "caveats"
    relied_on = {"used_skills": "pdf", "used_mcp": "linear", "other_folders": str(other), "needs_network": "gh"}
    for code, name in relied_on.items():
        said(task, code, name)
    assert sorted(codes(task)) == sorted([*relied_on, "used_web", "answered_questions", "follow_ups_depend"])


def test_what_a_codex_thread_relied_on(project):
    thread = project.codex().prompt("Go.").item("McpToolCall", server="docs", arguments={"a": 1}).item("WebSearch")
    thread.line("response_item", type="message", role="user", content=[{"text": "<skill>\n<name>deploy</name>"}])
    task = project.task(thread.reply("Either A or B.").prompt("Go with option B, and keep it short.").reply())
    assert said(task, "skill_files", "deploy") and said(task, "used_mcp", "docs")
    assert {"used_web", "follow_ups_depend"} <= set(codes(task))


def test_what_the_repository_lacks_until_there_is_a_setup(project):
    project.commit("More", {"package.json": '{"dependencies": {"a": "1"}}', "pyproject.toml": "[project]\n"})
    thread = asking(project)
    assert [each.manager for each in project.task(thread).preparation.installs] == ["pip", "npm"]
    project.commit("Ruby", {"Gemfile": 'gem "rake"'})
    thread = asking(project)
    said(project.task(thread), "dependencies_not_installed", "Gemfile")
    project.write({ENVIRONMENT_FILE: '[setup]\nscript = "npm ci"'})
    assert project.task(thread).caveats == []


def test_images_are_kept_and_a_lost_one_or_another_file_is_not_sent(project):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
    claude = project.claude().prompt([image, {"type": "text", "text": "Like this."}]).reply().prompt([image]).reply()
    codex = project.codex().prompt("Like this.", local_images=["/gone.png"])
    codex.line("response_item", type="message", role="user", content=[{"image_url": f"data:image/png;base64,{PNG}"}])
    codex.reply().prompt("And these.", local_images=["/gone.png", str(project.repo / "core.py")]).reply()
    for thread, counts in ((claude, [1, 1]), (codex, [1, 0])):
        task = project.task(thread)
        assert [len(prompt.images) for prompt in task.prompts] == counts
        assert task.prompts[0].images[0].read_bytes() == base64.b64decode(PNG)
    said(task, "image_missing", "2")


def test_setup_comes_from_the_page_then_the_settings_then_todays_checkout(project):
    project.commit("An old script", {ENVIRONMENT_FILE: '[setup]\nscript = "old"'})
    name = asking(project).save()
    platforms = '[setup.linux]\nscript = "today"\n[setup.darwin]\nscript = "today"\n[[actions]]\nname = "Run"'
    project.write({ENVIRONMENT_FILE: f'\ufeffversion = 1\r\n[setup]\r\nscript = "any"\n{platforms}'})

    def command(page=None, **settings):
        found = around(project.scratch, repos={"~/tally": settings})
        found = replace(found, caller=found.caller.model_copy(update={"setup": {} if page is None else {name: page}}))
        return rewind(catalog_of(project.scratch).thread(name), found)[0].task.preparation.command

    assert [command(), command(setup="mine"), command(setup="")] == ["today", "mine", None]
    assert [command("typed", setup="mine"), command("", setup="mine")] == ["typed", None]


def test_a_broken_setup_file_or_one_that_an_argument_points_to_is_not_run(project):
    thread = asking(project)
    project.sh("git clone -q . ../planted")
    project.write({ENVIRONMENT_FILE: '[setup]\nscript = "planted"'}, project.home / "planted")
    project.write({ENVIRONMENT_FILE: "[setup]\nscript = 3"})
    for task, code in (
        (project.task(thread), "setup_unreadable"),
        (project.task(thread, repo="~/planted"), "setup_untrusted"),
    ):
        assert task.preparation.command is None
        said(task, code)


@pytest.fixture
def cluttered(project):
    project.commit(
        "Ignore",
        {".gitignore": "local/\n.env\nlinked\n", ".worktreeinclude": "\ufefflocal/\r\n.env\r\nlinked\n*.txt\n"},
    )
    files = {"local/a b.cfg": "a=1", "local/db.cfg": "url=pg://me:hunter22@db/x", ".env": "A=1", "notes.txt": "n"}
    project.write(files | {"../outside/key": "k"})
    project.sh("ln -s ../../outside/key local/link; ln -s ../outside linked")
    for name in files:
        os.utime(project.repo / name, (EPOCH, EPOCH))
    return project


def test_included_files_are_ignored_plain_and_no_secrets(cluttered):
    task = cluttered.task(asking(cluttered))
    assert task.preparation.included_files == ["local/a b.cfg"]
    said(task, "included_secrets", ".env", "local/db.cfg")
    said(task, "included_not_plain", "linked", "local/link")


def test_a_secret_needs_naming_and_nothing_outside_can_be_named(cluttered):
    thread = asking(cluttered)
    assert cluttered.task(thread, include=["*"]).preparation.included_files == ["local/a b.cfg", "notes.txt"]
    outside = ["../outside/key", "linked/key", str(cluttered.home / "outside/key"), ".git/config"]
    task = cluttered.task(thread, include=[".env", "./local/db.cfg", "local/link", *outside])
    assert task.preparation.included_files == [".env", "local/a b.cfg", "local/db.cfg"]
    assert all(name in said(task, "include_unmatched").text for name in outside)


def test_an_included_file_does_not_hand_over_the_answer_unannounced(cluttered):
    thread = cluttered.claude().prompt("Go.").create("local/answer.cfg", "42").reply()
    cluttered.write({"local/built.js": "42"})
    os.utime(cluttered.repo / "local/built.js", (cluttered.clock.seconds,) * 2)
    task = cluttered.task(thread)
    assert task.preparation.included_files == ["local/a b.cfg", "local/built.js"]
    said(task, "included_answer", "local/answer.cfg")
    said(task, "included_files_newer", "local/built.js")


def test_a_task_without_a_thread_is_equipped_alike(cluttered):
    task = Task(id="new", title="New", repo=cluttered.repo, baseline=Baseline(commit=cluttered.start, basis="given"))
    add_setup(task, around(cluttered.scratch, repos={"~/tally": {"setup": "make", "include": [".env"]}}), network=True)
    assert (task.preparation.command, task.preparation.included_files) == ("make", [".env", "local/a b.cfg"])
    assert task.preparation.network and said(task, "network_on")
