"""Edits, reloads, second tabs and changes of mind, on the way to a start."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, check_accessibility, go_to, model, notice, row, set_up, start
from tests.support.corpus import SIMPLE, THREADS
from tests.support.many_threads import add_threads
from tests.support.transcripts import Claude
from tests.support.world import CHEAP, DEAR
from thread_replay.workspace.git.commands import Git

SEVEN_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def offer_seven_efforts(world, name):
    catalog = json.loads(world.codex("debug", "models", "--bundled").stdout)
    (offered,) = (each for each in catalog["models"] if each["slug"] == name)
    offered["supported_reasoning_levels"] = [{"effort": effort, "description": effort} for effort in SEVEN_EFFORTS]
    (world.home / "models.json").write_text(json.dumps(catalog))
    world.configure_codex(top=f'model_catalog_json = "{world.home}/models.json"')


@pytest.mark.slow
def test_the_draft_follows_the_thread_and_the_selection(world, window, open_page):
    thread = Claude(world.scratch).prompt("Add a.").status(Git(world.repo).commit("HEAD")).create("a", "a\n").reply()
    thread.prompt("Add b.").create("b", "b\n").reply().save()
    (doomed,) = add_threads(world, ["Its transcript will go."])
    offer_seven_efforts(world, DEAR)
    tab = open_page()
    for _ in range(2):
        row(tab, thread.id).locator(".name").click()
    expect(row(tab, thread.id)).to_contain_text("Add b.")
    expect(row(tab, thread.id).get_by_role("checkbox").first).to_be_checked()
    check_accessibility(tab)
    set_up(tab, [], [CHEAP])

    card, first = tab.locator(f"#thread-{thread.id}"), tab.get_by_label("Prompt 1")
    first.fill("")
    expect(card.get_by_role("alert")).to_contain_text("A prompt cannot be empty.")
    first.fill("Something else.")
    expect(card).to_contain_text("overridden")
    check_accessibility(tab)
    first.fill("Add a.")
    expect(card).not_to_contain_text("overridden")

    other = window.open(tab.url)
    expect(other.get_by_label("Prompt 2")).to_be_visible()
    first.fill("One, edited.")
    other.get_by_label("Prompt 2").fill("Two, edited.")
    expect(tab.get_by_label("Prompt 2")).to_have_value("Two, edited.")
    other.close()
    thread.prompt("Add c.").create("c", "c\n").reply().save()
    tab.reload()
    expect(tab.get_by_label("Prompt 3")).to_have_value("Add c.")

    tab.get_by_label("In chunks").check()
    tab.get_by_label("Split after turn 1").check()
    go_to(tab, "Pick")
    row(tab, doomed).click()
    expect(notice(tab, "Your split is set aside")).to_be_visible()
    button(tab, "Set up").click()
    expect(card).to_contain_text("Your split is set aside")
    card.get_by_label("Prompt 3").fill(" ")
    button(tab, "See the price").click()
    go_to(tab, "Prompts")
    expect(card.get_by_label("Prompt 3")).to_be_focused()
    button(card, "Restore it").click()
    button(tab, "See the price").click()
    expect(tab.locator("#start")).to_contain_text("Start 2 runs,")
    next(world.scratch.claude_home.rglob(f"{doomed}.jsonl")).unlink()
    tab.locator("#start").click()
    expect(notice(tab, "Did not start")).to_contain_text("of “Its transcript will go.”")
    expect(tab.locator("#caveats")).to_contain_text("is left out")
    expect(tab.locator("#start")).to_contain_text("Start 1 run,")
    go_to(tab, "Set up")
    button(tab.locator(f"#setup-{doomed}"), "Remove from the batch").click()
    expect(notice(tab, "Your split applies again")).to_be_visible()
    expect(tab.locator("#chunks > li")).to_have_count(2)
    button(tab, "See the price").click()
    tab.get_by_label("Cap, in dollars").fill("1,50")
    expect(tab.locator("#start")).to_contain_text("Start 2 runs, capped at $1.50")
    expect(tab.locator("#choices")).to_contain_text("No review No tests 1 thread edited. Split after turn 1")
    check_accessibility(tab)
    world.finish(start(tab))
    sent = "\n".join(request.prompt for request in world.model.requests)
    assert all(prompt in sent for prompt in ("One, edited.", "Two, edited.", "Add c."))

    go_to(tab, "Replay")
    row(tab, thread.id).click()
    button(tab, "Set up").click()
    expect(first).to_have_value("Add a.")
    expect(tab.get_by_label("Blind reviewer")).to_have_value("")
    tab.get_by_label("Setup command").fill("true")
    go_to(tab, "Pick")
    expect(row(tab, thread.id).get_by_text("edited")).to_be_visible()
    button(tab, "Clear").click()
    expect(row(tab, thread.id).get_by_text("edited")).to_be_hidden()

    seven = tab.locator(".model", has=model(tab, DEAR))
    expect(seven.locator("label")).to_have_text(SEVEN_EFFORTS)
    for chosen in (seven, tab.locator(".model").last):
        chosen.get_by_role("button").click()
        expect(chosen.locator("label").last).to_be_in_viewport(ratio=0.95)

    tab.set_viewport_size({"width": 480, "height": 720})
    window.context.new_cdp_session(tab).send("Page.setFontSizes", {"fontSizes": {"standard": 32}})
    expect(row(tab, thread.id).locator(".name")).to_have_css("font-size", "28.8px")
    assert row(tab, thread.id).locator(".name").bounding_box()["width"] > 200
    expect(model(tab, CHEAP)).to_have_attribute("aria-pressed", "true")
    assert tab.evaluate("[...document.querySelectorAll('html, .efforts')].every(e => e.scrollWidth <= e.clientWidth)")


def test_blocked_threads_are_counted_by_cause_and_a_mended_path_is_remembered(world, open_page):
    moved = world.repo.rename(world.home / "moved")
    (world.home / "work/tally/.git").mkdir(parents=True)
    add_threads(world, ["Elsewhere."], cwd=world.home / "work/tally")
    tab = open_page()
    expect(tab.get_by_label("Repository").locator("option")).to_contain_text(["home/tally (", "work/tally (1)"])
    set_up(tab, SIMPLE[:2], [CHEAP])
    button(tab, "See the price").click()
    expect(tab.locator("#price .causes > li")).to_contain_text([re.compile(r"^\s*2 threads: ")])
    titles = [world.call("inspect", thread=thread).title for thread in SIMPLE[:2]]
    expect(tab.locator("#price details li")).to_contain_text(titles)
    check_accessibility(tab)

    go_to(tab.locator("#price"), "Set up")
    card = tab.locator(f"#thread-{SIMPLE[1]}")
    card.get_by_role("link", name="Repository").click()
    expect(card.get_by_label("Repository")).to_be_focused()
    button(card, f"Use {moved} for every thread").click()
    button(tab, "See the price").click()
    expect(tab.locator("#start")).to_contain_text("Start 2 runs,")
    assert world.finish(start(tab)).counts["done"] == 2

    go_to(tab, "Replay")
    tab.get_by_label("Threads in the sample").fill("3")
    button(tab, "Draw a sample").click()
    expect(tab.locator(".threads tbody .badge")).to_have_text(["fit"] * 3)
    expect(tab.locator("#sampling")).not_to_contain_text("%")


def test_what_the_person_chose_is_never_dropped_for_good(world, window, open_page):
    mine, other = THREADS["claude-three-commits"]["id"], SIMPLE[0]
    tab = open_page()
    tally = tab.locator(".tally [data-noun=thread]")
    set_up(tab, [mine, other], [CHEAP])
    card = tab.locator(f"#thread-{mine}")
    card.evaluate("card => card.open = true")
    card.get_by_label("Prompt 1").fill("Mine, edited.")

    def undo(left):
        expect(tally).to_have_text(left)
        button(tab.locator("#tray"), "Undo").click()
        expect(tally).to_have_text("2 threads")

    button(card, "Replay only this thread").click()
    undo("1 thread")
    expect(tab.locator("details.thread")).to_have_count(2)
    go_to(tab, "Pick")
    button(tab, "Clear").click()
    undo("0 threads")
    tab.get_by_label("Threads in the sample").fill("1")
    button(tab, "Draw a sample").click()
    undo("1 thread")

    row(tab, mine).get_by_role("checkbox").uncheck()
    button(tab, "Set up").click()
    tab.get_by_label("Prompt 1").fill("The other, edited.")
    button(tab, "See the price").click()
    start(tab)
    go_to(tab, "Replay")
    expect(row(tab, other).get_by_text("edited")).to_be_hidden()
    set_up(tab, [mine], [])
    expect(tab.get_by_label("Prompt 1")).to_have_value("Mine, edited.")
