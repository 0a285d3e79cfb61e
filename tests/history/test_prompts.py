"""A person's words are prompts by whatever route they came. What else they supplied is named, and wrappers are not."""

import json

import pytest

from tests.support.corpus import add_repository
from tests.support.project import said
from tests.support.rewinding import catalog_of, rewound
from tests.support.transcripts import Claude, Codex
from thread_replay.agents.transcripts.actions import Use

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit). "
SAID = REFUSED + "To tell you how to proceed, the user said:\n"
QUESTION = {"questions": [{"question": "Where?", "options": [{"label": "Core"}, {"label": "Stats, new"}]}]}
IDE = "# Context from my IDE setup:\n\n## Active file: a.py\n\n"
SELECTION = "<ide_selection>The user selected the lines 3 to 4 from /p/a.py:\nx = 1\n</ide_selection>"


def read(transcript):
    """The prompts, and the names of what was supplied with them. The listing must agree."""
    name = transcript.reply().save()
    catalog = catalog_of(transcript.scratch)
    thread = catalog.thread(name)
    [entry] = [entry for entry in catalog.entries() if entry.id == name]
    assert (entry.turns, entry.title) == (len(thread.turns), thread.title)
    supplied = [use.name for use in thread.actions if isinstance(use, Use) and use.kind == "supplied"]
    return [turn.sent for turn in thread.turns], supplied


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("tool", "output", "typed"),
    [
        ("Bash", SAID + "Use make.\nNot cmake.", ["Use make.\nNot cmake."]),
        ("Edit", [text(SAID + "No.\n\nNote: The user's next message may contain a correction.")], ["No."]),
        ("Write", SAID + "No.\n\n<system-reminder>\nMind.\n</system-reminder>\n", ["No."]),
        ("ExitPlanMode", REFUSED + "The user provided the following reason for the rejection: Smaller.", ["Smaller."]),
        ("Bash", REFUSED + "STOP what you are doing and wait for the user to tell you how to proceed.", []),
        ("Bash", "Exit code 1\n" + SAID + "Only printed.", []),
        ("AskUserQuestion", SAID + "The user wants to clarify these questions.\n- Where?\n  Answer: Core", []),
    ],
)
def test_claude_words_on_refusing(home, tool, output, typed):
    thread = Claude(home).prompt("Go.").tool(tool, QUESTION, output=output, is_error=True)
    assert read(thread)[0] == ["Go.", *typed]


@pytest.mark.parametrize(
    ("outcome", "output", "typed"),
    [
        ({"answers": {"Where?": "In utils."}}, "", ["In utils."]),
        ({"answers": {"Where?": "Core, Stats, new"}}, "", []),
        ({"answers": {"Where?": "Core"}, "annotations": {"Where?": {"notes": "At the end."}}}, "", ["At the end."]),
        (None, 'User has answered your questions: "Where?"="In utils". You can now continue.', ["In utils"]),
    ],
)
def test_claude_typed_answers(home, outcome, output, typed):
    assert read(Claude(home).prompt("Go.").tool("AskUserQuestion", QUESTION, outcome, output))[0] == ["Go.", *typed]


def test_claude_words_on_allowing_one_of_two_parallel_calls(home):
    thread = Claude(home).prompt("Go.")
    calls = [{"type": "tool_use", "id": n, "name": "Write", "input": {"file_path": n, "content": ""}} for n in "ab"]
    first = thread.reply(calls[:1], id="one").leaf
    second = thread.reply(calls[1:], id="one").leaf
    thread.prompt([{"type": "tool_result", "tool_use_id": "a"}, text("And test it.")], parentUuid=first)
    thread.prompt([{"type": "tool_result", "tool_use_id": "b"}, text("Tool loaded.")], parentUuid=second)
    assert read(thread)[0] == ["Go.", "And test it."]
    turns = catalog_of(home).thread(thread.id).turns
    assert [[edit.path[-1] for edit in turn.actions] for turn in turns] == [["a"], ["b"]]


