"""What a benchmark's guards and checks can ask of a live page, beyond Playwright's own API."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Any

from playwright.async_api import Page

from pytest_webagent.browser.act.elements import Handle
from pytest_webagent.browser.pages.tab import Tab, Timing
from pytest_webagent.browser.session import BrowserSession


@contextlib.asynccontextmanager
async def settling(page: Page, seconds: float) -> AsyncIterator[None]:
    """After the block, wait up to `seconds` for the requests and timers that it started."""
    tab = await Tab.attach(page, Timing(seconds))
    yield
    await tab.settle(0)


async def paths_at(
    session: BrowserSession, bid: str, paths: Sequence[str], options: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Find which CSS selectors or XPaths have their first match at or inside an element.

    The result has one entry for the element, or one with a `label` for each of its named `options`.
    An entry's `above` maps each such path to the match's tag and its depth below the element.
    """
    asked = Handle(session.tab, bid).call("above", paths=paths, options=options)
    return await session.run_with_hang_limit(asked) or []
