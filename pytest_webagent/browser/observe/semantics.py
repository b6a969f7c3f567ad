"""Describe one element: its role, name, value and state, and how it looks.

Most of this comes from Chromium's accessibility tree. Colours, icons, shapes, scroll bars and the
text editors that pages build for themselves have no words there, and get them here.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from pytest_webagent.browser.observe.dom import Document, Node
from pytest_webagent.browser.pages.devtools import Json
from pytest_webagent.core import colours
from pytest_webagent.core.observation import Box

# Roles that add nothing to their text, or to the lines inside them.
_PLAIN_ROLES = frozenset(
    {"generic", "none", "presentation", "rowgroup", "strong", "emphasis", "code", "time", "Abbr"}
    | {"LabelText", "Legend", "LineBreak", "MenuListPopup", "Pre", "subscript", "superscript"}
    | {"sectionheader", "sectionfooter", "SvgRoot", "graphics-object", "graphics-symbol"}
)
_CLEARER_ROLES = {
    "LayoutTable": "table",
    "LayoutTableRow": "row",
    "LayoutTableCell": "cell",
    "IframePresentational": "Iframe",
}
_ALWAYS = ("checked", "pressed", "expanded", "hasPopup", "sort", "current")
_WHEN_TRUE = ("selected", "disabled", "readonly", "required", "multiselectable", "modal", "focused")
# What Chromium would say, for what a page hides from screen readers but not from eyes.
_ROLES_BY_TAG = {"button": "button", "select": "combobox", "textarea": "textbox"}
_ROLES_BY_TYPE = {"checkbox": "checkbox", "radio": "radio", "submit": "button", "button": "button"}
_FIELDS = ("input", "select", "textarea")
_DATED_INPUTS = ("date", "datetime-local", "month", "time", "week")
_NO_LIMIT = 2**53 - 1  # JavaScript's largest safe integer.
_INVALID_WORD = re.compile(r"invalid|error|danger", re.IGNORECASE)
_MONOSPACE = re.compile(r"mono|courier|consolas|menlo", re.IGNORECASE)
_MOST_DRAWN_ROWS = 2000
_MOST_SUGGESTIONS = 20
_UNTYPED_INPUTS = ("checkbox", "radio", "submit", "button", "reset", "image", "file")
SHAPES = frozenset({"circle", "ellipse", "line", "path", "polygon", "polyline", "rect"})
ICON_GLYPH = re.compile("[\ue000-\uf8ff\U000f0000-\U0010fffd]")
"""Matches a character of Unicode's private areas, where icon fonts keep their pictures."""

_RGB = re.compile(r"rgba?\((\d+), (\d+), (\d+)(?:, ([\d.]+))?\)")
_URL = re.compile(r'url\("([^"]*)"\)')
_ICON_CLASS = re.compile(r"icon|^(?:fa|bi|mdi|ri|ti|pi|lucide|feather)-", re.IGNORECASE)
_ICON_MODIFIER = re.compile(r"fa-(?:solid|regular|light|brands|fw|xs|sm|lg|\d+x)|.*icons?")
_GENERATED_ID = re.compile(r"\d{3}")
_GREY_SPREAD = 40


def tidy(text: str) -> str:
    """Collapse a text's white space, and drop the glyphs of icon fonts."""
    return " ".join(ICON_GLYPH.sub("", text).split())


def role_of(node: Node) -> str:
    """Return an element's role, or "generic" if its role would tell an agent nothing."""
    if node.tag == "option":
        return "option"
    if node.ax is not None:
        role = node.ax["role"]["value"]
        return "generic" if role in _PLAIN_ROLES else _CLEARER_ROLES.get(role, role)
    if node.tag == "input":
        return _ROLES_BY_TYPE.get(node.attributes.get("type", "").lower(), "textbox")
    if node.tag == "a" and "href" in node.attributes:
        return "link"
    return "Iframe" if node.document else _ROLES_BY_TAG.get(node.tag, "generic")


def name_of(node: Node) -> str:
    """Return an element's accessible name, or else the first label among its attributes."""
    if node.tag in ("option", "optgroup"):
        return tidy(node.attributes.get("label") or node.text)
    if node.ax is not None:
        return tidy(node.ax.get("name", {}).get("value", ""))
    labels = (node.attributes.get(name) for name in ("aria-label", "alt", "title", "placeholder"))
    return tidy(next(filter(None, labels), ""))


