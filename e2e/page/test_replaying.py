"""From picking threads to a started batch."""

import shutil
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import batch_on_show, button, go_to, model, notice, row, set_up, start
from tests.support.corpus import SIMPLE, THREADS
from tests.support.many_threads import add_threads
from tests.support.plugin import PLUGIN, ROOT, install_plugin
from tests.support.user_codex import UserCodex
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.workspace.git.commands import Git

THREE_TURNS = THREADS["claude-three-commits"]


def ask_for_the_page():
    return (yield "setup_replay_open", {})["url"]


@pytest.mark.slow
def test_codex_opens_the_page_for_one_thread_then_chunks_then_several(world, window):
    installed = install_plugin(world)
    with UserCodex(world) as codex:
        tab = window.open(codex.converse(ask_for_the_page()))
        assert codex.server()["pluginId"] == PLUGIN
    assert codex.approvals == []
    world.model.requests.clear()
    script = "src/thread_replay/page/static/page/main.js"
    served = tab.request.get(tab.url.partition("#")[0] + "static/page/main.js").body()
    assert served == (installed / script).read_bytes() == (ROOT / script).read_bytes()

    go_to(tab, "Pick by hand")
    set_up(tab, SIMPLE[:1], [CHEAP])
    tab.get_by_label("Prompt 1").fill("An edited prompt.")
    tab.get_by_label("Setup command").fill(f"touch {world.home}/set-up")
    button(tab, "See the price").click()
    expect(tab.locator("dt:text('outside the sandbox') + dd")).to_contain_text("touch")
    start(tab)
    expect(tab.locator("#batch-state")).to_have_text("complete")
    assert {request.prompt for request in world.model.requests} == {"An edited prompt."}
    assert (world.home / "set-up").exists()

    tab.locator(".grid a").click()
    tab.get_by_label("Branch name").fill("main")
    button(tab, "Keep on a branch").click()
    expect(notice(tab, "Refused")).to_contain_text("main")
    tab.get_by_label("Branch name").fill("winner")
    tab.get_by_label("Branch name").press("Enter")
    expect(notice(tab, "Kept on winner")).to_be_visible()
    assert Git(world.repo)("show", "winner:made.txt") == "made"
    tab.reload()
    expect(tab.locator("#keep .kept")).to_have_text("kept on winner")
    tab.get_by_label("Branch name").fill("winner/again")
    button(tab, "Keep on a branch").click()
    expect(notice(tab, "Refused")).to_contain_text("Choose another name, such as winner-again.")
    tab.get_by_label("New folder").fill(f"{world.repo}/trial")
    button(tab, "Recreate in a folder").click()
    expect(notice(tab, "Refused")).to_contain_text("inside your checkout")
    assert not (world.repo / "trial").exists()
    tab.get_by_label("New folder").fill("~/trial")
    button(tab, "Recreate in a folder").click()
    expect(notice(tab, "Recreated in")).to_contain_text(str(world.home / "trial"))
    assert (world.home / "trial/made.txt").read_text() == "made\n"

    go_to(tab, "Replay")
    set_up(tab, [THREE_TURNS["id"]], [CHEAP])
    tab.get_by_label("In chunks").check()
    expect(tab.locator("#no-divider")).to_be_visible()
    button(tab, "See the price").click()
    expect(tab.locator("#start")).to_be_disabled()
    go_to(tab, "In chunks")
    tab.get_by_label("Split after turn 2").check()
    tab.get_by_label("Prompt 3").fill("The last turn, edited.")
    tab.reload()
    expect(tab.get_by_label("Split after turn 2")).to_be_checked()
    expect(tab.get_by_label("Prompt 3")).to_have_value("The last turn, edited.")
    expect(tab.locator("#chunks > li")).to_contain_text(["2 turns", "1 turn"])
    button(tab, "See the price").click()
    assert len(world.finish(start(tab)).runs) == 2
    expect(tab.locator(".run .badge")).to_have_text(["done"] * 2)
    assert any(request.prompt.endswith("The last turn, edited.") for request in world.model.requests)

    go_to(tab, "Replay")
    set_up(tab, SIMPLE[1:3], [CHEAP, DEAR])
    tab.get_by_label("Quality loss you would accept").select_option("5%")
    button(tab, "See the price").click()
    start(tab)
    expect(tab.locator(".run .badge")).to_have_text(["done"] * 4)
    go_to(tab, "Read the results")
    expect(tab.locator("#models tbody tr")).to_contain_text([CHEAP, DEAR])
    assert world.call("compare").recommendation.margin == 0.05


