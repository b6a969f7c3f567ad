"""Run calls to the browser so that no dialog, crash or endless script can hold them for ever."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from playwright.async_api import Browser, Error

from pytest_webagent.browser.pages.launch import cause_of
from pytest_webagent.browser.pages.tab import WaitClock
from pytest_webagent.browser.pages.tabs import Tabs
from pytest_webagent.core.clock import debugging
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop

T = TypeVar("T")


class HangGuard:
    """Runs a session's calls to the browser, and ends the episode if one hangs or crashes."""

    def __init__(
        self, tabs: Tabs, browser: Browser | None, hang_seconds: float, clock: WaitClock
    ) -> None:
        self._clock = clock
        self._tabs, self._browser, self._hang_seconds = tabs, browser, hang_seconds
        self._unfinished: list[asyncio.Task[Any]] = []

    async def __call__(self, work: Coroutine[Any, Any, T], extra: float = 0) -> T | None:
        """Run `work` and return its result, or None if a dialog opened and holds it up.

        `extra` is added to the hang limit, in seconds.
        """
        task = asyncio.create_task(work)
        self._unfinished.append(task)
        finished = await self._wait([task], extra)
        if not finished:
            return None
        self._unfinished.remove(task)
        try:
            return task.result()
        except Error as error:
            raise EpisodeStop(Ending.BROWSER, cause_of(error)) from None

    async def resume(self) -> bool:
        """Wait for the work that a dialog held up. False if another dialog opened first."""
        if not await self._wait(self._unfinished, 0):
            return False
        errors = [task.exception() for task in self._unfinished]
        self._unfinished.clear()
        for error in errors:
            if isinstance(error, EpisodeStop):
                raise error
        return True

    async def cancel(self) -> None:
        """Cancel the calls to the browser that have not finished."""
        for task in self._unfinished:
            task.cancel()
        await asyncio.gather(*self._unfinished, return_exceptions=True)

    async def _wait(self, tasks: list[asyncio.Task[Any]], extra: float) -> bool:
        """Wait for tasks, and return False if a dialog opened. Raise on a crash or a hang."""
        if not tasks:
            return True
        started = self._clock.now()
        waits: list[asyncio.Task[Any]] = [
            asyncio.create_task(asyncio.wait(tasks)),
            asyncio.create_task(self._tabs.interrupted.wait()),
        ]
        try:
            deadline = started + self._hang_seconds + extra
            while not any(wait.done() for wait in waits):
                left = None if debugging.is_set() else deadline - self._clock.now()
                if left is not None and left <= 0:
                    break
                await asyncio.wait(waits, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        if self._browser is not None and not self._browser.is_connected():
            raise EpisodeStop(Ending.BROWSER, "the browser crashed")
        if self._tabs.crashed:
            raise EpisodeStop(Ending.BROWSER, "the page crashed")
        if all(task.done() for task in tasks):
            return True
        if self._tabs.dialogs:
            return False
        waited = f"for {self._clock.now() - started:.0f} s"
        if any(tab.activity.navigating for tab in self._tabs.all):
            raise EpisodeStop(Ending.SITE, f"a page did not finish loading {waited}")
        raise EpisodeStop(Ending.BROWSER, f"the page did not respond {waited}")
