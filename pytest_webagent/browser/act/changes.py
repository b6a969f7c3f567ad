"""Tell whether a turn of the wheel or a drag did anything, in any frame of a tab."""

import asyncio
from typing import Any, Literal, Self

from playwright.async_api import JSHandle

from pytest_webagent.browser.pages.tab import Tab
from pytest_webagent.browser.scripts import script


class PageChanges:
    """Holds the object that changes.js has made in each frame of a tab."""

    def __init__(self, tab: Tab, watchers: list[JSHandle]) -> None:
        self._tab, self._watchers, self._progress = tab, watchers, tab.activity.progress

    @classmethod
    async def watch(cls, tab: Tab, gesture: Literal["scrolling", "dragging"], detail: Any) -> Self:
        """Note the tab's state before a gesture."""
        source, frames = script("changes"), tab.loaded_frames()
        made = (frame.evaluate_handle(source, [gesture, detail]) for frame in frames)
        watchers = await asyncio.gather(*made, return_exceptions=True)
        return cls(tab, [each for each in watchers if isinstance(each, JSHandle)])

    @property
    def requested(self) -> bool:
        """Whether the tab has made a request since."""
        return self._tab.activity.progress != self._progress

    async def happened(self) -> bool:
        """Whether the gesture changed a frame. A frame that has gone since counts as changed."""
        return any(await self._ask("happened"))

    async def scroll_main_pane(self) -> bool:
        """Scroll the largest pane in view, unless the wheel had its own. True if it moved."""
        areas = [
            area if isinstance(area, float | int) else 0 for area in await self._ask("mainPane")
        ]
        if not any(areas) or min(areas) < 0:
            return False
        main = self._watchers[areas.index(max(areas))]
        return bool(await main.evaluate("watcher => watcher.scrollMainPane()"))

    async def _ask(self, method: str) -> list[Any]:
        asked = (each.evaluate(f"watcher => watcher.{method}()") for each in self._watchers)
        return await asyncio.gather(*asked, return_exceptions=True)
