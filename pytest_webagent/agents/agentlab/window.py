"""Lend the page to BrowserGym's code in a worker, and turn the ids that it gives into ours."""

import asyncio
import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

from playwright.async_api import Error

from pytest_webagent.browser.lending import LendingSession
from pytest_webagent.browser.pages.target import Address, Frame
from pytest_webagent.browser.scripts import script
from pytest_webagent.core.action import Action

Json = dict[str, Any]
Places = Mapping[str, Sequence[tuple[str, int]]]
_UNKNOWN = "?"  # No id of ours starts so.


class Window:
    """For one step. Its methods are called off the episode's loop."""

    def __init__(self, session: LendingSession, loop: asyncio.AbstractEventLoop) -> None:
        self.places: Places = {}
        self._session, self._loop, self._tab = session, loop, session.tab
        self._objects: list[Any] = [session.page]
        self._bids: dict[str, str] = {}

    def use(self, number: int, name: str, arguments: list[Json]) -> Json:
        values = [self._objects[a["far"]] if "far" in a else a["value"] for a in arguments]
        if name == "evaluate":
            values[0] = f"{script('real_timers', __package__)}\n{values[0]}"
        return self._run(self._objects[number], name, values)

    def drop_accessibility_tree(self) -> None:
        """Chromium would reuse the one that it built for us, and BrowserGym's marks change it."""
        for switch in ("enable", "disable"):
            self._run(self._tab.target, "send", [f"Accessibility.{switch}"])

    def ours(self, action: Action) -> Action:
        arguments = {
            name: self._id_of(value) if name.endswith("bid") else value
            for name, value in action.arguments.items()
        }
        return Action(action.name, **arguments)

    def theirs(self, error: str) -> str:
        """An error names the elements of the last action, by our ids."""

        def bid(found: re.Match[str]) -> str:
            return found[1] + self._bids.get(found[2], found[2])

        return re.sub(r"(\belement |\bthe id '|\('|', ')(\??\w+)", bid, error)

    def _run(self, owner: Any, name: str, values: list[Any]) -> Json:
        work = self._unless_frozen(owner, name, values)
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _unless_frozen(self, owner: Any, name: str, values: list[Any]) -> Json:
        session = self._session
        answer = (
            None if session.frozen else await session.unhindered(self._use(owner, name, values))
        )
        return answer or {"error": "a dialog is open"}

    async def _use(self, owner: Any, name: str, values: list[Any]) -> Json:
        try:
            member = getattr(owner, name)
            result = member(*values) if callable(member) else member
            return self._sent(await result if inspect.isawaitable(result) else result)
        except Error as error:
            return {"error": error.message}

    def _sent(self, value: Any) -> Json:
        if isinstance(value, list):
            return {"each": [*map(self._sent, value)]}
        if not type(value).__module__.startswith("playwright."):
            return {"value": self._hidden(value) if self._session.mask else value}
        if value not in self._objects:
            self._objects.append(value)
        return {"far": self._objects.index(value)}

    def _hidden(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._hidden(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(self._hidden, value)]
        return self._session.mask.hide(value) if isinstance(value, str) else value

    def _id_of(self, bid: str) -> str:
        """BrowserGym names every element, so one that our observation left out gets an id now."""
        address = None
        for frame_id, backend_id in self.places.get(bid, ()):
            address = Address(Frame(self._tab.target, frame_id, address), backend_id)
        ours = self._tab.ids.of(address.frame, address.backend_id) if address else _UNKNOWN + bid
        self._bids[ours] = bid
        return ours
