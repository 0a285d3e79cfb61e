"""The composer, and the form for review profiles."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support import messages
from tests.support.agents import HAIKU, claude_env
from tests.support.ballots import asks_for_ballot, ballot
from tests.support.browser import answer, button, check_accessibility, go_to, model, notice, start, turn_judging_off
from tests.support.forge import Forge, on_github
from tests.support.programs import require
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.demo.responses import Reply, say, shell
from thread_replay.workspace.git.commands import Git

START, LOOKUP = "**/page/do/start", "**/page/do/lookup"


@pytest.fixture
def tab(world, open_page):
    return composer(world, open_page)


def composer(world, open_page):
    tab = open_page()
    go_to(tab, "New prompt")
    tab.get_by_label("Repository").first.fill(str(world.repo))
    tab.get_by_text("Judging").click()
    turn_judging_off(tab)
    model(tab, CHEAP).click()
    return tab


@pytest.fixture
def tab_with_claude(world, open_page):
    with messages.ScriptedMessages(script=None) as anthropic:
        world.env |= claude_env(anthropic)
        yield composer(world, open_page), anthropic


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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_claude_model_runs_and_the_winner_is_offered_first(world, tab_with_claude):
    tab, anthropic = tab_with_claude
    code = 'next_token = "LPAREN"; token = sha256_digest'
    steps = [messages.shell(f"echo '{code}' > made.py"), messages.say("The token is base64-encoded.")]
    anthropic.script = lambda request: messages.Reply([steps[request.index]])
    works = world.model.script

    def script(request):
        if not asks_for_ballot(request):
            return works(request)
        return Reply([say(ballot("A" if request.prompt.find("LPAREN") < request.prompt.find("+made") else "B"))])

    gate = world.model.script = Gate(script, asks_for_ballot)
    model(tab, f"claude:{HAIKU}").click(modifiers=["Shift"])
    tab.get_by_label("Blind reviewer").select_option(DEAR)
    send(tab, "Make a file.")
    button(notice(tab, "Started"), "Watch").click()
    expect(tab.locator(".run .badge")).to_have_text(["done", "done"])
    until(lambda: gate.waiting)
    world.call("stop")
    gate.open()

    go_to(tab, "Retry")
    expect(tab.locator("#start")).to_contain_text(re.compile(r"Start \d+ reviews?, capped"))
    world.finish(start(tab))
    expect(tab.locator("#this-part")).to_contain_text(re.compile(r"This retry: (\d+) of \1 reviews? done"))
    go_to(tab, "Results")
    tab.locator("a[data-task]").click()
    expect(tab.locator("#keep .what")).to_contain_text([re.compile(f"1. claude:{HAIKU}.* win", re.S), f"2. {CHEAP}"])
    for text in (code, "The token is base64-encoded."):
        expect(tab.locator(".result").first).to_contain_text(text)
    check_accessibility(tab)


def reviewer(request):
    """Reads the change. One finding starts above its hunk, and one is on the file that was deleted."""
    if request.index == 0:
        return Reply([shell("cat " + re.search(r"review: (\S+)", request.prompt)[1])])
    found = [
        {"path": path, "start_line": first, "end_line": last, "severity": "high", "claim": f"A fault in {path}."}
        for path, first, last in (("long.py", 20, 31), ("shop.py", 4, 5))
    ]
    return Reply([say(json.dumps({"findings": found, "none": False}))])


def test_a_pull_request_from_gh_is_reviewed_under_two_profiles(world, open_page):
    world.model.script, forge = reviewer, Forge(world.home)
    lines = "".join(f"line_{number} = 1\n" for number in range(1, 41))
    forge.commit("Add a long file", {"long.py": lines})
    forge.push()
    head = forge.propose(7, {"shop.py": None, "long.py": lines.replace("31 = 1", "31 = 2")})
    for name, paths in (("old", "*.go"), ("new", "*.py")):
        lens = f'name = "{name}-eyes"\nmodel = "{CHEAP}"\ninstructions = "Find faults."\npaths = ["{paths}"]\n'
        (world.home / f"{name}.toml").write_text(f"[[lens]]\n{lens}")
    world.env |= {"PATH": f"{world.env['PATH']}:{require('gh').parent}", "SHOP_KEY": "open"}
    with on_github(forge, world.home, world.env) as pulls:
        told = {"title": "Told by gh", "body": "", "baseRefName": "main", "headRefOid": head, "mergeCommit": None}
        pulls[7] = {"number": 7, "commits": {"nodes": []}, **told}
        tab = open_page()
        go_to(tab, "Review profiles")
        tab.get_by_label("Repository").fill(str(forge.clone))
        tab.get_by_label("Pull requests or ranges").fill("7")
        tab.get_by_label("Old profile").fill("old.toml")
        tab.get_by_label("New profile").fill("missing.toml")
        expect(tab.get_by_role("alert")).to_contain_text("missing.toml")
        tab.get_by_label("New profile").fill("new.toml")
        expect(tab.locator("#start")).to_contain_text("Start 1 run")
        start(tab)

    expect(tab.locator(".run")).to_contain_text(["new-eyes"])
    go_to(tab, "Read the results")
    expect(tab.locator("#changes [data-label=Old]")).to_have_text("Not reviewed")
    expect(tab.locator(".facts.large").first).to_have_text("FindingsNot reviewed")
    expect(tab.locator("dt:text('Only here') + dd")).to_have_text("–")
    old, new = world.call("compare").profiles
    assert (old.complete, old.changes, old.not_reviewed, new.complete, new.only) == (0, 0, 1, 1, 0)
    go_to(tab, "#7 Told by gh")
    expect(tab.locator("tr:has(+ .notes)")).to_contain_text(["line_28 = 1", "def total"])
    expect(tab.locator(".findings tbody th")).to_have_text(["Not compared"] * 2)
    go_to(tab, "shop.py:4-5")
    expect(tab.locator(".note", has_text="A fault in shop.py.")).to_be_focused()
    check_accessibility(tab)
