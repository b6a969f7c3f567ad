"""Work out where each node is on the screenshot and whether a person could see it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from pytest_webagent.browser.observe import semantics
from pytest_webagent.browser.observe.dom import Document, Node
from pytest_webagent.browser.observe.order import arrange
from pytest_webagent.browser.pages.devtools import ElementIds, Json
from pytest_webagent.core.observation import Box

# Pages make these transparent and draw their own picture over them.
_CONTROLS = frozenset({"input", "select", "textarea"})
_FAR_OFF_PIXELS = 1000  # The usual way to hide something: left: -9999px.


class _Clip(NamedTuple):
    """The part of the viewport that a node's ancestors let it show in."""

    box: Box
    collapsed: bool = False
    """Whether an ancestor has no size and hides its overflow, so that no scrolling helps."""


class _FramePlacer:
    """Sets the box, visibility and id of each node in one frame's document, when it is created."""

    def __init__(
        self, document: Document, window: Box, clip: Box, scale: float, ids: ElementIds
    ) -> None:
        """Place a document whose own viewport is `window`, of which `clip` shows."""
        assert document.frame is not None
        self._frame, self._ids, self._scale = document.frame, ids, scale
        self._earlier_ids = len(ids.addresses)
        # A snapshot is in CSS pixels under emulation and in device pixels on a real dense screen.
        bounds = document.root.bounds
        self._unit = scale if not bounds or bounds[2] * scale <= window.width * 1.02 else 1.0
        self._left = window.x - document.scroll[0] * self._unit
        self._top = window.y - document.scroll[1] * self._unit
        self._viewport = _Clip(intersection(window, clip))
        document.root.box, document.root.shown = window, True
        document.root.client = [0, 0, window.width / self._unit, window.height / self._unit]
        document.root.scroll = document.scroll
        for child in document.root.children:
            self._place(child, self._viewport, self._viewport)

    @cached_property
    def _known(self) -> set[int]:
        """The backend ids of the frame's elements that an earlier observation has shown."""
        earlier = islice(self._ids.addresses.values(), self._earlier_ids)
        return {each.backend_id for each in earlier if each.frame.id == self._frame.id}

    def _place(self, node: Node, clip: _Clip, positioned_clip: _Clip) -> None:
        """Place a node and its children. Absolutely placed nodes get `positioned_clip`."""
        style = node.style
        if style is not None and node.bounds is not None:
            x, y, width, height = (number * self._unit for number in node.bounds)
            box = node.box = Box(x + self._left, y + self._top, width, height)
            if node.tag != "#text":
                if style.position == "fixed":
                    clip = self._viewport
                elif style.position == "absolute":
                    clip = positioned_clip
            seen = intersection(box, clip.box)
            control = node.tag in _CONTROLS
            # Out of view, something transparent is usually waiting to fade in when it is reached.
            if style.opacity == "0" and seen.width * seen.height > 0 and not control:
                return
            far_off = not control and min(x + width, y + height) < -_FAR_OFF_PIXELS
            empty = node.tag == "#text" and height == 0 and bool(node.text.strip())
            node.shown = style.visibility == "visible" and not (clip.collapsed or far_off or empty)
            half_seen = max(seen.width, 0.01) * max(seen.height, 0.01) * 2 >= width * height
            node.in_view = half_seen and (seen.width > 0 or seen.height > 0)
            if node.is_text:
                return
            if node.shown:
                node.id = self._ids.of(self._frame, node.backend_id)
            hides_overflow = style.overflow_x != "visible" and style.overflow_y != "visible"
            if hides_overflow and node.tag not in ("html", "body") and style.display != "inline":
                tiny = min(width, height) <= self._scale and not control
                clip = _Clip(seen, clip.collapsed or tiny)
            if style.position != "static":
                positioned_clip = clip
        if node.tag == "select" and node.shown:
            self._place_options(node, clip)
        elif node.document and node.document.frame and node.shown and node.box and node.client:
            left, top, width, height = (number * self._scale for number in node.client)
            window = Box(node.box.x + left, node.box.y + top, width, height)
            _FramePlacer(node.document, window, clip.box, self._scale, self._ids)
        else:
            self._place_children(node, clip, positioned_clip)

    def _place_children(self, parent: Node, clip: _Clip, positioned_clip: _Clip) -> None:
        if len(parent.children) > 1:
            arrange(parent)
        for node in parent.children:
            if node.style is None or node.style.position != "absolute" or node.is_text:
                self._place(node, clip, positioned_clip)
                continue
            # Time decides whether a new effect or a caret shows, so neither may take an id.
            is_effect = _is_effect(node) and parent.backend_id in self._known
            if (is_effect and node.backend_id not in self._known) or _is_caret(node):
                continue
            self._place(node, clip, positioned_clip)
            if parent.shown and not clip.collapsed and (control := _working_part(node, parent)):
                drawn = node if node.box and min(node.box[2:]) > self._unit else parent
                if drawn.box and min(drawn.box[2:]) > self._unit:
                    control.box, control.shown = drawn.box, True
                    control.in_view = min(intersection(drawn.box, clip.box)[2:]) > 0
                    control.id = self._ids.of(self._frame, control.backend_id)

    def _place_options(self, parent: Node, clip: _Clip) -> None:
        for node in parent.children:
            if node.tag in ("option", "optgroup") and "hidden" not in node.attributes:
                node.shown, node.id = True, self._ids.of(self._frame, node.backend_id)
                if node.tag == "optgroup":
                    self._place_options(node, clip)
                elif node.bounds:
                    self._place(node, clip, clip)


