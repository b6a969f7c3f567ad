"""The tabs of an episode, with their popups, dialogs, downloads and crashes."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from playwright.async_api import BrowserContext, Dialog, Download, Error, Frame, Page, Request

from pytest_webagent.browser.pages.activity import NEVER_AWAITED, Activity
from pytest_webagent.browser.pages.dialog import OpenDialog
from pytest_webagent.browser.pages.episode_page import EpisodePage
from pytest_webagent.browser.pages.tab import Tab, Timing
from pytest_webagent.browser.playwright_internals import dialog_listeners
from pytest_webagent.core import observation

_NEVER_AWAITED = frozenset(map(str.lower, NEVER_AWAITED))


class Tabs:
    """Tracks an episode's tabs and which of them is active.

    Pages that were in the context before the episode, other than its first, are left alone. If
    that has `agent_pages`, so is every page that is not in that set or opened by one in it.
    """

    def __init__(self, first: EpisodePage, timing: Timing) -> None:
        self.all: list[Tab] = []
        self.dialogs: list[OpenDialog] = []
        self.downloads: list[Download] = []
        self.crashed = False
        self.awaiting_agent = False
        """True from an observation until the next action, when no request is the agent's doing."""
        self.interrupted = asyncio.Event()
        """Set while a dialog is open and after a crash, when no call to a page would return."""
        self.on_adopted: Callable[[Page], Awaitable[None]] | None = None
        self._first, self._context, self._timing = first.page, first.page.context, timing
        self._of_test = first.of_test
        self._active: Tab | None = None
        self._agent_pages, self._opening = first.agent_pages, asyncio.Lock()
        self._adoptions: dict[Page, asyncio.Task[None]] = {}
        self._listeners: list[tuple[Any, str, Callable[..., object]]] = []
        self._frame_requests = _FrameRequests(self._context, self.all, self.listen)

    @property
    def active(self) -> Tab:
        assert self._active is not None
        return self._active

    @property
    def shared(self) -> bool:
        """Whether a person has tabs of their own in the context."""
        return self._agent_pages is not None

    async def start(self, kept: Tab | None = None) -> None:
        """Begin to watch the context. `kept` is the first page's tab from an earlier episode."""
        self.listen(self._context, "page", self._on_page)
        self.listen(self._context, "dialog", self._on_dialog)
        await self.adopt(self._first, kept)

    async def stop(self) -> None:
        """Remove every listener that the episode added, and stop adopting new tabs."""
        for emitter, event, listener in self._listeners:
            emitter.remove_listener(event, listener)
        for adoption in self._adoptions.values():
            adoption.cancel()
        await asyncio.gather(*self._adoptions.values(), return_exceptions=True)

    async def open(self) -> None:
        """Open an empty tab, which becomes the active one."""
        async with self._opening:
            page = await self._context.new_page()
            if self._agent_pages is not None:
                self._agent_pages.add(page)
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
        """Return every tab's address and title, given those of the active one."""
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
        """Note that the first of the open dialogs has been answered."""
        self.dialogs.pop(0)
        if not self.dialogs and not self.crashed:
            self.interrupted.clear()

    def popup_settled(self) -> None:
        """Stop every tab from waiting for a popup, which has opened or never will."""
        for tab in self.all:
            tab.activity.popups_due = 0
            tab.activity.notify()

    def listen(self, emitter: Any, event: str, listener: Callable[..., object]) -> None:
        """Add a Playwright event listener that is removed when the episode ends."""
        emitter.on(event, listener)
        self._listeners.append((emitter, event, listener))

    def ignore_dialogs(self) -> None:
        """Stop tracking dialogs, for an agent that answers them itself."""
        self._listeners.remove((self._context, "dialog", self._on_dialog))
        self._context.remove_listener("dialog", self._on_dialog)

    def track_dialogs(self) -> None:
        """Track dialogs again after `ignore_dialogs`."""
        if (self._context, "dialog", self._on_dialog) not in self._listeners:
            self.listen(self._context, "dialog", self._on_dialog)

    def _on_page(self, page: Page) -> None:
        self.listen(page, "close", self._frame_requests.page_closed)
        self._adoptions[page] = asyncio.create_task(self._unless_gone(self.adopt(page)))

    async def _unless_gone(self, adoption: Coroutine[None, None, None]) -> None:
        try:
            with contextlib.suppress(Error):
                await adoption
        finally:
            self.popup_settled()

    async def _is_ours(self, page: Page) -> bool:
        """Whether a page is the agent's, and not a person's own tab."""
        if self._agent_pages is None:
            return True
        if await page.opener() in self._agent_pages:
            self._agent_pages.add(page)
        async with self._opening:  # A new page is announced before `new_page` returns it.
            return page in self._agent_pages

    async def adopt(self, page: Page, kept: Tab | None = None) -> None:
        """Attach to a page and make it the active tab, unless it is a person's own."""
        if not await self._is_ours(page):
            return
        if page is not self._first and not page.url:
            await page.close()  # It was opened for a download. The headless shell leaves it open.
            return
        tab = kept.reuse(self._timing) if kept else await Tab.attach(page, self._timing)
        if self._agent_pages is not None:
            # Behind the person's tab it would draw no frames, and a screenshot would wait for one.
            await tab.target.send("Emulation.setFocusEmulationEnabled", enabled=True)
            await tab.target.send("Page.startScreencast", maxWidth=16, maxHeight=16)
        self._frame_requests.watch(tab)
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
        listeners = sum(dialog_listeners(each) for each in (self._context, dialog.page) if each)
        if self._of_test and listeners > 1:  # By Playwright's rule, the test's listener answers.
            return
        if self._agent_pages is None or dialog.page in self._agent_pages:
            self.dialogs.append(OpenDialog(dialog))
            self.interrupted.set()

    def _on_download(self, tab: Tab, download: Download) -> None:
        self.downloads.append(download)
        tab.activity.downloads_due -= 1
        self.popup_settled()  # A link that downloads in a new tab leaves no tab.


