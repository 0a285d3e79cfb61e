"""A single turn as a task: its files, its reference, and the conversation that it is given."""

from pathlib import Path

import pytest

from tests.support.corpus import THREADS
from tests.support.project import CORE, codes
from tests.support.rewinding import rewound, turns
from thread_replay.agents.transcripts.threads import Turn
from thread_replay.errors import Refusal
from thread_replay.records.overrides import Override
from thread_replay.rewind.events.file_events import FileEvents
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.prompts.conversation import ROOM, EarlierTurns


def three_turns(project):
    thread = project.claude().prompt("Make it ten.").edit("core.py", "return 1", "return 10").reply("Next: 1. a, 2. b?")
    thread.prompt("Yes, do 2.").create("b.py", "b = 2\n").reply("Made b.")
    return thread.prompt("Now twenty.").edit("core.py", "return 2", "return 20").reply("Twenty.")


def test_a_turn_starts_from_its_own_files_with_the_conversation_so_far_and_nothing_later(project):
    thread = three_turns(project)
    [task] = project.turns(thread, 2)
    assert (task.id, task.thread, task.turn, task.fitness) == (f"{thread.id}:2", thread.id, 2, "sound")
    assert [prompt.text for prompt in task.prompts] == ["Yes, do 2."]
    [earlier] = task.context
    assert earlier.prompt.startswith("Make it ten.") and "core.py" in earlier.prompt
    assert earlier.reply == "Next: 1. a, 2. b?"
    assert project.before(task, "core.py") == CORE.replace("return 1", "return 10")
    assert (task.reference.files, task.reference.reply) == (["b.py"], "Made b.")


def test_a_turn_is_the_same_whichever_others_are_chosen(project):
    thread = three_turns(project)
    assert project.turns(thread, 3, 1, 2) == [project.turns(thread, number)[0] for number in (3, 1, 2)]


@pytest.mark.parametrize("name", ["claude-three-commits", "codex-three-commits"])
def test_each_turn_has_its_own_commit_and_cost(sample, name):
    truth = THREADS[name]
    tasks = turns(sample, truth["id"], [1, 2, 3])
    assert [task.baseline.commit for task in tasks] == truth["head_at_each_prompt"]
    whole = rewound(sample, truth["id"]).task.reference
    assert sum(task.reference.cost_usd for task in tasks) == pytest.approx(whole.cost_usd)


@pytest.mark.parametrize("number", [0, 4, -1])
def test_a_turn_that_does_not_exist_is_refused_with_those_that_do(project, number):
    with pytest.raises(Refusal, match="from 1 to 3"):
        project.turns(three_turns(project), number)


def test_a_wrong_override_blocks_only_its_own_turn(project):
    overrides = {1: Override(baseline="nope"), 2: Override(prompts=["Make b."], test="true")}
    first, second = project.turns(three_turns(project), 1, 2, overrides=overrides)
    assert (first.fitness, second.prompts[0].text, second.test) == ("blocked", "Make b.", "true")
    assert project.before(second, "core.py") == CORE.replace("return 1", "return 10")


def test_a_later_turn_in_a_folder_outside_git(project):
    thread = project.claude(project.home / "fresh", "").prompt("One.").create("a.py", "a\n").reply()
    thread.prompt("Two.").edit("a.py", "a", "b").reply()
    [task] = project.turns(thread, 2, overrides={2: Override(baseline="empty")})
    assert (project.before(task, "a.py"), project.after(task, "a.py")) == ("a\n", "b\n")


def test_a_turn_that_was_broken_into_is_unfit(project):
    thread = project.claude().prompt("Make it ten.").edit("core.py", "return 1", "return 10")
    first, second = project.turns(thread.prompt("And twenty.").edit("core.py", "return 2", "return 20").reply(), 1, 2)
    assert (codes(first), first.fitness, second.fitness) == (["unfinished"], "unfit", "sound")


def told(turns):
    conversation = EarlierTurns()
    conversation.add(turns, FileEvents(), PathMap(None, Path("/project")))
    texts = [each.prompt + each.reply for each in conversation.so_far()]
    assert sum(map(len, texts)) <= ROOM
    return "\n".join(texts)


def long_turns(count, size=20_000):
    return [Turn(f"Prompt {number}.", None, reply=f"Reply {number}. {'x' * size}") for number in range(count)]


def test_a_long_conversation_keeps_its_opening_and_its_end_and_is_shortened_between():
    text = told(long_turns(30))
    assert all(f"Prompt {number}." in text for number in range(30))
    assert f"Reply 29. {'x' * 20_000}" in text and f"Reply 5. {'x' * 20_000}" not in text
    endless = told(long_turns(2_000))
    assert "Prompt 0." in endless and "Prompt 1999." in endless and "Prompt 500." not in endless
    assert "Prompt 0." in told(long_turns(1, 10 * ROOM))


