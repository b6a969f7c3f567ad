"""Keep a browser running for a whole test run, even if Playwright's Node.js driver dies."""

import asyncio
from contextlib import suppress

from playwright.async_api import Browser, CDPSession, Error

from pytest_webagent.browser.pages.discovery import Location
from pytest_webagent.browser.pages.launch import Launcher
from pytest_webagent.browser.pages.pool import PagePool
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError

_ANSWER_SECONDS = 30
_probes: dict[Browser, CDPSession] = {}
"""A DevTools session on each browser that was checked, so that a check is one round trip."""


class SupervisedLauncher(Launcher):
    """The launcher of a test run. It replaces a dead browser or driver, and pools pages."""

    def __init__(self, location: Location, *, headed: bool = False) -> None:
        super().__init__(location, headed=headed)
        self.pool = PagePool()

    async def browser(self) -> Browser:
        """Return a browser that answers. A failed start gets a second try, then stops the run."""
        with suppress(Exception):
            if await is_responsive(browser := await super().browser()):
                return browser
        await self.close()
        try:
            return await super().browser()
        except (EpisodeStop, InputError):
            raise
        except Exception as error:  # Playwright has no class for a lost driver.
            message = f"Playwright's driver did not start: {error}"
            raise EpisodeStop(Ending.BROWSER, message, fatal=True) from None

    async def start_early(self) -> None:
        """Start the browser ahead of the first episode, ignoring any failure."""
        with suppress(Exception):  # The episode that needs it will meet the fault itself.
            await super().browser()

    async def close(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for(super().close(), _ANSWER_SECONDS)


async def is_responsive(browser: Browser) -> bool:
    """Whether a browser answers a request. `is_connected` stays true when its driver has gone."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            if browser not in _probes:
                _probes[browser] = await browser.new_browser_cdp_session()
                browser.once("disconnected", _forget)
            await _probes[browser].send("Browser.getVersion")
    except Error as error:  # A hosted browser may refuse the request, which is an answer too.
        refused = "Protocol error" in error.message and "closed" not in error.message
        return refused and browser.is_connected()
    except Exception:
        return False
    return True


def _forget(browser: Browser) -> None:
    _probes.pop(browser, None)
