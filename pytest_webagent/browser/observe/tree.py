"""Build the tree that an agent reads: all that a person can see and use, and nothing twice."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pytest_webagent.browser.observe import semantics
from pytest_webagent.browser.observe.dom import CUT_TAG, Document, Node, Style
from pytest_webagent.core.observation import WIDGET_ROLES, Box, Element
from pytest_webagent.core.truncation import CUT

TEXT = "StaticText"
_TOOL_CURSORS = ("move", "grab", "grabbing", "all-scroll", "crosshair", "-resize")
_CELLS = frozenset({"cell", "gridcell", "columnheader", "rowheader", "row"})
_KEPT_WHEN_EMPTY = _CELLS | {"progressbar", "meter", "separator", "Iframe", "Video", "Audio"}
_NAMED_BY_TEXT = _CELLS | WIDGET_ROLES | {"generic", "listitem", "paragraph", "article", "figure"}
_ICON_PIXELS = 48
_MOST_INERT_SHAPES = 100  # More than this make a picture, not a thing to be read shape by shape.
_LONGEST_OWN_NAME = 80
_KEEPS_SPACES = ("preserve", "break-spaces")
_INDENTED = re.compile(r"^[ \t\xa0]+\S", re.MULTILINE)
_BLANK_LINES = re.compile(r"\A\s*\n")


@dataclass(slots=True)
class _Line:
    """A line of the tree while it is being built, with the DOM node that it describes."""

    role: str
    name: str
    node: Node
    id: str = ""
    box: Box | None = None
    value: str | None = None
    clickable: bool = False
    drawn: bool = False
    properties: dict[str, Any] = field(default_factory=dict)
    children: list["_Line"] = field(default_factory=list)
    open: bool = False
    """Whether this is a line of text that the next inline text continues."""
    tidied: bool = False


def tree_of(document: Document, selected: str = "", scale: float = 1.0) -> dict[Node, Element]:
    """Return the lines of a document's tree by their nodes. `selected` is its selected text."""
    root = _Builder(document, scale).root()
    root.properties = {"url": document.url, **root.properties}
    if selected := semantics.tidy(selected):
        root.properties["selection"] = selected[:500]
    return dict(_flatten(root))


def _flatten(root: _Line) -> Iterator[tuple[Node, Element]]:
    stack = [(root, 0)]
    while stack:
        line, depth = stack.pop()
        element = Element(
            *(line.id, line.role, line.name, line.value, line.box, line.clickable),
            *(line.node.in_view, line.properties, depth, line.drawn),
        )
        yield line.node, element
        stack.extend((child, depth + 1) for child in reversed(line.children))


