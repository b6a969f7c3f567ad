"""Find an element of the live page: by its id in an observation, by a point, or by the focus."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from playwright.async_api import Error

from pytest_webagent.browser.pages.devtools import Address, Frame, Json, Target, value_of
from pytest_webagent.browser.pages.tab import Tab
from pytest_webagent.browser.scripts import script
from pytest_webagent.core.actions import bare_id
from pytest_webagent.core.errors import ActionError

_PATIENCE_MS = 500
Point = tuple[float, float]
Confirm = Callable[[], Awaitable[str | None]]
"""Looks at an action's result once the page has settled, and returns what is wrong with it."""
_DEEPEST = 100


class Handle:
    """An element of the live page, found by the id that an observation gave it."""

    def __init__(self, tab: Tab, bid: str) -> None:
        self.bid = bid = bare_id(bid)
        if bid not in tab.ids.addresses:
            raise ActionError(f"there is no element with the id {bid[:40]!r} on this page")
        if tab.ids.document != tab.activity.documents:
            raise ActionError(f"element {bid} is gone: the page has navigated")
        self.address = tab.ids.addresses[bid]
        self._objects: dict[Address, str] = {}
        # Under a virtual clock nothing changes while we wait.
        self._patience_ms = 0 if tab.virtual else _PATIENCE_MS

    async def call(self, operation: str, **arguments: object) -> Any:
        """Run an operation of element.js on the element. A refusal raises ActionError."""
        return await self._call(self.address, operation, arguments)

    async def point(self, *, enabled: bool = False) -> Point:
        """Scroll to the element and return where the pointer would hit it, in CSS pixels."""
        return await self._outward(await self.call("point", enabled=enabled))

    async def point_in_view(self) -> Point | None:
        """Return the element's centre if the pointer can hit it with no scrolling."""
        with contextlib.suppress(ActionError):
            if point := await self.call("point", still=True):
                return await self._outward(point)
        return None

    async def result(self) -> Any:
        """Return what element.js says came of the last operation, or None if the element left."""
        with contextlib.suppress(ActionError, Error):
            return await self.call("result")
        return None

    async def click_point(self) -> Point | None:
        """Return where to click the element, or None if it was chosen without a pointer."""
        point = await self.call("point", enabled=True, picks=True)
        return await self._outward(point) if point else None

    async def origin(self) -> str:
        """Return the origin of the element's frame, read where no page script can change it."""
        frame = self.address.frame
        return str(value_of(await frame.target.isolated(frame.id, "origin")))

    async def set_files(self, paths: list[str]) -> None:
        await self.address.frame.target.send(
            "DOM.setFileInputFiles", files=paths, backendNodeId=self.address.backend_id
        )

    async def _outward(self, point: dict[str, Any]) -> Point:
        """Convert a point in the element's frame to one in the tab's viewport."""
        frame = self.address.frame
        while frame.owner is not None:
            point = await self._call(frame.owner, "outward", point)
            frame = frame.owner.frame
        return point["x"], point["y"]

    async def _call(self, address: Address, operation: str, arguments: dict[str, Any]) -> Any:
        try:
            object_id = self._objects[address] = (
                self._objects.get(address) or await address.resolve()
            )
        except Error:
            raise ActionError(f"element {self.bid} is no longer on the page") from None
        arguments = {**arguments, "patienceMs": self._patience_ms}
        result = value_of(
            await address.frame.target.call(object_id, script("element"), operation, arguments)
        )
        if "refusal" in result:
            raise ActionError(f"element {self.bid} {result['refusal']}")
        return result.get("value")


async def element_at(tab: Tab, point: Point | None) -> Address | None:
    """Find the element at a point in CSS pixels, or with None the one that has the focus.

    The search goes through frames and shadow roots of any kind.
    """
    frame = Frame(tab.target, tab.target.frame_id)
    root, found = await _document_of(frame), None
    for _ in range(_DEEPEST):
        target = frame.target
        reply = await target.call(root, script("pointing"), "find", point, by_value=False)
        inner = reply["result"]
        if "objectId" not in inner:
            break
        node = (await target.send("DOM.describeNode", objectId=inner["objectId"]))["node"]
        found = Address(frame, node["backendNodeId"])
        shadow: Json = next(iter(node.get("shadowRoots", ())), {})
        if node["localName"] in ("iframe", "frame", "object") and "frameId" in node:
            if point is not None:
                reply = await target.call(inner["objectId"], script("pointing"), "inward", point)
                point = value_of(reply)["x"], value_of(reply)["y"]
            frame = Frame(await _target_for(tab, node, target), node["frameId"], found)
            root = await _document_of(frame)
        elif shadow.get("shadowRootType") in ("open", "closed"):
            root = await Address(frame, shadow["backendNodeId"]).resolve()
        else:
            break
    return found


async def _document_of(frame: Frame) -> str:
    reply = await frame.target.isolated(frame.id, "document", returnByValue=False)
    return str(reply["result"]["objectId"])


async def _target_for(tab: Tab, iframe: Json, outer: Target) -> Target:
    """Return the DevTools target that holds an iframe's document."""
    if "contentDocument" in iframe:
        return outer
    return (await tab.remote_frames()).get(iframe["frameId"], outer)
