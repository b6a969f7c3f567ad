"""Track a tab's requests, navigations, popups and downloads from its DevTools events."""

import asyncio
import contextlib
import re
from collections import Counter
from collections.abc import Callable, Hashable
from typing import NamedTuple

from pytest_webagent.browser.pages.devtools import Json, Target
from pytest_webagent.browser.pages.messages import PassingMessages

NEVER_AWAITED = frozenset({"EventSource", "Media", "Ping", "Prefetch", "CSPViolationReport"})
_LOAD = "load"
_CHANGING_WORD = re.compile(r"[\w.-]*\d[\w.-]*")


def without_numbers(text: str) -> str:
    """Drop the words that hold a digit, so that all rounds of a poll read the same."""
    return _CHANGING_WORD.sub("", text)


class _Pending(NamedTuple):
    """A request that a tab is waiting for."""

    kind: str
    """The request without counters or time stamps, so equal for each round of a poll."""
    frame: str | None
    loader: str | None


class Activity:
    """What one tab is still busy with. A tab has settled only when this is idle."""

    def __init__(self, main_frame: str) -> None:
        self.documents = 0
        """How many documents the main frame has shown."""
        self.requests = 0
        """How often a request that is worth waiting for has begun or ended."""
        self.navigating = False
        self._answered = self._asked_to_leave = False
        self.popups_due = 0
        self.on_popup: Callable[[], None] = lambda: None
        self.downloads_due = 0
        self.frames = {main_frame}
        self.endless_timers: set[str] = set()
        self.messages = PassingMessages()
        self._main_frame = main_frame
        self._pending: dict[Hashable, _Pending] = {}
        self._recent: Counter[str] = Counter()
        self._endless: set[str] = set()
        self._changed = asyncio.Event()

    def watch(self, target: Target) -> None:
        """Subscribe to the DevTools events of the tab's target."""
        handlers = {
            "Network.requestWillBeSent": self._on_request,
            "Network.responseReceived": self._on_response,
            "Network.loadingFinished": self._on_finished,
            "Network.loadingFailed": self._on_finished,
            "Page.frameAttached": lambda event: self.frames.add(event["frameId"]),
            "Page.frameDetached": self._on_detached,
            "Page.frameRequestedNavigation": self._on_requested,
            "Page.frameStartedLoading": lambda event: self._navigation(event, True),
            "Page.frameStoppedLoading": self._on_stopped,
            "Page.loadEventFired": lambda _: self.end(_LOAD),
            "Page.frameNavigated": self._on_navigated,
            "Page.navigatedWithinDocument": lambda event: self._navigation(event, False),
            "Page.javascriptDialogOpening": self._on_dialog,
            "Page.javascriptDialogClosed": self._on_dialog_closed,
            "Page.windowOpen": self._on_window_open,
            "Page.downloadWillBegin": self._on_download,
            "Page.domContentEventFired": lambda _: self.arrived(),
        }
        for name, handler in handlers.items():
            target.on(name, handler)

    @property
    def idle(self) -> bool:
        """Whether no request, navigation, popup or download is under way."""
        due = self.popups_due > 0 or self.downloads_due > 0
        return not (self._pending or self.navigating or due)

    @property
    def is_reusable(self) -> bool:
        """Whether the tab is idle and has learnt nothing that would change a later wait."""
        return self.idle and not (self._endless or self.endless_timers)

    @property
    def awaits_site(self) -> bool:
        """Whether a navigation has begun and the site has not yet answered it."""
        return self.navigating and not self._answered

    @property
    def progress(self) -> tuple[int, int]:
        """Counters that change whenever a request begins or ends, or a document loads."""
        return self.requests, self.documents

    def begin(
        self, key: Hashable, summary: str, frame: str | None = None, loader: str | None = None
    ) -> None:
        """Start waiting for a request, unless one of its kind is known never to end."""
        if (kind := without_numbers(summary)) not in self._endless:
            self._recent[kind] += 1
            self._pending[key] = _Pending(kind, frame, loader)
            self.requests += 1

    def end(self, key: Hashable) -> None:
        """Stop waiting for the request that `begin` was given under `key`."""
        if self._pending.pop(key, None):
            self.requests += 1
            self.notify()

    async def until(self, condition: Callable[[], bool], seconds: float | None) -> bool:
        """Wait for `condition`, checking it after each event. Return False if time ran out."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()
        return condition()

    async def next_document(self, after: int) -> None:
        """Wait until the tab's count of documents differs from `after`."""
        await self.until(lambda: self.documents != after, None)

    def notify(self) -> None:
        """Make those who wait in `until` check their conditions again."""
        self._changed.set()

    def arrived(self) -> None:
        """Mark the tab's navigation as finished."""
        self.navigating = False
        self.notify()

    def begin_wait(self) -> None:
        """Start counting repeated requests afresh, for a new wait."""
        self._recent.clear()
        self.messages.begin_step()

    def settled(self, report: Json) -> None:
        """Take what settle.js found in one frame: timers that never end, and passing messages."""
        self.endless_timers.update(report.get("endless", ()))
        self.messages.add(report.get("messages", ()))

    def give_up(self) -> None:
        """Never wait again for requests that outlasted this wait or kept recurring in it."""
        self._endless.update(kind for kind, count in self._recent.items() if count > 1)
        self._endless.update(request.kind for request in self._pending.values())
        self._pending.clear()
        self.popups_due = self.downloads_due = 0

    def _on_request(self, event: Json) -> None:
        # A worker's script has no loader, and its end is reported to the worker alone.
        if event.get("type") in NEVER_AWAITED or not event["loaderId"]:
            return
        request = event["request"]
        summary = f"{request['method']} {request['url'][:300]} {request.get('postData', '')[:200]}"
        self.begin(event["requestId"], summary, event.get("frameId"), event["loaderId"])

    def _on_response(self, event: Json) -> None:
        # The rest of a frame's document may be reported to another process.
        if event["type"] == "Document" and event.get("frameId") != self._main_frame:
            self._on_finished(event)

    def _on_finished(self, event: Json) -> None:
        self.end(event["requestId"])

    def _on_detached(self, event: Json) -> None:
        self._forget(lambda request: request.frame == event["frameId"])

    def _on_requested(self, event: Json) -> None:
        if event["disposition"] in ("newTab", "newWindow"):
            self._on_window_open(event)
        elif event["disposition"] == "currentTab" and event["url"].startswith("http"):
            self._navigation(event, True)

    def _on_dialog(self, event: Json) -> None:
        self._asked_to_leave = event["type"] == "beforeunload"

    def _on_dialog_closed(self, event: Json) -> None:
        if self._asked_to_leave and not event["result"]:  # No other event ends that navigation.
            self.arrived()

    def _on_window_open(self, _: Json) -> None:
        self.popups_due = 1
        self.on_popup()

    def _on_download(self, _: Json) -> None:
        self.downloads_due += 1

    def _navigation(self, event: Json, under_way: bool) -> None:
        if event["frameId"] == self._main_frame:
            self.navigating, self._answered = under_way, False
            self.notify()

    def _on_stopped(self, event: Json) -> None:
        if event["frameId"] == self._main_frame:
            self._navigation(event, False)
            self.end(_LOAD)

    def _on_navigated(self, event: Json) -> None:
        if event["frame"]["id"] == self._main_frame:
            self.documents += 1
            # A page that comes back from the cache is whole already.
            self.navigating = event.get("type") != "BackForwardCacheRestore"
            self._answered = True
            self._forget(lambda request: request.loader != event["frame"]["loaderId"])
            if self.navigating:  # Some of what a page loads, such as `srcdoc`, makes no request.
                self.begin(_LOAD, _LOAD)

    def _forget(self, gone: Callable[[_Pending], bool]) -> None:
        self._pending = {key: each for key, each in self._pending.items() if not gone(each)}
        self.notify()
