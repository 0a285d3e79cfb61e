"""A batch on the page, while it runs and after."""

import os
import re
import signal

import pytest
from playwright.sync_api import expect

from tests.support.browser import answer, button, check_accessibility, go_to, notice, row, start
from tests.support.corpus import SIMPLE
from tests.support.many_threads import add_threads
from tests.support.team import Leader, crew, role, runs, says, writes
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.demo.responses import HttpError, Reply, add_file, in_order, say
from thread_replay.records.usage import dollars
from thread_replay.workspace.git.commands import Git

HOSTILE = "</textarea><img src=x onerror=alert(1)><script>alert(2)</script>\"'&amp;"


@pytest.mark.slow
def test_a_report_being_read_stays_as_it_is_while_other_runs_finish(world, window, open_page):
    script = in_order(Reply([add_file("long.txt", "line\n" * 120)]), Reply([say("Made it.")]))
    gate = world.model.script = Gate(script, lambda request: request.model == DEAR and request.index == 1)
    batch = world.start(threads=SIMPLE[:2], models=[CHEAP, DEAR], cap_usd=50)
    tab = open_page(batch)
    states = tab.locator(".run .badge")
    expect(states).to_have_text(["done", "running"] * 2)
    until(lambda: gate.waiting == 2)
    expect(tab.locator(".run .activity").last).not_to_be_empty()
    expect(tab.locator("#spend")).to_contain_text("of $50.00")

    tab.reload()
    button(tab, "Stop gpt").last.click()
    expect(states).to_have_text(["done", "running", "done", "stopped"])
    expect(tab.locator(".run").last).to_contain_text("the user stopped it")
    tab.close()
    tab = open_page(view="decide")
    tab.get_by_role("link", name="Watch").click()
    tab.locator(".grid a").first.click()

    expect(tab.locator("#keep li")).to_have_count(1)
    report, sections = tab.url, tab.locator(".task details")
    sections.evaluate_all("all => all.forEach(each => each.open = !each.open || each.matches('.file, .result'))")
    expect(tab.locator(".waiting:visible")).to_have_count(0)
    expanded = "all => all.filter(each => each.open).map(each => each.id)"
    before = sections.evaluate_all("all => Object.fromEntries(all.map(each => [each.id, each.open]))")
    line = tab.locator(".task .file", has_text="long.txt").first.locator("tr").nth(60)
    line.scroll_into_view_if_needed()
    expect(line).to_be_in_viewport()
    place = line.bounding_box()
    gate.open()
    expect(tab.locator("#batch-state")).to_have_text("partial")
    expect(tab.locator("#keep li")).to_have_count(2)

    assert tab.url == report
    assert abs(line.bounding_box()["y"] - place["y"]) < 2
    assert set(sections.evaluate_all(expanded)) & before.keys() == {name for name in before if before[name]}
    opened = sections.evaluate_all(expanded)

    def away_and_back():
        go_to(tab, "Batches")
        expect(tab.locator(".batches")).to_be_visible()
        tab.go_back()

    for leave_and_return in (tab.reload, away_and_back):
        leave_and_return()
        expect(line).to_be_in_viewport()
        assert abs(line.bounding_box()["y"] - place["y"]) < 2
        assert sections.evaluate_all(expanded) == opened
    expect(window.open(report).locator(f"#task-{SIMPLE[0]}")).to_be_visible()


@pytest.mark.slow
def test_a_batch_is_stopped_exported_retried_and_deleted(world, window, open_page):
    works = world.model.script
    fails = HttpError(400, {"message": "No such luck."})
    gate = Gate(works)
    world.model.script = lambda request: fails if request.model == CHEAP else gate(request)
    batch = world.start(models=[CHEAP, DEAR], cap_usd=50)
    tab = open_page(batch)
    expect(tab.locator(".run").first).to_contain_text("No such luck.")
    button(tab, "Stop all").click()
    answer(tab, "Cancel")
    assert world.call("status").state == "running"
    button(tab, "Stop all").click()
    answer(tab, "Stop all")
    expect(tab.locator(".run .badge")).to_have_text(["unknown", "stopped"])
    gate.open()

    check_accessibility(tab)
    other = window.open(tab.url)

    go_to(tab, "Batches")
    expect(tab.locator(f"#batch-{batch}")).to_contain_text(f"{dollars(world.call('status').spent_usd)} spent of $50.00")
    check_accessibility(tab)
    for ending in ("html", "json", "csv"):
        with tab.expect_download() as download:
            button(tab.locator(f"#batch-{batch}"), f"Export {ending}").click()
        assert download.value.suggested_filename == f"thread-replay-{batch}.{ending}"
        assert DEAR in download.value.path().read_text()

    world.model.script = works
    go_to(tab, "Retry")
    button(tab, "Rehearse").click()
    expect(tab.locator("#batch-state")).to_have_text("complete")
    rehearsal = tab.url.rpartition("/")[2]
    go_to(tab, "Back to the price")
    expect(tab).to_have_url(re.compile(f"#/retry/{batch}$"))
    world.call("delete", batch=rehearsal)
    retried = start(tab)
    expect(tab.locator(".run .badge")).to_have_text(["done", "done"])
    spent = [world.finish(each).spent_usd for each in (batch, retried)]
    expect(tab.locator("#in-all")).to_have_text(f"In all: 2 of 2 runs done, {dollars(sum(spent))} spent")
    expect(tab.locator("#this-part")).to_contain_text(f"This retry: 2 of 2 runs done, {dollars(spent[1])} spent")
    other.bring_to_front()
    expect(other.get_by_role("link", name="See its retry")).to_have_attribute("href", f"#/results/{retried}")
    go_to(tab, "Batches")
    button(tab.locator(f"#batch-{batch}"), "Delete").click()
    answer(tab, "Delete")
    expect(tab.locator(".batches li")).to_have_count(1)
    assert [each.id for each in world.call("batches").batches] == [retried]
    expect(other.get_by_role("heading", name="Deleted")).to_be_visible()
    for view in ("vote", "adopt", "extend", "retry"):
        other.goto(f"{other.url.partition('#')[0]}#/{view}/{batch}")
        other.reload()
        expect(other.get_by_role("heading", name="Deleted")).to_be_visible()
    go_to(other, "Back to the batches")

    capped = world.replay(cap_usd=0.0001).batch
    go_to(other, f"1 thread on {CHEAP}@medium")
    expect(other.locator("#problems")).to_contain_text(f"A retry of batch {capped}")
    go_to(other, "Retry")
    expect(other).to_have_url(re.compile(f"#/retry/{capped}$"))


