"""Play the next episode in this one's page, where that cannot be told from a new context.

Starting a context and its renderer costs more than all the rest of a short episode.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Browser, Page

from pytest_webagent.browser.launch import close_context, empty_page
from pytest_webagent.browser.tab import KEPT, Tab
from pytest_webagent.browser.target import call_of, value_of
from pytest_webagent.core.catalog import CUSTOM
from pytest_webagent.core.subsets import ActionSet

_MOST_USES = 100  # A renderer grows a little with each document.
_RESET_SECONDS = 10
# Any other option may name a file, which can change or belong to one episode.
_PLAIN_OPTIONS = {"viewport", "device_scale_factor", "locale", "timezone_id"}
# A load of the same address would be a reload, which restores scrolling and forms.
_LEAVE = f"history.replaceState(null, '', '/left'); {call_of('clipboard')}"


class Stateless:
    """Marks a task whose pages use no cookies, storage or permissions."""


def is_plain(actions: str, options: Mapping[str, Any]) -> bool:
    """No action runs the user's code, and the context is made from values alone."""
    return CUSTOM.keys().isdisjoint(ActionSet(actions).names) and options.keys() <= _PLAIN_OPTIONS


@dataclass
class _Used:
    page: Page
    browser: Browser
    options: Mapping[str, Any]
    uses: int = 0
    spoilt: bool = False

    def spoil(self, _: object) -> None:
        self.spoilt = True


class Shelf:
    """Holds one page. It is only for a Stateless task."""

    def __init__(self) -> None:
        self._held: tuple[_Used, Tab] | None = None

    @contextlib.asynccontextmanager
    async def page(self, browser: Browser, options: Mapping[str, Any]) -> AsyncIterator[Page]:
        """As `fresh_page`. A page is kept if its episode loaded one document and opened nothing."""
        used, tab = await self._take(browser, options)
        page, documents = used.page, tab.activity.documents if tab else 0
        KEPT[page] = tab
        used.uses += 1
        try:
            yield page
        except BaseException:
            used.spoilt = True
            raise
        finally:
            tab = KEPT.pop(page)
            fit = not used.spoilt and used.uses < _MOST_USES and self._held is None
            if fit and tab and tab.activity.documents == documents + 1 and tab.activity.unmarked:
                self._held = used, tab
            else:
                await close_context(page.context)

    async def _take(self, browser: Browser, options: Mapping[str, Any]) -> tuple[_Used, Tab | None]:
        held, self._held = self._held, None
        if held and held[0].browser is browser:
            used, tab = held
            if used.options == options and not used.spoilt and await _reset(tab):
                return held
            await close_context(used.page.context)
        used = _Used(page := await empty_page(browser, options), browser, options)
        page.context.on("page", used.spoil)
        page.on("download", used.spoil)
        return used, None


async def _reset(tab: Tab) -> bool:
    with contextlib.suppress(Exception):  # The episode gets a new page instead.
        async with asyncio.timeout(_RESET_SECONDS):
            _, left, _ = await asyncio.gather(
                tab.page.mouse.move(0, 0),  # Where a new page's pointer is: the wheel turns there.
                tab.target.send("Runtime.evaluate", expression=_LEAVE, userGesture=True),
                tab.target.send("Page.resetNavigationHistory"),
            )
        return value_of(left) is True
    return False
