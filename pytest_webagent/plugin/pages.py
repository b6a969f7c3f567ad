"""The browser and page that a test gets, on the loop where that test can use them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pytest
from playwright.async_api import Browser, Page

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin.blocking import Blocking, unwrap
from pytest_webagent.plugin.engine import wait_for
from pytest_webagent.plugin.supervision import SupervisedLauncher

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run


@contextlib.asynccontextmanager
async def launcher_on_this_loop(
    run: "Run",
) -> AsyncIterator[tuple[SupervisedLauncher, asyncio.AbstractEventLoop]]:
    launcher = run.new_launcher()
    try:
        yield launcher, asyncio.get_running_loop()
    finally:
        await launcher.close()


def launcher_for(
    run: "Run", request: pytest.FixtureRequest
) -> tuple[SupervisedLauncher, asyncio.AbstractEventLoop]:
    """A pytest-asyncio test has a browser on its own loop. All others share the worker's."""
    if not is_async(request):
        return run.worker_browser()
    marker = request.node.get_closest_marker("asyncio")
    scope = marker.kwargs.get("loop_scope") or request.config.getini(
        "asyncio_default_test_loop_scope"
    )
    found: tuple[SupervisedLauncher, asyncio.AbstractEventLoop] = request.getfixturevalue(
        f"_webagent_{scope}_launcher"
    )
    return found


def browser_for(run: "Run", request: pytest.FixtureRequest) -> Any:
    launcher, loop = launcher_for(run, request)
    browser = wait_for(loop, launcher.browser())
    return browser if is_async(request) else Blocking(browser, loop)


@contextlib.contextmanager
def page_for(
    request: pytest.FixtureRequest, browser: Any, context_args: Mapping[str, Any]
) -> Iterator[Any]:
    real, loop = with_loop(browser, Browser, "webagent_browser")
    if "webagent_task" in request.fixturenames:
        context_args = {**context_args, **request.getfixturevalue("webagent_task").context_options}
    opened = fresh_page(real, context_args)
    page = wait_for(loop, opened.__aenter__())
    try:
        yield page if is_async(request) else Blocking(page, loop)
    finally:
        wait_for(loop, opened.__aexit__(None, None, None))


def is_async(request: pytest.FixtureRequest) -> bool:
    plugin = request.config.pluginmanager.get_plugin("asyncio")
    return plugin is not None and bool(plugin.is_async_test(request.node))


def with_loop(
    value: Any, kind: type[Browser] | type[Page], name: str
) -> tuple[Any, asyncio.AbstractEventLoop]:
    """The async Playwright object in `value`, and the loop that it belongs to."""
    if not isinstance(real := unwrap(value), kind):
        raise InputError(
            f"{name} must be a {kind.__name__} of playwright.async_api, or come from the fixture "
            f"webagent_{kind.__name__.lower()}. It is a {type(real)}"
        )
    return real, real._loop