class _Builder:
    """Builds the lines of the tree for one frame's document."""

    def __init__(self, document: Document, scale: float) -> None:
        self._document, self._scale = document, scale
        self._full_width: set[Node] = set()
        self._editable = semantics.editable_parts(document)
        self._in_code = False
        # A label is said once, as the name of its field.
        self._field_labels = {
            label
            for node in document.nodes.values()
            if node.shown and node.tag in ("input", "select", "textarea", "button")
            for label in semantics.labels_of(node)
        }

    @cached_property
    def _by_id(self) -> dict[str, Node]:
        """The first element with each `id` attribute."""
        nodes = reversed(self._document.nodes.values())
        return {node.attributes["id"]: node for node in nodes if "id" in node.attributes}

    def root(self) -> _Line:
        node = self._document.root
        line = _Line("RootWebArea", self._document.title, node, box=node.box)
        node.in_view = True
        if directions := semantics.scroll_directions(node):
            line.properties["scrollable"] = directions
        line.children = self._lines_in(node, None, False)
        return line

    def _lines_in(self, node: Node, style: Style | None, mute: bool) -> list[_Line]:
        lines: list[_Line] = []
        for child in node.children:
            wide = node.box and child.box and child.box.width >= node.box.width
            if wide and len(node.children) > 1:
                self._full_width.add(child)
            self._add(child, lines, style, mute)
        return _finish(lines, self._in_code)

    def _block_lines(self, node: Node, outer: Style | None, mute: bool) -> list[_Line]:
        """Return the lines inside an element, which may begin a piece of indented code."""
        style = node.style or outer
        if self._in_code or style is outer or not _begins_code(node, outer):
            return self._lines_in(node, style, mute)
        self._in_code = True
        lines = self._lines_in(node, style, mute)
        self._in_code = False
        return lines

    def _add(self, node: Node, lines: list[_Line], outer: Style | None, mute: bool) -> None:
        """Append what `node` shows. `outer` is its parent's style; `mute` leaves its text out."""
        if node.tag == CUT_TAG:
            lines.append(_Line(CUT, node.text, node))
            return
        if node.is_text:
            bullet = node.tag == "::marker" and not any(map(str.isalnum, node.text))
            if node.shown and node.text and not mute and not bullet:
                _add_text(node, lines, self._in_code)
            return
        style = node.style or outer
        spoken = node.tag == "label" and node.backend_id in self._field_labels
        mute = mute or spoken
        line = self._describe(node, outer) if node.shown and not spoken else None
        inline = node.style is None or (node.style.display == "inline" and node.tag != "br")
        if inline and (line is None or not self._stands_alone(line, bool(node.children))):
            for child in node.children:
                self._add(child, lines, style, mute)
            return
        if lines:
            lines[-1].open = False
        if line is None:
            lines += self._block_lines(node, outer, mute)
            return
        if node.document is not None and node.document.root.shown:
            line.children = [_Builder(node.document, self._scale).root()]
        elif node.tag not in ("option", "textarea", "input") and not self._is_icon(node):
            line.children = self._block_lines(node, outer, mute and not line.clickable)
        lines += self._reduce(line)

    def _describe(self, node: Node, outer: Style | None) -> _Line:
        """Return an element's own line, without its children. `outer` is its parent's style."""
        role, name = semantics.role_of(node), semantics.name_of(node)
        line = _Line(role, name, node, node.id, node.box, semantics.value_of(node))
        line.properties = semantics.properties_of(node, role, name, self._document.url)
        line.clickable = role in WIDGET_ROLES
        # A body's overflow is the window's, unless the root element has one of its own.
        is_pane = node.tag == "body" and outer is not None and outer.overflow_y != "visible"
        if is_pane and (directions := semantics.scroll_directions(node)):
            line.properties["scrollable"] = directions
        if (style := node.style) is None or node.tag in ("html", "body"):
            return line
        cursor = "" if outer and outer.cursor == style.cursor else style.cursor
        if cursor.endswith(_TOOL_CURSORS):
            line.properties["cursor"] = cursor
        listens = node.listens and node not in self._editable
        line.clickable |= listens or cursor == "pointer" or "cursor" in line.properties
        if node.tag == "a" and outer:  # With no address, and in a row that points too.
            line.clickable |= style.cursor == "pointer" and style.color != outer.color
        line.clickable |= node.attributes.get("draggable") == "true"
        line.clickable |= role == "generic" and node.attributes.get("tabindex", "-").isdecimal()
        if role == "generic" and node.attributes.get("contenteditable", "false") != "false":
            line.role = "textbox"
        elif role == "generic" and semantics.hides_its_field(node):
            line.role, line.clickable = "textbox", True
        if node.tag in semantics.SHAPES or node.tag == "text":
            line.role, line.drawn = node.tag, node.tag != "text"
            line.properties |= semantics.shape_properties(node)
        elif node.tag == "canvas" or (node.tag == "svg" and not self._is_icon(node)):
            line.role, line.drawn = node.tag, True
        if directions := semantics.scroll_directions(node):
            line.properties["scrollable"] = directions
        if node.tag == "label" and (choice := self._hidden_choice(node)):
            line.properties["checked"] = str(choice.checked).lower()
        datalist = "list" in node.attributes and self._by_id.get(node.attributes["list"])
        if datalist and (offered := semantics.suggestions(node, datalist)):
            line.properties["suggestions"] = offered
        return line

    def _hidden_choice(self, label: Node) -> Node | None:
        """Return the hidden checkbox or radio button that a label stands in for."""
        wanted = label.attributes.get("for")
        inside = [part for child in label.children for part in (child, *child.children)]
        for node in [self._by_id.get(wanted, label)] if wanted else inside:
            if node.tag == "input" and node.attributes.get("type") in ("checkbox", "radio"):
                return None if node.shown else node
        return None

    def _is_icon(self, node: Node) -> bool:
        small = node.box is not None and max(node.box[2:]) <= _ICON_PIXELS * self._scale
        return node.tag == "svg" and small and not any(child.listens for child in node.children)

    def _stands_alone(self, line: _Line, has_children: bool) -> bool:
        """Whether an inline element may need a line, or is only a stretch of its parent's text."""
        if line.role != "generic" or line.name or line.clickable or line.properties:
            return True
        return not has_children or semantics.has_picture(line.node)

    def _reduce(self, line: _Line) -> list[_Line]:
        """Return a line without repetition in it, or only its children if it adds nothing."""
        node, children = line.node, line.children
        if node.tag == "svg":
            inert = [c for c in children if c.role in semantics.SHAPES and not c.clickable]
            if len(inert) > _MOST_INERT_SHAPES or sum(c.role == "path" for c in inert) > 10:
                line.children = [c for c in children if c.clickable or not c.drawn]
        if shade := _placed_colour(line):
            line.properties["color"], line.drawn = shade, True
        _absorb_text(line)
        if line.role == "button" and line.name and len(children) == 1:
            inner = children[0]  # The inside of a button that is a web component.
            if inner.role == "generic" and not (inner.children or inner.properties):
                line.children = []
        sized = node.box is not None and min(node.box[2:]) >= 1
        if node.style is not None and node.tag not in ("html", "body") and not line.drawn:
            self._add_looks(line, node.style, blank=sized and not children)
        if line.role in semantics.SHAPES and not (line.properties or line.clickable):
            return []
        if line.role == TEXT or line.role in WIDGET_ROLES or line.drawn or line.properties:
            return [line]
        wraps_widget = len(children) == 1 and children[0].role in WIDGET_ROLES
        if line.role == "generic" and wraps_widget and line.name in ("", children[0].name):
            return children  # A click on the one thing inside reaches its wrapper too.
        if line.clickable and (sized or line.children):
            return [line]
        if line.name or line.value or line.role == "image":
            return [line] if sized or line.children else []
        plain = line.role == "generic" or not (children or line.role in _KEPT_WHEN_EMPTY)
        return line.children if plain else [line]

    def _add_looks(self, line: _Line, style: Style, *, blank: bool) -> None:
        """Add a picture's name or a background colour to a line. A `blank` one has no content."""
        node = line.node
        if line.role == "text":
            return
        if semantics.has_picture(node) and node.tag not in ("input", "select"):
            if blank and line.role in ("generic", "image"):
                line.role = "image"
            if blank and not line.name:
                line.name = semantics.picture_name(node)
            return
        swatch = blank and not line.name and line.role in ("generic", "cell", "gridcell")
        # An empty block across its parent's whole width is a bar or a spacer.
        swatch &= line.clickable or line.role != "generic" or node not in self._full_width
        if swatch or line.clickable:
            fill = semantics.fill_colour(node) if swatch and line.clickable else None
            shade = semantics.colour(fill or style.background_color, vivid=not swatch)
            framed = swatch and line.role == "generic" and style.border_top_style != "none"
            if shade and (shade != "white" or framed or line.clickable):
                line.properties["color"] = shade
                if framed and line.clickable:  # The usual mark of the chosen swatch.
                    line.properties["border"] = style.border_top_style
            elif framed:
                line.drawn = node.box is not None and min(node.box[2:]) > 4 * self._scale


