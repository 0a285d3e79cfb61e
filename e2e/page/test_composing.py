"""The composer, and the form for review profiles."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import answer, button, go_to, model, notice, start, turn_judging_off
from tests.support.world import CHEAP, DEAR, Gate
from thread_replay.demo.responses import Reply, say, shell
from thread_replay.workspace.git import Git

START, LOOKUP = "**/page/do/start", "**/page/do/lookup"


@pytest.fixture
def tab(world, open_page):
    tab = open_page()
    go_to(tab, "New prompt")
    tab.get_by_label("Repository").fill(str(world.repo))
    tab.get_by_text("Judging").click()
    turn_judging_off(tab)
    model(tab, CHEAP).click()
    return tab


def prompt(tab):
    return tab.get_by_role("textbox", name="Prompt")


def send(tab, text):
    prompt(tab).fill(text)
    tab.locator("#start").click()


def hold(tab, pattern):
    """The tab's requests wait in the list that is returned, as on a slow machine."""
    held = []
    tab.route(pattern, lambda route: held.append(route))
    return held


def batches(world):
    return world.call("batches").batches


def test_a_second_batch_is_sent_while_the_first_is_starting(world, tab):
    Git(world.repo)("branch", "older", "main~2")
    tab.reload()
    chosen = tab.locator("[data-chosen]")
    model(tab, DEAR).click()
    expect(chosen).to_have_text(f"{DEAR}@low from mock (127.0.0.1)")
    model(tab, CHEAP).click(modifiers=["Shift"])
    expect(chosen).to_have_text(f"{DEAR}@low from mock (127.0.0.1) {CHEAP}@medium from mock (127.0.0.1)")
    model(tab, DEAR).press("Shift+Enter")
    expect(chosen).to_have_text(f"{CHEAP}@medium from mock (127.0.0.1)")
    model(tab, DEAR).press("Shift+Space")
    tab.get_by_label("Base branch").select_option("older")
    prompt(tab).fill("The first.")
    expect(tab.locator("#price")).to_contain_text("Start 2 runs, capped at $")
    assert world.model.requests == []

    held = hold(tab, START)
    tab.locator("#start").dblclick()
    expect(prompt(tab)).to_be_empty()
    model(tab, CHEAP).click()
    send(tab, "The second.")
    expect(notice(tab, "Starting")).to_have_count(2)
    tab.unroute(START)

    expect(notice(tab, "Started")).to_have_count(2)
    assert len(held) == 2
    assert sorted(world.finish(each.id).counts["done"] for each in batches(world)) == [1, 2]
    assert {request.prompt for request in world.model.requests} == {"The first.", "The second."}
    button(notice(tab, "The second."), "Watch").click()
    tab.locator(".grid a").click()
    button(tab, "Keep on a branch").click()
    branch = notice(tab, "Kept on").locator("strong").inner_text().split()[-1]
    assert Git(world.repo)("rev-parse", f"{branch}~") == Git(world.repo)("rev-parse", "older")


def test_a_late_failure_offers_its_draft_and_overwrites_no_newer_one(world, tab):
    held = hold(tab, START)
    send(tab, "The older draft.")
    prompt(tab).fill("The newer draft.")
    go_to(tab, "Batches")
    expect(tab.get_by_text("No batch has been started")).to_be_visible()
    world.configure(f'[prices."{CHEAP}"]\ninput = 1\noutput = 7\n')
    held.pop().continue_()

    expect(notice(tab, "Did not start")).to_contain_text("The older draft.")
    go_to(tab, "New prompt")
    tab.reload()
    expect(prompt(tab)).to_have_value("The newer draft.")
    button(notice(tab, "The older draft."), "Restore draft").click()
    expect(prompt(tab)).to_have_value("The older draft.")
    button(notice(tab, "The newer draft."), "Restore draft").click()
    expect(prompt(tab)).to_have_value("The newer draft.")
    assert batches(world) == []


def test_a_lost_reply_is_looked_up_and_an_unknown_outcome_needs_confirming(world, tab):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    world.model.script = Gate(world.model.script)
    tab.route(START, lose_the_reply)
    send(tab, "The first.")
    expect(notice(tab, "The first.")).to_contain_text("Started")

    tab.route(LOOKUP, lambda route: route.abort())
    send(tab, "The second.")
    expect(notice(tab, "The second.")).to_contain_text("It may have started")
    tab.unroute(START)
    send(tab, "The third.")
    answer(tab, "Cancel")
    expect(prompt(tab)).to_have_value("The third.")
    assert len(batches(world)) == 2
    tab.locator("#start").click()
    answer(tab, "Start anyway")
    expect(notice(tab, "The third.")).to_contain_text("Started")

    tab.unroute(LOOKUP)
    button(notice(tab, "The second."), "Check again").click()
    expect(notice(tab, "The second.")).to_contain_text("Started")
    assert len(batches(world)) == 3


def reviewer(request):
    """Reads the change. Only the new profile finds a fault, in the first file that the change touches."""
    diff = Path(re.search(r"review: (\S+)", request.prompt)[1])
    if request.index == 0:
        return Reply([shell(f"cat {diff}")])
    path = re.search(r"^\+\+\+ b/(.+)", diff.read_text(), re.MULTILINE)[1]
    fault = {"path": path, "start_line": 1, "end_line": 1, "severity": "high", "claim": "It can overflow."}
    found = [fault] if "Find new faults." in request.prompt else []
    return Reply([say(json.dumps({"findings": found, "none": not found}))])


def test_review_profiles_are_previewed_started_and_compared(world, open_page):
    world.model.script = reviewer
    for name in ("old", "new"):
        lens = f'[[lens]]\nname = "{name}-eyes"\nmodel = "{CHEAP}"\ninstructions = "Find {name} faults."\n'
        (world.home / f"{name}.toml").write_text(lens)
    tab = open_page()
    go_to(tab, "Review profiles")
    tab.get_by_label("Repository").fill(str(world.repo))
    tab.get_by_label("Pull requests or ranges").fill("main~1..main")
    tab.get_by_label("Old profile").fill("old.toml")
    tab.get_by_label("New profile").fill("missing.toml")
    expect(tab.get_by_role("alert")).to_contain_text("missing.toml")
    tab.get_by_label("New profile").fill("new.toml")
    expect(tab.locator("#start")).to_contain_text("Start 2 runs")

    start(tab)

    expect(tab.locator(".run")).to_contain_text(["old-eyes", "new-eyes"])
    go_to(tab, "Read the results")
    expect(tab.locator("#changes [data-label='New only']")).to_have_text("1")
    tab.locator("#changes a").click()
    expect(tab.locator(".patch .note")).to_contain_text("New only. It can overflow.")