@pytest.mark.slow
def test_thirty_threads_run_on_two_models_within_eight_clicks(world, window, open_page):
    threads = add_threads(world, [f"Chore {number}." for number in range(32)])
    gate = world.model.script = Gate(world.model.script)
    window.context.add_init_script("window.clicks = 0; addEventListener('pointerdown', () => clicks++, true)")
    tab = open_page()

    row(tab, threads[0]).click()
    row(tab, threads[29]).click(modifiers=["Shift"])
    model(tab, CHEAP).click()
    model(tab, DEAR).click()
    button(tab, "Set up").click()
    button(tab, "See the price").click()
    status = world.call("status", batch=start(tab))

    until(lambda: gate.waiting, "a run to reach the model")
    assert tab.evaluate("clicks") == 7
    assert {(run.task, run.model) for run in status.runs} == {(t, m) for t in threads[:30] for m in (CHEAP, DEAR)}
    expect(tab.locator(".run")).to_have_count(60)

    last = tab.locator(".grid a").last
    last.click()
    expect(tab.locator("#pager")).to_contain_text("30 of 30")
    tab.go_back()
    expect(last).to_be_in_viewport()


def test_the_picker_filters_and_set_up_opens_only_what_needs_attention(world, open_page):
    (moved,) = add_threads(world, ["Tidy the attic."], cwd=world.home / "attic", age=timedelta(days=40))
    add_threads(world, [f"Chore {number}." for number in range(60)], age=timedelta(days=10))
    tab = open_page()
    rows = tab.locator(".threads tbody tr")
    expect(rows).to_have_count(50)
    expect(rows.first.locator(".badge")).to_be_visible()
    assert rows.last.locator(".badge").count() == 0, "readiness is worked out only for rows on screen"
    button(tab, "Show more").click()
    expect(row(tab, moved)).to_be_attached()

    (wordy,) = add_threads(world, [" ".join(map(str, range(3000))) + " zebra"])
    tab.get_by_label("Search").fill("zebra")
    expect(rows).to_have_count(1)
    expect(rows).to_have_id(f"row-{wordy}")
    tab.get_by_label("Search").fill(world.home.name)
    expect(tab.get_by_text("No thread matches")).to_be_visible()
    tab.get_by_label("Search").fill("chore")
    expect(rows).to_have_count(60)
    tab.get_by_label("Source").select_option("Codex")
    button(tab, "Clear the filters").click()
    tab.get_by_label("Date").select_option("Past 30 days")
    tab.get_by_label("Repository").select_option("attic (1)")
    expect(tab.get_by_text("No thread matches")).to_be_visible()
    tab.get_by_label("Date").select_option("Any time")
    expect(rows).to_contain_text(["blocked"])
    tab.get_by_label("Select all shown").check()
    tab.get_by_label("Repository").select_option("Any repository")
    set_up(tab, SIMPLE[:1], [CHEAP])

    expect(tab.locator("details.thread")).to_have_count(2)
    card = tab.locator("details.thread[open]")
    expect(card).to_contain_text(["Tidy the attic."])
    button(tab, "See the price").click()
    expect(tab.locator("#caveats")).to_contain_text("“Tidy the attic.” is left out")
    expect(tab.locator("#start")).to_contain_text("Start 1 run,")
    go_to(tab, "Set up")
    card.get_by_label("Repository").fill(str(world.repo))
    card.get_by_label("Another baseline").fill("no-such-commit")
    expect(card.locator(".checks")).to_contain_text("no-such-commit")
    card.get_by_label("Another baseline").fill("main")
    expect(card.locator("summary .badge")).not_to_have_text("blocked")
    button(tab, "See the price").click()
    expect(tab.locator("#start")).to_contain_text("Start 2 runs,")