def _placed_colour(line: _Line) -> str | None:
    """Return the colour of a labelled block that is placed absolutely, like a calendar event."""
    style = line.node.style
    labelled = line.role == "generic" and [child.role for child in line.children] == [TEXT]
    if labelled and style is not None and style.position == "absolute":
        return semantics.colour(style.background_color, vivid=True)
    return None


def _begins_code(node: Node, outer: Style | None) -> bool:
    """Whether a block turns to code's font or spacing, and has a line that is indented."""
    if (style := node.style) is None or outer is None or node.tag == "body":
        return False
    spaced = style.white_space_collapse in _KEEPS_SPACES
    if not spaced or outer.white_space_collapse in _KEEPS_SPACES:
        fonts = style.font_family, outer.font_family
        if not semantics.is_monospace(fonts[0]) or semantics.is_monospace(fonts[1]):
            return False
    return bool(_INDENTED.search("".join(_spaced_texts(node))))


def _spaced_texts(node: Node) -> Iterator[str]:
    """Yield the pieces of an element's text, without the white space that CSS collapses."""
    if node.is_text and node.shown and node.style:
        kept = node.style.white_space_collapse in _KEEPS_SPACES
        yield node.text if kept else node.text.strip(" \t\r\n")
    elif node.style and (node.tag == "br" or not node.style.display.startswith("inline")):
        yield "\n"
    for child in node.children:
        yield from _spaced_texts(child)


