"""Take the README's picture: the answer of the demo's decision. It needs `chromium` on PATH, and two minutes."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from thread_replay.api.page import OPEN, OpenRequest
from thread_replay.api.previews import ReplayRequest
from thread_replay.cli.decide import run_to_the_answer, show_price, start
from thread_replay.cli.demo import MARGIN
from thread_replay.client import Client
from thread_replay.demo.codex import cache_folder, find_or_fetch_codex
from thread_replay.demo.scratch import Scratch
from thread_replay.demo.stage import staged

PICTURE = Path(__file__).parents[1] / "docs/images/page.png"


def main() -> None:
    scratch = Scratch(cache_folder() / "demo", find_or_fetch_codex(Client.from_environment().caller, print))
    with staged(scratch, None) as cast, sync_playwright() as playwright:
        client = scratch.client()
        client.caller.in_person = True
        request = ReplayRequest(decide=True, models=[cast.hasty, cast.careful], reviewer=cast.reviewer, margin=MARGIN)
        batch = run_to_the_answer(client, start(client, show_price(client, request))).batch
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1200, "height": 1200}, device_scale_factor=1.5)
        tab.goto(client.call(OPEN, OpenRequest(batch=batch)).url + "&demo")
        tab.get_by_text("Make it my default").wait_for()
        last = tab.locator("#race").bounding_box()
        assert last
        tab.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": 1200, "height": last["y"] + last["height"] + 10})


if __name__ == "__main__":
    main()
