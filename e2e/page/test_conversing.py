"""Choosing how follow-ups are treated, and reading what was sent."""

from playwright.sync_api import expect

from tests.support.browser import button, set_up, start
from tests.support.transcripts import Claude, Clock
from tests.support.world import CHEAP
from thread_replay.demo.responses import Reply, say


def test_the_page_proposes_a_mode_with_its_price_and_shows_what_was_sent(world, open_page):
    clock = Clock()
    clock.seconds = 1_800_000_000
    thread = Claude(world.scratch, clock=clock).prompt("Where should the notes go?").reply("In docs?")
    thread.prompt("No, not there.").create("notes.md", "Notes\n").reply()
    reworded = '{"action": "send", "message": "Put them at the <top>.", "purpose": "correction"}'
    world.model.script = lambda request: Reply([say(reworded if "BEGIN person" in request.prompt else "Done.")])
    name = thread.save()
    tab = open_page()

    set_up(tab, [name], [CHEAP])
    button(tab, "See the price").click()
    adapted = tab.locator("#follow-ups label", has_text="Adapted")
    expect(adapted).to_contain_text("proposed")
    expect(adapted).to_contain_text("about $")
    adapted.click()
    expect(tab.locator("#price")).to_contain_text("Simulated user")
    start(tab)
    expect(tab.locator("#batch-state")).not_to_have_text("running")
    tab.locator(".grid a").first.click()
    expect(tab.locator(".sent tr", has_text="No, not there.")).to_contain_text("Put them at the <top>.")
