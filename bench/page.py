"""The page in Chromium, with 5,000 threads and a grid of 1,000 runs: from an event until its result is drawn."""

import time
from statistics import median

from playwright.sync_api import expect

from bench.bench import scratch_world
from tests.support.browser import Window, chromium
from tests.support.many_threads import add_threads
from tests.support.world import CHEAP, Gate, until

ROUNDS, TARGET_MS = 15, 200
MODELS = [f"{CHEAP}@{effort}" for effort in ("low", "medium", "high", "xhigh", "max")]
WATCH = """([selector, text]) => {
  window.drawn = new Promise((resolve) => {
    const look = () => {
      if (document.querySelector(selector)?.textContent.includes(text)) setTimeout(() => resolve(Date.now()));
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  });
  for (const kind of ["input", "click"]) addEventListener(kind, () => (window.began ??= Date.now()), true);
  window.began = null;
}"""


def milliseconds(tab, act, selector, text):
    """From the browser's event, or else from the start of `act`, to the end of the first frame that shows `text`."""
    time.sleep(0.5)
    tab.evaluate(WATCH, [selector, text])
    called = time.time() * 1000
    act()
    return tab.evaluate("drawn") - (tab.evaluate("began") or called)


def search(tab, number):
    words = f"number {4000 + number}."
    return milliseconds(tab, lambda: tab.get_by_label("Search").fill(words), ".threads .name", words)


def tick(tab, number):
    box = tab.locator(".threads tbody input").nth(number)
    return milliseconds(tab, box.click, "[data-count]", f"{number + 1} thread")


def update(tab, world, run):
    return milliseconds(tab, lambda: world.call("stop", run=run, limit=1), f"#run-{run}", "stopped")


def show(name, timings):
    verdict = "met" if median(timings) <= TARGET_MS else "MISSED"
    print(f"{name}: {median(timings):.0f} ms, at worst {max(timings):.0f} ms, target {TARGET_MS} ms: {verdict}")


def main():
    with scratch_world(history=False) as world, chromium() as browser:
        threads = add_threads(world, [f"Tidy up the module number {number}." for number in range(5000)])
        until(lambda: not world.call("threads", query="tidy").indexing, "the index")
        tab = Window(browser).open(world.call("open").url.replace("#/decide", "#/pick"))
        show("Ticking one of 5,000 threads", [tick(tab, number) for number in range(ROUNDS)])
        show("Searching 5,000 threads", [search(tab, number) for number in range(ROUNDS)])

        gate = world.model.script = Gate(world.model.script)
        batch = world.start(threads=threads[:50], models=MODELS, repeats=4, cap_usd=1000)
        tab.goto(f"{tab.url.partition('#')[0]}#/runs/{batch}")
        expect(tab.locator(".run")).to_have_count(1000)
        until(lambda: gate.waiting == 8, "eight runs to reach the model")
        waiting = [run.id for run in world.call("status").runs if run.state == "pending"]
        show("A live update in 1,000 runs", [update(tab, world, run) for run in waiting[:ROUNDS]])


if __name__ == "__main__":
    main()