def test_the_recorded_compaction_stands_in_only_for_what_would_not_fit():
    many = long_turns(30)
    many[2].compaction, many[26].compaction = "An early summary.", "A late summary."
    assert "summary" not in told(many[:5])
    text = told(many)
    assert "A late summary." in text and "Prompt 26." in text and "Prompt 25." not in text


@pytest.mark.parametrize(
    "afterwards", ["git merge -q --squash work; git commit -qm Squashed", "git cherry-pick work~ work"]
)
def test_a_turn_goes_on_from_work_whose_commit_was_squashed_or_rebased_since(project, afterwards):
    project.sh("git switch -qc work")
    thread = project.claude(branch="work").prompt("Ten.").edit("core.py", "return 1", "return 10")
    thread.bash("git commit -am Ten", project.sh).reply().prompt("Add b.").bash("git log -1 --oneline", project.sh)
    thread.create("b.py", "b = 2\n").bash("git add -A; git commit -m B", project.sh).reply()
    project.sh("git switch -q main")
    project.commit("Other work", {"other.py": "other = 1\n"})
    project.sh(f"{afterwards}; git branch -qD work")
    project.forget()
    [task] = project.turns(thread, 2)
    assert (task.baseline.commit, task.baseline.restored_files, task.fitness) == (project.start, ["core.py"], "sound")
    assert task.reference.files == ["b.py"]


def test_without_a_reflog_a_turn_starts_on_the_commit_that_the_person_made_of_the_turn_before(project):
    thread = project.claude().prompt("Ten.").edit("core.py", "return 1", "return 10").reply()
    head = project.commit("Ten", {"mine.py": "mine = 1\n"})
    thread.prompt("Add b.").create("b.py", "b = 2\n").reply()
    project.forget()
    [task] = project.turns(thread, 2)
    assert (task.baseline.commit, task.baseline.restored_files, task.fitness) == (head, [], "sound")


@pytest.mark.parametrize("how", ["tool", "shell", "shell there"])
def test_work_in_a_submodule_is_unfit_and_the_next_turn_lacks_it(project, how):
    project.sh("git init -q ../lib; cd ../lib; echo 'one = 1' > lib.py; git add -A; git commit -qm Lib")
    project.sh("git -c protocol.file.allow=always submodule -q add ../lib lib")
    project.commit("Add lib")
    thread = project.claude().prompt("Fix the library, with a test.")
    if how == "tool":
        thread.edit("lib/lib.py", "1", "2")
    else:
        thread.bash(
            "sed -i.bak s/1/2/ lib/lib.py" if how == "shell" else "cd lib && sed -i.bak s/1/2/ lib.py", project.sh
        )
    thread.create("test_lib.py", "assert one == 2\n").reply().prompt("Ten.").edit("core.py", "return 1", "return 10")
    first, second = project.turns(thread.reply(), 1, 2)
    assert (first.fitness, codes(first)[0]) == ("unfit", "work_in_submodule")
    assert second.baseline.missing_files == ["lib/lib.py"]


@pytest.mark.parametrize(
    "command",
    [
        "head notes.txt; git log",
        "head -5 notes.txt; git log --oneline -2",
        "cat notes.txt && git rev-parse HEAD",
        "echo deadbeef1; git log --oneline | head -3",
        "git log --oneline -1; cat notes.txt",
    ],
)
def test_hashes_in_other_text_are_not_taken_for_the_head_that_git_showed(project, command):
    head = project.commit("Notes", {"notes.txt": f"{project.start}\n{project.start[:7]} Start\n"})
    project.commit("Not yet checked out", {"later.py": "later = 1\n"})
    project.sh(f"git checkout -q {head}")
    thread = project.claude().prompt("Add b.").bash(command, project.sh).create("b.py", "b = 2\n").reply()
    project.sh("git checkout -q main")
    project.forget()
    baseline = project.task(thread).baseline
    assert (baseline.commit, baseline.basis) == (head, "verified")


def test_the_work_of_earlier_turns_explains_what_git_status_lists(project):
    thread = project.codex(git={"commit_hash": project.start}).prompt("Ten.").patch("core.py", "return 1", "return 10")
    project.write({"new/a.py": "a = 1\n"})
    thread.change("new/a.py", type="add", content="a = 1\n").reply().prompt("Twenty.")
    thread.bash("git status --short", project.sh).bash("ls new/", project.sh).patch("core.py", "return 2", "return 20")
    [task] = project.turns(thread.reply(), 2)
    assert (codes(task), task.baseline.restored_files) == ([], ["core.py", "new/a.py"])


