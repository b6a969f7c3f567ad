"""Requests that a tab's own session does not hear: of inner frames, and of tabs just opened."""

from collections.abc import Callable
from typing import Any

from playwright.async_api import BrowserContext, Error, Frame, Page, Request

from pytest_webagent.browser.pages.activity import Activity
from pytest_webagent.browser.pages.tab import Tab

_NEVER_AWAITED = frozenset({"eventsource", "media", "ping", "prefetch", "cspviolationreport"})


class UnheardRequests:
    """Playwright hears all, at a cost for each, so it is asked once a frame or popup is due."""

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
        """The tab that last asked for a popup waits for what the popup loads at first."""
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
