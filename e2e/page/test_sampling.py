"""From a sample of threads to an answer, and from a price to its rehearsal."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, check_accessibility, go_to, model, set_up, start
from tests.support.corpus import SIMPLE
from tests.support.scripts import output_only
from tests.support.transcripts import Claude
from tests.support.world import CHEAP, DEAR
from thread_replay.demo.responses import Reply, add_file, say
from thread_replay.workspace.git.commands import Git


def note(number):
    return "".join(f"Line {line} of note {number}.\n" for line in range(6))


def script(request):
    """Each note is written as it was, which needs no review."""
    number = int(re.search(r"note (\d+)", request.prompt)[1])
    step = say("Done.") if request.index else add_file(f"{number}.txt", note(number))
    return Reply([step], output_only(10))


@pytest.mark.slow
def test_five_clicks_start_a_sample_and_more_threads_settle_it(world, window, open_page):
    shutil.rmtree(world.scratch.claude_home / "projects")
    shutil.rmtree(world.scratch.codex_home / "sessions")
    for number in range(18):
        thread = Claude(world.scratch).prompt(f"Add note {number}.").status(Git(world.repo).commit("HEAD"))
        thread.create(f"{number}.txt", note(number)).reply().save()
    world.configure(f'margin = 0.5\n[repos."{world.repo}"]\ntest = "none"\n')
    world.model.script = script
    window.context.add_init_script("window.clicks = 0; addEventListener('pointerdown', () => clicks++, true)")
    tab = open_page()
    expect(tab.locator(".threads .badge").first).to_have_text("fit")

    tab.get_by_label("Threads in the sample").fill("10")
    button(tab, "Draw a sample").click()
    expect(tab.locator(".threads tbody tr")).to_have_count(10)
    model(tab, CHEAP).click()
    button(tab, "Set up").click()
    button(tab, "See the price").click()
    world.finish(start(tab))
    assert tab.evaluate("clicks") == 5

    go_to(tab, "Results")
    answer = tab.locator("#recommendation")
    expect(answer.locator(".action")).to_have_text("undecided")
    expect(answer).to_contain_text("would probably settle it")
    expect(answer).not_to_contain_text("extend=")
    answer.get_by_role("link", name=re.compile(r"Add \d+ tasks")).click()
    button(tab, "Draw a sample").click()
    expect(tab.locator("#start")).to_contain_text(re.compile(r"Start \d runs,"))
    world.finish(start(tab))
    go_to(tab, "Results")
    share = int(100 * world.call("compare").recommendation.saving.share)
    expect(answer.locator(".action")).to_have_text("switch")
    expect(answer.locator(".tiles b")).to_have_text(
        [f"{share}%", re.compile(r"At most \d+% worse"), re.compile(r"\d+% of your spend")]
    )
    expect(tab.locator("#this-part")).to_contain_text(re.compile(r"(\d) of \1 runs done"))
    expect(tab.locator("#breakdown")).to_contain_text("Feature (")
    check_accessibility(tab)

    title = world.call("compare").tasks[0].title
    go_to(tab, title)
    tab.get_by_text("Steps").click()
    expect(tab.locator(".step-list li")).to_contain_text([title, ".txt", "Done."])


def test_the_price_shows_what_its_rehearsal_found(world, open_page):
    tab = open_page()
    set_up(tab, SIMPLE[:2], [CHEAP, DEAR])
    tab.get_by_label("Cheapest first").check()
    card = tab.locator(f"#thread-{SIMPLE[0]}")
    card.evaluate("card => card.open = true")
    card.get_by_label("Setup command").fill("false")
    go_to(tab, "Pick")
    go_to(tab, "Rehearse first, for free")
    expect(tab.locator("#rehearse")).to_be_focused()
    expect(tab.locator("#price")).to_contain_text("Likely")
    tab.keyboard.press("Enter")
    expect(tab.locator("#rehearsed")).to_contain_text("1 of 2 tasks works here.")
    expect(tab.locator("#rehearsal")).to_contain_text("that you typed on the page")

    go_to(tab, "Back to the price")
    expect(tab.locator("#rehearsal-offer")).to_contain_text("1 of 2 tasks did not work")
    go_to(tab, "Set up")
    card.get_by_label("Setup command").fill("true")
    button(tab, "See the price").click()
    expect(tab.locator("#rehearsal-offer")).to_contain_text("1 of 2 tasks was rehearsed, and worked.")