def test_claude_prompts_that_only_the_queue_recorded(home):
    thread = Claude(home).prompt("Go.").reply()

    def queue(words, then):
        for operation, more in (("enqueue", {"content": words}), (then, {})):
            thread.rows.append({"type": "queue-operation", "operation": operation, "timestamp": thread.clock.tick()})
            thread.rows[-1] |= more

    queue("Taken back.", "popAll")
    queue('{"task_id": "1"}', "remove")
    queue("Only queued.", "remove")
    thread.reply()
    queue("Attached too.", "remove")
    thread.row("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "Attached too."})
    queue("Next turn.", "dequeue")
    assert read(thread.prompt("Next turn."))[0] == ["Go.", "Only queued.", "Attached too.", "Next turn."]


def test_claude_goal_and_plan_commands(home):
    thread = Claude(home)
    for name, words in (("/model", "opus"), ("/goal", "Tests pass."), ("/goal", "clear"), ("/plan", "Add median.")):
        thread.prompt(f"<command-name>{name}</command-name>\n<command-args>{words}</command-args>")
        thread.prompt("<local-command-stdout>Set.</local-command-stdout>").reply()
    assert read(thread)[0] == ["Tests pass.", "Add median."]


@pytest.mark.parametrize(
    ("content", "prompt", "supplied"),
    [
        ([text(SELECTION), text("Rename it.")], "Rename it.", ["the editor's selection of lines 3 to 4 in /p/a.py"]),
        (SELECTION + "\nRename it.", "Rename it.", ["the editor's selection of lines 3 to 4 in /p/a.py"]),
        ("<ide_opened_file>The user opened the file a.py in the IDE.</ide_opened_file> Go.", "Go.", []),
        (
            "Fix this.\n<ide_opened_file>The user opened the file a.py in the IDE.</ide_opened_file>",
            "Fix this.",
            ["the editor's open file a.py"],
        ),
        ("<system_instruction>\nYou are inside an app.\n</system_instruction>\n\nGo.", "Go.", []),
        ("Parse <ide_selection>x</ide_selection> tags.", "Parse <ide_selection>x</ide_selection> tags.", []),
        ('<pasted_content id="1">\nA log.\n</pasted_content id="1">\nWhy?', "A log.\nWhy?", []),
        ([{"type": "document", "title": "spec.pdf"}, text("Go.")], "Go.", ["the attached document spec.pdf"]),
    ],
)
def test_claude_wrappers(home, content, prompt, supplied):
    assert read(Claude(home).prompt(content)) == ([prompt], supplied)


def test_what_was_supplied_to_claude_is_given_where_recorded_and_else_is_a_caveat(home):
    add_repository(home)
    thread = Claude(home).prompt("<bash-input>git status</bash-input>").prompt("<bash-input>make</bash-input>")
    thread.prompt("Follow @~/spec.md and @a.py.")
    for path in ("/home/dev/spec.md", f"{home.repo}/a.py"):
        thread.row("attachment", attachment={"type": "file", "filename": path})
    thread.tool("ExitPlanMode", {}, output="User has approved your plan.\n## Approved Plan (edited by user):\nDo it.")
    names = ["the output of their command `make`", "the file /home/dev/spec.md", "their edits to the plan"]
    assert read(thread)[1] == names
    task = rewound(home, thread.id, baseline="HEAD").task
    assert said(task, "supplied_more", *names[:2]).rank == "verdict"
    assert said(task, "outside_given", names[2]).rank == "minor" and "Do it." in task.prompts[0].text


@pytest.mark.parametrize(
    ("message", "prompt", "supplied"),
    [
        (IDE + "## My request:\r\nGo.\r\n", "Go.", []),
        (IDE + "## My request:\nExplain\n## My request:\nheadings.", "Explain\n## My request:\nheadings.", []),
        ("Why is there\n## My request:\nin titles?", "Why is there\n## My request:\nin titles?", []),
        (IDE + "## Active selection of the file:\nx\n## My request:\nGo.", "Go.", ["the editor's selection in a.py"]),
        ('<in-app-browser-context source="ui">\nurl\n</in-app-browser-context>\n## My request:\nGo.', "Go.", []),
        (
            "<in-app-browser-context>\nurl\n</in-app-browser-context>\nFix this.",
            "Fix this.",
            ["the browser's open page"],
        ),
        (
            "\n# Files mentioned by the user:\n\n## s.pdf: /d/s.pdf\n\n## i.png: /d/i.png\n\n## My request:\nGo.",
            "Go.",
            ["the attached file /d/s.pdf"],
        ),
        (
            "# Diff comments:\n\n## Comment 1\nFile: a.py\nComment:\nRename.\n\n## My request for Codex:\n\nFix those.",
            "# Diff comments:\n\n## Comment 1\nFile: a.py\nComment:\nRename.\n\nFix those.",
            [],
        ),
        (
            '# Response annotations:\n<response-annotations>[{"text": "Old.", "annotation": "Wrong."}]'
            "</response-annotations>\n## My request:\n",
            "Wrong.",
            ["the passages that they marked in the old agent's reply"],
        ),
        ('<send_user_message_question_reply>[{"answer": "Blue"}]</send_user_message_question_reply>', "Blue", []),
    ],
)
@pytest.mark.parametrize("paginated", [False, True])
def test_codex_wrappers(home, message, prompt, supplied, paginated):
    thread = Codex(home)
    if paginated:
        thread.item("UserMessage", content=[text(message), {"type": "local_image", "path": "/d/i.png"}])
    else:
        thread.prompt(message, local_images=["/d/i.png"])
    assert read(thread) == ([prompt], supplied)


def test_codex_pasted_text_is_read_only_from_its_attachments(home):
    pasted, other = home.codex_home / "attachments/1/pasted-text.txt", home.home / "notes.txt"
    pasted.parent.mkdir(parents=True)
    for path in (pasted, other):
        path.write_text("A long request.")
    thread = Codex(home)
    for path in (pasted, other):
        thread.prompt(f'# Files pasted by the user:\n\n## "A long: r…": {path}\n\n## My request:\n').reply()
    assert read(thread) == (["A long request.", f"See the attached file {other}."], [f"the attached file {other}"])


def goal(thread, objective, **fields):
    return thread.event("thread_goal_updated", goal={"objective": objective, "status": "active", **fields})


def test_a_codex_goal_is_one_prompt_however_long_it_runs(home):
    thread = goal(Codex(home), "One.").event("task_started", turn_id="a").reply("Going.")
    goal(thread, "One.", tokensUsed=9).event("task_started", turn_id="b").reply("Met.")
    goal(thread, "One.", status="complete").event("thread_goal_cleared")
    goal(thread, "Two.").prompt("/goal Two.").reply()
    goal(thread, "Two, edited.").reply().prompt("Set your own.")
    goal(thread.call("create_goal", "{}", arguments='{"objective": "Mine."}'), "Mine.")
    assert read(thread)[0] == ["One.", "/goal Two.", "Two, edited.", "Set your own."]
    assert catalog_of(home).thread(thread.id).turns[0].reply == "Met."


def test_a_codex_goal_that_only_its_reminders_recorded(home):
    thread = Codex(home)
    reminder = '<codex_internal_context source="goal">\n<objective>\na &lt; b\n</objective>\n</codex_internal_context>'
    for turn in "ab":
        thread.event("task_started", turn_id=turn)
        thread.line("response_item", type="message", role="user", content=[text(reminder)]).reply()
    assert read(thread)[0] == ["a < b"]


def test_codex_reviews_answers_and_the_persons_commands(home):
    thread = Codex(home).event("entered_review_mode", target={"instructions": "Check the locks."})
    thread.event("task_started", turn_id="a").reply()
    thread.event("entered_review_mode", user_facing_hint="current changes").prompt("Review the changes.")
    thread.event("user_message", message="Review the changes.").reply().prompt("Go.")
    for answers in (["Core"], ["None of the above", "user_note: In utils."]):
        output = json.dumps({"answers": {"where": {"answers": answers}}})
        thread.call("request_user_input", output, arguments=json.dumps(QUESTION))
    command = text("<user_shell_command>\n<command>\nmake\n</command>\n</user_shell_command>")
    thread.line("response_item", type="message", role="user", content=[command])
    prompts = ["Check the locks.", "Review the changes.", "Go.", "In utils."]
    assert read(thread) == (prompts, ["the output of their command `make`"])
