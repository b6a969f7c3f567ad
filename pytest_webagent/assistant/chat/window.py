"""The chat's window. It is a browser of its own, so no page and no agent can reach it."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from importlib.resources import files
from pathlib import Path

from playwright.async_api import Error, Page

from pytest_webagent.assistant import contexts
from pytest_webagent.assistant.settings import input_errors
from pytest_webagent.browser.pages.discovery import find_everyday_browser
from pytest_webagent.settings import Settings

_WIDTH, _MOST_HEIGHT = 440, 860
_FLAGS = ("--app=data:text/html,", "--test-type", f"--window-size={_WIDTH},{_MOST_HEIGHT}")


class Window:
    """The chat's window: it shows events, and queues what the person does."""

    page: Page

    def __init__(self, settings: Settings) -> None:
        self.events: asyncio.Queue[tuple[str, str] | None] = asyncio.Queue()
        """What the person did, and its text. None when the window has closed."""
        self._settings = settings
        self._shown: list[dict[str, object]] = [
            {"kind": "model", "text": "".join(settings.model[-1:])}
        ]
        with input_errors():
            self._location = find_everyday_browser(settings.browser, headed=True, lasting=False)

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Start the window's browser for a block, and draw the chat in it."""
        headed = self._settings.headed is not False
        with tempfile.TemporaryDirectory(prefix="webagent-", ignore_cleanup_errors=True) as folder:
            async with contexts.lasting(
                self._location, Path(folder), headed=headed, options={}, flags=_FLAGS
            ) as context:
                self.page = context.pages[0]
                self.page.on("close", lambda _: self.events.put_nowait(None))
                self.page.on("crash", lambda _: self.events.put_nowait(None))
                await self.page.expose_function("tell", lambda *e: self.events.put_nowait(e))
                await self._draw()
                await self._move_aside()
                self.page.on("load", self._redraw)
                yield

    async def show(self, kind: str, **details: object) -> None:
        self._shown.append(event := {"kind": kind, **details})
        with contextlib.suppress(Error):  # It has closed, which `events` says.
            await self.page.evaluate("event => show(event)", event)

    async def focus(self) -> None:
        with contextlib.suppress(Error):
            await self.page.bring_to_front()

    async def _draw(self) -> None:
        html, style, script = (
            files(__package__).joinpath(f"window.{kind}").read_text(encoding="utf-8")
            for kind in ("html", "css", "js")
        )
        await self.page.set_content(html)
        await self.page.add_style_tag(content=style)
        await self.page.add_script_tag(content=script)
        await self.page.evaluate("events => events.forEach(show)", self._shown)

    async def _redraw(self, page: Page) -> None:
        """Draw the chat again after the person has reloaded its page."""
        with contextlib.suppress(Error):
            if not await page.title():
                await self._draw()

    async def _move_aside(self) -> None:
        left, top, width, height = await self.page.evaluate(
            "[screen.availLeft, screen.availTop, screen.availWidth, screen.availHeight]"
        )
        bounds = {"left": left + width - _WIDTH, "top": top, "height": min(height, _MOST_HEIGHT)}
        with contextlib.suppress(Error):  # Not every desktop lets a window choose its place.
            cdp = await self.page.context.new_cdp_session(self.page)
            window = (await cdp.send("Browser.getWindowForTarget"))["windowId"]
            await cdp.send("Browser.setWindowBounds", {"windowId": window, "bounds": bounds})
