"""Cut an observation's tree down to a token limit, keeping what is in view and what is near it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.observation import Box, Element

CHARACTERS_PER_TOKEN = 4
DEFAULT_TOKENS = 20_000
FEWEST_TOKENS = 100
CUT = "cut"
"""The role of a line that stands where lines were left out."""
_MARK_SIZE = len("cut 'more above'\n")
_SHORTEST_TEXT = 80


def characters_in(max_tokens: int | None) -> int | None:
    """Return how many characters a token limit allows, or None for no limit."""
    if max_tokens is not None and max_tokens < FEWEST_TOKENS:
        raise InputError(f"an observation needs at least {FEWEST_TOKENS} tokens, not {max_tokens}")
    return None if max_tokens is None else max_tokens * CHARACTERS_PER_TOKEN


def fit(
    nodes: Sequence[Element], max_tokens: int | None, *, viewport_only: bool = False
) -> tuple[Element, ...]:
    """Return the lines of a tree that fit into `max_tokens`, with a mark for each part left out.

    The first of `nodes` is the root, whose box is the viewport. A line that stays keeps its
    ancestors. The result can be cut again, to a smaller limit.
    """
    room = characters_in(max_tokens)
    if not nodes:
        return ()
    view, depths = nodes[0].box, [node.depth for node in nodes]
    seen = [node.role != CUT and in_view(node.visible, node.box, view) for node in nodes]
    wanted = [node.role != CUT for node in nodes]
    if viewport_only:  # What has no place of its own, such as an option, goes with its parent.
        for index, parent in enumerate(_parents(depths)):
            placed = nodes[index].box is not None or parent <= 0
            wanted[index] &= seen[index] or (not placed and wanted[parent])
    sizes = [_size(node) for node in nodes]
    if room is not None and sum(s for s, w in zip(sizes, wanted, strict=True) if w) > room:
        longest = _longest_text(nodes[0], [s for s, v in zip(sizes, seen, strict=True) if v], room)
        nodes = [_shorten(node, longest, view) for node in nodes]
        sizes = [_size(node) for node in nodes]
    ranks = distances(seen)
    order = sorted(
        (index for index in range(len(nodes)) if wanted[index]),
        key=lambda index: (not _has_priority(nodes[index]), ranks[index]),
    )
    kept = choose(depths, sizes, [_MARK_SIZE + depth for depth in depths], order, room)
    return tuple(_marked(nodes, kept, view))


def in_view(visible: bool, box: Box | None, view: Box | None) -> bool:
    """Whether an element is visible or lies across the viewport's edge, however little shows."""
    if visible or box is None or view is None:
        return visible
    meets = box.x < view.right and box.right > 0 and box.y < view.bottom and box.bottom > 0
    return meets and (box.y < 0 or box.bottom > view.bottom or box.width > view.width)


def distances(seen: Sequence[bool]) -> list[int]:
    """Return, for each line, how many lines away the nearest one in view is."""
    ranks = [0 if is_seen else len(seen) for is_seen in seen]
    for index in range(1, len(ranks)):
        ranks[index] = min(ranks[index], ranks[index - 1] + 1)
    for index in reversed(range(len(ranks) - 1)):
        ranks[index] = min(ranks[index], ranks[index + 1] + 1)
    return ranks


def choose(
    depths: Sequence[int],
    sizes: Sequence[int],
    marks: Sequence[int],
    order: Sequence[int],
    room: int | None,
) -> list[bool]:
    """Return which lines stay: the root, and as many of `order` as fit with their ancestors.

    A run of lines that is left out costs what `marks` has for its first line.
    """
    count, parents = len(depths), _parents(depths)
    kept = [True] + [False] * (count - 1)
    used = sizes[0] + (marks[1] if count > 1 else 0)
    everything = room is None or (len(order) == count and sum(sizes) <= room)
    for index in order:
        chain, cost = [], 0
        while index > 0 and not kept[index]:
            chain.append(index)
            index = parents[index]
        for line in chain:
            cost += sizes[line] - (marks[line] if kept[line - 1] else 0)
            cost += marks[line + 1] if line + 1 < count and not kept[line + 1] else 0
            kept[line] = True
        if not everything and room is not None and used + cost > room:
            for line in chain:
                kept[line] = False
            if room - used < room // 20:  # Short lines from far away would only fill it with gaps.
                break
        else:
            used += cost
    return kept


def shorten(text: str, longest: int, box: Box | None = None, view: Box | None = None) -> str:
    """Cut a text to `longest` characters, keeping the part in view of a half-scrolled one."""
    if len(text) <= longest:
        return text
    start = 0
    if box and view and box.y < 0 < box.height:
        start = int(len(text) * (view.height / 2 - box.y) / box.height) - longest // 2
        start = max(0, min(start, len(text) - longest))
    before = "[cut]… " if start else ""
    after = " …[cut]" if start + longest < len(text) else ""
    return before + text[start : start + longest] + after


def _has_priority(node: Element) -> bool:
    """Whether a line is kept before all others: a download, or the focused element."""
    return node.role == "download" or "focused" in node.properties


def _size(node: Element) -> int:
    return node.depth + len(str(node)) + 1


def _parents(depths: Sequence[int]) -> list[int]:
    """Return the index of each line's parent, or -1 for the root."""
    parents: list[int] = []
    for index, depth in enumerate(depths):
        parent = index - 1
        while parent >= 0 and depths[parent] >= depth:
            parent = parents[parent]
        parents.append(parent)
    return parents


def _longest_text(root: Element, seen_sizes: Sequence[int], room: int) -> int:
    """Return the length to cut long texts to, so that they give way before any line in view."""
    longest = room // 2
    while longest > _SHORTEST_TEXT and sum(min(s, longest) for s in seen_sizes) > room * 0.7:
        longest //= 2
    while longest and _size(_shorten(root, longest, None)) > room // 2:
        longest //= 2
    return longest


def _shorten(node: Element, longest: int, view: Box | None) -> Element:
    """Return a node whose name, value and properties are each cut to `longest` characters."""
    texts = [node.name, node.value, *node.properties.values()]
    if node.role == CUT or not any(isinstance(t, str) and len(t) > longest for t in texts):
        return node
    return replace(
        node,
        name=shorten(node.name, longest, node.box, view),
        value=node.value and shorten(node.value, longest),
        properties={
            key: shorten(value, longest) if isinstance(value, str) else value
            for key, value in node.properties.items()
        },
    )


def _marked(nodes: Sequence[Element], kept: Sequence[bool], view: Box | None) -> Iterator[Element]:
    """Yield the kept nodes, and one `cut` line in place of each run of the others."""
    for index, node in enumerate(nodes):
        if kept[index]:
            yield node
        elif kept[index - 1]:
            yield Element("", CUT, _cut_label(node, view), depth=node.depth)


def _cut_label(node: Element, view: Box | None) -> str:
    """Return the label of a `cut` line, which says where the omitted lines are on the page."""
    if node.role == CUT:
        return node.name
    if node.box and view and (node.box.bottom <= 0 or node.box.y >= view.bottom):
        return "more above" if node.box.y < 0 else "more below"
    return "more here"
