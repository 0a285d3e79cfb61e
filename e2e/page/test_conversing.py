"""Threads of several turns: how follow-ups are treated, and one turn alone."""

from playwright.sync_api import expect

from tests.support.browser import button, check_accessibility, row, set_up, start
from tests.support.corpus import SIMPLE, THREADS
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


def test_one_turn_is_picked_and_its_result_shows_what_led_to_it(world, open_page):
    thread = THREADS["claude-three-commits"]["id"]
    prompts = world.call("inspect", thread=thread).prompts
    tab = open_page()
    row(tab, thread).get_by_text("Turns").click()
    tab.get_by_label("Turn 3 alone").check()
    row(tab, SIMPLE[0]).click()
    expect(tab.locator("#mixed")).to_be_visible()
    row(tab, SIMPLE[0]).get_by_role("checkbox").uncheck()
    expect(tab.locator(".tally")).to_contain_text("1 turn on")
    set_up(tab, [], [CHEAP])
    expect(tab.get_by_label("Prompt 1")).to_have_value(prompts[2])
    tab.get_by_label("Prompt 1").fill("The third, edited.")
    button(tab, "See the price").click()

    assert [run.task for run in world.finish(start(tab)).runs] == [f"{thread}:3"]
    tab.locator(".grid a").click()
    expect(tab.locator(".conversation dd:not(.muted)")).to_contain_text([*prompts[:2], "The third, edited."])
    check_accessibility(tab)
