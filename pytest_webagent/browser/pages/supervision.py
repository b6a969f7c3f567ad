"""A launcher that outlives Playwright's driver, the Node.js process between us and the browser."""

import asyncio
from contextlib import suppress
from functools import cached_property

from playwright.async_api import Browser, CDPSession, Error

from pytest_webagent.browser.pages.launch import Launcher
from pytest_webagent.browser.pages.pool import PagePool
from pytest_webagent.browser.session import HANG_SECONDS
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError

_PROBES: dict[Browser, CDPSession] = {}


class SupervisedLauncher(Launcher):
    @cached_property
    def pool(self) -> PagePool:
        return PagePool()

    async def browser(self) -> Browser:
        """A start that fails stops the run, so it gets a second try: it may have been killed."""
        with suppress(Exception):
            if await answers(browser := await super().browser()):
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
        with suppress(Exception):  # The episode that needs it will meet the fault itself.
            await super().browser()

    async def close(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for(super().close(), HANG_SECONDS)


def _forget(browser: Browser) -> None:
    _PROBES.pop(browser, None)


async def answers(browser: Browser) -> bool:
    """A browser still says that it is connected when its driver has gone."""
    try:
        async with asyncio.timeout(HANG_SECONDS):
            if (session := _PROBES.get(browser)) is None:
                session = _PROBES[browser] = await browser.new_browser_cdp_session()
                browser.once("disconnected", _forget)
            await session.send("Browser.getVersion")
    except Error as error:  # A hosted browser may refuse the request, which is an answer too.
        refused = "Protocol error" in error.message and "closed" not in error.message
        return refused and browser.is_connected()
    except Exception:
        return False
    return True
