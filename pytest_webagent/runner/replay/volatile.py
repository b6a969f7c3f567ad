"""Find the parts of a text that change by themselves: dates, times, ages, tokens and link ids."""

import re
from collections.abc import Iterator, Set
from functools import lru_cache

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t(?:ember)?)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_WEEKDAY = r"(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs?)?|Fri|Sat(?:ur)?|Sun)(?:day)?\.?,? )?"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th)?\b", r"(?:19|20)\d\d"
_MERIDIEM = r" ?(?i:[ap]\.m\.|[ap]m\b)"
_CLOCK = (
    rf"[0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d{{1,9}})?)?(?:{_MERIDIEM})?"
    r"(?:Z\b|[+-]\d\d:?\d\d| ?(?:UTC|GMT)\b)?"
)
_UNIT = r"(?:s|m|h|d|w|y|mo|(?:sec|second|min|minute|hr|hour|day|week|month|year)s?)"
_PATTERNS = {
    "date": (
        rf"{_WEEKDAY}(?:{_YEAR}[-/.][01]?\d[-/.][0-3]?\d(?:T{_CLOCK})?"
        rf"|[0-3]?\d[-/.][0-3]?\d[-/.]{_YEAR}|[0-3]?\d/[0-3]?\d/\d\d"
        rf"|{_DAY}[ -](?:of )?{_MONTH}(?:,?[ -]{_YEAR})?|{_MONTH} {_DAY}(?:,? {_YEAR})?"
        rf"|{_MONTH} {_YEAR})"
        rf"|(?:(?<=© )|(?<=©)|(?<=\(c\) )|(?<=[Cc]opyright )){_YEAR}(?:[-\u2013]{_YEAR})?"
    ),
    "time": rf"{_CLOCK}|[01]?\d{_MERIDIEM}",
    "age": (
        rf"(?i:(?:(?:about |less than |over )?(?:\d{{1,4}} ?|an? |a few ){_UNIT},? ){{1,2}}ago"
        r"|just now|yesterday|last (?:week|month|year))|\d{1,6}\.\d{1,6} ?(?:ms|seconds)"
    ),
    "token": (
        r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
        r"|(?=[a-f]{0,63}\d)(?=\d{0,63}[a-f])[0-9a-f]{7,128}"
        r"|(?=[A-Za-z]{0,63}\d+[A-Za-z])[A-Za-z0-9]{16,512}"
    ),
}
_VOLATILE = re.compile(
    rf"(?<!\w)(?:{'|'.join(f'(?P<{kind}>{each})' for kind, each in _PATTERNS.items())})(?!\w)"
)
_MAY_BE_VOLATILE = re.compile(r"\d|ago|now|yesterday|last", re.IGNORECASE)
_LINK = re.compile(r"""(?:https?://|(?<=url=['"])|(?<=href=['"]))[^\s'"<>]+""")
_ORIGIN = re.compile(r"(?:\w+://[^/?#]*)?")
_ID_IN_QUERY = re.compile(r"[?&][^=&#?]*=(?:[^&#\d]*\d[^&#]*|[^&#]{12,})")
_ID_IN_PATH = re.compile(r"[0-9a-fA-F-]{36}|(?<![^\W_])[^\W\d_]*\d[^\W_]*")
_PRICE = re.compile(
    r"[$€£¥₹] ?\d[\d,.]*(?<=\d)|(?<![\w.,])\d[\d,.]*(?<=\d) ?(?:[$€£¥₹]|USD|EUR|GBP)"
)
_NUMBERED_WORD = re.compile(r"(?<!\w)[^\W\d]*\d\w*")
_ABOUT_TIME = re.compile(
    r"(?i)\b(?:(?:new|old|lat|earli|soon)e(?:r|st)|recent(?:ly)?|when|how long|overdue|expired?)\b"
)
_ABOUT_COLOUR = re.compile(
    r"(?i)\b(?:colou?r|highlight|(?:red|green|blue|yellow|orange|purple|pink|gr[ae]y)\b)"
)
_PLACEHOLDER = re.compile(r"<(?:date|time|age|token|price|volatile)>")


def masked(text: str, kept: Set[str] = frozenset(), spared: Set[str] = frozenset()) -> str:
    """A text with a placeholder such as `<date>` for each volatile part.

    Parts of the kinds in `kept` stay as they are, and so do the values in `spared`.
    """
    if "link" not in kept:
        text = _LINK.sub(lambda link: masked_address(link[0]), text)
    if not _MAY_BE_VOLATILE.search(text):
        return text
    return _VOLATILE.sub(
        lambda m: m[0] if m.lastgroup in kept or m[0] in spared else f"<{m.lastgroup}>", text
    )


def masked_address(url: str) -> str:
    """An address without the ids in its path and query, and without its port."""
    origin = _ORIGIN.match(url)[0]  # type: ignore[index]
    rest = _ID_IN_QUERY.sub("", url[len(origin) :])
    if "?" not in rest:
        rest = rest.replace("&", "?", 1)
    return re.sub(r":\d+$", "", origin) + _ID_IN_PATH.sub("<id>", rest)


def kinds_in(text: str) -> frozenset[str]:
    """The kinds of volatile value that a text holds. One that holds a date makes dates count."""
    kinds = {str(match.lastgroup) for match in _VOLATILE.finditer(text)}
    if any("<id>" in masked_address(link) or "?" in link for link in _LINK.findall(text)):
        kinds.add("link")
    return frozenset(kinds)


def kinds_that_count(goal: str, answer: str) -> frozenset[str]:
    """The kinds of volatile value that an answer rests on, as that to "Which is newest?" does."""
    times = ("date", "time", "age") if _ABOUT_TIME.search(goal) else ()
    colours = ("colour",) if _ABOUT_COLOUR.search(f"{goal} {answer}") else ()
    return kinds_in(answer).union(times, colours)


def parts_in(text: str) -> Iterator[re.Match[str]]:
    """Yield the volatile parts of a text, each with its kind as `lastgroup`."""
    return _VOLATILE.finditer(text)


@lru_cache(maxsize=4096)
def without_prices(text: str) -> str:
    """A text with placeholders for its volatile parts and prices, which name no row."""
    return _PRICE.sub("<price>", masked(text))


@lru_cache(maxsize=4096)
def without_numbers(text: str) -> str:
    """A text with placeholders for its volatile parts and for each word that has a digit."""
    return _NUMBERED_WORD.sub("#", masked(text))


def without_placeholders(text: str) -> str:
    return _PLACEHOLDER.sub("", text)
