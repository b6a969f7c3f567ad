"""Put a list's items in the order in which they are shown, where CSS has moved them.

Only siblings of one kind are moved, and only if they lie side by side like the items of a list or
a grid. Things that are scattered or stacked have no order but the document's.
"""

from collections import Counter, defaultdict
from itertools import pairwise

from pytest_webagent.browser.observe.dom import Node
from pytest_webagent.core.observation import Box

_SLACK = 2  # Neighbours often share a border.
_UNORDERED = frozenset({"#text", "text", "foreignobject"})


def arrange(parent: Node) -> None:
    """Reorder a node's children, each kind among the places that it holds."""
    if parent.style is None or _is_in_order(parent.children):
        return
    kinds: defaultdict[tuple[str, str | None, bool], dict[int, Box]] = defaultdict(dict)
    for index, child in enumerate(parent.children):
        style, bounds = child.style, child.bounds
        if style is None or bounds is None or child.tag in _UNORDERED or min(bounds[2:]) <= _SLACK:
            continue
        if style.display != "inline" and style.position not in ("fixed", "sticky"):
            kind = child.tag, child.attributes.get("role"), style.position == "absolute"
            kinds[kind][index] = Box(*bounds)
    before = list(parent.children)
    for (_, _, is_placed), boxes in kinds.items():
        if len(boxes) > 1 and _is_list(list(boxes.values()), parent.style.display, is_placed):
            shown = _reading_order(boxes, backwards=parent.style.direction == "rtl")
            for place, index in zip(boxes, shown, strict=True):
                parent.children[place] = before[index]


def _is_in_order(children: list[Node]) -> bool:
    """Whether no child lies above the one before it, or beside it to the left. Most are so."""
    last = None
    for child in children:
        if (box := child.bounds) is not None and child.tag != "#text":
            if last and (box[1] < last[1] or (box[0] < last[0] and box[1] < last[1] + last[3])):
                return False
            last = box
    return True


def _is_list(boxes: list[Box], display: str, is_placed: bool) -> bool:
    """Whether siblings are laid out as a list, in a parent with this `display`."""
    if not is_placed:
        return display.endswith(("flex", "grid")) or len({round(box.x) for box in boxes}) == 1
    lefts, tops, widths, heights = (Counter(map(round, each)) for each in zip(*boxes, strict=True))
    aligned = all(lefts[round(box.x)] > 1 or tops[round(box.y)] > 1 for box in boxes)
    pairs = pairwise(sorted(boxes, key=lambda box: (box.y, box.x)))
    close = sum(b.y - a.bottom < a.height and b.x - a.right < a.width for a, b in pairs)
    return aligned and 1 in (len(widths), len(heights)) and 2 * close >= len(boxes)


def _reading_order(boxes: dict[int, Box], *, backwards: bool) -> list[int]:
    """Return the keys of boxes row by row, or as they are if they overlap or run in columns."""

    def start(index: int) -> float:
        return -boxes[index].right if backwards else boxes[index].x

    rows: list[list[int]] = []
    for index in sorted(boxes, key=lambda each: boxes[each].y):
        if rows and boxes[index].y < boxes[rows[-1][0]].bottom - _SLACK:
            rows[-1].append(index)
        else:
            rows.append([index])
    for row in rows:
        row.sort(key=start)
        if any(start(a) + boxes[a].width - _SLACK > start(b) for a, b in pairwise(row)):
            return list(boxes)
    in_columns = sorted(boxes, key=lambda each: (start(each), boxes[each].y)) == list(boxes)
    if in_columns and len(rows) < len(boxes):
        return list(boxes)
    return [index for row in rows for index in row]
