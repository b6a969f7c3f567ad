"""Turn a captured page into an observation that keeps to its budget."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pytest_webagent.browser.observe.capture import Capture
from pytest_webagent.browser.observe.dom import CUT_TAG, Document, Node
from pytest_webagent.browser.observe.markup import html_of, text_of
from pytest_webagent.browser.observe.semantics import tidy
from pytest_webagent.browser.observe.tree import tree_of
from pytest_webagent.core import budget
from pytest_webagent.core.observation import Element, Observation, Tab

LONGEST_TITLE = 500
_MARK = "<!-- cut -->"


@dataclass(frozen=True)
class PageSnapshot:
    """The page's part of an observation, and what only the runner needs."""

    observation: Observation
    state: Hashable = None
    """Equal for two sights only if nothing has changed, moved or scrolled."""
    text: str = field(default="", repr=False)
    """The visible text of the whole page, whatever the budget."""


def snapshot_of(
    taken: Capture,
    tabs: Sequence[Tab],
    downloads: Sequence[str],
    max_tokens: int | None,
    viewport_only: bool,
) -> PageSnapshot:
    """The result holds no node of the document, so keeping it costs no more than its budget."""
    document, view = taken.document, taken.view
    nodes = tree_of(document, view["selected"], view["scale"]) + tuple(
        Element("", "download", name, visible=True, depth=1) for name in downloads
    )
    html, text = html_of(document.root), _whole_text(document)
    scrolls = [tuple(n.scroll[:2]) for n in document.nodes.values() if n.scroll]
    lines = tuple((str(node), node.box) for node in nodes)
    state = hash((lines, html, text, *tabs, *scrolls, *view["caret"], *view.get("canvases", ())))

    room = budget.characters_in(max_tokens)
    if viewport_only or (room is not None and len(html) > room):
        html = _html_within(document, room, viewport_only)
    observation = Observation(
        goal="",
        url=document.url,
        title=budget.shorten(document.title, LONGEST_TITLE),
        tabs=tuple(tab._replace(title=budget.shorten(tab.title, LONGEST_TITLE)) for tab in tabs),
        nodes=budget.fit(nodes, max_tokens, viewport_only=viewport_only),
        screenshot=taken.screenshot,
        render_html=partial(str, html),
    )
    return PageSnapshot(observation, state, text)


def _whole_text(document: Document) -> str:
    """An excerpt brings the text that its nodes leave out."""
    text = text_of(document) if document.whole_text is None else document.whole_text
    for node, _ in _walk(document.root):
        if node.document and node.document.whole_text is not None and node.shown:
            text += "" if node.document.whole_text in text else f"\n{node.document.whole_text}"
    return "\n".join(filter(None, map(tidy, text.split("\n"))))


def _walk(root: Node) -> Iterator[tuple[Node, int]]:
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        yield node, depth
        children = node.document.root.children if node.document else node.children
        stack.extend((child, depth + 1) for child in reversed(children))


def _html_within(document: Document, room: int | None, viewport_only: bool) -> str:
    view = document.root.box
    walked = [(n, d) for n, d in _walk(document.root) if n.shown or n.children or n.tag == CUT_TAG]
    depths = [depth for _, depth in walked]
    seen = [node.shown and budget.in_view(node.in_view, node.box, view) for node, _ in walked]
    ranks = budget.distances(seen)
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
        kept = budget.choose(depths, sizes, [len(_MARK)] * len(nodes), wanted, aim)
        html = html_of(_rebuilt(nodes, depths, kept))
        if room is None or not aim or len(html) <= room:
            return html
        aim = int(aim * room / len(html) * 0.98)


def _alone(node: Node, longest: int, document: Document) -> Node:
    """A copy with no children and no long text."""
    return replace(
        node,
        children=[],
        document=None,
        text=budget.shorten(node.text, longest, node.box, document.root.box),
        value=node.value and budget.shorten(node.value, longest),
        attributes={key: budget.shorten(text, longest) for key, text in node.attributes.items()},
    )


def _rebuilt(nodes: Sequence[Node], depths: Sequence[int], kept: Sequence[bool]) -> Node:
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
