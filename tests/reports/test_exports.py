"""What leaves the machine: the HTML in a real browser, the JSON and the CSV."""

import csv
import io
import json
from itertools import combinations
from pathlib import Path

import pytest

from tests.support.batches import Builder, lifelike
from tests.support.browser import chromium
from thread_replay.reports.exports import as_csv, as_html, as_json
from thread_replay.secrets import masked

# Built from pieces, so that no scanner takes this file for a leak.
TAIL = "Zx81" * 9
HOSTILE = f'=HYPERLINK("http://example.invalid") <script>document.title="ran"</script><img src=x> ghp_{TAIL}'
PRIVATE_KEY = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", TAIL, TAIL, "-----END RSA PRIVATE KEY-----"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def hostile(tmp_path):
    build = Builder(tmp_path)
    build.batch.record.title = HOSTILE
    task = build.task(text=HOSTILE, caveat=HOSTILE)
    lines = "".join(f"+{line}\n" for line in (HOSTILE, *PRIVATE_KEY.splitlines(), f'API_KEY = "{TAIL}"'))
    patch = f"diff --git a/x.py b/x.py\n@@ -0,0 +1,6 @@\n{lines}".encode()
    run = build.run(task, "model", patch=patch, reply=HOSTILE, files=[HOSTILE])
    build.review("win", run, reason=HOSTILE)
    build.tests(run, "passed", output=HOSTILE)
    build.run(task, "other", state="failed", usd=None, error=f" @SUM(1);-2+3 {HOSTILE}")
    return build


def test_the_html_is_inert_self_contained_and_masked(hostile, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(as_html(hostile.batch))

    assert requests == []
    assert page.locator("script, img, link, [style], [src], a:not([href^='#'])").count() == 0
    text = page.locator("main").text_content()
    assert "Zx81" not in text
    for place in ("h1", ".prose", "pre", ".reasons", "[id^=run-] .diff", ".callout.bad", ".sub.caveat"):
        assert '<script>document.title="ran"</script>' in page.locator(place).first.text_content()


def test_spreadsheets_get_text_numbers_and_blanks(hostile):
    done, failed = csv.DictReader(io.StringIO(as_csv(hostile.batch)))
    assert done["title"] == done["caveats"] == done["reply"] == done["files"] == f"'{masked(HOSTILE)}"
    assert failed["error"].startswith("' @SUM(1);'-2")
    assert (done["cost_usd"], done["verdict"], failed["cost_usd"], failed["verdict"]) == ("0.5", "win", "", "loss")


def test_the_csv_adds_up_and_names_no_local_folder(tmp_path):
    build = Builder(tmp_path)
    task = build.task(reference=False, repo=tmp_path / "work/shop")
    reply = f"See {build.batch.slots.folder}/0/1/2/open/shop/a.py, {tmp_path}/work/shop/b.py and {Path.home()}/c.py."
    kept, new = (build.run(task, name, reply=reply) for name in ("kept", "new"))
    build.review("win", kept, new)
    build.batch.inherited = {kept.id}
    review_usd = build.compare().review_usd  # with a known-answer pair, which judges no result

    rows = list(csv.DictReader(io.StringIO(as_csv(build.batch))))

    assert sum(float(row["charged_usd"]) for row in rows) == pytest.approx(build.batch.spent_usd) == 0.52
    assert sum(float(row["review_usd"]) for row in rows) == pytest.approx(review_usd)
    assert rows[0]["patch_path"] == f"runs/{kept.id}/patch.diff"
    assert rows[0]["reply"] == "See shop/a.py, shop/b.py and ~/c.py."


def test_the_json_is_masked_and_keeps_its_prices(hostile):
    text = as_json(hostile.batch, hostile.compare())
    assert "Zx81" not in text
    document = json.loads(text)
    assert document["prices"]["model"]["output"] == 10
    assert document["comparison"]["models"][0]["wins"] == 1
    assert document["rows"][0]["reply"] == masked(HOSTILE)


@pytest.mark.parametrize("spread", [0, 1], ids=["models on one spot", "models apart"])
def test_the_report_fits_any_width_and_its_labels_never_collide(tmp_path, browser, spread):
    names = ("gpt-5.6-sol", "gpt-5.6-luna@low", "gpt-5.6-luna@xhigh", "claude-sonnet-5-20260801", "gpt-5.6-terra")
    build = lifelike(
        tmp_path, 12, {name: (0.4 ** (n * spread), (spread, 5, spread * n)) for n, name in enumerate(names)}
    )
    page = browser.new_page()
    page.set_content(as_html(build.batch))
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")

    for width in (400, 480, 700, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        boxes = page.locator(".chart text").evaluate_all(
            "all => all.map(each => each.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) > len(names)
        assert all(box["left"] >= 0 and box["right"] <= width for box in boxes)
        for a, b in combinations(boxes, 2):
            assert (
                a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
            )

    ids = page.locator("details, section.task").evaluate_all("all => all.map(each => each.id)")
    assert all(ids)
    assert len(set(ids)) == len(ids)
    assert {link.get_attribute("href")[1:] for link in page.locator("#grid a[data-task]").all()} < set(ids)
    assert page.locator("#grid tbody td .cell").count() == 12 * len(names)
    assert "control" in page.locator("#models tbody tr").first.inner_text()
    assert "Its repository is gone." in page.locator("#skipped").inner_text()
