"""Variants, and adding to a finished batch."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, go_to, model, row, set_up, start
from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP, DEAR


@pytest.mark.slow
def test_a_batch_with_a_variant_is_added_to_and_rescored(world, open_page):
    (world.home / "terse.md").write_text("TERSE-RULE")
    tab = open_page()
    tab.locator("#variants summary").click()
    variant = tab.get_by_role("group", name="Variant a")
    variant.get_by_label("Name").fill("terse")
    variant.get_by_label("Instructions").fill("~/terse.md")
    set_up(tab, SIMPLE[:1], [CHEAP])
    button(tab, "See the price").click()
    expect(tab.locator("#summary")).to_contain_text("terse.md")
    first = start(tab)
    expect(tab.locator("#batch-state")).to_have_text("complete")
    expect(tab.locator("#grid thead .tag")).to_have_text(["medium", "medium", "+terse"])

    go_to(tab, "Add or rescore")
    model(tab, DEAR).click()
    expect(tab.locator("#start")).to_contain_text("Start 1 run,")
    tab.get_by_label("Add threads").check()
    row(tab, SIMPLE[1]).click()
    expect(tab.locator("#start")).to_contain_text("Start 4 runs,")
    tab.get_by_label("Add threads").uncheck()
    expect(tab.locator("#start")).to_contain_text("Start 1 run,")
    start(tab)
    expect(tab.get_by_role("link", name="The earlier batch")).to_have_attribute("href", f"#/results/{first}")
    expect(tab.locator("#batch-state")).to_have_text("complete")

    world.model.requests.clear()
    go_to(tab, "Add or rescore")
    tab.get_by_label("Quality loss you would accept").select_option("50%")
    expect(tab.locator("#start")).to_contain_text("Rescore")
    start(tab)
    expect(tab.locator("#batch-state")).to_have_text("complete")
    go_to(tab, "Results")
    expect(tab.locator("#models tbody th")).to_contain_text([CHEAP, f"{CHEAP}@medium+terse", DEAR])
    assert (world.call("compare").recommendation.margin, world.model.requests) == (0.5, [])
