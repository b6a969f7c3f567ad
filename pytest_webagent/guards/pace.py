"""Human pace: the pointer moves in curves and keys come at uneven times, repeatably by seed."""

import asyncio
import math
import re
from random import Random
from typing import Any

from pytest_webagent.browser.act.elements import Point
from pytest_webagent.browser.act.execute import InputDevice
from pytest_webagent.browser.pages.tab import Tab
from pytest_webagent.browser.session import BrowserSession, session_of
from pytest_webagent.core.actions import ENDING_ACTIONS, Action
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.observation import Observation

_KEY_SECONDS = (0.04, 0.3)
_MOST_KEYS = 300
# A new line goes in with its neighbours. By itself it would submit the form, even when pasted.
_PIECE = re.compile(r"[^\r\n]?(?:[\r\n]+[^\r\n]?)+|.")


class HumanPace(Guard):
    """The guard that pauses before each action, and makes the mouse and keyboard act humanly."""

    _session: BrowserSession

    def __init__(self, seed: int = 0) -> None:
        self._device = HumanInputDevice(Random(seed))

    async def start(self, environment: Environment) -> None:
        self._session = session_of(environment, "human pace")
        self._session.executor.device = self._device

    async def before_action(self, page: Any, observation: Observation, action: Action) -> None:
        if action.name not in (*ENDING_ACTIONS, "noop"):
            await self._device.pause(self._session.tab, 0.2, 0.8)


class HumanInputDevice(InputDevice):
    """Moves the pointer along curves, and types with uneven pauses."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._at: dict[Tab, Point] = {}

    def seconds_for(self, action: Action) -> float:
        text = action.arguments.get("value") or action.arguments.get("text") or ""
        return 3 + min(len(text), _MOST_KEYS) * _KEY_SECONDS[1]

    async def move(self, tab: Tab, point: Point, *, pressed: bool = False) -> None:
        start, self._at[tab] = self._at.get(tab, (0, 0)), point
        if start == point:
            await super().move(tab, point)
            return
        # With a button down the path is what gets drawn or selected, so it stays straight.
        for each in curve(start, point, self._random, straight=pressed):
            await super().move(tab, each)
            await self.pause(tab, 0.004, 0.016)
        await self.pause(tab, 0.15, 0.35)

    async def drag(self, tab: Tab, start: Point, end: Point) -> None:
        await self.move(tab, end, pressed=True)

    async def click(self, tab: Tab, point: Point, **options: Any) -> None:
        await self.move(tab, point)
        await super().click(tab, point, delay=self._random.uniform(40, 110), **options)

    async def type(self, tab: Tab, text: str) -> None:
        await super().type(tab, text[:-_MOST_KEYS])
        for character in text[-_MOST_KEYS:]:
            await self._key(tab, character)

    async def enter(self, tab: Tab, text: str) -> None:
        pieces = _PIECE.findall(text)
        if len(pieces) > _MOST_KEYS:
            pieces[: -_MOST_KEYS + 1] = ["".join(pieces[: -_MOST_KEYS + 1])]
        for piece in pieces:
            await (self._key(tab, piece) if len(piece) == 1 else super().enter(tab, piece))

    async def pause(self, tab: Tab, shortest: float, longest: float) -> None:
        await _wait(tab, self._random.uniform(shortest, longest))

    async def _key(self, tab: Tab, character: str) -> None:
        seconds = min(max(self._random.gauss(0.12, 0.04), _KEY_SECONDS[0]), _KEY_SECONDS[1])
        await tab.page.keyboard.type(character, delay=0 if tab.virtual else seconds * 400)
        await _wait(tab, seconds * 0.6)


def curve(start: Point, end: Point, random: Random, *, straight: bool = False) -> list[Point]:
    """Return points along an arc from `start` to `end`, closer together near both ends."""
    (x0, y0), (x1, y1) = start, end
    count = round(min(15 + math.dist(start, end) / 30, 40))
    bow = 0 if straight else random.choice((-1, 1)) * random.uniform(0.05, 0.2)
    points = []
    for step in range(1, count):
        along = (1 - math.cos(math.pi * step / count)) / 2
        aside = 4 * bow * along * (1 - along)
        x = x0 + (x1 - x0) * along - (y1 - y0) * aside
        y = y0 + (y1 - y0) * along + (x1 - x0) * aside
        points.append((max(x, 0), max(y, 0)))
    return [*points, end]


async def _wait(tab: Tab, seconds: float) -> None:
    if not tab.virtual:  # A page on the virtual clock would not notice.
        await asyncio.sleep(seconds)
