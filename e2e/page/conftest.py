import pytest

from tests.support.browser import Window, chromium


@pytest.fixture(scope="module")  # while Playwright runs, no other event loop can in this thread
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def window(browser, world):
    window = Window(browser)
    yield window
    window.context.close()
    assert window.faults == []


@pytest.fixture
def open_page(world, window):
    return lambda batch=None: window.open(world.call("open", batch=batch).url)
