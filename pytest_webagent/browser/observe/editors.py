"""Recognise the text editors that pages build for themselves."""

from pytest_webagent.browser.observe.dom import Document, Node


def editable_parts(document: Document) -> set[Node]:
    """What is inside editable content. Chromium calls all of it clickable, word by word."""
    hosts = (n for n in document.nodes.values() if _editable(n) not in (None, "false"))
    parts: set[Node] = set()
    stack = [child for host in hosts for child in host.children]
    while stack:
        node = stack.pop()
        if _editable(node) is None:
            parts.add(node)
            stack += node.children
    return parts


def hides_its_field(node: Node) -> bool:
    """Whether it draws the text itself, and takes keys in a text area that is clipped away."""
    return any(
        field.tag == "textarea" and not field.shown and field.bounds and wrapper.shown
        for wrapper in node.children
        if len(wrapper.children) == 1 and wrapper.box and wrapper.box.height <= 1
        for field in wrapper.children
    )


def _editable(node: Node) -> str | None:
    return node.attributes.get("contenteditable")