def test_with_no_history_it_says_where_it_looked(world, open_page):
    shutil.rmtree(world.scratch.claude_home)
    shutil.rmtree(world.scratch.codex_home / "sessions")

    empty = open_page(view="decide").locator("#no-history")

    for text in (world.scratch.claude_home, world.scratch.codex_home, "thread-replay demo"):
        expect(empty).to_contain_text(str(text))


def test_an_approval_starts_once_and_only_at_the_price_shown(world, window, open_page):
    world.model.script = Gate(world.model.script)
    tab = open_page()
    set_up(tab, SIMPLE[:1], [CHEAP])
    button(tab, "See the price").click()
    tab.get_by_label("Cap, in dollars").fill("lots")
    expect(tab.get_by_role("alert")).to_have_text(
        "The cap is not an amount above zero. Type dollars, such as 5 or 1.50."
    )
    expect(tab.locator("#start")).to_be_disabled()
    tab.get_by_label("Cap, in dollars").fill("$3")
    expect(tab.locator("#start")).to_contain_text("capped at $3.00")

    world.configure(f'[prices."{CHEAP}"]\ninput = 1\noutput = 7\n')
    tab.locator("#start").click()
    expect(notice(tab, "Did not start")).to_contain_text(f"the price of {CHEAP}")
    assert world.call("batches").batches == []

    second, third = window.open(tab.url), window.open(tab.url)
    for each in (tab, second, third):
        expect(each.locator("#start")).to_be_enabled()
    tab.locator("#start").dblclick()
    batch = batch_on_show(tab)
    tab.reload()
    assert start(second) == batch
    third.reload()
    expect(third.get_by_role("link", name="Already started")).to_be_visible()
    third.get_by_label("Cap, in dollars").fill("4")
    expect(third.locator("#cap-note")).to_contain_text("You set this cap")
    go_to(third, "Already started: watch it")
    assert batch_on_show(third) == batch
    assert [(each.id, each.cap_usd) for each in world.call("batches").batches] == [(batch, 3)]


def test_a_side_panel_needs_no_mouse_and_no_sideways_scrolling(world, open_page):
    tab = open_page()
    tab.set_viewport_size({"width": 480, "height": 700})

    def press(target, key="Enter"):
        expect(target).to_be_enabled()
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        for _ in range(80):
            if target.evaluate("element => element === document.activeElement"):
                return tab.keyboard.press(key)
            tab.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    expect(model(tab, CHEAP)).to_be_visible()  # Tab can only land on the models once they have loaded
    press(tab.locator(".threads tbody input").first, "Space")
    for key in ("ArrowDown", "ArrowDown", "Shift+Space"):
        tab.keyboard.press(key)
    expect(tab.locator(".tally")).to_contain_text("3 threads")
    for key in ("Space", "ArrowUp", "Space", "Tab"):
        tab.keyboard.press(key)
    expect(tab.locator(".tally")).to_contain_text("1 thread ")
    expect(tab.locator(".models button").first).to_be_focused()
    press(model(tab, CHEAP))
    press(tab.locator(f"[value='{CHEAP}@high']"), "Space")
    press(button(tab, "Set up"))
    press(button(tab, "See the price"))
    press(tab.locator("#start"))
    assert {run.effort for run in world.call("status", batch=batch_on_show(tab)).runs} == {"medium", "high"}
    press(tab.locator(".grid a"))
    press(button(tab, "Keep a result"))
    press(button(tab, "Keep on a branch").first)
    expect(notice(tab, "Kept on replay/")).to_be_visible()
