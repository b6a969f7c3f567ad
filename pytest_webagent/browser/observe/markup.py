"""The page as pruned HTML and as plain text, both from the captured nodes."""

import re
from html import escape

from pytest_webagent.browser.observe.dom import CUT_TAG, Document, Node
from pytest_webagent.browser.observe.semantics import tidy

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


def html_of(root: Node) -> str:
    """Only what is shown, with the attributes that say what it is, and each element's `bid`."""
    parts: list[str] = []
    _write_html(root, parts)
    return "".join(parts).strip()


def text_of(document: Document) -> str:
    parts: list[str] = []
    _write_text(document.root, parts)
    return "\n".join(filter(None, map(tidy, "".join(parts).split("\n"))))


def _spaced(node: Node) -> str:
    kept = node.style is not None and node.style.white_space_collapse != "collapse"
    return node.text if kept else _SPACE.sub(" ", node.text)


def _write_html(node: Node, parts: list[str]) -> None:
    if node.tag == CUT_TAG:
        parts.append("<!-- cut -->")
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
        for child in node.document.root.children if node.document else node.children:
            _write_html(child, parts)
    if written and node.tag not in _VOID:
        parts.append(f"</{node.tag}>")


def _attributes(node: Node) -> str:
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
    for child in node.document.root.children if node.document else node.children:
        _write_text(child, parts)
    parts.append(edge)
