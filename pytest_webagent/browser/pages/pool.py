"""Reuse one episode's page for a later episode, where that cannot be told from a new context.

Starting a context and its renderer costs more than all the rest of a short episode, and loading the
task's page is much of that rest.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import Any, NamedTuple

from playwright.async_api import Browser, Page

from pytest_webagent.browser.pages.devtools import call_of, value_of
from pytest_webagent.browser.pages.episode_page import EpisodePage
from pytest_webagent.browser.pages.launch import close_context, empty_page
from pytest_webagent.browser.pages.tab import VIRTUAL_STEP_MS, Tab
from pytest_webagent.core.actions import CUSTOM, ActionSet
from pytest_webagent.core.task import Task

_MOST_USES = 100  # A renderer grows a little with each document.
_RESET_SECONDS = 10
_OPENING_SECONDS = 3  # Less than any wait for a page, which must not run out meanwhile.
# Any other option may name a file, which can change or belong to one episode.
_PLAIN_OPTIONS = {"viewport", "device_scale_factor", "locale", "timezone_id"}
# A load of the same address would be a reload, which restores scrolling and forms.
_LEAVE = "history.replaceState(null, '', '/left')"
_CONTEXT_EVENTS = ("page", "dialog", "requestfailed")
_PAGE_EVENTS = ("download", "crash", "close", "frameattached")
_CLEAR = {"expression": call_of("clipboard"), "userGesture": True}


class Stateless:
    """Marks a task whose pages use no cookies, storage or permissions, and no real time."""


def is_plain(actions: str, options: Mapping[str, Any]) -> bool:
    """Whether no action runs the user's code, and no context option can name a file."""
    return CUSTOM.keys().isdisjoint(ActionSet(actions).names) and options.keys() <= _PLAIN_OPTIONS


class _ReusablePage:
    """A page of the pool, which is discarded as soon as anything leaves state in it."""

    def __init__(self, page: Page, options: Mapping[str, Any]) -> None:
        self.pooled, self._options = EpisodePage(page), options
        self._uses, self._discarded = 0, False
        self._resetting: asyncio.Task[None] | None = None
        emitter: Any
        for emitter, events in ((page.context, _CONTEXT_EVENTS), (page, _PAGE_EVENTS)):
            for event in events:
                emitter.on(event, self.discard)

    def discard(self, _: object = None) -> None:
        self._discarded = True

    def suits(self, options: Mapping[str, Any]) -> bool:
        """Whether the page can serve an episode with these context options."""
        return not self._discarded and self._options == options

    def recycle(self) -> bool:
        """Begin to reset the page for another episode. Return False if it cannot be reused.

        It can be only if its episode loaded one document, and opened and left nothing.
        """
        self._uses += 1
        self.pooled.goal, tab = None, self.pooled.tab
        if self._discarded or self._uses == _MOST_USES or tab is None:
            return False
        if tab.activity.documents != self._uses or not tab.activity.is_reusable:
            return False
        self._resetting = asyncio.create_task(self._reset(tab))
        return True

    async def clear_clipboard(self) -> bool:
        """Finish the reset by emptying the clipboard, and return whether the page is usable."""
        # All pages share the clipboard, so this is the last thing before an episode.
        assert self._resetting is not None
        assert self.pooled.tab is not None
        await self._resetting
        async with self._discard_on_error(_RESET_SECONDS):
            reply = await self.pooled.tab.target.send("Runtime.evaluate", **_CLEAR)
            return value_of(reply) is True and not self._discarded
        return False

    async def open(self, task: Task) -> None:
        """Open a task in the page ahead of its episode."""
        assert self.pooled.tab is not None
        async with self._discard_on_error(_OPENING_SECONDS):
            goal = await task.open(self.pooled.page)
            await self.pooled.tab.settle(VIRTUAL_STEP_MS)
            self.pooled.goal = goal

    async def close(self) -> None:
        await close_context(self.pooled.page.context)

    async def _reset(self, tab: Tab) -> None:
        async with self._discard_on_error(_RESET_SECONDS):
            await asyncio.gather(
                tab.page.mouse.move(0, 0),  # As in a new page: the wheel turns there.
                tab.target.send("Runtime.evaluate", expression=_LEAVE),
                tab.target.send("Page.resetNavigationHistory"),
            )

    @contextlib.asynccontextmanager
    async def _discard_on_error(self, seconds: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except Exception:  # The episode gets another page, and meets the fault if it lasts.
            self.discard()


class _Preloaded(NamedTuple):
    """A page in which the next episode's task is being opened."""

    kept: _ReusablePage
    task: Task
    opening: asyncio.Task[None]


class PagePool:
    """Keeps the last episode's page, and preloads the next task. Only for `Stateless` tasks."""

    def __init__(self) -> None:
        self._browser: Browser | None = None
        self._last: _ReusablePage | None = None
        self._ahead: _Preloaded | None = None

    @contextlib.asynccontextmanager
    async def page_for(
        self,
        browser: Browser,
        options: Mapping[str, Any],
        task: Task,
        following: Task | None = None,
    ) -> AsyncIterator[EpisodePage]:
        """Yield a page for `task`, and meanwhile open the `following` task in another page."""
        kept = await self._take(browser, options, task, following)
        try:
            yield kept.pooled
        except BaseException:
            kept.discard()
            raise
        finally:
            if self._last is None and browser is self._browser and kept.recycle():
                self._last = kept
            else:
                await kept.close()

    async def _take(
        self, browser: Browser, options: Mapping[str, Any], task: Task, following: Task | None
    ) -> _ReusablePage:
        """Choose the preloaded page, the last episode's or a new one, and start preloading."""
        last, ahead, self._last, self._ahead = self._last, self._ahead, None, None
        if browser is not self._browser:  # The other died, and its pages with it.
            self._browser, last, ahead = browser, None, None
        if last and not (last.suits(options) and await last.clear_clipboard()):
            await last.close()
            last = None
        ready = None
        if ahead:
            await ahead.opening
            # Without the last page, nothing has cleared the clipboard.
            if last and ahead.task == task and ahead.kept.suits(options):
                ready = ahead.kept
            else:
                await ahead.kept.close()
        if last and not (ready or following):
            return last
        kept = ready or _ReusablePage(await empty_page(browser, options), options)
        if last and following:
            self._ahead = _Preloaded(last, following, asyncio.create_task(last.open(following)))
        elif last:
            await last.close()
        return kept
