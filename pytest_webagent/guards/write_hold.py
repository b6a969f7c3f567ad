"""Hold the writes that an action makes a page send, until the action is approved."""

import asyncio
import contextlib
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from playwright.async_api import APIResponse, Page

from pytest_webagent.browser.lending import LendingSession
from pytest_webagent.browser.network.api_calls import Fetch, wrapped_api_calls
from pytest_webagent.browser.network.writes import READ_METHODS, Write
from pytest_webagent.browser.tab import Tab
from pytest_webagent.core.action import Action
from pytest_webagent.core.catalog import CUSTOM
from pytest_webagent.core.errors import ActionError
from pytest_webagent.guards.harmless import is_harmless_write

_REPORT_SECONDS = 0.5
_MOST_REMEMBERED = 1000
_CHANGING_WORD = re.compile(r"[\w.-]*\d[\w.-]*")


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
    """Whether its writes may be sent, or None while nobody has been asked."""
    tab: Tab
    documents: int

    def reaches(self, page: Page) -> bool:
        """Whether the page is the one that was acted on. A page that loads later acts by itself."""
        same = page is self.tab.page and self.tab.activity.documents == self.documents
        return same or self.action.name in CUSTOM


class WriteHold:
    """Traces each write to an action or to the page itself, and asks once about each action.

    A write belongs to the action that set the timer that sent it. Without a timer it belongs to
    the action under way, which lasts until the page has settled.
    """

    def __init__(
        self, session: LendingSession, require_yes: Callable[[Cause, Write], Awaitable[None]]
    ) -> None:
        """`require_yes` raises to refuse: an ActionError to go on, or else to end the episode."""
        self._session, self._require_yes = session, require_yes
        self._causes: dict[int, Cause] = {}
        self._current: Cause | None = None
        self._reports: list[tuple[Write, Cause | None]] = []
        self._reported = asyncio.Event()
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
                await self._session.rest()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def note(self, write: Write, page: Page, timer: int | None) -> None:
        if timer is not None:
            cause = self._causes.get(timer)
        else:
            cause = self._current if self._current and self._current.reaches(page) else None
        self._reports = [*self._reports[-_MOST_REMEMBERED:], (write, cause)]
        self._reported.set()

    async def allows(self, write: Write) -> bool:
        cause = await self._cause_of(write)
        if cause is None:
            self._unprompted[_kind_of(write)] = None
            if len(self._unprompted) > _MOST_REMEMBERED:
                del self._unprompted[next(iter(self._unprompted))]
        if cause is None or is_harmless_write(write) or _kind_of(write) in self._unprompted:
            return True
        return await self._is_approved(cause, write)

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
        if cause.allowed is None and not self._closed:
            if cause not in self._questions:
                self._questions[cause] = asyncio.create_task(self._ask(cause, write))
                self._unsettled = True
            await asyncio.wait([self._questions[cause]])
        return bool(cause.allowed)

    async def _cause_of(self, write: Write) -> Cause | None:
        """The page's report may come after the request, and a worker's request has none."""
        current = self._current
        fallback = current if current and current.reaches(current.tab.page) else None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_REPORT_SECONDS):
                while (found := self._report_of(write)) is None:
                    self._reported.clear()
                    await self._reported.wait()
                return self._reports.pop(found)[1]
        return fallback

    def _report_of(self, write: Write) -> int | None:
        """The index of the latest report of this write. One with the same body comes first."""
        for body in (write.body, ""):
            for index in reversed(range(len(self._reports))):
                if self._reports[index][0] == Write(write.method, write.url, body):
                    return index
        return None

    async def _ask(self, cause: Cause, write: Write) -> None:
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
    """What is equal for each round of a heartbeat. Beacons to one address are of one kind."""
    body = "" if write.beacon else write.body
    return write.method, *(_CHANGING_WORD.sub("", text) for text in (write.url, body))
