"""The tabs of an episode, and what happens in them unasked: popups, dialogs, downloads, crashes."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, Dialog, Download, Error, Page

from pytest_webagent.browser.pages.dialog import OpenDialog
from pytest_webagent.browser.pages.frame_requests import UnheardRequests
from pytest_webagent.browser.pages.tab import Tab, Timing
from pytest_webagent.core import observation

SHARED: WeakKeyDictionary[BrowserContext, set[Page]] = WeakKeyDictionary()
"""The contexts that a person uses too, each with the pages that are ours."""


class Tabs:
    """Pages that were in the context before the episode, other than its first, are left alone."""

    def __init__(self, page: Page, timing: Timing, agent_pages: set[Page] | None) -> None:
        self.all: list[Tab] = []
        self.dialogs: list[OpenDialog] = []
        self.downloads: list[Download] = []
        self.crashed = False
        self.awaiting_agent = False
        """True from an observation until the next action, when no request is the agent's doing."""
        self.interrupted = asyncio.Event()
        """Set while a dialog is open and after a crash: then no call to the page would return."""
        self.on_adopted: Callable[[Page], Awaitable[None]] | None = None
        self._first, self._context, self._timing = page, page.context, timing
        self._active: Tab | None = None
        self._ours, self._opening = SHARED.get(self._context, agent_pages), asyncio.Lock()
        self._adoptions: dict[Page, asyncio.Task[None]] = {}
        self._listeners: list[tuple[Any, str, Callable[..., object]]] = []
        self._unheard = UnheardRequests(self._context, self.all, self.listen)

    @property
    def active(self) -> Tab:
        assert self._active is not None
        return self._active

    @property
    def shared(self) -> bool:
        """Whether a person has tabs of their own in the context."""
        return self._ours is not None

    async def start(self, kept: Tab | None = None) -> None:
        self.listen(self._context, "page", self._on_page)
        self.listen(self._context, "dialog", self._on_dialog)
        await self.adopt(self._first, kept)

    async def stop(self) -> None:
        for emitter, event, listener in self._listeners:
            emitter.remove_listener(event, listener)
        for adoption in self._adoptions.values():
            adoption.cancel()
        await asyncio.gather(*self._adoptions.values(), return_exceptions=True)

    async def open(self) -> None:
        async with self._opening:
            page = await self._context.new_page()
            if self._ours is not None:
                self._ours.add(page)
        await self.catch_up()

    async def focus(self, tab: Tab) -> None:
        self._active = tab
        await tab.page.bring_to_front()

    async def catch_up(self) -> None:
        """Take in the tabs that have opened, and make sure that one is active."""
        while pending := [task for task in self._adoptions.values() if not task.done()]:
            await asyncio.wait(pending)
        if not self.all:
            await self.open()

    async def describe(self, url: str, title: str) -> tuple[observation.Tab, ...]:
        """Every tab's address and title, given those of the active one."""
        described = []
        for tab in list(self.all):
            if tab is self._active:
                described.append(observation.Tab(url, title, True))
                continue
            with contextlib.suppress(Error):  # The browser answers this, however busy the page.
                history = await tab.target.send("Page.getNavigationHistory")
                entry = history["entries"][history["currentIndex"]]
                described.append(observation.Tab(entry["url"], entry["title"], False))
        return tuple(described)

    def dialog_closed(self) -> None:
        self.dialogs.pop(0)
        if not self.dialogs and not self.crashed:
            self.interrupted.clear()

    def popup_settled(self) -> None:
        for tab in self.all:
            tab.activity.popups_due = 0
            tab.activity.notify()

    def listen(self, emitter: Any, event: str, listener: Callable[..., object]) -> None:
        emitter.on(event, listener)
        self._listeners.append((emitter, event, listener))

    def ignore_dialogs(self) -> None:
        self._listeners.remove((self._context, "dialog", self._on_dialog))
        self._context.remove_listener("dialog", self._on_dialog)

    def _on_page(self, page: Page) -> None:
        self.listen(page, "close", self._unheard.page_closed)
        self._adoptions[page] = asyncio.create_task(self._unless_gone(self.adopt(page)))

    async def _unless_gone(self, adoption: Coroutine[None, None, None]) -> None:
        try:
            with contextlib.suppress(Error):
                await adoption
        finally:
            self.popup_settled()

    async def _is_ours(self, page: Page) -> bool:
        if self._ours is None:
            return True
        if await page.opener() in self._ours:
            self._ours.add(page)
        async with self._opening:  # A new page is announced before `new_page` returns it.
            return page in self._ours

    async def adopt(self, page: Page, kept: Tab | None = None) -> None:
        if not await self._is_ours(page):
            return
        if page is not self._first and not page.url:
            await page.close()  # It was opened for a download. The headless shell leaves it open.
            return
        tab = kept.reuse(self._timing) if kept else await Tab.attach(page, self._timing)
        if self._ours is not None:
            # Behind the person's tab it would draw no frames, and a screenshot would wait for one.
            await tab.target.send("Emulation.setFocusEmulationEnabled", enabled=True)
            await tab.target.send("Page.startScreencast", maxWidth=16, maxHeight=16)
        self._unheard.watch(tab)
        if self.on_adopted:
            await self.on_adopted(page)
        if page is not self._first:
            with contextlib.suppress(Error):  # It is used as far as it has come.
                await page.wait_for_load_state(timeout=self._timing.settle_seconds * 1000)
        if page.is_closed():
            return
        self.listen(page, "close", lambda _: self._on_close(tab))
        self.listen(page, "crash", lambda _: self._on_crash())
        self.listen(page, "download", lambda download: self._on_download(tab, download))
        tab.opener, self._active = self._active, tab
        self.all.append(tab)

    def _on_close(self, tab: Tab) -> None:
        self.all.remove(tab)
        tab.activity.notify()
        if tab is self._active and self.all:
            self._active = tab.opener if tab.opener in self.all else self.all[-1]

    def _on_crash(self) -> None:
        self.crashed = True
        self.interrupted.set()

    def _on_dialog(self, dialog: Dialog) -> None:
        if self._ours is None or dialog.page in self._ours:
            self.dialogs.append(OpenDialog(dialog))
            self.interrupted.set()

    def _on_download(self, tab: Tab, download: Download) -> None:
        self.downloads.append(download)
        tab.activity.downloads_due -= 1
        self.popup_settled()  # A link that downloads in a new tab leaves no tab.