def value_of(node: Node) -> str | None:
    """Return the value of a field or widget, or None if it is empty."""
    typed = node.tag == "input" and node.attributes.get("type", "").lower() not in _UNTYPED_INPUTS
    if typed or node.tag == "textarea":
        return node.value or None
    if node.attributes.get("role") == "spinbutton" and "aria-valuenow" not in node.attributes:
        return None  # Chromium would say 0.
    value = (node.ax or {}).get("value", {}).get("value")
    return None if value in (None, "") else str(value)


def properties_of(node: Node, role: str, name: str, page_url: str) -> dict[str, Any]:
    """Return the states that an element's line in the tree lists, such as `checked` or `url`."""
    stated = {p["name"]: p["value"].get("value") for p in (node.ax or {}).get("properties", ())}
    if node.tag == "option":
        stated = {"selected": node.checked, "disabled": "disabled" in node.attributes}
    elif node.ax is None and role in ("checkbox", "radio"):
        stated["checked"] = str(node.checked).lower()
    if node.attributes:
        stated = _declared(node) | stated
    if "checked" in stated and _is_partly_checked(node):
        stated["checked"] = "mixed"
    if node.tag == "select":  # Its options are listed, open or not.
        stated.pop("hasPopup", None)
        stated.pop("expanded", None)
    properties = {key: stated[key] for key in _ALWAYS if key in stated}
    if node.tag == "input" or role in ("slider", "spinbutton", "progressbar", "meter"):
        properties |= _range_of(node, role, stated)
    if node.tag == "input" and node.attributes.get("type", "").lower() in ("password", "file"):
        properties["type"] = node.attributes["type"].lower()
    if node.tag == "textarea":
        properties["multiline"] = True
    if (hint := tidy(node.attributes.get("placeholder", ""))) and hint != name:
        properties["placeholder"] = hint
    if role == "link" and (url := _short(stated.get("url") or "", page_url)):
        properties["url"] = url
    if _is_invalid(node, stated):
        properties["invalid"] = "true"
    return properties | {key: True for key in _WHEN_TRUE if stated.get(key)}


def _declared(node: Node) -> dict[str, Any]:
    """Return the states in ARIA attributes. Chromium omits some, and all for an unfit role."""
    states: dict[str, Any] = {}
    for name, given in node.attributes.items():
        if not name.startswith("aria-"):
            continue
        key, value = name[5:], given.lower()
        if key in ("sort", "current") and value not in ("", "none", "false"):
            states[key] = value
        elif value in ("true", "false", "mixed") and _is_control(node):
            if key in ("checked", "pressed"):
                states[key] = value
            elif key in ("expanded", "selected"):
                states[key] = value == "true"
    return states


def _is_control(node: Node) -> bool:
    """Whether an element is one that a person clicks, and not the panel that this opens."""
    points = node.style is not None and node.style.cursor == "pointer"
    return node.listens or points or (node.ax is None and "role" in node.attributes)


def _is_partly_checked(node: Node) -> bool:
    """Whether a checkbox's attributes say that it is mixed, though its `indeterminate` is unset."""
    marks = node.attributes
    said = marks.get("data-indeterminate", "false") != "false"
    return said or marks.get("aria-checked") == "mixed"


def _range_of(node: Node, role: str, stated: Json) -> dict[str, Any]:
    """Return the limits of an element's value, without those that Chromium makes up."""
    given, limits = node.attributes, {}
    if role in ("progressbar", "meter"):
        is_plain = stated.get("valuemax", 1) in (1, 100) or value_of(node) is None
        return {} if is_plain else {"valuemax": stated["valuemax"]}
    for end in ("min", "max"):
        key = f"value{end}"
        if given.get("type", "").lower() in _DATED_INPUTS and given.get(end):
            limits[key] = given[end]
        elif role in ("slider", "spinbutton") and stated.get("valuemin") != stated.get("valuemax"):
            is_set = role == "slider" or given.get(end) or given.get(f"aria-{key}")
            if is_set and stated.get(key) is not None and abs(stated[key]) < _NO_LIMIT:
                limits[key] = stated[key]
    if role == "slider" and (text := tidy(given.get("aria-valuetext", ""))):
        limits |= {} if text == value_of(node) else {"valuetext": text}
    return limits


