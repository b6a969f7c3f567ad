"""Compare an expected value with an answer, a page's text or a URL."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from pytest_webagent.core.checks.hedges import guessed, is_negated, list_numbers
from pytest_webagent.core.checks.tokens import JOINERS, Token, normal, readings, token_at

_WRAPPING = "\"'`* "
_PORTS = {"http": ":80", "https": ":443"}


@dataclass(frozen=True)
class Match:
    """The result of looking for a value. It is true if the value counts as found."""

    holds: bool
    remark: str = ""
    """Why a value that is there does not count, or what was overlooked for it to count."""

    def __bool__(self) -> bool:
        return self.holds


_EXACT, _ABSENT = Match(True), Match(False)
_ZEROS_IGNORED = Match(True, "trailing zeros are ignored in an amount of money")
_ZEROS_DIFFER = Match(False, "trailing zeros count unless there is a currency mark")
_PART = Match(False, "it is only part of a larger figure")
_NEGATED = Match(False, "it is negated")
_GUESSED = Match(False, "it is one of a list of guesses")


def best(matches: Sequence[Match]) -> Match:
    """Return the first exact match, or else the first that holds, or the first with a remark."""
    return max(matches, key=lambda m: (m.holds, m.holds != bool(m.remark)), default=_ABSENT)


def equal(expected: str, found: str) -> Match:
    """Whether two texts are the same, but for quotes, a full stop and how numbers are written."""
    expected, found = _unwrapped(expected), _unwrapped(found)
    if expected == found:
        return _EXACT
    pairs = [(wanted, given) for wanted in readings(expected) for given in readings(found)]
    return best([_equal(wanted, given) for wanted, given in pairs])


def in_page(values: Sequence[str], text: str) -> list[Match]:
    """Return how well a page's text matches each value, as whole words and not negated."""
    return _search(values, text, in_answer=False)


def in_answer(values: Sequence[str], answer: str) -> list[Match]:
    """Return how well an answer matches each value. One in a list of guesses does not count."""
    return _search(values, answer, in_answer=True)


def same_place(expected: str, found: str) -> bool:
    """Whether a URL has the expected host, path and any query and fragment. `*` is any text."""
    wanted, actual = urlsplit(expected), urlsplit(found)

    def fits(pattern: str, text: str) -> bool:
        return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL))

    def leads_to(pattern: str, text: str) -> bool:
        return fits(unquote(pattern).rstrip("/"), unquote(text).rstrip("/"))

    query = parse_qsl(actual.query, keep_blank_values=True)
    return (
        fits(_host(wanted), _host(actual))
        and leads_to(wanted.path, actual.path)
        and (not wanted.fragment or leads_to(wanted.fragment, actual.fragment))
        and all(
            any(key == name and fits(value, given) for name, given in query)
            for key, value in parse_qsl(wanted.query, keep_blank_values=True)
        )
    )


def _host(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2].lower().removesuffix(_PORTS.get(url.scheme, ""))


def _unwrapped(text: str) -> str:
    text = normal(text)
    return text.strip(_WRAPPING).removesuffix(".").strip(_WRAPPING) or text


def _equal(wanted: list[Token], given: list[Token]) -> Match:
    """Compare two whole texts by their tokens, where equal numbers may be written differently."""
    one, other = _lone_amount(wanted), _lone_amount(given)
    if one and other:
        agree = not one.currency or not other.currency or one.currency & other.currency
        return _same_number(one, other) if agree else _ABSENT
    if len(wanted) != len(given) or not any(token.is_number for token in wanted):
        return _ABSENT
    return _same_tokens(wanted, given)


def _search(values: Sequence[str], text: str, *, in_answer: bool) -> list[Match]:
    """Return each value's best match in a text, discounting negated values and guesses."""
    matches: list[list[Match]] = [[] for _ in values]
    for tokens in readings(text):
        found = [
            (index, place, match)
            for index, value in enumerate(values)
            for wanted in readings(value)
            for place, match in _occurrences(wanted, tokens)
        ]
        asked = {each for _, place, match in found if match for each in place}
        guesses = guessed(tokens, asked) if in_answer else set()
        numbering = list_numbers(tokens) if in_answer else set()
        for index, place, match in found:
            if match and is_negated(tokens, place, in_answer=in_answer):
                match = _NEGATED
            elif match and not guesses.isdisjoint(place):
                match = _GUESSED
            elif numbering.issuperset(place):
                match = _ABSENT
            matches[index].append(match)
    return [best(each) for each in matches]


def _occurrences(wanted: list[Token], tokens: list[Token]) -> Iterator[tuple[range, Match]]:
    """Yield each place where a value stands, or nearly does, and how well it matches there."""
    amount = _lone_amount(wanted)
    wanted = [amount] if amount else wanted
    for start in range(len(tokens) - len(wanted) + 1 if wanted else 0):
        first = tokens[start]
        if first.text != wanted[0].text and not (first.is_number and wanted[0].is_number):
            continue
        if amount and amount.currency and not amount.currency & first.currency:
            continue
        place = range(start, start + len(wanted))
        match = _same_tokens(wanted, tokens[place.start : place.stop])
        if match != _ABSENT:
            yield place, _PART if _cuts_figure(wanted, tokens, place) else match


def _lone_amount(tokens: list[Token]) -> Token | None:
    """Return a text's number if the text has nothing else but a sign and currency marks."""
    rest = [token for token in tokens if not token.is_currency]
    if len(rest) == 2 and rest[0].text == "-" and (rest[1].value or 0) < 0:
        del rest[0]
    return rest[0] if len(rest) == 1 and rest[0].value is not None else None


def _same_tokens(wanted: list[Token], given: list[Token]) -> Match:
    """Compare two equally long runs of tokens, pair by pair."""
    result = _EXACT
    for index, (one, other) in enumerate(zip(wanted, given, strict=True)):
        if one.text == other.text and (index or one.value == other.value):
            continue  # Past the first token, a minus sign is compared as a token of its own.
        match = _same_number(one, other)
        if match == _ABSENT:
            return match
        result = match if result else result
    return result


def _same_number(one: Token, other: Token) -> Match:
    """Compare two numbers. Trailing zeros may differ only in an amount of money."""
    if one.value is None or one.value != other.value:
        return _ABSENT
    if one.text == other.text:
        return _EXACT
    return _ZEROS_IGNORED if one.currency or other.currency else _ZEROS_DIFFER


def _cuts_figure(wanted: list[Token], tokens: list[Token], place: range) -> bool:
    """Whether a match starts or ends inside a figure, as 12 does in 2025-12-01 and in 12%."""
    joiners = {token.text for token in wanted if token.figure and token.text in JOINERS}
    for own, edge, step in ((wanted[0], place[0], -1), (wanted[-1], place[-1], 1)):
        figure = tokens[edge].figure
        if not own.is_number or not figure or edge + step not in figure:
            continue
        # A whole time or date counts in a range of them, and a time without its seconds.
        beyond = token_at(tokens, edge + step).text
        drops_seconds = beyond == ":" and step == 1
        if not joiners or not own.figure or (beyond in joiners and not drops_seconds):
            return True
    return False
