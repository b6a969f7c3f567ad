"""Hold the writes that an action makes a page send, until the action is approved."""

import asyncio
import contextlib
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from playwright.async_api import APIResponse, Page

from pytest_webagent.browser.network.filter import READ_METHODS, Write
from pytest_webagent.browser.pages.activity import without_numbers
from pytest_webagent.browser.pages.devtools import run_in_frames
from pytest_webagent.browser.pages.tab import Tab
from pytest_webagent.browser.playwright_internals import Fetch, wrapped_api_calls
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.actions import CUSTOM, Action
from pytest_webagent.core.errors import ActionError
from pytest_webagent.guards.rules import is_harmless_write

_FLUSH_SECONDS = 3
_POLL_SECONDS = 0.02
_MOST_REMEMBERED = 1000


@dataclass(eq=False)
class Cause:
    """An action that a write can be traced to."""

    action: Action
    shown: str
    """The action as a person is shown it."""
    target: str
    """What the page calls the control that the action uses."""
    url: str
    allowed: bool | None
    """Whether the action's writes may be sent, or None while nobody has been asked."""
    tab: Tab
    documents: int

    def reaches(self, page: Page) -> bool:
        """Whether the page is the one that was acted on. A page that loads later acts by itself."""
        same = page is self.tab.page and self.tab.activity.documents == self.documents
        return same or self.action.name in CUSTOM


class _Report(NamedTuple):
    """A page's report that it is sending a write, and the action behind that write."""

    write: Write
    cause: Cause | None


class WriteHold:
    """Traces each write to an action or to the page itself, and asks once about each action.

    A write belongs to the action that set the timer that sent it. Without a timer it belongs to
    the action under way, which lasts until the page has settled.
    """

    def __init__(
        self, session: BrowserSession, require_yes: Callable[[Cause, Write], Awaitable[None]]
    ) -> None:
        """Ask by `require_yes`, which refuses by raising. Only an ActionError lets play go on."""
        self._session, self._require_yes = session, require_yes
        self._causes: dict[int, Cause] = {}
        self._current: Cause | None = None
        self._reports: deque[_Report] = deque(maxlen=_MOST_REMEMBERED)
        self._unprompted: dict[tuple[str, ...], None] = {}
        self._questions: dict[Cause, asyncio.Task[None]] = {}
        self._asking, self._custom = asyncio.Lock(), contextlib.ExitStack()
        self._unsettled = self._closed = False
        self._failure: Exception | None = None

    async def begin(self, action: Action, shown: str, target: str, *, allowed: bool) -> None:
        """Start an action. One that answers a dialog carries on the action that opened it."""
        session = self._session
        if session.frozen and self._current and self._current.reaches(session.page):
            self._current.allowed = self._current.allowed or allowed or None
            return
        self._custom.close()  # Another guard may have refused the last action.
        tab = session.tab
        self._current = Cause(
            action, shown, target, tab.page.url, allowed or None, tab, tab.activity.documents
        )
        # Timers of an earlier episode in this page have numbers too.
        number = 1 + secrets.randbits(48)
        self._causes[number] = self._current
        await session.number_timers(number)
        if action.name in CUSTOM:
            self._custom.enter_context(wrapped_api_calls(tab.page.context, self._hold_call))

    async def end(self) -> None:
        """End the current action, and wait for any question about its writes."""
        self._custom.close()
        if not self._session.frozen:
            await self._session.number_timers(0)
            self._current = None
        await self.finish_questions()

    async def finish_questions(self) -> None:
        """Wait for the person's answers and for what they let through. Raise a refusal, once."""
        while self._unsettled:
            self._unsettled = False
            await asyncio.wait(self._questions.values())
            if not self._session.frozen:
                await self._session.settle()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def note(self, write: Write, page: Page, timer: int | None) -> None:
        if timer is not None:
            cause = self._causes.get(timer)
        else:
            cause = self._current if self._current and self._current.reaches(page) else None
        self._reports.append(_Report(write, cause))

    async def allows(self, write: Write) -> bool:
        if is_harmless_write(write) or _kind_of(write) in self._unprompted:
            self._take_report(write)
            return True
        if cause := await self._cause_of(write):
            return await self._is_approved(cause, write)
        self._unprompted[_kind_of(write)] = None
        if len(self._unprompted) > _MOST_REMEMBERED:
            del self._unprompted[next(iter(self._unprompted))]
        return True

    def close(self) -> None:
        self._closed, self._current = True, None
        self._custom.close()
        for question in self._questions.values():
            question.cancel()

    async def _hold_call(self, fetch: Fetch, url: str, **options: Any) -> APIResponse:
        """Hold a write that a custom action sends through `page.request`."""
        write = Write(options["method"].upper(), url, "")
        cause = None if write.method in READ_METHODS else self._current
        if cause and not await self._is_approved(cause, write):
            raise ActionError("it was not approved")
        return await fetch(url, **options)

    async def _is_approved(self, cause: Cause, write: Write) -> bool:
        """Whether an action's writes may be sent. A person is asked once, at the first."""
        if cause.allowed is None and not self._closed:
            if cause not in self._questions:
                self._questions[cause] = asyncio.create_task(self._ask(cause, write))
                self._unsettled = True
            await asyncio.wait([self._questions[cause]])
        return bool(cause.allowed)

    async def _cause_of(self, write: Write) -> Cause | None:
        """Find the action behind a write. A worker's has no report, and is the current action's."""
        current = self._current
        fallback = current if current and current.reaches(current.tab.page) else None
        report = self._take_report(write)
        # A report can come after its request. The page sends it before its answer to a later call.
        flushing = None
        try:
            while report is None and not (flushing and flushing.done()):
                flushing = flushing or asyncio.create_task(self._flush())
                await asyncio.wait([flushing], timeout=_POLL_SECONDS)
                report = self._take_report(write)
        finally:
            if flushing:
                flushing.cancel()
        return report.cause if report else fallback

    async def _flush(self) -> None:
        """Wait for a round trip to the page, by which its earlier reports have arrived."""
        with contextlib.suppress(TimeoutError):  # A dialog or a held navigation freezes a page.
            await asyncio.wait_for(run_in_frames(self._session.page, "0"), _FLUSH_SECONDS)

    def _take_report(self, write: Write) -> _Report | None:
        """Remove and return the latest report of this write. One with the same body comes first."""
        for body in (write.body, ""):
            sent = Write(write.method, write.url, body)
            if report := next((r for r in reversed(self._reports) if r.write == sent), None):
                self._reports.remove(report)
                return report
        return None

    async def _ask(self, cause: Cause, write: Write) -> None:
        """Ask a person about an action's first write, and store the answer in `cause`."""
        async with self._asking:
            try:
                with self._session.wait_clock.stopped():
                    await self._require_yes(cause, write)
                cause.allowed = True
            except ActionError as refusal:
                cause.allowed = False
                self._session.refuse(str(refusal))
            except Exception as failure:
                cause.allowed, self._closed, self._failure = False, True, self._failure or failure


def _kind_of(write: Write) -> tuple[str, ...]:
    """Return a key that is equal for each round of a heartbeat, or for beacons to one address."""
    body = "" if write.beacon else write.body
    return write.method, without_numbers(write.url), without_numbers(body)
