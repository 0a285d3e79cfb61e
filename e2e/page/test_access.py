"""Who gets in: links, tokens and the guard, on a controller of the test's own."""

import json
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import Window
from tests.support.world import PATIENCE, until
from thread_replay.api.transport import TOKEN_HEADER
from thread_replay.controller.routes import LARGEST_BODY
from thread_replay.errors import Refusal


def request(port, path, token="", body="{}", method="POST", **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request(method, path, body, {TOKEN_HEADER: token, **headers})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def enter(world):
    url = world.call("open").url
    port = urlsplit(url).port
    return port, json.loads(request(port, "/page/launch", url.partition("launch=")[2]).text)["token"]


def fake_browser(world):
    """Makes the world's browser a program that writes down its link. Returns a function that waits for that link."""
    program, opened = world.home / "browser", world.home / "opened"
    program.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    program.chmod(0o755)
    world.env["BROWSER"] = str(program)
    return lambda: until(lambda: opened.exists() and opened.read_text().strip(), "the browser to be opened")


def test_a_link_works_once_and_leaves_nothing_behind(world, browser, window):
    url = world.call("open").url
    tab = window.open(url)
    expect(tab.locator("#by-model")).to_be_visible()
    assert "launch" not in tab.url
    assert window.context.cookies() == []

    other = Window(browser)
    locked = other.open(url)
    expect(locked.get_by_role("heading")).to_have_text("This page needs a new link")
    locked.goto(world.call("open").url)
    expect(locked.locator("#by-model")).to_be_visible()
    other.context.close()


def test_every_route_checks_its_token_host_origin_and_size(world):
    port, tab_token = enter(world)
    client_token = json.loads((world.state / "controller.json").read_text())["token"]
    call = json.dumps({"caller": world.scratch.client().caller.model_dump(mode="json"), "arguments": {}})
    for path, token, other, body in (
        ("/page/view/batch-list", tab_token, client_token, "{}"),
        ("/api/batches", client_token, tab_token, call),
    ):
        assert request(port, path, token, body, Origin=f"http://127.0.0.1:{port}").status == 200
        assert [request(port, path, wrong, body).status for wrong in ("", other, "é")] == [401] * 3
        assert request(port, path, token, method="GET").status == 405
        for host in (f"localhost:{port}", "127.0.0.1", f"127.0.0.1:{port}.example"):
            assert request(port, path, token, body, Host=host).status == 403
        for origin in ("null", "http://example.com", f"http://127.0.0.1:{port + 1}"):
            assert request(port, path, token, body, Origin=origin).status == 403
        assert request(port, path, token, iter([body.encode()])).status == 411
    with pytest.raises(Refusal, match="request is over"):
        world.call("threads", query="x" * LARGEST_BODY)

    shell = request(port, "/", method="GET")
    policy = shell.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert (shell.headers["cache-control"], shell.headers["referrer-policy"]) == ("no-store", "no-referrer")
    for path, body in (("/page/do/quit", "{}"), ("/page/view/nothing", "{}"), ("/page/view/threads", "[")):
        assert request(port, path, tab_token, body).status == 422
    assert (world.state / "controller.log").read_text() == ""


def test_a_corrupt_draft_is_named_and_left_alone(world):
    port, token = enter(world)
    (world.state / "page.json").write_text("{")

    for path in ("/page/draft/load", "/page/draft/save"):
        assert "page.json is corrupt" in request(port, path, token).text
    assert (world.state / "page.json").read_text() == "{"


def test_the_bare_command_gives_the_link_and_opens_it_where_there_is_a_browser(world):
    assert "/#/decide?launch=" in world.cli().stdout
    assert "Unknown batch" in world.cli("open", "nope").stderr
    opened = fake_browser(world)

    printed = world.cli().stdout

    assert opened() == printed.split()[0]


@pytest.mark.slow
def test_the_demo_opens_the_page_and_serves_it_until_it_is_ended(world, window):
    opened = fake_browser(world)
    command = [sys.executable, "-m", "thread_replay", "demo", "--limit", "1"]
    with subprocess.Popen(command, env=world.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as demo:
        tab = window.open(opened())
        expect(tab.locator("#demo")).to_be_visible()
        expect(tab.locator("#batch-state")).to_have_text("complete")
        assert demo.poll() is None
    assert demo.returncode == 0
    expect(tab.locator("#gone")).to_be_visible()
