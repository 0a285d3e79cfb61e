"""The page in a real Chromium."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import lacking, require
from tests.support.world import PATIENCE

expect.set_options(timeout=PATIENCE * 1000 / 3)


@contextmanager
def chromium():
    executable = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


class Window:
    """A browser profile. `faults` gathers script errors and breaches of the content security policy in its tabs."""

    def __init__(self, browser, **options):
        self.context = browser.new_context(**options)
        self.context.set_default_timeout(PATIENCE * 1000 / 3)
        self.faults = []
        self.context.on("weberror", lambda fault: self.faults.append(fault.error.stack))
        self.context.on("console", lambda line: "Security Policy" in line.text and self.faults.append(line.text))

    def open(self, url):
        tab = self.context.new_page()
        tab.goto(url)
        return tab


def check_accessibility(tab):
    """axe-core finds nothing serious on what is shown, in light and in dark."""
    script = os.environ.get("TEST_AXE") or lacking("TEST_AXE does not name axe-core's script")
    expect(tab.locator("main .waiting:visible, .approval[aria-busy]")).to_have_count(0)
    if not tab.evaluate("'axe' in window"):
        tab.evaluate(Path(script).read_text())
    for scheme, options in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
        tab.emulate_media(color_scheme=scheme)
        found = tab.evaluate("options => axe.run({...options, resultTypes: ['violations'], preload: false})", options)
        serious = [each for each in found["violations"] if each["impact"] in ("serious", "critical")]
        assert [(scheme, each["id"], node["target"]) for each in serious for node in each["nodes"]] == []


def button(within, name):
    return within.get_by_role("button", name=name)


def go_to(tab, name):
    tab.get_by_role("link", name=name, exact=True).click()


def model(tab, name):
    return tab.locator(f"button[data-model='{name}']")


def row(tab, thread):
    return tab.locator(f"#row-{thread}")


def turn_judging_off(tab):
    tab.get_by_label("Blind reviewer").select_option("none")
    tab.get_by_role("textbox", name=re.compile("^Test command")).fill("none")


def start(tab):
    """Press the one button, and return the batch that the page goes on to."""
    tab.locator("#start").click()
    return batch_on_show(tab)


def batch_on_show(tab):
    expect(tab).to_have_url(re.compile("#/runs/"))
    return tab.url.rpartition("/")[2]


def set_up(tab, threads, models):
    for thread in threads:
        row(tab, thread).click()
    for name in models:
        if model(tab, name).get_attribute("aria-pressed") == "false":
            model(tab, name).click()
    button(tab, "Set up").click()
    turn_judging_off(tab)


def notice(tab, text):
    return tab.locator("#tray li", has_text=text)


def answer(tab, choice):
    button(tab.get_by_role("dialog"), choice).click()
