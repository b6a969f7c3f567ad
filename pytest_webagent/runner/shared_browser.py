"""The browser and event loop that the sync tests of one process share."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

from pytest_webagent.browser.pages.discovery import Location, find_browser
from pytest_webagent.runner.event_loop import LoopThread, wait_for
from pytest_webagent.settings import Settings

if TYPE_CHECKING:
    from pytest_webagent.browser.pages.supervision import SupervisedLauncher

_CLOSE_SECONDS = 20


class SharedBrowser:
    """A browser on an event loop in a thread of its own. Each starts when it is first needed."""

    def __init__(self, settings: Settings) -> None:
        self.version: str | None = None
        """The version of the browser that last ran an episode in this process."""
        self._setting, self._headed = settings.browser, bool(settings.headed)
        self._thread: LoopThread | None = None
        self._launcher: SupervisedLauncher | None = None

    @cached_property
    def location(self) -> Location:
        return find_browser(self._setting, headed=self._headed)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        self._thread = self._thread or LoopThread()
        return self._thread.loop

    def launcher(self) -> tuple["SupervisedLauncher", asyncio.AbstractEventLoop]:
        """The shared browser's launcher, and the loop that it belongs to."""
        self._launcher = self._launcher or self.new_launcher()
        return self._launcher, self.loop

    def new_launcher(self) -> "SupervisedLauncher":
        """A launcher of the same kind of browser, for another event loop."""
        # xdist's controller runs no episode, and so need not import Playwright.
        from pytest_webagent.browser.pages.supervision import SupervisedLauncher

        return SupervisedLauncher(self.location, headed=self._headed)

    def abandon(self, loop: asyncio.AbstractEventLoop) -> None:
        """Leave a blocked loop behind, with its browser. The next episode gets new ones."""
        if self._thread is not None and self._thread.loop is loop:
            thread, self._thread, self._launcher = self._thread, None, None
            thread.abandon()

    def close(self) -> None:
        thread, launcher = self._thread, self._launcher
        self._thread = self._launcher = None
        if thread is None:
            return
        try:
            closing = launcher.close() if launcher else asyncio.sleep(0)
            wait_for(thread.loop, closing, seconds=_CLOSE_SECONDS)
        except TimeoutError:  # Ctrl-C came while an agent was blocking the loop.
            thread.abandon()
        finally:
            thread.close()