def _add_text(node: Node, lines: list[_Line], in_code: bool) -> None:
    """Append a text node to `lines`, continuing the last line if it is open and of one colour.

    In code, colours only mark the syntax, and white space may begin a line.
    """
    assert node.style is not None
    assert node.box is not None
    plain = not node.text.strip() or (in_code and semantics.is_monospace(node.style.font_family))
    shade = None if plain else semantics.colour(node.style.color, vivid=True)
    last = lines[-1] if lines and lines[-1].open else None
    if last and (not node.text.strip() or last.properties.get("text_color") == shade):
        assert last.box is not None
        apart = node.box.x - last.box.right > 1 or node.box.y >= last.box.bottom
        apart &= not (last.name[-1].isspace() or (in_code and node.text[0].isspace()))
        apart &= not (in_code and node.style.white_space_collapse in _KEEPS_SPACES)
        last.name += " " + node.text if apart else node.text
        if node.text.strip():
            x, y = min(last.box.x, node.box.x), min(last.box.y, node.box.y)
            right = max(last.box.right, node.box.right)
            bottom = max(last.box.bottom, node.box.bottom)
            last.box = Box(x, y, right - x, bottom - y)
    elif node.text.strip() or in_code:
        properties = {"text_color": shade} if shade else {}
        lines.append(_Line(TEXT, node.text, node, box=node.box, properties=properties, open=True))


def _finish(lines: list[_Line], in_code: bool) -> list[_Line]:
    """Close and tidy the lines of text, and drop those that are empty."""
    for line in lines:
        if line.role == TEXT and not (line.id or line.tidied) and line.node.style is not None:
            kept = line.node.style.white_space_collapse != "collapse"
            if in_code:
                spaced = line.name if kept else re.sub(r"[ \t\r\n]+", " ", line.name).lstrip(" ")
                line.name = _BLANK_LINES.sub("", spaced.replace("\xa0", " ")).rstrip()
            else:
                line.name = line.name.strip() if kept else semantics.tidy(line.name)
            line.open, line.tidied = False, True
    return [line for line in lines if line.role != TEXT or line.name]


def _absorb_text(line: _Line) -> None:
    """Make a line's text its name where that loses nothing, and drop text that the name repeats."""
    texts = [child for child in line.children if child.role == TEXT]
    others = [child for child in line.children if child.role != TEXT]
    said = "".join("".join(text.name for text in texts).split())
    if line.role in _CELLS and others and "aria-label" not in line.node.attributes:
        line.name = ""
    elif line.value is not None and said and said in "".join(line.value.split()):
        line.children = others
    elif line.name:
        if said and said in "".join(line.name.split()):
            line.children = others
    elif len(texts) == 1 and not others and line.node.tag not in ("html", "body"):
        text = texts[0]
        if line.role == "generic" and not line.clickable and not line.properties:
            if text.id:  # The innermost holder of a text lends it its id.
                return
            line.role, line.box = TEXT, text.box
        line.name, line.children = text.name, []
        if line.role not in ("link", "text"):
            line.properties |= text.properties
    elif line.clickable and [(c.role, c.clickable) for c in line.children] == [("image", False)]:
        line.name, line.children = others[0].name or semantics.picture_name(line.node), []
    elif line.clickable and line.role in _NAMED_BY_TEXT:
        line.name = " ".join(_own_text(line))[:_LONGEST_OWN_NAME].rstrip()
        if len(texts) == 1 and line.name == texts[0].name:
            line.children = others


def _own_text(line: _Line) -> Iterator[str]:
    """Yield the texts below a line that belong to no clickable element or image inside it."""
    for child in line.children:
        if not child.clickable and child.role != "image":
            if child.name:
                yield child.name
            else:
                yield from _own_text(child)
