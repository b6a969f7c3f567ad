"""The desktop's accessibility tree, which its server gives as XML, as the lines of ours."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from pytest_webagent.browser.observe.placement import intersection
from pytest_webagent.browser.observe.semantics import tidy
from pytest_webagent.core.observation import WIDGET_ROLES, Box, Element

# AT-SPI's names, where the web has another.
_ROLES = {
    "push-button": "button",
    "toggle-button": "button",
    "check-box": "checkbox",
    "radio-button": "radio",
    "combo-box": "combobox",
    "entry": "textbox",
    "password-text": "textbox",
    "spin-button": "spinbutton",
    "menu-item": "menuitem",
    "check-menu-item": "menuitemcheckbox",
    "radio-menu-item": "menuitemradio",
    "page-tab": "tab",
    "tree-item": "treeitem",
    "list-item": "listitem",
    "table-cell": "cell",
    "frame": "window",
}
_ALSO_CLICKABLE = ("menu", "cell", "listitem", "icon", "terminal")
_STATES = ("checked", "pressed", "expanded", "selected", "focused")
# The namespaces' addresses differ between versions of the server, but for these words.
_QUALIFIED = re.compile(r"\{.*(state|component|value)[^}]*\}(.+)")
_PAIR = re.compile(r"\((-?\d+), (-?\d+)\)")


def lines_of(xml: str, screen: Box) -> tuple[Element, ...]:
    """What shows and has a name, a text or a use. The root is named after the active window."""
    lines: list[Element] = []
    title = ""
    stack = [(ElementTree.fromstring(xml), 1)] if xml else []
    while stack:
        node, depth = stack.pop()
        stated = dict(_stated(node))
        if line := _line(node, stated, screen, str(len(lines) + 1), depth):
            lines.append(line)
            title = line.name if "state.active" in stated and line.role == "window" else title
        stack.extend((child, depth + bool(line)) for child in reversed(node))
    return Element("", "Desktop", title, box=screen, visible=True), *lines


def _stated(node: ElementTree.Element) -> Iterator[tuple[str, str]]:
    for key, value in node.attrib.items():
        if (found := _QUALIFIED.fullmatch(key)) and value != "false":
            yield f"{found[1]}.{found[2]}", value


def _line(
    node: ElementTree.Element, stated: dict[str, str], screen: Box, bid: str, depth: int
) -> Element | None:
    corner, size = (_PAIR.match(stated.get(f"component.{k}", "")) for k in ("screencoord", "size"))
    if not (corner and size and "state.showing" in stated and "state.visible" in stated):
        return None
    box = intersection(Box(*map(int, (*corner.groups(), *size.groups()))), screen)
    editable = "state.editable" in stated
    role = "textbox" if editable and node.tag == "text" else _ROLES.get(node.tag, node.tag)
    name, text = tidy(node.get("name", "")), (node.text or "").strip()
    clickable = editable or role in WIDGET_ROLES or role in _ALSO_CLICKABLE
    if not (box.width and box.height and (name or text or clickable)):
        return None
    if not name and not clickable:
        name = text
    value = text if text and text != name else stated.get("value.value")
    properties = {state: True for state in _STATES if f"state.{state}" in stated}
    if clickable and not {"state.enabled", "state.sensitive"} & set(stated):
        properties["disabled"] = True
    return Element(bid, role, name, value, box, clickable, True, properties, depth)
