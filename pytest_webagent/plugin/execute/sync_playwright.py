"""Work beside Playwright's sync API, which pytest-playwright starts on the main thread.

That API runs an event loop in a greenlet, and only while a call waits. Between calls it leaves the
loop marked as running, so that asyncio refuses to run any other on the thread.
"""

import asyncio
import contextlib
import contextvars
import inspect
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

import pytest

from pytest_webagent.core.threads import routing_test_code
from pytest_webagent.runner.event_loop import WIND_DOWN_SECONDS, suspended_loop_hidden

T = TypeVar("T")


def run_on_sync_page(page: object, episode: Coroutine[Any, Any, T]) -> T:
    """Run an episode on the event loop of a sync page, and block until it is done.

    The task's check, set-up and teardown are called from here, where they can use the sync page.
    """
    __tracebackhide__ = True
    # xdist's controller loads the hooks below, and need not import Playwright.
    from pytest_webagent.browser.playwright_internals import loop_of, wait_in_sync_api

    loop, jobs = loop_of(page), asyncio.Queue[Callable[[], None] | None]()

    def call_here(function: Callable[[], object]) -> asyncio.Future[object]:
        result, context = loop.create_future(), contextvars.copy_context()

        def job() -> None:
            with contextlib.suppress(asyncio.InvalidStateError):  # Nobody waits any longer.
                try:
                    value = context.run(function)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    result.set_exception(error)
                else:
                    result.set_result(value)

        jobs.put_nowait(job)
        return result

    with routing_test_code(call_here):
        playing = loop.create_task(episode)
    playing.add_done_callback(lambda _: jobs.put_nowait(None))
    try:
        while job := wait_in_sync_api(page, jobs.get()):
            job()
    finally:
        if playing.cancel():  # Ctrl-C, or pytest-timeout: let the episode give the page back.
            with contextlib.suppress(Exception):
                wait_in_sync_api(page, asyncio.wait([playing], timeout=WIND_DOWN_SECONDS))
    return playing.result()


class AsyncAfterSyncHooks:
    """A pytest plugin that lets async tests and fixtures run after the sync API has started."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        is_async = inspect.iscoroutinefunction(getattr(item, "obj", None))
        with suspended_loop_hidden() if is_async else contextlib.nullcontext():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[object]
    ) -> Generator[None, object, object]:
        __tracebackhide__ = True
        if not _runs_a_loop(fixturedef.func):
            return (yield)
        # Finalizers run last to first, so these two enclose the fixture's own teardown.
        teardown = contextlib.ExitStack()
        fixturedef.addfinalizer(teardown.close)
        try:
            with suspended_loop_hidden():
                return (yield)
        finally:
            fixturedef.addfinalizer(lambda: teardown.enter_context(suspended_loop_hidden()))


def _runs_a_loop(fixture: Callable[..., object]) -> bool:
    """Whether a fixture is async, or is one of those in which pytest-asyncio keeps its loops."""
    is_async = inspect.iscoroutinefunction(fixture) or inspect.isasyncgenfunction(fixture)
    return is_async or getattr(fixture, "__module__", None) == "pytest_asyncio.plugin"
