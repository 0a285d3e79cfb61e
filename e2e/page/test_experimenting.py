"""Variants, and adding to a finished batch."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, go_to, model, row, set_up, start
from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP, DEAR
from thread_replay.records.usage import dollars


@pytest.mark.slow
def test_a_batch_with_a_variant_is_added_to_and_rescored(world, open_page):
    (world.home / "terse.md").write_text("TERSE-RULE")
    tab = open_page()
    tab.locator("#variants summary").click()
    variant = tab.get_by_role("group", name="Variant a")
    variant.get_by_label("Name").fill("terse")
    name, instructions = (variant.locator(".field", has_text=label).first for label in ("Name", "Instructions"))
    expect(name.get_by_role("alert")).to_contain_text("has only a name")
    instructions.locator("input").fill("~/missing.md")
    expect(instructions.get_by_role("alert")).to_contain_text("There is no file")
    instructions.locator("input").fill("~/terse.md")
    twin = tab.get_by_role("group", name="Variant b").locator("input")
    for place, text in enumerate(("Terse", "none")):
        twin.nth(place).fill(text)
    expect(tab.get_by_role("alert")).to_contain_text(["Two variants are named"])
    expect(twin.first).to_have_attribute("aria-invalid", "true")
    for place in range(2):
        twin.nth(place).fill("")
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
    go_to(tab, "Results")
    go_to(tab, "Add threads")
    row(tab, SIMPLE[1]).click()
    expect(tab.locator("#start")).to_contain_text("Start 3 runs,")
    tab.go_back()
    go_to(tab, "Rescore")
    tab.get_by_label("Quality loss you would accept").select_option("50%")
    expect(tab.locator("#start")).to_contain_text("Rescore")
    start(tab)
    expect(tab.locator("#batch-state")).to_have_text("complete")
    go_to(tab, "Results")
    expect(tab.locator("#models tbody th")).to_contain_text([CHEAP, f"{CHEAP}@medium+terse", DEAR])
    assert (world.call("compare").recommendation.margin, world.model.requests) == (0.5, [])

    spent = dollars(sum(world.call("status", batch=each.id).spent_usd for each in world.call("batches").batches))
    expect(tab.locator("#in-all")).to_contain_text(f"{spent} spent")
    with tab.expect_download() as download:
        button(tab, "Export summary").click()
    assert download.value.path().read_text().endswith(f"{spent} spent in all.\n")
    go_to(tab, "Batches")
    expect(tab.locator(".kinship")).to_contain_text(["rescore of", f"addition to {first}"])
