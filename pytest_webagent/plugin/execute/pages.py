"""The browser and page that a test gets, on the loop where that test can use them."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from functools import cache
from typing import Any

import pytest
from playwright.async_api import Browser, Page

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.browser.pages.supervision import SupervisedLauncher
from pytest_webagent.browser.playwright_internals import (
    as_async,
    extend_sync_expect,
    is_sync,
    loop_of,
)
from pytest_webagent.core.errors import InputError
from pytest_webagent.runner.event_loop import await_on, in_coroutine, wait_for
from pytest_webagent.runner.shared_browser import SharedBrowser


@contextlib.asynccontextmanager
async def launcher_on_this_loop(
    shared: SharedBrowser,
) -> AsyncIterator[tuple[SupervisedLauncher, asyncio.AbstractEventLoop]]:
    """A launcher for the running event loop, which is closed when the block ends."""
    launcher = shared.new_launcher()
    try:
        yield launcher, asyncio.get_running_loop()
    finally:
        await launcher.close()


def launcher_for(
    shared: SharedBrowser, request: pytest.FixtureRequest
) -> tuple[SupervisedLauncher, asyncio.AbstractEventLoop]:
    """A test's launcher and its loop: an async test's own, or else the process's shared ones."""
    if not is_async(request):
        return shared.launcher()
    marker = request.node.get_closest_marker("asyncio")
    scope = marker.kwargs.get("loop_scope") or request.config.getini(
        "asyncio_default_test_loop_scope"
    )
    found: tuple[SupervisedLauncher, asyncio.AbstractEventLoop] = request.getfixturevalue(
        f"_webagent_{scope}_launcher"
    )
    return found


def browser_for(shared: SharedBrowser, request: pytest.FixtureRequest) -> Any:
    """The value of the `webagent_browser` fixture."""
    launcher, loop = launcher_for(shared, request)
    browser = wait_for(loop, launcher.browser())
    return browser if is_async(request) else Blocking(browser, loop)


@contextlib.contextmanager
def page_for(
    request: pytest.FixtureRequest, browser: Any, context_args: Mapping[str, Any]
) -> Iterator[Any]:
    """The value of the `webagent_page` fixture, which is closed when the block ends."""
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
    """Whether pytest-asyncio runs the requesting test."""
    plugin = request.config.pluginmanager.get_plugin("asyncio")
    return plugin is not None and bool(plugin.is_async_test(request.node))


def with_loop(
    value: Any, kind: type[Browser] | type[Page], name: str
) -> tuple[Any, asyncio.AbstractEventLoop]:
    """The async Playwright object in `value`, and the loop that it belongs to."""
    real = as_async(value) if kind is Page and is_sync(value) else unwrap(value)
    if not isinstance(real, kind):
        api = "Playwright" if kind is Page else "playwright.async_api"
        raise InputError(
            f"{name} must be a {kind.__name__} of {api}, or come from the fixture "
            f"webagent_{kind.__name__.lower()}. It is a {type(unwrap(value))}"
        )
    browser = real.context.browser if isinstance(real, Page) else real
    if browser is not None and (engine := browser.browser_type.name) != "chromium":
        raise InputError(
            f"{name} is of {engine}, and an agent can work only in Chromium, as it reads pages "
            "through Chrome's DevTools protocol. With pytest-playwright, mark the test "
            '@pytest.mark.only_browser("chromium")'
        )
    if isinstance(real, Page) and real.is_closed():
        raise InputError(f"{name} has been closed")
    return real, loop_of(real)


class Blocking:
    """A Playwright async object for a sync test: each call runs on the object's loop, and blocks.

    A call from a coroutine must be awaited.
    """

    def __init__(self, target: Any, loop: asyncio.AbstractEventLoop) -> None:
        self._target, self._loop = target, loop
        _let_expect_take_blocking()

    def __repr__(self) -> str:
        return repr(self._target)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._target, name)
        if inspect.iscoroutine(value):  # A property, such as an expected event's `value`.
            return self._wait(value)
        return self._method(value) if callable(value) else self._wrap(value)

    def __enter__(self) -> Any:
        return self._wait(self._target.__aenter__())

    def __exit__(self, *details: object) -> Any:
        return self._wait(self._target.__aexit__(*details))

    def _method(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: object, **kwargs: object) -> Any:
            __tracebackhide__ = True

            async def on_its_loop() -> Any:
                result = method(*map(unwrap, args), **{k: unwrap(v) for k, v in kwargs.items()})
                return await result if inspect.iscoroutine(result) else result

            if inspect.iscoroutinefunction(method):
                return self._wait(on_its_loop())
            return self._wrap(wait_for(self._loop, on_its_loop()))

        return call

    def _wait(self, work: Coroutine[Any, Any, Any]) -> Any:
        __tracebackhide__ = True

        async def wrapped() -> Any:
            return self._wrap(await await_on(self._loop, work))

        return wrapped() if in_coroutine() else self._wrap(wait_for(self._loop, work))

    def _wrap(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._wrap(item) for item in value]
        of_playwright = type(value).__module__.startswith("playwright.")
        return Blocking(value, self._loop) if of_playwright else value


def unwrap(value: Any) -> Any:
    """The async Playwright object behind a `Blocking`. Any other value is returned as it is."""
    return value._target if isinstance(value, Blocking) else value


@cache
def _let_expect_take_blocking() -> None:
    extend_sync_expect(Blocking, lambda actual, expect: actual._method(expect)(actual))