def _working_part(wrapper: Node, widget: Node) -> Node | None:
    """Return the input that a widget keeps alone in a transparent or clipped wrapper, if any."""
    parts = [part for part in wrapper.children if part.tag == "input" or part.children]
    if len(parts) != 1 or (control := parts[0]).tag != "input" or control.shown:
        return None
    if control.style is None or control.style.visibility != "visible":
        return None
    kind = control.attributes.get("type", "").lower()
    is_choice = kind in ("checkbox", "radio") and widget.tag == "label"
    is_part = is_choice or kind == "range" or control.attributes.get("role") == "combobox"
    return control if is_part else None


def _is_caret(node: Node) -> bool:
    """Whether an element is the blinking caret that a code editor draws: a thin, empty bar."""
    if node.children or node.listens or node.tag != "div" or not (node.bounds and node.style):
        return False
    width, height = node.bounds[2:]
    return 0 < width <= height / 4 <= 12 and semantics.is_monospace(node.style.font_family)


def _is_effect(node: Node) -> bool:
    """Whether an element is a visual effect, such as a click's ripple: empty, faint and inert."""
    parts = _effect_parts(node, faint=False)
    return next(parts, False) and all(parts)


def _effect_parts(node: Node, *, faint: bool) -> Iterator[bool]:
    """Yield, for each thing that an element shows, whether it could be part of an effect."""
    if (style := node.style) is not None and node.bounds is not None:
        is_told = not node.attributes.keys().isdisjoint(("role", "aria-label", "title"))
        if node.is_text:
            yield from (False,) if node.text.strip() else ()
        elif node.tag not in ("div", "span") or is_told or semantics.has_picture(node):
            yield False
        elif min(node.bounds[2:]) > 0:
            faint = faint or style.opacity != "1"
            is_clear = faint or style.background_color.startswith("rgba")
            yield is_clear and style.pointer_events == "none"
    for child in node.children:
        yield from _effect_parts(child, faint=faint)


def place(document: Document, view: Json, ids: ElementIds) -> None:
    """Give every node its box and visibility, and every shown element its id."""
    scale = view["scale"]
    viewport = Box(0, 0, view["width"] * scale, view["height"] * scale)
    _FramePlacer(document, viewport, viewport, scale, ids)


def intersection(a: Box, b: Box) -> Box:
    """Return the overlap of two boxes, which has no size if they are apart."""
    x, y = max(a.x, b.x), max(a.y, b.y)
    width, height = min(a.right, b.right) - x, min(a.bottom, b.bottom) - y
    return Box(x, y, width, height) if width >= 0 and height >= 0 else Box(x, y, 0, 0)
