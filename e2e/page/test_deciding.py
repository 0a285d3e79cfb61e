"""From the first screen to a decision's answer, and what follows from it."""

import re
import shutil
import tomllib

import pytest
from playwright.sync_api import expect

from tests.support.ballots import asks_for_ballot, ballot
from tests.support.browser import button, check_accessibility, go_to, model, start
from tests.support.world import Gate, until
from thread_replay.demo.history import write_history
from thread_replay.demo.model import DemoModels
from thread_replay.demo.responses import Reply, say
from thread_replay.demo.stage import Cast
from thread_replay.demo.work import CONVERSIONS

HASTY, CAREFUL, REVIEWER, USED = Cast()


def with_history(world, threads):
    shutil.rmtree(world.scratch.claude_home / "projects")
    shutil.rmtree(world.scratch.codex_home / "sessions")
    write_history(world.scratch, CONVERSIONS[:threads], USED)


@pytest.mark.slow
def test_an_undecided_answer_offers_its_remedy(world, open_page):
    with_history(world, 40)
    world.configure_codex(top=f'model = "{HASTY}"')  # so that another reviewer is known to be served
    world.model.script = lambda request: Reply([say(ballot("A"))])
    preview = world.call("preview", decide=True, models=[CAREFUL], reviewer=REVIEWER, margin=0.9, test="none")
    tab = open_page(world.finish(world.start(preview)).batch)
    other = world.call("compare").recommendation.remedy.value
    expect(tab.locator(".lane .badge")).to_have_text("not run")
    check_accessibility(tab)

    go_to(tab, f"Let {other} review")
    expect(tab.get_by_label("Blind reviewer")).to_have_value(other)
    expect(tab.locator("#terms")).to_contain_text(other)
    check_accessibility(tab)
    tab.go_back()
    go_to(tab, "Add turns")
    expect(tab.locator("#start")).to_be_enabled()
    expect(tab.get_by_label("Blind reviewer")).to_have_value("")
    assert len(tab.locator("#start").get_attribute("data-started").split()) > len(preview.tasks)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_decision_goes_from_the_first_screen_to_a_new_default(world, open_page):
    with_history(world, 24)
    world.configure_codex(top=f'model = "{USED}"')
    world.configure(f'margin = 0.5\nreviewer = "{REVIEWER}"\n[repos."{world.home}/units"]\ntest = "none"\n')
    gate = world.model.script = Gate(DemoModels(hasty=[HASTY]), lambda r: r.model == CAREFUL and not asks_for_ballot(r))
    tab = open_page(view="decide")
    tab.set_viewport_size({"width": 480, "height": 800})

    def check():
        check_accessibility(tab)
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

    expect(tab.locator("#by-model li")).to_have_text([re.compile(rf"{USED} medium\s+24 turns\s+\$28.80")])
    check()
    go_to(tab, "Price a decision")
    expect(tab.locator("#price")).to_contain_text(re.compile(r"Likely cost\$\d.*Stands for100%", re.S))
    tab.get_by_text("Change what is tried").click()
    for name in (HASTY, CAREFUL):
        model(tab, name).click()
    expect(tab.locator("#summary")).to_contain_text(f"({HASTY}@medium, {CAREFUL}@medium)")
    check()
    assert world.model.requests == []

    batch = start(tab)
    lanes, answer = tab.locator(".lane"), tab.locator("#recommendation")
    until(lambda: gate.waiting, "the second model to start")
    expect(lanes.locator(".badge")).to_have_text(["dropped", "being tried"])
    expect(lanes.last).to_contain_text(f"Started because {HASTY}@medium was dropped.")
    check()
    gate.open()
    world.finish(batch)
    expect(answer.locator(".headline")).to_have_text(f"Use {CAREFUL}@medium")
    expect(answer.locator(".tiles b")).to_have_text(["60%", re.compile(r"At most \d+% worse"), "100% of your spend"])
    expect(answer.locator("#judge .badge")).to_have_text("Trusted")
    expect(lanes.locator(".now")).to_have_count(2)
    assert [path.get_attribute("d").split()[1] for path in lanes.locator(".now").all()] == ["100h0", "0h0"]
    check()

    check_voting(world, tab)
    check_adopting(world, tab, batch)


def check_voting(world, tab):
    def votes():
        return world.call("blind-pair").review_audit.votes

    go_to(tab, "Check the judge yourself")
    shown = tab.locator("[id^=pair-]")
    first = shown.get_attribute("id")
    expect(tab.locator("main")).not_to_contain_text(CAREFUL)
    button(tab, "Skip").click()
    expect(shown).not_to_have_id(first)
    second = shown.get_attribute("id")
    button(tab, "A is better").click()
    expect(tab.locator("#voted")).to_be_visible()
    expect(button(tab, "A is better")).to_be_disabled()
    assert votes() == 1
    button(tab, "Take it back").click()
    expect(shown).to_have_id(second)
    assert votes() == 0
    button(tab, "They are as good").click()
    button(tab, "Next pair").click()
    expect(shown).not_to_have_id(re.compile(f"{first}|{second}"))
    go_to(tab, "Back to the results")


def check_adopting(world, tab, batch):
    config = world.scratch.codex_home / "config.toml"
    before = config.read_text()
    go_to(tab, "Make it my default")
    expect(tab.locator("#adoption")).to_contain_text(f'+model = "{CAREFUL}"')
    assert config.read_text() == before
    button(tab, "Make this change").click()
    expect(tab.locator("#adoption")).to_contain_text("in use")
    assert tomllib.loads(config.read_text())["model"] == CAREFUL

    config.write_text(config.read_text().replace('"medium"', '"high"'))
    go_to(tab, "Back to the results")
    expect(tab.locator("#in-use")).to_contain_text("It is your default, but at high effort.")
    world.call("delete", batch=batch)
    go_to(tab, "Decide")
    go_to(tab, "Undo the adoption")
    button(tab, "Put the earlier model back").click()
    expect(tab.locator("#no-adoption")).to_be_visible()
    assert config.read_text() == before
