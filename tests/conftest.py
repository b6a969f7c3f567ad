"""A benchmark run in the checkout loads this file too, so it imports nothing heavy."""

import gc
import os
import sys
import uuid
from pathlib import Path

import pytest

from pytest_webagent.browser.pages.discovery import _playwright_cache, find_browser
from pytest_webagent.core.errors import InputError
from tests.support.hub import hub  # noqa: F401
from tests.support.project import Project
from tests.support.site import Site

_BROWSERS = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or str(_playwright_cache(Path()))


def pytest_collectstart():
    """Collect garbage seldom: a worker holds every library, and each full pass walks them all."""
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch, tmp_path_factory):
    """No test may reach a hosted model, or take its settings from whoever runs it."""
    for name in list(os.environ):
        ours = name.startswith("PYTEST_WEBAGENT_") and name != "PYTEST_WEBAGENT_BROWSER"
        if ours or name.startswith(("ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    data = tmp_path_factory.getbasetemp() / "data" / uuid.uuid4().hex
    monkeypatch.setenv("XDG_DATA_HOME", str(data))
    # pytester gives each test a new home, in which Playwright's driver would be compiled again.
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.getbasetemp() / "node"))


@pytest.fixture
def _libraries():
    """Modules to put back once pytester has dropped them. An SDK takes a second to import again."""
    kept = {}
    yield kept
    sys.modules.update(kept)


@pytest.fixture
def project(_libraries, pytester, monkeypatch):
    # The browser that `webagent setup` got is in the real home, and pytester has made another.
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", _BROWSERS)
    before = set(sys.modules)
    yield Project(pytester)
    for name in set(sys.modules) - before:
        if str(pytester.path.parent) not in repr(sys.modules[name]):
            _libraries[name] = sys.modules[name]


@pytest.fixture(scope="session")
async def launcher():
    from pytest_webagent.browser.pages.launch import Launcher

    launcher = Launcher(find_browser(os.environ.get("PYTEST_WEBAGENT_BROWSER")))
    yield launcher
    await launcher.close()


@pytest.fixture(scope="session")
async def full_launcher():
    """The whole Chromium, which runs each site in a process of its own."""
    from pytest_webagent.browser.pages.launch import Launcher

    try:
        launcher = Launcher(find_browser(headed=True))
    except InputError:
        pytest.skip("only the headless shell is installed")
    yield launcher
    await launcher.close()


@pytest.fixture(scope="module")
async def chromium(launcher):
    return await launcher.browser()


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other_site():
    with Site("localhost") as site:
        yield site
