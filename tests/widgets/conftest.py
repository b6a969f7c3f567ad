"""Pages made of real component libraries. Every test here is slow, and skips without npm."""

import functools
import shutil
from http.server import SimpleHTTPRequestHandler

import pytest

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.task import Task
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan
from tests.browser.conftest import chosen, visit  # noqa: F401
from tests.support.browsing import scripted
from tests.support.site import LoopbackServer
from tests.support.widgets import built_pages


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.slow)


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def widget_url():
    """`widget_url("mui")` is the address of the page that pages/mui.jsx makes."""
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    server = LoopbackServer(functools.partial(_Files, directory=built_pages()))
    server.start()
    yield lambda name: f"http://127.0.0.1:{server.server_port}/{name}.html"
    server.stop()


@pytest.fixture
def use(launcher, widget_url):
    """`await use("mui", *steps)` runs an episode, and returns it with the application's state.

    Steps are those of `scripted`. Other keywords go to `Task`.
    """

    async def use(name, *steps, **options):
        state = {}

        async def teardown(page):
            state.update(await page.evaluate("state"))

        task = Task("Use the page", widget_url(name), teardown=teardown, **options)
        limits = Limits(max_steps=len(steps) + 1)
        plan = Plan(task=task, make_agent=scripted(steps), agent_is_async=True, limits=limits)
        episode = await run_episode(plan, fresh_page(await launcher.browser(), task.context_args))
        return episode, state

    return use
