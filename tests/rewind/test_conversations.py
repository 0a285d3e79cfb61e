"""Follow-ups, openers and plans, as they become tasks."""

import pytest

from tests.support.project import said
from tests.support.rewinding import around, catalog_of
from thread_replay.agents.transcripts.threads import Turn
from thread_replay.records.overrides import Override
from thread_replay.rewind.prompts.follow_ups import QUOTE_REMOVED, cut_for
from thread_replay.rewind.tasks import rewind

ISSUE = "https://github.com/dev/tally/issues/7"
FIXED = "return fixed_value(1)"


def tasks(project, thread, follow_ups, split_after=(), **override):
    name = thread.save()
    found = catalog_of(project.scratch).thread(name)
    chunks = rewind(found, around(project.scratch), Override(**override), split_after, follow_ups=follow_ups)
    return [each.task for each in chunks]


def texts(task):
    return [prompt.text for prompt in task.prompts]


def three_turns(project, third):
    thread = project.claude().prompt("Fix step 1.").edit("core.py", "return 1", FIXED).reply("Fixed.")
    thread.prompt(f"Why `{FIXED}`? Add a note.").create("note.md", "A note\n").reply("Next:\n1. a\n2. b\n3. c")
    return thread.prompt(third).create("late.md", "Late\n").reply("All done.")


def test_first_has_the_opening_turns_own_reference_and_cost(project):
    thread = three_turns(project, "yes, do 2 and 3")
    [whole], [first] = tasks(project, thread, "verbatim"), tasks(project, thread, "first")

    assert (first.id, first.title, texts(first)) == (whole.id, whole.title, ["Fix step 1."])
    assert (first.reference.files, first.reference.reply) == (["core.py"], "Fixed.")
    assert first.reference.cost_usd == pytest.approx(whole.reference.cost_usd / 3)
    assert [check.rank for check in first.ranked_caveats] == ["minor"]
    assert said(whole, "follow_ups_depend", "3").rank == "verdict"


def test_adapted_ends_before_a_pick_from_the_old_reply_and_keeps_each_earlier_reference(project):
    thread = three_turns(project, "yes, do 2 and 3")
    [task] = tasks(project, thread, "adapted")

    assert texts(task) == ["Fix step 1.", f"Why `{QUOTE_REMOVED}`? Add a note."]
    assert task.prompts[1].typed == f"Why `{FIXED}`? Add a note."
    assert task.reference.files == ["core.py", "note.md"]
    said(task, "ends_early", "3")
    assert task.up_to(1).reference == tasks(project, thread, "first")[0].reference
    [reworded] = tasks(project, thread, "adapted", prompts=["Fix step 1.", "Add a note.", "Add late.md."])
    assert len(reworded.prompts) == 3


def test_a_chunk_starts_from_all_of_the_turns_before_it(project):
    one, two = tasks(project, three_turns(project, "Add late.md."), "first", [2])
    assert (one.reference.files, two.reference.files) == (["core.py"], ["late.md"])
    assert project.before(two, "note.md") == "A note\n"


@pytest.mark.parametrize(
    ("follow_up", "kept"),
    [
        *((text, 1) for text in ("2", "1 and 2", "B", "do 2 and 3", "ok, let's go with option B", "the second one")),
        *((text, 2) for text in ("yes", "no, not that file", "fix 3 failing tests", "1. Add a test", "A test too")),
    ],
)
def test_which_follow_ups_cannot_be_recovered(follow_up, kept):
    turns = [Turn("Look.", None, reply="1. Cache it\n2. Drop it"), Turn(follow_up, None)]
    assert cut_for(turns, "adapted").turns == kept


def test_the_persons_own_list_can_be_picked_from():
    turns = [Turn("Later:\n1. cache\n2. log", None, reply="Noted."), Turn("do 2", None)]
    assert cut_for(turns, "adapted").turns == 2


def test_an_opening_that_was_broken_into_is_kept_out(project):
    thread = project.claude().prompt("Fix all.").edit("core.py", "return 1", FIXED).prompt("Also the docs.").reply()
    assert said(tasks(project, thread, "first")[0], "unfinished").rank == "unfit"
    [adapted] = tasks(project, thread, "adapted")
    assert adapted.fit_for_verdict
    assert adapted.up_to(1).reference.basis == "unknown"


