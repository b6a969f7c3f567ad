"""Dismiss cookie consent banners, by declining where that is offered."""

import contextlib

from playwright.async_api import Error

from pytest_webagent.browser.pages.tab import Tab
from pytest_webagent.browser.scripts import script


async def dismiss(tab: Tab) -> bool:
    """Answer the first banner found in any frame, and say whether there was one."""
    for frame in tab.loaded_frames():
        with contextlib.suppress(Error):  # The frame has gone.
            if frame.parent_frame and not await (await frame.frame_element()).is_visible():
                continue
            if await frame.evaluate(script("banners")):
                return True
    return False
