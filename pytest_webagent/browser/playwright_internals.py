"""Every use of Playwright's private API. A test fails if a release moves one of these parts."""

from __future__ import annotations

import asyncio
from typing import Any


def loop_of(playwright_object: Any) -> asyncio.AbstractEventLoop:
    """Return the event loop that a page, context or browser of Playwright belongs to."""
    loop: asyncio.AbstractEventLoop = playwright_object._loop
    return loop
