"""One browser and one JupyterLab serve all the tests of a run."""

import pytest
from playwright.sync_api import expect

from tests.browser.chromium import Tab, chromium
from tests.browser.lab import jupyterlab


@pytest.fixture(scope="session")
def browser():
    with chromium() as context:
        yield context


@pytest.fixture(scope="session")
def lab_server(browser):
    with jupyterlab(browser) as server:
        yield server


@pytest.fixture(scope="module")
def lab(lab_server):
    """Opens notebooks, which stay open until the file's last test so that tests can share one."""
    yield lab_server
    lab_server.close_notebooks()


@pytest.fixture
def tab(browser):
    """A blank tab, for pages that need no JupyterLab."""
    blank = Tab(browser)
    yield blank
    blank.close()


@pytest.fixture
def session(lab, request):
    """A new notebook that has run its test file's `SETUP`, and the widget that this shows."""
    notebook = lab.open(request.module.SETUP)
    widget = notebook.output().locator(".ethik-widget")
    expect(widget).to_have_attribute("data-state", "ready")
    yield notebook, widget
    assert not notebook.errors
    notebook.close()
