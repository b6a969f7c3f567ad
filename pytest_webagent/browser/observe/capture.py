"""Read a tab, frames included, without changing it."""

import asyncio
import contextlib
from dataclasses import dataclass

from playwright.async_api import Error

from pytest_webagent.browser.observe import dom, excerpt
from pytest_webagent.browser.observe.dom import Document, Node
from pytest_webagent.browser.observe.excerpt import Extent
from pytest_webagent.browser.observe.placement import place
from pytest_webagent.browser.pages.devtools import (
    Address,
    ElementIds,
    Frame,
    Json,
    Target,
    call_of,
    value_of,
)
from pytest_webagent.browser.pages.tab import Tab

_ATTEMPTS = 10


@dataclass(frozen=True)
class Capture:
    """A tab as it was read: its document, the viewport's state from view.js, and a screenshot."""

    document: Document
    view: Json
    screenshot: bytes | None


async def capture(tab: Tab, extent: Extent, *, screenshot: bool, may_emulate: bool) -> Capture:
    """Read a tab. If it navigates meanwhile, read the page that it arrives at."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        generation = tab.activity.documents
        try:
            result = await _capture(tab, extent, screenshot, may_emulate)
        except Error:
            if not attempts_left or tab.page.is_closed():
                raise
        else:
            moved = tab.activity.navigating or tab.activity.documents != generation
            if not moved or not attempts_left:
                break
        await tab.settle(0)
    if tab.ids.document != generation:
        tab.ids = ElementIds(generation)
    place(result.document, result.view, tab.ids)
    return result


async def _capture(tab: Tab, extent: Extent, screenshot: bool, may_emulate: bool) -> Capture:
    census = "null" if extent.is_whole else call_of("census")
    query = {"expression": f"[{call_of('view')}, {census}]", "returnByValue": True}
    view, counted = value_of(await tab.target.send("Runtime.evaluate", **query))

    async def look() -> bytes | None:
        return await tab.screenshot(view, may_emulate=may_emulate) if screenshot else None

    picture, document = await asyncio.gather(
        look(), _Reader(tab, extent).read(tab.target, None, counted), return_exceptions=True
    )
    if isinstance(picture, BaseException):
        raise picture
    if isinstance(document, BaseException):
        raise document
    return Capture(document, view, picture)


class _Reader:
    """Reads a tab's documents once, each of them whole or as an excerpt."""

    def __init__(self, tab: Tab, extent: Extent) -> None:
        self._tab, self._extent = tab, extent
        self._remote: asyncio.Task[dict[str, Target]] | None = None

    async def read(
        self, target: Target, owner: Address | None, census: Json | None = None
    ) -> Document:
        """Read a target's document and its frames. `owner` is the iframe that holds it."""
        frame = Frame(target, target.frame_id, owner)
        if await excerpt.is_needed(target, self._extent, census):
            return await self._read_part(frame)
        snapshot, accessibility = await asyncio.gather(
            target.send(
                "DOMSnapshot.captureSnapshot", computedStyles=dom.STYLE_NAMES, includeDOMRects=True
            ),
            target.send("Accessibility.getFullAXTree"),
        )
        document = dom.decode(snapshot)[0]
        document.add_accessibility(accessibility)
        return await self._with_frames(document, frame)

    async def _read_part(self, frame: Frame) -> Document:
        document = await excerpt.read(frame.target, frame.id, self._extent)
        return await self._with_frames(document, frame)

    async def _with_frames(self, document: Document, frame: Frame) -> Document:
        """Read the content of each of a document's iframes into it, and return the document."""
        document.frame = frame
        owners = [
            node
            for node in document.nodes.values()
            if node.bounds and (node.document or node.tag in ("iframe", "frame"))
        ]
        await asyncio.gather(*(self._fill(node, frame) for node in owners))
        return document

    async def _fill(self, node: Node, outer: Frame) -> None:
        """Give an iframe its content. A frame that went away meanwhile is left out."""
        target, owner = outer.target, Address(outer, node.backend_id)
        inner, node.document = node.document, None
        with contextlib.suppress(Error):
            # The content begins inside the padding, which a client rectangle includes.
            model = (await target.send("DOM.getBoxModel", backendNodeId=node.backend_id))["model"]
            (x, y), (left, top, _, _, right, bottom) = model["border"][:2], model["content"][:6]
            node.client = [left - x, top - y, right - left, bottom - top]
            if inner is not None:
                tree = await target.send("Accessibility.getFullAXTree", frameId=inner.frame_id)
                inner.add_accessibility(tree)
                node.document = await self._with_frames(inner, Frame(target, inner.frame_id, owner))
                return
            reply = await target.send("DOM.describeNode", backendNodeId=node.backend_id)
            described = reply["node"]
            if "contentDocument" in described:
                node.document = await self._read_part(Frame(target, described["frameId"], owner))
                return
            self._remote = self._remote or asyncio.create_task(self._tab.remote_frames())
            if remote := (await self._remote).get(described.get("frameId")):
                node.document = await self.read(remote, owner)