def _is_invalid(node: Node, stated: Json) -> bool:
    """Whether a field shows as invalid. One that is only required and still empty does not."""
    if node.attributes.get("aria-invalid", "").lower() not in ("", "false"):
        return True
    fails = stated.get("invalid", "false") != "false"
    if (fails and node.value) or node.style is None or node.tag not in _FIELDS:
        return bool(fails and node.value)
    # A red border alone may be the site's colour, and a class alone may not be drawn yet.
    fails = fails or ("required" in node.attributes and not value_of(node))
    is_marked = fails or bool(_INVALID_WORD.search(node.attributes.get("class", "")))
    return is_marked and _is_red(node.style.border_bottom_color)


def _is_red(css: str) -> bool:
    found = _RGB.fullmatch(css)
    return found is not None and int(found[1]) > 1.8 * max(int(found[2]), int(found[3]), 60)


def suggestions(field: Node, datalist: Node) -> str:
    """Return what the browser offers from a `<datalist>` for the text that a field holds."""
    typed = (field.value or "").casefold()
    options = [node for node in datalist.children if node.tag == "option"]
    values = [(tidy(o.attributes.get("value", o.text)), name_of(o)) for o in options]
    offered = [
        value if label in ("", value) else f"{value} ({label})"
        for value, label in values
        if value and typed in f"{value} {label}".casefold()
    ]
    more = ["…"] if len(offered) > _MOST_SUGGESTIONS else []
    return " | ".join([*offered[:_MOST_SUGGESTIONS], *more])


@lru_cache(maxsize=1024)
def is_monospace(font_family: str) -> bool:
    return bool(_MONOSPACE.search(font_family))


def labels_of(node: Node) -> list[int]:
    """Return the backend ids of the elements that give this one its name."""
    for stated in (node.ax or {}).get("properties", ()):
        if stated["name"] == "labelledby":
            return [related["backendDOMNodeId"] for related in stated["value"]["relatedNodes"]]
    return []


def _short(url: str, page_url: str) -> str:
    """Shorten a link's address: to its path within the site, and to nothing within the page."""
    if url.partition("#")[0] == page_url.partition("#")[0]:
        fragment = url.partition("#")[2]
        return f"#{fragment}" if fragment.startswith(("/", "!")) else ""
    if url.startswith(("javascript:", "data:", "blob:")):
        return ""
    page = urlsplit(page_url)
    origin = f"{page.scheme}://{page.netloc}"
    return (url.removeprefix(origin) if url.startswith(origin + "/") else url)[:200]


@lru_cache(maxsize=1024)
def colour(css: str, *, vivid: bool = False) -> str | None:
    """Name a CSS colour, or give it in hex. Return None if transparent, or grey when `vivid`."""
    if not (found := _RGB.fullmatch(css)):
        return css if css.startswith(("ok", "lab(", "lch(", "color(")) and not vivid else None
    rgb = (int(found[1]), int(found[2]), int(found[3]))
    if float(found[4] or 1) < 0.1 or (vivid and max(rgb) - min(rgb) < _GREY_SPREAD):
        return None
    return colours.name_of(rgb)


def has_picture(node: Node) -> bool:
    """Whether the element shows an image or an icon font's glyph."""
    if node.tag in ("img", "svg", "image") or _picture_url(node) is not None:
        return True
    return any(
        child.is_text and child.shown and (ICON_GLYPH.search(child.text) or _picture_url(child))
        for child in node.children
    )


def picture_name(node: Node) -> str:
    """Return a name for a picture that has no label: its icon class or its file name."""
    classes = node.attributes.get("class", "").split()
    icons = [c for c in classes if _ICON_CLASS.search(c) and not _ICON_MODIFIER.fullmatch(c)]
    if name := node.attributes.get("data-icon") or (icons and icons[-1]):
        return name
    for part in (node, *node.children):
        url = _picture_url(part) or part.attributes.get("href" if part.tag == "use" else "src")
        url = url or part.attributes.get("xlink:href")
        if url and not url.startswith(("data:", "blob:")):
            path, _, fragment = url.partition("#")
            return (fragment or unquote(PurePosixPath(path.partition("?")[0]).stem))[:40]
    name = node.attributes.get("id", "")
    return classes[0] if classes else "" if _GENERATED_ID.search(name) else name


