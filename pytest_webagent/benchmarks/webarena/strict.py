"""WebArena's text and URL rules, corrected where upstream's pass or fail an episode wrongly."""

import operator
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from pytest_webagent.benchmarks.webarena.checks import INEQUALITY, OR, Rule
from pytest_webagent.benchmarks.webarena.published import cleaned

Source = Literal["answer", "element", "page"]

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_NUMBER = re.compile(rf"([-+]?)[$€£]?(-?)({_DIGITS})\.?")
# A number that stands alone: not a part of a word, date, time, version or longer number.
_ALONE = re.compile(
    rf"(?<![\w.$€£])(?<!\d[-/:])(?:(?<![\w)])-)?[$€£]?-?(?>{_DIGITS})(?!\d|[-/:.]\d)"
)
_COORDINATE = re.compile(r"\d\.\d{3,}$")
_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}


def satisfies(value: str | float, rule: Rule, *, visual: bool, source: Source) -> bool:
    """Apply a text rule strictly, comparing whole words and numbers by their amount."""
    text = _clean(str(value))
    groups = [[_clean(each) for each in reference.split(OR)] for reference in rule.references]
    words, listed = visual or source == "answer", len(groups) > 1

    def found(group: list[str]) -> bool:
        return any(_contains(text, each, source, words=words, listed=listed) for each in group)

    match rule.kind:
        case "exact_match":
            number = _value(text.removesuffix("."))
            return text == _clean(rule.references[0]) or any(
                text == each or (number is not None and number == _quantity(each))
                for each in groups[0]
            )
        case "must_include":
            return all(map(found, groups))
        case "must_exclude":
            return not any(map(found, groups))
        case "one_of":
            return any(map(found, groups))
    number = _value(text)
    return number is not None and all(any(_holds(number, i) for i in group) for group in groups)


def url_matches(url: str, references: Sequence[str], *, exact: bool) -> bool:
    """Tell whether a URL is one of the references or, unless `exact`, lies below one."""
    host, path, query, fragment = _parts(url)
    for wanted_host, wanted_path, wanted_query, wanted_fragment in map(_parts, references):
        if host != wanted_host:
            continue
        if exact and (path, query, fragment) == (wanted_path, wanted_query, wanted_fragment):
            return True
        below = path[: len(wanted_path)] == wanted_path
        if not exact and below and wanted_query <= query and wanted_fragment in ("", fragment):
            return True
    return False


def _parts(url: str) -> tuple[str, list[str], set[tuple[str, str]], str]:
    parts = urlsplit(url.strip())
    host = re.sub(r"^localhost\b", "127.0.0.1", parts.netloc.lower())
    host = host.removesuffix(":443" if parts.scheme == "https" else ":80")
    path = [unquote(segment) for segment in parts.path.split("/") if segment]
    return host, path, set(parse_qsl(parts.query)), parts.fragment


def _clean(text: str) -> str:
    return cleaned(cleaned(text, visual=False), visual=False).strip()


def _value(text: str) -> Decimal | None:
    if not (found := _NUMBER.fullmatch(text)):
        return None
    return Decimal(("-" if "-" in found[1] + found[2] else "") + found[3].replace(",", ""))


def _quantity(reference: str) -> Decimal | None:
    """Return a reference's amount, or None if it is no number or a code with leading zeros."""
    return None if re.match(r"0\d", reference) else _value(reference)


def _holds(number: Decimal, inequality: str) -> bool:
    found = INEQUALITY.fullmatch(inequality)
    assert found
    return bool(_OPERATORS[found[1]](number, Decimal(found[2])))


def _contains(text: str, reference: str, source: Source, *, words: bool, listed: bool) -> bool:
    """Tell whether a text holds a reference, and not just as part of a longer number.

    `words` asks for whole words too. With `listed`, 170,189 may be two numbers.
    """
    quantity = _quantity(reference)
    if quantity is not None and source != "page":  # Markup is full of numbers.
        if any(_value(number) == quantity for number in _ALONE.findall(text)):
            return True
        if source == "answer" and len(reference) == 1:
            return False
    before = after = ""
    coordinate = _COORDINATE.search(reference)  # The reference is a cut-off form of the value.
    if reference[:1].isdecimal():
        before = r"(?<!\d)(?<!\d\.)"
        if not listed and re.match(r"\d{3}(?!\d)", reference):
            before += r"(?<!\d,)"
        if source == "answer" and not coordinate:
            before += r"(?<!^-)(?<![\s($]-)"
        if reference.isdecimal() and len(reference) > 1:
            before += "0*"
    if reference[-1:].isdecimal() and not coordinate:
        after = r"0*(?!\d)" if re.search(r"\.\d+$", reference) else r"(?!\d|\.\d*[1-9])"
        after += "" if listed else r"(?!,\d{3}(?!\d))"
    if words and reference.isascii() and reference.isalnum():
        before = r"(?<![^\W\d])" + before
        if reference[-1].isalpha():
            after = r"(?:e?s)?(?![^\W\d])" if len(reference) > 2 else r"(?![^\W\d])"
    return re.search(before + re.escape(reference) + after, text) is not None
