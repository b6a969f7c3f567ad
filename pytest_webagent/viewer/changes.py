"""Line up a recorded page or request with today's, for the reports of a replay."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import zip_longest

from pytest_webagent.core.text import without_ports

Row = tuple[str | None, str | None, bool]
"""A line of the recorded text, the line of today's beside it, and whether they say the same."""
_ID = re.compile(r"^\s*(\[\w+\] )?")


def side_by_side(recorded: str, today: str) -> list[Row]:
    """Pair the lines of two trees. Ids, depth and loopback ports make no difference."""
    return line_by_line(recorded, today, lambda line: without_ports(_ID.sub("", line)))


def line_by_line(recorded: str, today: str, key: Callable[[str], str] = str) -> list[Row]:
    """Pair the lines of two texts. Lines with an equal `key` say the same."""
    old, new = recorded.split("\n"), today.split("\n")
    a, b = ([key(line) for line in lines] for lines in (old, new))
    return [
        (left, right, kind == "equal")
        for kind, i, i_end, j, j_end in SequenceMatcher(None, a, b).get_opcodes()
        for left, right in zip_longest(old[i:i_end], new[j:j_end])
    ]


def differing_lines(recorded: str, today: str) -> str:
    """The lines that only the recorded tree has, after `-`, and only today's, after `+`."""
    changed = [row[:2] for row in side_by_side(recorded, today) if not row[2]]
    lines = (
        f"{sign} {line.strip()}"
        for row in changed
        for sign, line in zip("-+", row, strict=True)
        if line is not None
    )
    return "\n".join(lines)