def test_the_page_says_when_the_controller_is_gone_and_a_new_one_has_everything(world, open_page):
    gate = world.model.script = Gate(world.model.script)
    batch = world.start()
    tab = open_page()
    row(tab, SIMPLE[1]).click()
    go_to(tab, "Decide")
    tab.get_by_role("link", name="Watch").click()
    saved = world.state / "page.json"
    until(lambda: gate.waiting and saved.exists() and SIMPLE[1] in saved.read_text())

    os.kill(world.controller_pid(), signal.SIGKILL)

    expect(tab.locator("#gone")).to_be_visible()
    expect(tab.locator("#gone")).to_contain_text("thread-replay open")
    tab = open_page(batch)
    expect(tab.locator("#batch-state")).to_have_text("interrupted")
    go_to(tab, "Replay")
    expect(row(tab, SIMPLE[1]).get_by_role("checkbox")).to_be_checked()


def test_a_team_is_steered_from_a_question_to_its_end(world, open_page):
    commit = runs("mkdir api; echo json > api/format; git add -A; git commit -qm 'Add the API'")
    world.model.script = crew(
        api=[writes(("leader", "question", HOSTILE)), says("Waiting."), commit, says("Done."), says("Noted.")]
    )
    leader = Leader(world)
    tab = open_page(leader.start(role("api")))
    worker = tab.locator("#workers tbody tr")
    expect(tab.locator("#blockers")).to_contain_text(HOSTILE)
    expect(worker).to_contain_text("Waiting on leader")

    check_accessibility(tab)

    tab.get_by_label("Your answer to api").fill("Use JSON.")
    tab.reload()
    button(tab, "Answer").click()
    expect(worker).to_contain_text("reported")
    expect(tab.locator("#blockers .callout")).to_have_count(0)
    tab.get_by_label("Message", exact=True).fill("Thank you.")
    button(tab, "Send").click()
    until(lambda: "Thank you." in leader.requests_of("api")[-1].prompt)
    button(tab, "Merge api").click()
    expect(notice(tab, "Merged api")).to_be_visible()
    button(tab, "Finish the team").click()
    answer(tab, "Finish")

    expect(tab.locator("#batch-state")).to_have_text("complete")
    assert Git(world.repo)("show", f"{leader('status').team.branch}:api/format") == "json"
    go_to(tab, "api")
    expect(tab.locator(".file")).to_contain_text("api/format")
    expect(tab.locator(".messages li")).to_contain_text([HOSTILE, "Use JSON.", "Thank you."])


def test_hostile_text_stays_text(world, open_page):
    (thread,) = add_threads(world, [f"Print {HOSTILE}"])
    name = "<img src=y onerror=alert(3)>.txt"
    world.model.script = in_order(Reply([add_file(name, f"diff {HOSTILE}")]), Reply([say(f"reply {HOSTILE}")]))
    world.replay(threads=[thread], cap_usd=50)
    tab = open_page()

    def shows(*texts):
        for text in texts:
            expect(tab.locator("main")).to_contain_text(text)
        assert tab.locator("main :is(img, script)").count() == 0

    shows("Print </textarea><img")
    row(tab, thread).click()
    tab.locator(f"[data-model='{CHEAP}']").click()
    button(tab, "Set up").click()
    expect(tab.get_by_label("Prompt 1")).to_have_value(f"Print {HOSTILE}")
    shows()
    button(tab, "See the price").click()
    shows("Estimate", "Print </textarea><img")
    go_to(tab, "Batches")
    tab.locator(".batches a.name").click()
    go_to(tab, "Runs")
    tab.locator(".grid a").click()
    shows(name, f"diff {HOSTILE}", f"reply {HOSTILE}", f"Print {HOSTILE}")
    tab.goto(f"{tab.url.partition('#')[0]}#/results/{HOSTILE.replace('/', '%2F')}")
    shows("its address is wrong")
