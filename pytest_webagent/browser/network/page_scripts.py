"""Run a script in every document of an episode, and take it out again afterwards."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from playwright.async_api import BrowserContext, Error, Page

from pytest_webagent.browser.pages.target import call_of


class PageScripts:
    """Installs scripts that take their settings as an argument, and that None switches off."""

    def __init__(self) -> None:
        self._undo = contextlib.AsyncExitStack()

    async def add(self, scope: BrowserContext | Page, name: str, settings: object) -> None:
        """Run the script in the documents of `scope` that are open, and in all later ones."""
        source = call_of(name, settings)
        self._undo.push_async_callback(run_in_frames, scope, call_of(name))
        await self._undo.enter_async_context(await scope.add_init_script(source))
        await run_in_frames(scope, source)

    async def expose(
        self, scope: BrowserContext | Page, name: str, function: Callable[..., Any]
    ) -> None:
        await self._undo.enter_async_context(await scope.expose_binding(name, function))

    async def remove(self) -> None:
        with contextlib.suppress(Error):  # A page has closed.
            await self._undo.aclose()


async def run_in_frames(scope: BrowserContext | Page, source: str) -> None:
    """Evaluate `source` in each frame that has a document. One that goes away is skipped."""
    pages = [scope] if isinstance(scope, Page) else scope.pages
    frames = [frame for page in pages for frame in page.frames if frame.url]
    await asyncio.gather(*(frame.evaluate(source) for frame in frames), return_exceptions=True)