@pytest.mark.parametrize(
    "opener", [f"Fix {ISSUE}", "please fix issue #7", "continue", "OK, keep going!", "/deploy", "Do ~/plans/a.md"]
)
def test_an_opener_that_is_out_of_reach_is_kept_out_until_it_is_reworded(project, opener):
    thread = project.codex().prompt(opener).patch("core.py", "return 1", FIXED).reply()
    task = project.task(thread)
    assert (said(task, "opener_out_of_reach").rank, task.fit_for_verdict) == ("unfit", False)
    assert project.task(thread, prompts=["Fix step 1."]).fit_for_verdict


@pytest.mark.parametrize(
    "opener", ["Continue the list in docs/guide.md.", "Link to https://example.org in the guide, at its top."]
)
def test_an_opener_that_stands_by_itself_is_left_alone(project, opener):
    task = project.task(project.claude().prompt(opener).edit("core.py", "return 1", FIXED).reply())
    assert (texts(task), task.caveats) == ([opener], [])


OPENINGS = {
    "gh": lambda t, text: t.prompt(f"Fix {ISSUE}").bash("gh issue view 7", lambda _: text),
    "web": lambda t, text: t.prompt(f"Fix {ISSUE}").tool("WebFetch", {"url": ISSUE}, output=text),
    "mcp": lambda t, text: t.prompt("Debug ENT-7").tool("mcp__linear__get_issue", {"id": "ENT-7"}, output=text),
    "file": lambda t, text: t.prompt("Do ~/plans/a.md").bash("cat /home/dev/plans/a.md", lambda _: text),
    "summary": lambda t, text: t.prompt(text, isCompactSummary=True).prompt("continue"),
    "command": lambda t, text: (
        t.prompt("<command-name>/triage</command-name>")
        .prompt("Fix the newest of our issues.", isMeta=True)
        .bash("gh issue list", lambda _: text)
    ),
    "expansion": lambda t, text: t.prompt("<command-name>/fix</command-name>").prompt(text, isMeta=True),
}


@pytest.mark.parametrize("route", OPENINGS)
@pytest.mark.parametrize("holds_the_answer", [False, True])
def test_what_the_transcript_recorded_is_supplied_unless_it_holds_the_answer(project, route, holds_the_answer):
    thread = OPENINGS[route](project.claude(), "Step 1 is wrong." + f" Use {FIXED}" * holds_the_answer)
    task = project.task(thread.edit("core.py", "return 1", FIXED).bash("gh pr view", lambda _: "LATER").reply())

    assert task.is_kept_out == holds_the_answer
    assert "LATER" not in task.prompts[0].text
    if route != "expansion":
        assert ("Step 1 is wrong." in task.prompts[0].text) != holds_the_answer


def test_a_plan_is_said_to_be_the_old_models_and_only_its_execution_is_charged(project):
    plan = "Implement the following plan:\n\n# Fix step 1"
    pointer = "\n\nIf you need specific details from before exiting plan mode, read the full transcript at: /x.jsonl"
    thread = project.claude().reply("Planning.", {"input_tokens": 90_000}).prompt(plan + pointer)
    task = project.task(thread.edit("core.py", "return 1", FIXED).reply())

    assert texts(task) == [plan]
    said(task, "given_the_plan")
    assert task.reference.tokens[thread.MODEL].input == 200


def test_planning_and_its_execution_stay_together(project):
    thread = project.codex().prompt("Fix step 1.").reply("<proposed_plan>Fix it</proposed_plan>")
    assert said(project.task(thread), "only_planned").rank == "unfit"

    thread.prompt("PLEASE IMPLEMENT THIS PLAN:\nFix it").patch("core.py", "return 1", FIXED).reply()
    [first], [adapted] = tasks(project, thread, "first"), tasks(project, thread, "adapted")
    assert (texts(first), first.reference.files) == (["Fix step 1."], ["core.py"])
    assert first.reference.tokens[thread.MODEL].input == 200
    assert texts(adapted) == ["Fix step 1.", "Implement the plan."]
    said(project.task(thread), "later_plan")


def test_a_later_turn_confirms_the_start_of_an_opening_that_showed_no_file(project):
    thread = project.claude().prompt("Hello.").reply().prompt("And now?").reply()
    project.forget()
    said(tasks(project, thread, "first")[0], "start_guessed")
    thread.prompt("Fix step 1.").edit("core.py", "return 1", FIXED).reply()
    assert tasks(project, thread, "first")[0].baseline.basis == "verified"