def test_a_folder_is_missing_only_until_it_is_committed(project):
    project.write({"mine/a.py": "a = 1\n"})
    thread = project.claude().prompt("Look.").bash("git status --short", project.sh).bash("ls mine/").reply()
    project.commit("Mine")
    first, second = project.turns(thread.prompt("Ten.").edit("core.py", "return 1", "return 10").reply(), 1, 2)
    assert (first.baseline.missing_files, second.baseline.missing_files) == (["mine/"], [])


@pytest.mark.parametrize(("ending", "expected"), [("task_complete", []), ("turn_aborted", ["unfinished"])])
def test_codex_says_whether_a_turn_ended_whatever_its_subagents_go_on_to_do(project, ending, expected):
    thread = project.codex(git={"commit_hash": project.start}).prompt("Ten.").patch("core.py", "return 1", "return 10")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": thread.id}}}
    reviewer = project.codex(source=source, parent_thread_id=thread.id).prompt("Review it.")
    thread.reply().event(ending, last_agent_message="Done.")
    if not expected:
        reviewer.bash("git diff").reply().save()
    assert codes(*project.turns(thread, 1)) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ruff format core.py", []),
        ("ruff check --fix core.py", ["reference_incomplete"]),
        ("ruff format core.py other.py", ["reference_incomplete"]),
        ("sed -i s/2/3/ core.py; ruff format core.py", ["reference_incomplete"]),
    ],
)
def test_formatting_what_it_edited_leaves_the_reference_whole(project, command, expected):
    thread = project.claude().prompt("Ten.").edit("core.py", "return 1", "return 10").bash(command).reply()
    assert codes(*project.turns(thread, 1)) == expected


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("cat > a.sh <<'EOF'\necho $HOME\nEOF", "echo $HOME\n"),
        ("mkdir -p x && cat <<EOF > a.sh\n  one\n\ntwo\nEOF\nchmod +x a.sh", "  one\n\ntwo\n"),
        ("cat > a.sh <<EOF\necho $HOME\nEOF", None),
        ("cat >> a.sh <<'EOF'\necho\nEOF", None),
        ("cat > a.sh <<'EOF'\necho\nEOF\necho more >> a.sh", None),
    ],
)
def test_a_file_written_from_a_here_document_is_known_if_the_shell_left_it_as_typed(project, command, text):
    thread = project.claude().prompt("Write it.").bash(command, project.sh).reply()
    first, second = project.turns(thread.prompt("Ten.").edit("core.py", "return 1", "return 10").reply(), 1, 2)
    assert project.after(first, "a.sh") == project.before(second, "a.sh") == text
    assert (first.fitness == "sound", second.fitness == "sound") == (bool(text), bool(text))


def test_a_commit_that_a_trailer_names_is_not_the_turns_own(project):
    def amend(command):
        shown = project.sh(command)
        project.sh("git branch notes $(git commit-tree -m 'Checkpoint: 7' $(git mktree </dev/null))")
        return shown

    project.sh("git switch -qc work")
    thread = project.claude(branch="work").prompt("Ten.").edit("core.py", "return 1", "return 10")
    thread.bash("git commit -qa --amend -m Ten -m 'Tool-Checkpoint: 7'", amend).reply()
    thread.prompt("Add b.").create("b.py", "b = 2\n").reply()
    project.forget()
    [task] = project.turns(thread, 2)
    assert task.baseline.commit == project.sh("git rev-parse work")


def test_a_path_from_the_home_folder_may_be_in_the_repository():
    path_map = PathMap(None, Path("/Users/dev/code/app"))
    assert [path_map.relative(path) for path in ("~/code/app/a.py", "~/code/other/a.py")] == ["a.py", None]


@pytest.mark.parametrize(
    ("edits", "then", "expected"),
    [
        (0, "true", [[], []]),
        (1, "git commit -am All", [[], []]),
        (1, "true", [["reference_incomplete"], ["files_missing"]]),
    ],
)
def test_edits_of_a_subagent_whose_transcript_is_gone_are_lacking_until_committed(project, edits, then, expected):
    thread = project.claude().prompt("Ten, and the guide.").edit("core.py", "return 1", "return 10")
    project.write({"docs/guide.md": "# Ten\n"} if edits else {})
    thread.tool("Agent", {"prompt": "The guide."}, {"toolStats": {"editFileCount": edits}}).bash(then, project.sh)
    thread.reply().prompt("Twenty.").edit("core.py", "return 2", "return 20").reply()
    assert list(map(codes, project.turns(thread, 1, 2))) == expected
