"""GAIA's rule: a match but for case, spaces and, in some places, punctuation and units."""

import re
import string

from pytest_webagent.benchmarks.openweb.question import number_in

_SEPARATOR = re.compile("[,;]")


def matches(answer: str, expected: str) -> bool:
    """An expected `1,000` is a list of two numbers, as upstream reads it."""
    if not _SEPARATOR.search(expected):
        return _same(answer, expected, string.punctuation)
    given, wanted = _SEPARATOR.split(answer), _SEPARATOR.split(expected)
    return len(given) == len(wanted) and all(map(_same, given, wanted))


def _same(answer: str, expected: str, ignored: str = "") -> bool:
    if (number := number_in(expected)) is not None:
        return number_in(re.sub("[$%,]", "", answer)) == number
    dropped = str.maketrans("", "", ignored)
    given, wanted = ("".join(t.split()).lower().translate(dropped) for t in (answer, expected))
    return given == wanted
