"""How the pointer gets to a place and how text is typed: by default, at once."""

from typing import Any

from pytest_webagent.browser.pages.tab import Tab
from pytest_webagent.core.action import Action

Point = tuple[float, float]
_DRAG_STEPS = 5  # Sortable lists and most drag libraries ignore a single jump.


class InputDevice:
    def seconds_for(self, action: Action) -> float:
        """The longest that it may itself add to the action, which is no sign of a hang."""
        return 0

    async def move(self, tab: Tab, point: Point, *, pressed: bool = False) -> None:
        """`pressed` says that a button is down."""
        await tab.page.mouse.move(*point)

    async def carry(self, tab: Tab, start: Point, end: Point) -> None:
        """The move of a drag and drop."""
        x, y = end
        # One at a time: moves that are sent together are merged or not, by chance.
        for step in range(1, _DRAG_STEPS + 1):
            left = 1 - step / _DRAG_STEPS
            await tab.page.mouse.move(x + (start[0] - x) * left, y + (start[1] - y) * left)

    async def click(self, tab: Tab, point: Point, **options: Any) -> None:
        await tab.page.mouse.click(*point, **options)

    async def type(self, tab: Tab, text: str) -> None:
        """Key by key, so a new line is Enter."""
        await tab.page.keyboard.type(text)

    async def enter(self, tab: Tab, text: str) -> None:
        """Put text into the focused field, in any way that does no more than that."""
        await tab.page.keyboard.insert_text(text)
