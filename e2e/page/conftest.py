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
    """Opens a tab on a batch, or else on a view."""

    def open_page(batch=None, view="pick"):
        return window.open(world.call("open", batch=batch).url.replace("#/decide?", f"#/{view}?"))

    return open_page