class _FrameRequests:
    """Tracks the requests that a tab's DevTools session misses: of inner frames and new popups.

    Playwright reports them all, at a cost for each, so it is asked only once a frame or popup is
    due.
    """

    def __init__(
        self,
        context: BrowserContext,
        tabs: list[Tab],
        listen: Callable[[Any, str, Callable[..., object]], None],
    ) -> None:
        self._context, self._tabs, self._listen = context, tabs, listen
        self._others = set(context.pages)
        self._pending: dict[Request, tuple[Frame, Activity]] = {}
        self._waiter: Tab | None = None
        """The tab that last asked for a popup, which waits for what the popup loads at first."""
        self._started = False

    def watch(self, tab: Tab) -> None:
        self._others.discard(tab.page)
        self._listen(tab.page, "frameattached", lambda _: self._start())
        self._listen(tab.page, "framedetached", lambda gone: self._end_if(lambda f: f is gone))
        tab.activity.on_popup = lambda: self._on_popup(tab)
        if len(tab.page.frames) > 1:
            self._start()

    def _on_popup(self, tab: Tab) -> None:
        self._waiter = tab
        self._start()

    def _start(self) -> None:
        if not self._started:
            self._started = True
            self._listen(self._context, "request", self._on_request)
            self._listen(self._context, "requestfinished", self._on_end)
            self._listen(self._context, "requestfailed", self._on_end)

    def _on_request(self, request: Request) -> None:
        try:
            frame = request.frame
        except Error:  # A service worker's, or a popup's first.
            return
        page = frame.page
        own = next((tab for tab in self._tabs if tab.page is page), None)
        tab = own or self._waiter
        heard = own is not None and frame.parent_frame is None
        if tab and not (heard or page in self._others or request.resource_type in _NEVER_AWAITED):
            self._pending[request] = frame, tab.activity
            tab.activity.begin(request, f"unheard {request.method} {request.url[:300]}")

    def page_closed(self, page: Page) -> None:
        self._end_if(lambda frame: frame.page is page)

    def _on_end(self, request: Request) -> None:
        if pending := self._pending.pop(request, None):
            pending[1].end(request)

    def _end_if(self, gone: Callable[[Frame], bool]) -> None:
        for request in [request for request, (frame, _) in self._pending.items() if gone(frame)]:
            self._on_end(request)
