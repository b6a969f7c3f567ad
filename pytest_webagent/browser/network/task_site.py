"""The task's own site: whether it is up, and whether a secret would be typed into it."""

from urllib.parse import urlsplit
from weakref import WeakSet

from playwright.async_api import BrowserContext, Request

from pytest_webagent.browser.act.handle import Handle
from pytest_webagent.browser.network.hosts import secret_hosts
from pytest_webagent.browser.pages.tabs import Tabs
from pytest_webagent.browser.scripts import script
from pytest_webagent.core.action import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError, EpisodeStop
from pytest_webagent.core.task import Task

AWAITING_AGENT: WeakSet[BrowserContext] = WeakSet()
"""Observed, and not acted on since: what their pages send now, no action has asked for."""
_DOWN = ("CONNECTION_REFUSED", "CONNECTION_TIMED_OUT", "ADDRESS_UNREACHABLE", "NAME_NOT_RESOLVED")


class TaskSite:
    def __init__(self, task: Task, tabs: Tabs) -> None:
        self._origin, self._tabs = urlsplit(task.url.lower())[:2], tabs
        self._trusted = secret_hosts(task)
        self._down: str | None = None

    def on_failure(self, request: Request) -> None:
        if (request.failure or "").endswith(_DOWN) and urlsplit(request.url)[:2] == self._origin:
            self._down = f"the site went down: {request.failure} at {request.url}"

    def require_up(self) -> None:
        if self._down:
            raise EpisodeStop(Ending.SITE, self._down)

    async def require_trust(self, typing: Action) -> None:
        if host := await self.untrusted_host(typing):
            raise ActionError(f"a secret may be typed only on the task's own sites, not {host}")

    async def untrusted_host(self, typing: Action) -> str | None:
        """The host of the frame that would get an action's keys, unless it may have secrets."""
        tab = self._tabs.active
        if self._tabs.dialogs:
            # A dialog does not tell which frame opened it.
            page = self._tabs.dialogs[0].dialog.page or tab.page
            places = [frame.url for frame in page.frames if frame.url.startswith("http")]
        elif "bid" in typing.arguments:
            places = [await Handle(tab, typing.arguments["bid"]).origin()]
        else:
            places = [await self._focused()]
        for place in places:
            if not self._trusted.allows(place):
                return urlsplit(place).netloc or "this page"
        return None

    async def _focused(self) -> str:
        """Only a trusted frame is asked where the focus is, for a page can lie."""
        frame = self._tabs.active.page.main_frame
        place = frame.url
        while self._trusted.allows(place):
            element = (await frame.evaluate_handle(script("focused"))).as_element()
            if not (inner := await element.content_frame() if element else None):
                break
            frame, place = inner, place if inner.url.startswith("about:") else inner.url
        return place
