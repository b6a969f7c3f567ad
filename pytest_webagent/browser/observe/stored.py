"""Observe a page that was saved earlier, with no browser, by the rules for a live one."""

from collections.abc import Mapping, Sequence

from pytest_webagent.browser.observe import dom
from pytest_webagent.browser.observe.capture import Capture
from pytest_webagent.browser.observe.dom import Document, Node, Style
from pytest_webagent.browser.observe.placement import intersection
from pytest_webagent.browser.observe.snapshot import PageSnapshot, snapshot_of
from pytest_webagent.browser.pages.devtools import Json
from pytest_webagent.core.observation import Box, Tab

# As a block, each element that holds text keeps a line and an id: any of them may be the answer.
_PLAIN = Style(*["none"] * len(Style._fields))._replace(
    display="block", font_size="16px", white_space_collapse="collapse"
)


def stored_snapshot(
    snapshot: Json,
    accessibility: Json,
    boxes: Mapping[str, Json],
    *,
    tabs: Sequence[Tab],
    view: Box,
    screenshot: bytes | None = None,
    zoom: float = 1,
    max_tokens: int | None = None,
    viewport_only: bool = False,
) -> PageSnapshot:
    """Build the snapshot of a page from its DevTools DOM snapshot and accessibility tree.

    Those may have been made later, from saved HTML with no styles and another layout. So `boxes`,
    by each element's `bid` attribute, say what shows and where.
    """
    document = dom.decode(snapshot)[0]
    document.url = next(tab.url for tab in tabs if tab.active)
    document.add_accessibility(accessibility)
    _restore_text(document, snapshot)
    root = document.root
    root.box, root.shown, root.client, root.scroll = view, True, list(view), None
    placed = {
        bid: Box(*(box[key] * zoom for key in ("x", "y", "width", "height")))
        for bid, box in boxes.items()
    }
    for child in root.children:
        _place(child, root, placed, view)
        if child.tag == "html" and (whole := child.box):
            root.scroll = [-whole.x, -whole.y, whole.width, whole.height]
    taken = Capture(document, {"selected": "", "scale": zoom, "caret": ()}, screenshot)
    titled = [tab._replace(title=document.title if tab.active else "") for tab in tabs]
    return snapshot_of(taken, titled, (), max_tokens, viewport_only)


def _restore_text(document: Document, snapshot: Json) -> None:
    """Put back the text that the snapshot did not lay out, since it may have been visible."""
    columns = snapshot["documents"][0]["nodes"]
    for backend_id, value in zip(columns["backendNodeId"], columns["nodeValue"], strict=True):
        if (node := document.nodes[backend_id]).tag == "#text" and not node.text and value >= 0:
            node.text = snapshot["strings"][value]


def _place(node: Node, parent: Node, boxes: Mapping[str, Box], view: Box) -> None:
    """Give a node and its descendants their recorded boxes, visibility and ids."""
    bid = node.attributes.get("bid", "")
    box = boxes.get(bid)
    listed = node.tag in ("option", "optgroup")
    if box is not None and (box.width or box.height):
        node.box, node.shown = box, True
    elif listed:
        node.shown = parent.shown
    else:
        node.box = parent.box
        node.shown = parent.shown and (node.is_text or (box is None and node.bounds is not None))
    node.id = bid if node.shown and box is not None else ""
    node.in_view = node.shown and node.box is not None and _is_half_in(node.box, view)
    node.style = _PLAIN if node.shown and not listed else None
    node.document = node.scroll = None  # No frame's content was saved.
    for child in node.children:
        _place(child, node, boxes, view)


def _is_half_in(box: Box, view: Box) -> bool:
    seen = intersection(box, view)
    return any(seen[2:]) and 2 * seen.width * seen.height >= box.width * box.height
