"""Take a task's secrets and real addresses out of a captured page, before anything is cut short."""

import io
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from pytest_webagent.browser.observe.capture import Capture
from pytest_webagent.browser.observe.dom import Document, Node
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.observation import Box, Element, Observation
from pytest_webagent.redaction.mask import Mask, placeholder

_DRAWN_ATTRIBUTES = ("placeholder", "alt", "label", "value")
_FILLED = "•" * 8  # A secret's length is neither told, nor needed for a replay.
_MARGIN = 3
_LONGEST_CHANCE = 2


def masked(taken: Capture, mask: Mask) -> Capture:
    """Return a capture with its secrets masked and blacked out. Its document changes in place."""
    if not mask:
        return taken
    boxes = [box for box in _conceal(taken.document, mask) if box]
    return replace(
        taken,
        view={**taken.view, "selected": mask.hide_entry(taken.view["selected"])},
        screenshot=taken.screenshot and _blacked_out(taken.screenshot, boxes),
    )


def masked_lines(lines: Sequence[Element], mask: Mask) -> list[Element]:
    """Return lines of a tree with the secrets in their names and values masked."""
    return [
        replace(line, name=mask.hide(line.name), value=line.value and mask.hide_entry(line.value))
        for line in lines
    ]


def draws_secret(observation: Observation, mask: Mask) -> bool:
    """Whether the page of a masked observation shows a secret, other than in an address."""
    texts = (
        text
        for node in observation.nodes
        for text in (node.name, node.value, node.properties.get("placeholder"))
    )
    return any(mask.has_placeholder(text) for text in texts if isinstance(text, str))


def episode_draws_secret(episode: Episode, mask: Mask) -> bool:
    """Whether any page that the episode observed shows a secret."""
    seen = [*(step.observation for step in episode.steps), *filter(None, [episode.final])]
    return mask.has_placeholder(episode.text) or any(draws_secret(each, mask) for each in seen)


def _conceal(document: Document, mask: Mask) -> Iterator[Box | None]:
    """Mask the secrets in a document and its frames, and yield each box where one is drawn."""
    document.url, document.title = mask.hide(document.url), mask.hide(document.title)
    document.whole_text = document.whole_text and mask.hide(document.whole_text)
    placed = list(_walk(document.root, None))
    if mask.has_secrets:
        yield from _conceal_runs([(n, box) for n, box in placed if n.shown and n.text], mask)
    for node, box in placed:
        drawn = [node.text, *(node.attributes.get(name, "") for name in _DRAWN_ATTRIBUTES)]
        exposed = any(map(mask.shows_secret, filter(None, drawn)))
        if node.value and node.attributes.get("type", "").lower() == "password":
            node.value = _FILLED if mask.has_typed_secrets else node.value
        elif node.value:
            full = node.attributes.get("maxlength") == str(len(node.value))
            typed, node.value = node.value, mask.hide_entry(node.value, full=full)
            exposed |= mask.shows_secret(typed) or node.value != mask.hide(typed)
            # React copies a field's value into its attribute.
            if node.attributes.get("value") == typed:
                node.attributes["value"] = node.value
        node.text = node.text and mask.hide(node.text)
        for name, text in node.attributes.items():
            node.attributes[name] = text if name in ("type", "role") else mask.hide(text)
        if node.ax is not None:
            stated = [node.ax.get("name"), node.ax.get("value")]
            for each in (*stated, *(p["value"] for p in node.ax.get("properties", ()))):
                _conceal_ax_value(each, mask)
        if exposed:
            yield box
        if node.document is not None:
            yield from _conceal(node.document, mask)


def _walk(node: Node, menu: Box | None) -> Iterator[tuple[Node, Box | None]]:
    """Yield each node with the box that it is drawn in, which for an option is its menu's."""
    yield node, (node.box if node.shown else None) or menu
    for child in node.children:
        yield from _walk(child, node.box if node.tag == "select" else menu)


def _conceal_runs(texts: list[tuple[Node, Box | None]], mask: Mask) -> Iterator[Box | None]:
    """Mask secrets that a highlight or word break splits over nodes, and yield their boxes."""
    starts = [0, *accumulate(len(node.text) for node, _ in texts)]
    for start, end, name, _, form in reversed(mask.findings("".join(n.text for n, _ in texts))):
        first, last = (bisect_right(starts, place) - 1 for place in (start, end - 1))
        if form:
            # A part or an encoding has no sure end, and a neighbour's letters can fit by chance.
            if first < last and end - starts[last] <= _LONGEST_CHANCE < len(texts[last][0].text):
                end, last = starts[last], last - 1
            head_length = starts[first + 1] - start
            if first < last and head_length <= _LONGEST_CHANCE < len(texts[first][0].text):
                start, first = starts[first + 1], first + 1
        stand_in = placeholder(name)
        for index in range(first, last + 1):
            node, box = texts[index]
            head = node.text[: max(start - starts[index], 0)]
            tail = node.text[end - starts[index] :]
            node.text = head + (stand_in if index == first else "") + tail * (index == last)
            yield box


def _conceal_ax_value(stated: dict[str, Any] | None, mask: Mask) -> None:
    if stated and isinstance(stated.get("value"), str):
        stated["value"] = mask.hide(stated["value"])


def _blacked_out(screenshot: bytes, boxes: list[Box]) -> bytes:
    """Return the screenshot with these boxes painted black."""
    if not boxes:
        return screenshot
    from PIL import Image, ImageDraw

    image, out = Image.open(io.BytesIO(screenshot)), io.BytesIO()
    for box in boxes:
        corners = (box.x - _MARGIN, box.y - _MARGIN, box.right + _MARGIN, box.bottom + _MARGIN)
        ImageDraw.Draw(image).rectangle(corners, fill="black")
    image.save(out, "JPEG", quality=85)
    return out.getvalue()
