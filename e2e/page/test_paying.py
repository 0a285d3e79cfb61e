"""On the page, paying twice and approving a large cap are deliberate acts."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, go_to, set_up, start
from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP
from thread_replay.errors import Refusal


def test_paying_again_takes_a_deliberate_act_each_time(world, window, open_page):
    tab = open_page()
    set_up(tab, SIMPLE[:1], [CHEAP])
    button(tab, "See the price").click()
    expect(tab.locator("#start")).to_be_enabled()
    second = window.open(tab.url)
    expect(second.locator("#start")).to_be_enabled()
    first = world.finish(start(tab)).batch

    for _ in range(2):
        second.reload()
        expect(second.get_by_role("link", name="Already done")).to_have_attribute("href", f"#/runs/{first}")
        expect(second.locator("#start")).to_have_count(0)
        button(second, "Price it again").click()
        expect(second.locator("#start")).to_be_enabled()

    assert start(second) != first


def test_a_start_that_the_settings_keep_for_a_person_is_approved_here(world, open_page):
    world.configure("approve_above_usd = 1")
    preview = world.preview(cap_usd=2)
    with pytest.raises(Refusal, match="on the page"):
        world.start(preview)

    tab = open_page()
    go_to(tab, "See its price")
    expect(tab.locator("#start")).to_contain_text("capped at $2.00")

    assert start(tab) == world.call("lookup", key=preview.key).batch
