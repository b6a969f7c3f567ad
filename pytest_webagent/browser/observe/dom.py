"""Chromium's DOM snapshot and accessibility tree, joined into one tree of nodes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_webagent.browser.pages.devtools import Frame, Json
from pytest_webagent.core.observation import Box

MAX_DEPTH = 150
"""Nodes deeper than this become siblings, so that no page can exhaust the stack."""
CUT_TAG = "#cut"
"""The tag of a node that stands where others were left out."""


class Style(NamedTuple):
    """The computed CSS properties of a node that an observation depends on."""

    display: str
    visibility: str
    opacity: str
    position: str
    overflow_x: str
    overflow_y: str
    cursor: str
    color: str
    background_color: str
    background_image: str
    border_top_style: str
    mask_image: str
    content: str
    fill: str
    stroke: str
    font_size: str
    white_space_collapse: str
    font_family: str
    direction: str
    border_bottom_color: str
    pointer_events: str


STYLE_NAMES = [name.replace("_", "-") for name in Style._fields]


@dataclass(slots=True, eq=False)
class Node:
    """A captured DOM node, with its layout and its entry in the accessibility tree (`ax`)."""

    tag: str
    """The node's name in lower case. '#text', '#document' and '::before' are tags too."""
    backend_id: int
    attributes: dict[str, str]
    children: list["Node"] = field(default_factory=list)
    text: str = ""
    style: Style | None = None
    """The node's computed style, or None if it is not laid out."""
    bounds: list[float] | None = None
    """The node's left, top, width and height in its document's coordinates."""
    client: list[float] | None = None
    scroll: list[float] | None = None
    """Left, top, width and height of the scrolled content."""
    value: str | None = None
    checked: bool = False
    """Whether a checkbox or radio button is checked, or an option is selected."""
    listens: bool = False
    ax: Json | None = None
    document: "Document | None" = None
    """The content of an iframe."""
    # Set by `placement.place`.
    id: str = ""
    box: Box | None = None
    shown: bool = False
    in_view: bool = False

    @property
    def content(self) -> list["Node"]:
        """The node's children, or for an iframe those of the document in it."""
        return self.document.root.children if self.document else self.children

    @property
    def is_text(self) -> bool:
        return self.tag == "#text" or self.tag.startswith("::")


@dataclass(slots=True, eq=False)
class Document:
    """The captured document of one frame, with its nodes by Chromium's backend id."""

    frame_id: str
    url: str
    title: str
    root: Node
    nodes: dict[int, Node]
    scroll: list[float]
    """Left, top, width and height of the whole document."""
    frame: Frame | None = None
    whole_text: str | None = None
    """The text of the whole document, if `nodes` are only an excerpt of it."""

    def add_accessibility(self, tree: Json) -> None:
        """Attach the entries of an accessibility tree to the nodes that they describe."""
        for ax in tree["nodes"]:
            node = self.nodes.get(ax.get("backendDOMNodeId"))
            if node is not None and not ax["ignored"]:
                node.ax = ax


def decode(snapshot: Json) -> list[Document]:
    """Return the documents of a `DOMSnapshot.captureSnapshot` reply, the topmost first."""
    strings = [*snapshot["strings"], ""]  # The index -1 stands for no string.
    decoded = [_document(raw, strings) for raw in snapshot["documents"]]
    for raw, (_, nodes) in zip(snapshot["documents"], decoded, strict=True):
        for index, inner in _sparse(raw["nodes"], "contentDocumentIndex").items():
            nodes[index].document = decoded[inner][0]
    return [document for document, _ in decoded]


def link(nodes: list[Node], parents: list[int]) -> None:
    """Make each node a child of the one at its index in `parents`, which comes before it."""
    holders: list[tuple[Node, int]] = []  # For each node: where its children go, and how deep.
    for node, parent in zip(nodes, parents, strict=True):
        if parent < 0:
            holders.append((node, 0))
            continue
        holder, depth = holders[parent]
        holder.children.append(node)
        holders.append((node, depth + 1) if depth < MAX_DEPTH else (holder, depth))


def mask_password(node: Node) -> None:
    """Replace the value of a password field with bullets. Other nodes are left alone."""
    if node.tag == "input" and node.attributes.get("type", "").lower() == "password":
        node.value = "•" * len(node.value or "")
        node.attributes.pop("value", None)


def _sparse(columns: Json, name: str) -> dict[int, int]:
    """Return a sparse column of a DOM snapshot as a mapping from node index to value."""
    column = columns.get(name, {"index": [], "value": []})
    return dict(zip(column["index"], column["value"], strict=True))


def _document(raw: Json, strings: list[str]) -> tuple[Document, list[Node]]:
    """Decode one document of a DOM snapshot. Also return its nodes in the snapshot's order."""
    columns, layout = raw["nodes"], raw["layout"]
    nodes: list[Node] = []
    for name, backend_id, pairs in zip(
        columns["nodeName"], columns["backendNodeId"], columns["attributes"], strict=True
    ):
        attributes = {strings[pairs[i]]: strings[pairs[i + 1]] for i in range(0, len(pairs), 2)}
        nodes.append(Node(strings[name].lower(), backend_id, attributes))
    link(nodes, columns["parentIndex"])

    styles: dict[tuple[int, ...], Style] = {}
    for row, index in enumerate(layout["nodeIndex"]):
        node = nodes[index]
        node.text += strings[layout["text"][row]]
        if node.bounds is None:
            node.bounds = layout["bounds"][row]
            node.client = layout["clientRects"][row] or None
            node.scroll = layout["scrollRects"][row] or None
            if key := tuple(layout["styles"][row]):
                if key not in styles:
                    styles[key] = Style(*(strings[i] for i in key))
                node.style = styles[key]

    for name in ("inputValue", "textValue"):
        for index, value in _sparse(columns, name).items():
            nodes[index].value = strings[value]
    for name in ("inputChecked", "optionSelected"):
        for index in columns[name]["index"]:
            nodes[index].checked = True
    for index in columns["isClickable"]["index"]:
        nodes[index].listens = True
    for index, node in enumerate(nodes):
        if node.tag == "option":  # A drop-down's options are not laid out.
            first = range(index + 1, index + 1 + len(node.children))
            node.text = "".join(strings[columns["nodeValue"][i]] for i in first)
        elif node.tag == "input":
            mask_password(node)
        elif len(node.children) > 1 and (after := _after(node)):
            node.children.append(node.children.pop(node.children.index(after)))

    scroll = [raw[k] for k in ("scrollOffsetX", "scrollOffsetY", "contentWidth", "contentHeight")]
    frame_id, url, title = (strings[raw[key]] for key in ("frameId", "documentURL", "title"))
    by_id = {node.backend_id: node for node in nodes}
    return Document(frame_id, url, title, nodes[0], by_id, scroll), nodes


def _after(node: Node) -> Node | None:
    """Find a node's `::after`, which the snapshot lists among the first children."""
    return next((child for child in node.children[:3] if child.tag == "::after"), None)
