"""Carry out an agent's actions with the mouse, the keyboard and the browser's navigation.

An action that can fail in silence returns a `Confirm`, to be run once the page has settled.
"""

import asyncio
import contextlib
import math
import os
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urljoin

from playwright.async_api import Error, Page
from playwright.async_api import TimeoutError as PlaywrightTimeout

from pytest_webagent.browser.act.changes import PageChanges
from pytest_webagent.browser.act.elements import Confirm, Handle, Point
from pytest_webagent.browser.act.filling import Filling
from pytest_webagent.browser.network.hosts import AllowedHosts
from pytest_webagent.browser.pages.devtools import call_of, run_in_frames
from pytest_webagent.browser.pages.tab import VIRTUAL_STEP_MS, Tab
from pytest_webagent.browser.pages.tabs import Tabs
from pytest_webagent.browser.scripts import script
from pytest_webagent.core.actions import Action, Button, Modifiers
from pytest_webagent.core.errors import ActionError

_DRAG_STEPS = 5  # Sortable lists and most drag libraries ignore a single jump.
_FIRST_MOVES = (6, 12)  # Pixels. A drag begins only once the pointer has gone a little way.
_STEP_MS = 20
_LINGER_MS = 200  # A list ignores the pointer while its items slide to their new places.
_CHOOSER_MS = 2000


class InputDevice:
    """Moves the pointer and types text, at once. Human pace replaces it with a slower one."""

    def seconds_for(self, action: Action) -> float:
        """Return the most seconds that this device adds to an action, beyond the hang limit."""
        return 0

    async def move(self, tab: Tab, point: Point, *, pressed: bool = False) -> None:
        """Move the pointer to a point. `pressed` says that a button is down."""
        await tab.page.mouse.move(*point)

    async def drag(self, tab: Tab, start: Point, end: Point) -> None:
        """Move the pointer in steps while a drag and drop holds the button down."""
        x, y = end
        # One at a time: moves that are sent together are merged or not, by chance.
        for step in range(1, _DRAG_STEPS + 1):
            left = 1 - step / _DRAG_STEPS
            await tab.page.mouse.move(x + (start[0] - x) * left, y + (start[1] - y) * left)
            await _rest(tab, _STEP_MS)

    async def click(self, tab: Tab, point: Point, **options: Any) -> None:
        await tab.page.mouse.click(*point, **options)

    async def type(self, tab: Tab, text: str) -> None:
        """Type text key by key, so that a new line presses Enter."""
        await tab.page.keyboard.type(text)

    async def enter(self, tab: Tab, text: str) -> None:
        """Put text into the focused field without pressing Enter for a new line."""
        await tab.page.keyboard.insert_text(text)


