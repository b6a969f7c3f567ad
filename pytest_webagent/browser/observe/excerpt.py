"""Read only the part of a very large document that can be shown.

Chromium's DOM snapshot and accessibility tree come whole or not at all, and for a table of
20,000 rows the snapshot alone is over 40 MB of JSON.
"""

import asyncio
import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

from playwright.async_api import Error

from pytest_webagent.browser.observe import dom
from pytest_webagent.browser.observe.dom import Document, Node, Style
from pytest_webagent.browser.pages.devtools import Json, Target, call_of, value_of

LARGE_ELEMENTS = 3000
_PARTS = 6
_CLICKS = frozenset({"click", "mousedown", "mouseup"})


@dataclass(frozen=True)
class Extent:
    """How much of a page an observation will show, and so how much must be read."""

    characters: int | None = None
    viewport_only: bool = False

    @property
    def is_whole(self) -> bool:
        return self.characters is None and not self.viewport_only


async def is_needed(target: Target, extent: Extent, census: Json | None) -> bool:
    """Whether the documents that a snapshot of `target` would hold are too large to read whole."""
    if extent.is_whole:
        return False

    async def count(frame_id: str) -> int:
        with contextlib.suppress(Error):  # The frame has gone.
            return int(value_of(await target.isolated(frame_id, call_of("census")))["elements"])
        return 0

    census = census or value_of(await target.isolated(target.frame_id, call_of("census")))
    counts = [census["elements"]]
    if census["framed"]:
        tree = (await target.send("Page.getFrameTree"))["frameTree"]
        counts += await asyncio.gather(*map(count, _inner_frames(tree)))
    return bool(sum(counts) > LARGE_ELEMENTS)


async def read(target: Target, frame_id: str, extent: Extent) -> Document:
    """Read the part of a frame's document that `extent` can show, with excerpt.js."""
    arguments = {
        "room": extent.characters or 10**9,
        "viewportOnly": extent.viewport_only,
        "styleNames": dom.STYLE_NAMES,
    }
    reply = await target.isolated(frame_id, call_of("excerpt", arguments), returnByValue=False)
    value_of(reply)
    found = reply["result"]["objectId"]
    # In parts, so that one is on its way here while Chromium is writing the next.
    raw, parts = await asyncio.gather(
        _description(target, found),
        asyncio.gather(*(_ids(target, found, part) for part in range(_PARTS))),
    )
    document, unknown = _decode(raw, [each for part in parts for each in part], frame_id)

    async def ask_role(node: Node) -> None:
        with contextlib.suppress(Error):  # The element has gone.
            tree = await target.send(
                "Accessibility.getPartialAXTree",
                backendNodeId=node.backend_id,
                fetchRelatives=False,
            )
            document.add_accessibility(tree)

    await asyncio.gather(_add_listeners(target, document), *map(ask_role, unknown))
    await target.send("Runtime.releaseObject", objectId=found)
    return document


async def _description(target: Target, excerpt: str) -> Json:
    text = value_of(await target.call(excerpt, "function () { return this.description }"))
    description: Json = json.loads(text)
    return description


async def _ids(target: Target, excerpt: str, part: int) -> list[int]:
    """Return the backend ids of one part of an excerpt's elements."""
    # Only a deep reply gives many elements' ids at once.
    source = "function (...which) { return this.part(...which) }"
    deep = {"serialization": "deep", "maxDepth": 1}
    reply = await target.call(
        excerpt, source, part, _PARTS, by_value=False, serializationOptions=deep
    )
    await target.send("Runtime.releaseObject", objectId=reply["result"]["objectId"])
    elements = reply["result"]["deepSerializedValue"]["value"]
    return [element["value"]["backendNodeId"] for element in elements]


def _decode(raw: Json, backend_ids: list[int], frame_id: str) -> tuple[Document, list[Node]]:
    """Build a document from an excerpt. Also return the nodes whose role Chromium must tell."""
    styles = [Style(*style.split("\n")) for style in raw["styles"]]
    nodes, unknown = [], []
    for index, entry in enumerate(raw["nodes"]):
        backend_id = backend_ids[entry["element"]] if "element" in entry else -1 - index
        node = Node(entry["tag"], backend_id, entry.get("attributes", {}))
        node.text, node.value = entry.get("text", ""), entry.get("value")
        node.bounds, node.client, node.scroll = map(entry.get, ("bounds", "client", "scroll"))
        node.checked, node.listens = bool(entry.get("checked")), bool(entry.get("listens"))
        node.style = styles[entry["style"]] if entry.get("style") is not None else None
        if role := entry.get("role"):
            url = [{"name": "url", "value": {"value": entry["url"]}}] if "url" in entry else []
            name = {"value": entry.get("name", "")}
            node.ax = {"role": {"value": role}, "name": name, "properties": url}
        elif "element" in entry:
            unknown.append(node)
        dom.mask_password(node)
        nodes.append(node)
    dom.link(nodes, [entry["parent"] for entry in raw["nodes"]])
    by_id = {node.backend_id: node for node in nodes}
    document = Document(frame_id, raw["url"], raw["title"], nodes[0], by_id, raw["scroll"])
    document.whole_text = raw["text"]
    return document, unknown


async def _add_listeners(target: Target, document: Document) -> None:
    """Mark the nodes of an excerpt that listen for clicks."""
    handle = await target.isolated(document.frame_id, "document", returnByValue=False)
    # Asked from an isolated world about the page's listeners, Chromium crashes at a later call.
    root = await target.send("DOM.describeNode", objectId=handle["result"]["objectId"])
    own = await target.send("DOM.resolveNode", backendNodeId=root["node"]["backendNodeId"])
    found = await target.send(
        "DOMDebugger.getEventListeners", objectId=own["object"]["objectId"], depth=-1, pierce=True
    )
    for listener in found["listeners"]:
        node = document.nodes.get(listener.get("backendNodeId"))
        if node is not None and listener["type"] in _CLICKS:
            node.listens = True


def _inner_frames(tree: Json) -> Iterator[str]:
    for child in tree.get("childFrames", ()):
        yield child["frame"]["id"]
        yield from _inner_frames(child)
