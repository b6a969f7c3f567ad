"""Turn a captured page into an observation within its token budget: tree, HTML and text."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from html import escape

from pytest_webagent.browser.observe.capture import Capture
from pytest_webagent.browser.observe.dom import CUT_TAG, Document, Node
from pytest_webagent.browser.observe.outline import Outline
from pytest_webagent.browser.observe.semantics import tidy
from pytest_webagent.browser.observe.tree import tree_of
from pytest_webagent.browser.pages.messages import VALIDATION
from pytest_webagent.core import truncation
from pytest_webagent.core.observation import GONE, Element, Observation, Tab

LONGEST_TITLE = 500
_LONGEST_MESSAGE = 500
_MARK = "<!-- cut -->"
_KEPT_ATTRIBUTES = frozenset(
    {"id", "class", "name", "type", "role", "href", "src", "alt", "title", "placeholder", "for"}
    | {"value", "label", "disabled", "readonly", "required", "multiple", "contenteditable", "open"}
    | {"min", "max", "step", "colspan", "rowspan", "data-testid", "fill", "stroke", "points"}
    | {"x", "y", "cx", "cy", "r", "x1", "y1", "x2", "y2", "width", "height"}
    | {"aria-label", "aria-checked", "aria-selected", "aria-expanded", "aria-disabled"}
)
_VOID = frozenset({"br", "hr", "img", "input"})
_WRAPPERS = frozenset({"html", "div", "span", "g"})
_LONGEST_ATTRIBUTE = 200
_SPACE = re.compile(r"\s+")


@dataclass(frozen=True)
class PageSnapshot:
    """One look at a page: the agent's observation, and what only the runner needs."""

    observation: Observation
    state: Hashable = None
    """A value that is equal for two snapshots only if nothing changed, moved or scrolled."""
    text: str = field(default="", repr=False)
    """The visible text of the whole page, whatever the budget."""
    make_outline: Callable[[], Outline] | None = field(default=None, repr=False, compare=False)

    @cached_property
    def outline(self) -> Outline:
        """The whole page with its nesting, which is worked out on first use."""
        if self.make_outline is None:
            return Outline.of_lines(self.observation.nodes)
        return self.make_outline()


def snapshot_of(
    taken: Capture,
    tabs: Sequence[Tab],
    files: Sequence[Element],
    max_tokens: int | None,
    viewport_only: bool,
    messages: Callable[[list[str]], Sequence[tuple[str, str]]] = lambda _: (),
) -> PageSnapshot:
    """Build the snapshot of a captured page. Its observation keeps no DOM node.

    `files` are the lines for downloads and PDFs. Given the page's texts, `messages` returns the
    kind and text of each message that the step raised and that the page does not hold.
    """
    document, view = taken.document, taken.view
    tree = tree_of(document, view["selected"], view["scale"])
    html, text = html_of(document.root), _whole_text(document)
    raised = messages([text, *(line.name for line in tree.values())])
    below = [*(_message_line(*each, tree.values()) for each in raised), *files]
    nodes = (*tree.values(), *below)
    scrolls = [tuple(n.scroll[:2]) for n in document.nodes.values() if n.scroll]
    lines = tuple((str(node), node.box) for node in nodes)
    state = hash((lines, html, text, *tabs, *scrolls, *view["caret"], *view.get("canvases", ())))

    room = truncation.characters_in(max_tokens)
    if viewport_only or (room is not None and len(html) > room):
        html = _html_within(document, room, viewport_only)
    observation = Observation(
        goal="",
        url=document.url,
        title=truncation.shorten(document.title, LONGEST_TITLE),
        tabs=tuple(
            tab._replace(title=truncation.shorten(tab.title, LONGEST_TITLE)) for tab in tabs
        ),
        nodes=truncation.fit(nodes, max_tokens, viewport_only=viewport_only),
        screenshot=taken.screenshot,
        render_html=partial(str, html),
    )
    return PageSnapshot(
        observation, state, text, partial(Outline.of_document, document, tree, below)
    )


def _message_line(kind: str, text: str, page: Iterable[Element]) -> Element:
    """Return the line for a message that has gone, or for the browser's own on a focused field."""
    text = truncation.shorten(tidy(text), _LONGEST_MESSAGE)
    if kind == VALIDATION:
        field = next((line.name for line in page if "focused" in line.properties), "")
        return Element("", "alert", text, visible=True, properties={"field": field}, depth=1)
    role = "alert" if kind == "alert" else "status"
    return Element("", role, text, visible=True, properties={GONE: True}, depth=1)


def _whole_text(document: Document) -> str:
    """Return the visible text of a document and its frames, with what excerpts left out."""
    text = text_of(document) if document.whole_text is None else document.whole_text
    for node, _ in _walk(document.root):
        if node.document and node.document.whole_text is not None and node.shown:
            text += "" if node.document.whole_text in text else f"\n{node.document.whole_text}"
    return "\n".join(filter(None, map(tidy, text.split("\n"))))


def _walk(root: Node) -> Iterator[tuple[Node, int]]:
    """Yield each node with its depth, in document order and through frames."""
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        yield node, depth
        stack.extend((child, depth + 1) for child in reversed(node.content))