class Executor:
    """Carries out actions on the active tab, with one method for each action of the catalog."""

    def __init__(
        self,
        tabs: Tabs,
        hosts: AllowedHosts,
        files: Sequence[str | os.PathLike[str]],
        is_secret: Callable[[str], bool],
    ) -> None:
        self.scale = 1.0
        """Screenshot pixels per CSS pixel."""
        self.density = 1.0
        """Screenshot pixels per CSS pixel before a phone shrinks the page. The wheel uses it."""
        self.device = InputDevice()
        self._tabs, self._hosts, self._is_secret = tabs, hosts, is_secret
        self._files = [Path(file).absolute() for file in files]
        self._held: dict[tuple[Page, str], Callable[[], Awaitable[None]]] = {}
        self._used_goto = False

    @property
    def left_no_state(self) -> bool:
        """Whether the page can be reused: nothing is held down, and no `goto` set a cookie."""
        return not (self._held or self._used_goto)

    async def release_held(self) -> None:
        """Release the keys and buttons that are still held down."""
        for release in self._held.values():
            with contextlib.suppress(Error):
                await release()

    @property
    def held(self) -> set[str]:
        """The keys and buttons that are down in the active tab."""
        return {name for page, name in self._held if page is self._page}

    @property
    def _pressed(self) -> bool:
        return not self.held.isdisjoint(get_args(Button))

    @property
    def _tab(self) -> Tab:
        return self._tabs.active

    @property
    def _page(self) -> Page:
        return self._tab.page

    def _element(self, bid: str) -> Handle:
        return Handle(self._tab, bid)

    def css(self, x: float, y: float) -> Point:
        """Convert a point from screenshot pixels to CSS pixels."""
        return x / self.scale, y / self.scale

    async def click(self, bid: str, button: Button, modifiers: Modifiers | None) -> Confirm | None:
        return await self._click_element(self._element(bid), modifiers, button=button)

    async def dblclick(self, bid: str, button: Button, modifiers: Modifiers | None) -> None:
        await self._click_element(self._element(bid), modifiers, button=button, click_count=2)

    async def hover(self, bid: str) -> None:
        await self.device.move(self._tab, await self._element(bid).point())

    async def fill(self, bid: str, value: str, enable_autocomplete_menu: bool) -> Confirm:
        tab = self._tab
        filling = Filling(tab, self._element(bid), value, self._is_secret)
        await filling.put(
            partial(self.device.enter, tab),
            partial(self.device.type, tab) if enable_autocomplete_menu else None,
        )
        return filling.confirm

    async def clear(self, bid: str) -> Confirm:
        return await self.fill(bid, "", False)

    async def select_option(self, bid: str, options: str | list[str]) -> Confirm:
        element = self._element(bid)
        await element.call("select", options=as_list(options))
        return partial(_confirm_choice, element)

    async def check(self, bid: str) -> Confirm | None:
        return await self._tick(self._element(bid), checked=True)

    async def uncheck(self, bid: str) -> Confirm | None:
        return await self._tick(self._element(bid), checked=False)

    async def focus(self, bid: str) -> None:
        await self._element(bid).call("focus")

    async def press(self, bid: str, key_comb: str) -> None:
        await self.focus(bid)
        await self.keyboard_press(key_comb)

    async def drag_and_drop(self, from_bid: str, to_bid: str) -> Confirm:
        source, destination = self._element(from_bid), self._element(to_bid)
        await destination.point()  # Refuse now, not with the button down.
        start = await source.point()
        end = await destination.point_in_view() or destination
        return await self._drag(start, end, by_point=False)

    async def upload_file(self, bid: str, file: str | list[str]) -> None:
        paths, element = self.task_files(file), self._element(bid)
        if await element.call("takesFiles", count=len(paths)):
            await element.set_files(paths)
        else:
            await self._upload_at(await element.point(enabled=True), paths)

    async def scroll(self, delta_x: float, delta_y: float) -> Confirm | None:
        return await self._wheel(delta_x, delta_y, anywhere=True)

    async def scroll_at(self, x: float, y: float, dx: float, dy: float) -> Confirm | None:
        await self.mouse_move(x, y)
        return await self._wheel(dx, dy, anywhere=False)

    async def mouse_move(self, x: float, y: float) -> None:
        await self.device.move(self._tab, self.css(x, y), pressed=self._pressed)

    async def mouse_click(self, x: float, y: float, button: Button) -> None:
        await self.approach(self.css(x, y))
        await self.device.click(self._tab, self.css(x, y), button=button)

    async def mouse_dblclick(self, x: float, y: float, button: Button) -> None:
        await self.approach(self.css(x, y))
        await self.device.click(self._tab, self.css(x, y), button=button, click_count=2)

    async def mouse_down(self, x: float, y: float, button: Button) -> None:
        await self.mouse_move(x, y)
        self._held[self._page, button] = partial(self._page.mouse.up, button=button)
        await self._page.mouse.down(button=button)

    async def mouse_up(self, x: float, y: float, button: Button) -> None:
        await self.mouse_move(x, y)
        self._held.pop((self._page, button), None)
        await self._page.mouse.up(button=button)

    async def mouse_drag_and_drop(
        self, from_x: float, from_y: float, to_x: float, to_y: float
    ) -> Confirm:
        return await self._drag(self.css(from_x, from_y), self.css(to_x, to_y), by_point=True)

    async def mouse_upload_file(self, x: float, y: float, file: str | list[str]) -> None:
        await self._upload_at(self.css(x, y), self.task_files(file))

    async def keyboard_press(self, key: str) -> None:
        try:
            await self._page.keyboard.press(key)
        except Error:  # An unknown last key leaves the ones before it held down.
            for held in key.split("+")[:-1]:
                with contextlib.suppress(Error):
                    await self._page.keyboard.up(held)
            raise

    async def keyboard_down(self, key: str) -> None:
        self._held[self._page, key] = partial(self._page.keyboard.up, key)
        await self._page.keyboard.down(key)

    async def keyboard_up(self, key: str) -> None:
        self._held.pop((self._page, key), None)
        await self._page.keyboard.up(key)

    async def keyboard_type(self, text: str) -> None:
        await self.device.type(self._tab, text)

    async def keyboard_insert_text(self, text: str) -> None:
        await self._page.keyboard.insert_text(text)

    async def goto(self, url: str) -> None:
        address = url.strip()
        if address.startswith(("/", "?", "#", "./", "../")):
            address = urljoin(self._page.url, address)
        if not address.lower().startswith(("http://", "https://")):
            raise ActionError(
                f"only http:// and https:// addresses can be opened, not {url[:200]!r}"
            )
        if not self._hosts.allows(address):
            raise ActionError(blocked(address))
        self._used_goto = True
        await self._navigate(self._page.goto(address, wait_until="commit", timeout=0))

    async def go_back(self) -> None:
        await self._move_in_history(-1, "there is no earlier page in this tab")

    async def go_forward(self) -> None:
        await self._move_in_history(1, "there is no later page in this tab")

    async def new_tab(self) -> None:
        await self._tabs.open()

    async def tab_focus(self, index: int) -> None:
        if not 0 <= index < len(self._tabs.all):
            raise ActionError(f"there is no tab {index}: the last is {len(self._tabs.all) - 1}")
        await self._tabs.focus(self._tabs.all[index])

    async def tab_close(self) -> None:
        await self._page.close()

    async def noop(self, wait_ms: float) -> None:
        if not self._tab.virtual:  # A virtual clock is moved on when the page settles.
            await asyncio.sleep(wait_ms / 1000)

    async def dismiss_cookie_banner(self) -> bool:
        """Answer the first cookie banner in any frame, by declining if possible. True if found."""
        for frame in self._tab.loaded_frames():
            with contextlib.suppress(Error):  # The frame has gone.
                if frame.parent_frame and not await (await frame.frame_element()).is_visible():
                    continue
                if await frame.evaluate(script("banners")):
                    return True
        return False

    async def _click_element(
        self, element: Handle, keys: Modifiers | None = None, **options: Any
    ) -> Confirm | None:
        if not (point := await element.click_point()):
            return partial(_confirm_choice, element)
        await self.approach(point)
        keyboard = self._page.keyboard
        for key in keys or ():
            await keyboard.down(key)
        try:
            await self.device.click(self._tab, point, **options)
        finally:
            for key in reversed(keys or ()):
                await keyboard.up(key)
        return None

    async def _tick(self, element: Handle, *, checked: bool) -> Confirm | None:
        """Click a checkbox, switch or radio button, unless it is in that state already."""
        if not await element.call("needsClick", checked=checked):
            return None
        tab = self._tab
        await self._click_element(element)

        async def confirm() -> str | None:
            wrong = await element.result()
            if wrong and wrong["passing"]:  # From partly checked, the other state may come first.
                await self._click_element(element)
                await tab.settle(VIRTUAL_STEP_MS)
                wrong = await element.result()
            return f"element {element.bid} was clicked, but is {wrong['word']}" if wrong else None

        return confirm

    async def _wheel(self, dx: float, dy: float, *, anywhere: bool) -> Confirm | None:
        """Turn the wheel. With `anywhere`, the main pane stands in if none is at the pointer."""
        tab, by = self._tab, (dx / self.density, dy / self.density)
        if not any(by):
            return None
        changes = await PageChanges.watch(tab, "scrolling", by)
        await tab.page.mouse.wheel(*by)

        async def confirm() -> str | None:
            if await changes.happened():
                return None
            if anywhere and await changes.scroll_main_pane():
                await tab.settle(VIRTUAL_STEP_MS)
                return None
            return "nothing scrolled: what is under the pointer goes no further that way"

        return confirm

    async def approach(self, point: Point) -> None:
        """Move the pointer to a point, and wait for any picture that hovering there loads."""
        # An icon that changes under the pointer has no size until its other picture has loaded.
        tab = self._tab
        before = tab.activity.progress
        await self.device.move(tab, point, pressed=self._pressed)
        await tab.target.send("Page.getLayoutMetrics")  # Applies :hover, which asks for the file.
        if tab.activity.progress != before:
            await tab.settle(0)

    async def _drag(self, start: Point, end: Point | Handle, *, by_point: bool) -> Confirm:
        """Drag as a hand does: hold, begin slowly, travel, and linger before letting go.

        An element as the `end` is scrolled to once the drag has begun.
        """
        tab, mouse = self._tab, self._page.mouse
        await self.approach(start)
        changes = await PageChanges.watch(tab, "dragging", by_point)
        await mouse.down()
        try:
            await tab.settle(VIRTUAL_STEP_MS)  # Some lists begin a drag only after a long press.
            (x, y), at = start, start
            towards = end if isinstance(end, tuple) else (x + 2 * _FIRST_MOVES[-1], y)
            length = math.dist(start, towards)
            for part in (pixels / length for pixels in _FIRST_MOVES if pixels < length):
                at = x + (towards[0] - x) * part, y + (towards[1] - y) * part
                await self.device.move(tab, at, pressed=True)
                await _rest(tab, _STEP_MS)
            end = end if isinstance(end, tuple) else await end.point()
            await self.device.drag(tab, at, end)
            for _ in range(2):  # A drop target hears of the drag on the move after it enters.
                await _rest(tab, _LINGER_MS)
                await mouse.move(*end)
        finally:
            await mouse.up()

        async def confirm() -> str | None:
            worked = await changes.happened() or changes.requested
            return None if worked else "the drag changed nothing on the page"

        return confirm

    def task_files(self, file: str | list[str]) -> list[str]:
        """Return the paths of the task's files with these names. Any other name is refused."""
        known = {name: path for path in self._files for name in (path.name, str(path))}
        paths = []
        for name in as_list(file):
            path = known.get(name) or known.get(os.path.abspath(name))  # noqa: PTH100
            if path is None:
                offer = ", ".join(path.name for path in self._files) or "none"
                raise ActionError(f"{name[:200]!r} is not a file of this task. Its files: {offer}")
            paths.append(str(path))
        return paths

    async def _upload_at(self, point: Point, paths: list[str]) -> None:
        """Click at a point, and give the files to the file chooser that opens."""
        tab = self._tab
        try:
            async with tab.page.expect_file_chooser(timeout=_CHOOSER_MS) as chooser:
                await tab.page.evaluate("0")  # Playwright has begun to listen by the reply.
                await self.device.click(tab, point)
                await tab.settle(0)
        except PlaywrightTimeout:
            raise ActionError("the click opened no file chooser") from None
        await (await chooser.value).set_files(paths)

    async def _move_in_history(self, by: int, refusal: str) -> None:
        history = await self._tab.target.send("Page.getNavigationHistory")
        index = history["currentIndex"] + by
        entries = history["entries"]
        first = int(entries[0]["url"] == "about:blank" or self._tab.reused)
        if not first <= index < len(entries):
            raise ActionError(refusal)
        move = self._page.go_back if by < 0 else self._page.go_forward
        await self._navigate(move(wait_until="commit", timeout=0))

    async def _navigate(self, navigation: Awaitable[Any]) -> None:
        try:
            await navigation
        except Error as error:
            # A download, a declined "leave this page?" and a blocked redirect speak for themselves.
            if "ERR_ABORTED" not in error.message and "Download is starting" not in error.message:
                raise


async def _confirm_choice(element: Handle) -> str | None:
    wrong = await element.result()
    return f"element {element.bid} {wrong}" if wrong else None


async def _rest(tab: Tab, milliseconds: float) -> None:
    """Keep the hand still for that long by the page's clock, and until a frame is drawn."""
    await run_in_frames(tab.page, call_of("rest", milliseconds))


def blocked(url: str) -> str:
    """Word the refusal of an address that is outside the task's allowed hosts."""
    return f"{url[:200]} was not opened: it is outside the sites allowed for this task"


def as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