def shape_properties(node: Node) -> dict[str, object]:
    """Return what tells an SVG shape from others: its corners, colour, outline or font size."""
    assert node.style is not None
    properties: dict[str, object] = {}
    if node.tag == "polygon":
        numbers = re.findall(r"-?[\d.]+(?:e-?\d+)?", node.attributes.get("points", ""))
        properties["corners"] = len(set(zip(numbers[::2], numbers[1::2], strict=False)))
    fill = colour(node.style.fill) if node.tag != "line" else None
    if fill:
        properties["color"] = fill
    if (stroke := colour(node.style.stroke)) and stroke != fill:
        properties["outline"] = stroke
    if node.tag == "text":
        properties["size"] = round(float(node.style.font_size.removesuffix("px")))
    return properties


def scroll_directions(node: Node) -> str:
    """Return the directions in which an element can be scrolled, such as 'up down'."""
    if not node.scroll or not node.client or node.tag in ("html", "input"):
        return ""
    left, top, width, height = node.scroll
    if node.style is not None:  # A pane that starts at its far end counts backwards from there.
        if left < 0 or node.style.direction == "rtl":
            left += width - node.client[2]
        if top < 0 or (top == 0 and node.style.display.endswith("flex") and _starts_above(node)):
            top += height - node.client[3]
    across, down = (
        node.style is None or getattr(node.style, axis) in ("auto", "scroll")
        for axis in ("overflow_x", "overflow_y")
    )
    above, below = _undrawn_rows(node) if not down and height > node.client[3] else (False, False)
    more = {
        "up": above or (down and top > 0),
        "down": below or (down and top + node.client[3] < height - 1),
        "left": across and left > 0,
        "right": across and left + node.client[2] < width - 1,
    }
    return " ".join(direction for direction, there_is in more.items() if there_is)


def _undrawn_rows(pane: Node) -> tuple[bool, bool]:
    """Whether a pane that a script scrolls has more rows above and below than the page holds.

    Such a list places only the rows in view, on an empty element as tall as all of them.
    """
    is_clipped = pane.style is not None and pane.style.overflow_y == "hidden"
    sheet = next((child for child in pane.children if child.box and not child.is_text), None)
    if not (is_clipped and pane.box and sheet and sheet.box) or sheet.box.height <= pane.box.height:
        return False, False
    rows = list(islice(_placed_texts(sheet, placed=False), _MOST_DRAWN_ROWS))
    if not rows or len(rows) == _MOST_DRAWN_ROWS:
        return False, False
    top, bottom = min(box.y for box in rows), max(box.bottom for box in rows)
    row = 2 * rows[0].height
    above = sheet.box.y < pane.box.y and top - sheet.box.y > row
    is_full = bottom > pane.box.bottom - row
    return above, is_full and sheet.box.bottom - bottom > row


def _placed_texts(node: Node, *, placed: bool) -> Iterator[Box]:
    """Yield the boxes of the texts that lie in something with an absolute position."""
    if node.tag == "#text" and placed and node.shown and node.box:
        yield node.box
    for child in node.children:
        is_placed = child.style is not None and child.style.position == "absolute"
        yield from _placed_texts(child, placed=placed or (is_placed and not child.is_text))


def fill_colour(node: Node) -> str:
    """Return an element's background colour or, if it has none, that of the child that fills it."""
    assert node.style is not None
    own = node.style.background_color
    if colour(own) is None:
        for child in node.children:
            if child.shown and child.style and not child.is_text and child.box == node.box:
                return fill_colour(child)
    return own


def _starts_above(pane: Node) -> bool:
    """Whether a pane's first element lies above the pane, though it has not been scrolled."""
    first = next((child for child in pane.children if child.box and not child.is_text), None)
    return bool(first and first.box and pane.box and first.box.y < pane.box.y - 1)


def _picture_url(node: Node) -> str | None:
    if style := node.style:
        for css in (style.content, style.background_image, style.mask_image):
            if found := _URL.search(css):
                return found[1]
    return None


def editable_parts(document: Document) -> set[Node]:
    """Return the nodes inside editable content, all of which Chromium calls clickable."""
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
    """Whether an element is an editor that draws its text and takes keys in a hidden field."""
    return any(
        field.tag == "textarea" and not field.shown and field.bounds and wrapper.shown
        for wrapper in node.children
        if len(wrapper.children) == 1 and wrapper.box and wrapper.box.height <= 1
        for field in wrapper.children
    )


def _editable(node: Node) -> str | None:
    return node.attributes.get("contenteditable")