def _html_within(document: Document, room: int | None, viewport_only: bool) -> str:
    """Return at most `room` characters of a page's HTML, preferring what is near the viewport."""
    view = document.root.box
    walked = [(n, d) for n, d in _walk(document.root) if n.shown or n.children or n.tag == CUT_TAG]
    depths = [depth for _, depth in walked]
    seen = [node.shown and truncation.in_view(node.in_view, node.box, view) for node, _ in walked]
    ranks = truncation.distances(seen)
    wanted = []
    for index, (node, _) in enumerate(walked):
        if node.tag in ("option", "optgroup") and node.box is None:
            seen[index] = seen[index - 1]
        if node.shown and (seen[index] or not viewport_only):
            wanted.append(index)
    wanted.sort(key=ranks.__getitem__)

    nodes = [_alone(node, room // 8 if room else 10**9, document) for node, _ in walked]
    sizes = [len(html_of(node)) for node in nodes]
    aim = room
    while True:  # How an element is written depends on its children, so sizes are estimates.
        kept = truncation.choose(depths, sizes, [len(_MARK)] * len(nodes), wanted, aim)
        html = html_of(_rebuilt(nodes, depths, kept))
        if room is None or not aim or len(html) <= room:
            return html
        aim = int(aim * room / len(html) * 0.98)


def _alone(node: Node, longest: int, document: Document) -> Node:
    """Return a copy of a node with no children, and with its texts cut to `longest`."""
    return replace(
        node,
        children=[],
        document=None,
        text=truncation.shorten(node.text, longest, node.box, document.root.box),
        value=node.value and truncation.shorten(node.value, longest),
        attributes={
            key: truncation.shorten(text, longest) for key, text in node.attributes.items()
        },
    )


def _rebuilt(nodes: Sequence[Node], depths: Sequence[int], kept: Sequence[bool]) -> Node:
    """Link the kept nodes into a tree, with a cut mark for each gap, and return its root."""
    path: list[Node] = []
    marked = False
    for node, depth, stays in zip(nodes, depths, kept, strict=True):
        del path[depth:]
        if stays:
            node.children, marked = [], False
            if path:
                path[-1].children.append(node)
            path.append(node)
        elif not marked and (node.shown or node.tag == CUT_TAG):
            path[-1].children.append(Node(CUT_TAG, 0, {}))
            marked = True
    return path[0]


def html_of(root: Node) -> str:
    """Return the HTML of what is shown, with telling attributes and each element's `bid`."""
    parts: list[str] = []
    _write_html(root, parts)
    return "".join(parts).strip()


def text_of(document: Document) -> str:
    """Return a document's visible text, with one line for each block."""
    parts: list[str] = []
    _write_text(document.root, parts)
    return "\n".join(filter(None, map(tidy, "".join(parts).split("\n"))))


def _spaced(node: Node) -> str:
    """Return a text node's text with its white space collapsed, unless its style keeps it."""
    kept = node.style is not None and node.style.white_space_collapse != "collapse"
    return node.text if kept else _SPACE.sub(" ", node.text)


def _write_html(node: Node, parts: list[str]) -> None:
    """Append a node's HTML to `parts`, leaving out wrappers that add nothing."""
    if node.tag == CUT_TAG:
        parts.append(_MARK)
    if node.is_text:
        if node.shown and node.tag == "#text":
            parts.append(escape(_spaced(node), quote=False))
        return
    attributes = _attributes(node) if node.id else ""
    written = bool(node.id) and bool(attributes or node.listens or node.tag not in _WRAPPERS)
    written |= bool(node.id) and node.tag == "div" and any(c.is_text for c in node.children)
    if written:
        parts.append(f'<{node.tag} bid="{node.id}"{attributes}>' if node.tag != "br" else "<br>")
    if node.tag in ("option", "textarea") and node.id:
        parts.append(escape(node.value or tidy(node.text), quote=False))
    else:
        for child in node.content:
            _write_html(child, parts)
    if written and node.tag not in _VOID:
        parts.append(f"</{node.tag}>")


def _attributes(node: Node) -> str:
    """Return the attributes that say what an element is, written as in its opening tag."""
    kept = {name: value for name, value in node.attributes.items() if name in _KEPT_ATTRIBUTES}
    if node.tag == "input" and node.value is not None and node.attributes.get("type") != "file":
        kept["value"] = node.value
    text = "".join(
        f' {name}="{escape(value if name == "value" else value[:_LONGEST_ATTRIBUTE])}"'
        if value
        else f" {name}"
        for name, value in kept.items()
        if not value.startswith(("data:", "blob:")) and (value or name not in ("class", "value"))
    )
    if node.checked:
        text += " selected" if node.tag == "option" else " checked"
    return text


def _write_text(node: Node, parts: list[str]) -> None:
    if node.is_text:
        if node.shown and node.tag == "#text":
            parts.append(_spaced(node))
        return
    display = node.style.display if node.style else "inline"
    edge = "" if display == "inline" else " " if display.startswith(("inline", "table-c")) else "\n"
    parts.append("\n" if node.tag == "br" else edge)
    for child in node.content:
        _write_text(child, parts)
    parts.append(edge)
