"""How large a picture each model takes before its provider shrinks it."""

from bisect import bisect_left
from math import ceil

from pytest_webagent.models.providers import CLAUDE_FROM_4_7, matches

# A pattern of names, the longest side, the side of a patch, and the most patches.
_LIMITS = (
    (CLAUDE_FROM_4_7, 2576, 28, 4784),
    ("claude", 1568, 28, 1568),
    (r"gpt-(5\.[4-9]|[6-9])", 2048, 32, 2500),
)


def largest_size(model: str, width: int, height: int) -> tuple[int, int]:
    """The largest size of this shape, and at most this size, that a model sees as it is sent."""
    limits = next((rest for names, *rest in _LIMITS if matches(names, model)), None)
    if limits is None:
        return width, height
    (longest, patch, most), side = limits, max(width, height)

    def size(long_side: int) -> tuple[int, int]:
        return max(round(width * long_side / side), 1), max(round(height * long_side / side), 1)

    def too_large(long_side: int) -> bool:
        across, down = (ceil(length / patch) for length in size(long_side))
        return long_side > longest or across * down > most

    return size(bisect_left(range(side + 1), True, key=too_large) - 1)
