"""Let BrowserGym's code in a worker read the page, and turn the ids that it gives into ours."""

import asyncio
import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

from playwright.async_api import Error

from pytest_webagent.browser.pages.devtools import Address, Frame
from pytest_webagent.browser.scripts import script
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.actions import Action

Json = dict[str, Any]
Locations = Mapping[str, Sequence[tuple[str, int]]]
_UNKNOWN = "?"  # No id of ours starts so.


class SharedPage:
    """The page as a worker uses it for one step. Its methods are called off the episode's loop."""

    def __init__(self, session: BrowserSession, loop: asyncio.AbstractEventLoop) -> None:
        self.locations: Locations = {}
        self._session, self._loop, self._tab = session, loop, session.tab
        self._objects: list[Any] = [session.page]
        self._bids: dict[str, str] = {}

    def use(self, number: int, name: str, arguments: list[Json]) -> Json:
        """Call a method, or read a property, of a Playwright object for the worker."""
        values = [self._objects[a["remote"]] if "remote" in a else a["value"] for a in arguments]
        if name == "evaluate":
            values[0] = f"{script('real_timers', __package__)}\n{values[0]}"
        return self._run(self._objects[number], name, values)

    def drop_accessibility_tree(self) -> None:
        """Make Chromium build a new accessibility tree, since BrowserGym's marks change it."""
        for switch in ("enable", "disable"):
            self._run(self._tab.target, "send", [f"Accessibility.{switch}"])

    def with_our_ids(self, action: Action) -> Action:
        """The action with our element ids in place of BrowserGym's."""
        arguments = {
            name: self._id_of(value) if name.endswith("bid") else value
            for name, value in action.arguments.items()
        }
        return Action(action.name, **arguments)

    def with_their_ids(self, error: str) -> str:
        """An error about the last action, with BrowserGym's element ids in place of ours."""

        def bid(found: re.Match[str]) -> str:
            return found[1] + self._bids.get(found[2], found[2])

        return re.sub(r"(\belement |\bthe id '|\('|', ')(\??\w+)", bid, error)

    def _run(self, owner: Any, name: str, values: list[Any]) -> Json:
        work = self._unless_frozen(owner, name, values)
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _unless_frozen(self, owner: Any, name: str, values: list[Any]) -> Json:
        session = self._session
        answer = (
            None
            if session.frozen
            else await session.run_with_hang_limit(self._use(owner, name, values))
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
        """A result for the worker, with secrets hidden and Playwright's objects numbered."""
        if isinstance(value, list):
            return {"each": [*map(self._sent, value)]}
        if not type(value).__module__.startswith("playwright."):
            return {"value": self._hidden(value) if self._session.mask else value}
        if value not in self._objects:
            self._objects.append(value)
        return {"remote": self._objects.index(value)}

    def _hidden(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._hidden(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(self._hidden, value)]
        return self._session.mask.hide(value) if isinstance(value, str) else value

    def _id_of(self, bid: str) -> str:
        """Our id for a BrowserGym id. An element that our observation left out gets one now."""
        address = None
        for frame_id, backend_id in self.locations.get(bid, ()):
            address = Address(Frame(self._tab.target, frame_id, address), backend_id)
        ours = self._tab.ids.of(address.frame, address.backend_id) if address else _UNKNOWN + bid
        self._bids[ours] = bid
        return ours
