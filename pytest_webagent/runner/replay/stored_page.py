"""An observation as a cassette holds it: only the parts that the agent read, and no screenshot."""

import ast
import base64
import io
import re
import zlib
from collections.abc import Mapping, Set
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_webagent.core.observation import WIDGET_ROLES, Box, Element, Observation, Tab
from pytest_webagent.core.watching import Watched

StoredPage = dict[str, Any]

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LINE = re.compile(
    rf"(\t*)(?:\[(.*?)\] )?([^'\"]*) ({_STRING})(?: value=({_STRING}))?"
    r'(?:, box="\(([-\d,]+)\)")?(, clickable\b(?!=))?(.*)'
)
_PROPERTY = re.compile(rf", ([^=,]+)(?:=({_STRING}|(?:{_STRING}|\[.*?\]|\(.*?\)|[^,])+))?")
_CELLS = 32
"""A picture's hash is its mean colour in each cell of a grid with this many rows and columns."""
_NOISE = 1
"""By how many sixteenths a cell's colour may differ, as fonts and JPEG encoders do."""


def watched(observation: Observation) -> tuple[Observation, set[str]]:
    """A copy of an observation, and the set that collects the names that are read from the copy."""
    copy, read = _Watched.copy_of(observation)
    object.__setattr__(copy, "tree", observation.tree)  # Reading the tree reads no boxes.
    return copy, read


class _Watched(Watched, Observation):
    """An observation that notes the name of each attribute that is read."""

    __qualname__ = "Observation"  # An agent may put its `repr` into a prompt.


def stored(observation: Observation, read: Set[str], volatile: Mapping[int, str]) -> StoredPage:
    """The parts of an observation whose names are in `read`, with its address and tree.

    `volatile` has the stable rest of each line that a `volatile` selector matches, by its number.
    """
    page: StoredPage = {"url": observation.url, "title": observation.title}
    if observation.tabs != (Tab(observation.url, observation.title, True),):
        page["tabs"] = [tab._asdict() for tab in observation.tabs]
    if observation.error is not None:
        page["error"] = observation.error
    page["tree"] = observation.tree
    if volatile:
        page["volatile"] = dict(volatile)
    if "nodes" in read:
        page["layout"] = ";".join(map(_placement, observation.nodes))
    if "render_html" in read:
        page["html"] = observation.html
    if "screenshot" in read and observation.screenshot:
        page["picture"] = picture_hash(observation.screenshot)
    return page


def is_equal(page: StoredPage, today: StoredPage) -> bool:
    """Whether two stored pages have the same text and layout. Pictures are compared apart."""
    parts = ("url", "title", "tabs", "error", "tree", "layout", "html")
    return all(page.get(part) == today.get(part) for part in parts)


def parts_of(page: StoredPage) -> set[str]:
    """The names that the agent must have read of an observation, for it to be stored like this."""
    return {name for name, part in (("nodes", "layout"), ("render_html", "html")) if part in page}


def restored(page: StoredPage, today: Observation) -> Observation:
    """Today's observation with the recorded page in it. Its goal, actions and picture stay."""
    observation = replace(
        today,
        url=page["url"],
        title=page["title"],
        tabs=tabs_of(page),
        error=page.get("error"),
        nodes=lines_of(page),
        render_html=partial(str, page["html"]) if "html" in page else today.render_html,
    )
    vars(observation)["tree"] = page["tree"]
    return observation


def tabs_of(page: StoredPage) -> tuple[Tab, ...]:
    if "tabs" not in page:
        return (Tab(page["url"], page["title"], True),)
    return tuple(Tab(**tab) for tab in page["tabs"])


def lines_of(page: StoredPage) -> tuple[Element, ...]:
    """The lines of a stored page's tree. They have boxes only if the agent read any."""
    lines = [_line(text) for text in page["tree"].split("\n")] if page["tree"] else []
    if lines and "layout" in page:
        lines = [_placed(*pair) for pair in zip(lines, page["layout"].split(";"), strict=True)]
    return tuple(lines)


def picture_hash(screenshot: bytes) -> str:
    """A perceptual hash of a screenshot. It is far too coarse for any text to be read from it."""
    from PIL import Image

    image = Image.open(io.BytesIO(screenshot)).convert("RGB")
    cells = image.resize((_CELLS, _CELLS), Image.Resampling.BOX).tobytes()
    return base64.b64encode(zlib.compress(bytes(value // 16 for value in cells), 9)).decode()


def looks_alike(recorded: str, screenshot: bytes | None) -> bool:
    """Whether a screenshot differs from a recorded hash by no more than noise."""
    if screenshot is None:
        return False
    old, new = (zlib.decompress(base64.b64decode(h)) for h in (recorded, picture_hash(screenshot)))
    return all(abs(a - b) <= _NOISE for a, b in zip(old, new, strict=True))


def _line(text: str) -> Element:
    """Read a line of a tree back. Raises ValueError for a text that `Element` does not write."""
    if not (found := _LINE.fullmatch(text)):
        raise ValueError(f"{text[:80]!r} is not a line of a tree")
    indent, bid, role, name, value, corners, clickable, rest = found.groups()
    box = None
    if corners:
        x, y, right, bottom = map(float, corners.split(","))
        box = Box(x, y, right - x, bottom - y)
    return Element(
        *(bid or "", role, _value(name), value and _value(value), box),
        clickable=bool(clickable) or role in WIDGET_ROLES,
        properties={key: _value(said or "True") for key, said in _PROPERTY.findall(rest)},
        depth=len(indent),
        drawn=bool(corners),
    )


def _value(literal: str) -> Any:
    if literal[0] in "'\"" and "\\" not in literal:
        return literal[1:-1]
    try:
        return ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        return literal


def _placement(line: Element) -> str:
    """What a line's text leaves out: whether it is clickable and visible, and its box."""
    flags = "c" * line.clickable + "v" * line.visible + "d" * line.drawn
    return " ".join([flags, *(repr(float(n)).removesuffix(".0") for n in line.box or ())])


def _placed(line: Element, placement: str) -> Element:
    flags, *numbers = placement.split(" ")
    box = Box(*map(float, numbers)) if numbers else None
    return replace(line, box=box, clickable="c" in flags, visible="v" in flags, drawn="d" in flags)
