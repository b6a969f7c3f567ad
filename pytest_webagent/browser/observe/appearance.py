"""Words for what has none in the accessibility tree: colours, icons, shapes and scroll bars."""

import re
from functools import lru_cache
from pathlib import PurePosixPath
from urllib.parse import unquote

from pytest_webagent.browser.observe.dom import Node
from pytest_webagent.core.colours import name_of

SHAPES = frozenset({"circle", "ellipse", "line", "path", "polygon", "polyline", "rect"})
ICON_GLYPH = re.compile("[\ue000-\uf8ff\U000f0000-\U0010fffd]")
"""Icon fonts keep their pictures in Unicode's private areas."""

_RGB = re.compile(r"rgba?\((\d+), (\d+), (\d+)(?:, ([\d.]+))?\)")
_URL = re.compile(r'url\("([^"]*)"\)')
_ICON_CLASS = re.compile(r"icon|^(?:fa|bi|mdi|ri|ti|pi|lucide|feather)-", re.IGNORECASE)
_ICON_MODIFIER = re.compile(r"fa-(?:solid|regular|light|brands|fw|xs|sm|lg|\d+x)|.*icons?")
_GREY_SPREAD = 40


@lru_cache(maxsize=1024)
def colour(css: str, *, vivid: bool = False) -> str | None:
    """A CSS name where one fits exactly, else hex. None if transparent, or grey and not wanted."""
    if not (found := _RGB.fullmatch(css)):
        return css if css.startswith(("ok", "lab(", "lch(", "color(")) and not vivid else None
    rgb = (int(found[1]), int(found[2]), int(found[3]))
    if float(found[4] or 1) < 0.1 or (vivid and max(rgb) - min(rgb) < _GREY_SPREAD):
        return None
    return name_of(rgb)


def has_picture(node: Node) -> bool:
    """Whether the element shows an image or an icon font's glyph."""
    if node.tag in ("img", "svg", "image") or _picture_url(node) is not None:
        return True
    return any(
        child.is_text and child.shown and (ICON_GLYPH.search(child.text) or _picture_url(child))
        for child in node.children
    )


def picture_name(node: Node) -> str:
    """What the page's author calls a picture that has no label: its icon class or file name."""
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
    return classes[0] if classes else node.attributes.get("id", "")


def shape_properties(node: Node) -> dict[str, object]:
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
    """The directions in which there is more to see, such as 'up down'."""
    if not node.scroll or not node.client or node.tag in ("html", "body", "input"):
        return ""
    left, top, width, height = node.scroll
    across, down = (
        node.style is None or getattr(node.style, axis) in ("auto", "scroll")
        for axis in ("overflow_x", "overflow_y")
    )
    more = {
        "up": down and top > 0,
        "down": down and top + node.client[3] < height - 1,
        "left": across and left > 0,
        "right": across and left + node.client[2] < width - 1,
    }
    return " ".join(direction for direction, there_is in more.items() if there_is)


def _picture_url(node: Node) -> str | None:
    if style := node.style:
        for css in (style.content, style.background_image, style.mask_image):
            if found := _URL.search(css):
                return found[1]
    return None
