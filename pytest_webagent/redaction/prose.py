"""Recognise and mask the secrets in free text, by their shape or by the words before them."""

import os
import re
from collections.abc import Iterable, Iterator

from pytest_webagent.redaction.credentials import SHORTEST_DISTINCT
from pytest_webagent.redaction.mask import ANY_PLACEHOLDER, SECRET, Mask, numbered
from pytest_webagent.redaction.search import KnownValues

_PASSWORD = r"(?<![a-z])(?:pass(?:word|code|phrase|wd)|pwd)(?![a-z])|密码|口令"
_LABEL = (
    rf"{_PASSWORD}|验证码|卡号|(?<![a-z])(?:pin|cv[vc]|otp|ssn|iban|token|secret|api[ _-]?key"
    r"|(?:security|verification|one-time|2fa|recovery) code|(?:card|account) number)(?![a-z])"
)
_SENSITIVE_NAME = re.compile(_LABEL, re.IGNORECASE)
_QUOTED = r"""["“]([^"”\n]{1,200})["”]|['\u2018`]([^'\u2019`\n]{1,200})['\u2019`]"""
_WORD = r"([!-~]{0,200}(?![.,;:)])[!-~])"
_IS = r" ?(?:is |to |为|是)?"
_STATED = re.compile(
    rf"(?:{_LABEL})(?:[\"']? ?[:=\uff1a] ?(?:{_QUOTED}|{_WORD})"
    rf"|{_IS}(?:(?<=[ 码令为是])(?:{_QUOTED})|(?=[\w!-/@]{{0,200}}\d){_WORD}))",
    re.IGNORECASE,
)
# In a goal, any word after "password" is taken for one, unless it is plainly part of the sentence.
_PLAIN = (
    "a|an|and|as|at|box|field|for|form|from|in|is|link|manager|of|on|or|page|policy|reset|settings"
    "|that|the|then|to|with"
)
_TOLD = re.compile(
    rf"(?:{_PASSWORD}){_IS}(?<=[ 码令为是])(?:{_QUOTED}|(?!(?:{_PLAIN})\b){_WORD})", re.IGNORECASE
)
_SHAPED = re.compile(
    r"\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_][\w-]{16,}|\bAKIA[0-9A-Z]{16}"
    r"|\bAIza[\w-]{30,}|\beyJ[\w-]{8,}\.[\w.-]{8,}|(?<=://)[^\s/@]{1,300}(?=@)"
    r"|(?<=[Bb]earer )[\w.~+/=-]{12,}"
)
_CARD = re.compile(r"(?<!\d)\d(?:[ -]?\d){12,18}(?!\d)")
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST_VARIABLE = 8
_LONGEST_VALUE = 20_000
# Providers also quote the ids of accounts and requests, and keys with their middle starred out.
_SHAPED_IN_ERROR = re.compile(
    r"\b(sk|ak|org|proj|wrkspc|user)[-_](?=[\w*.-]*[\dA-Z*])[\w*.-]{6,}|\b(AKIA|ASIA)\w{8,}"
    r"|\beyJ[\w.-]{16,}|(?<=Bearer )\S{8,}|(?<=:)\d{12}(?=:)|\S*\*{4,}\S*"
    r"|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
)


class ProseMask:
    """Masks whatever may be a secret in an episode's text, for a record that outlives the task.

    That is the task's `secrets`, what was `typed` into sensitive fields, the passwords that the
    goal states, the keys in the environment, and whatever looks like a key or a card number.
    """

    def __init__(self, goal: str, secrets: Iterable[str], typed: Iterable[str]) -> None:
        self._mask = Mask(numbered(secrets), {})
        told = (_value(found) for pattern in (_STATED, _TOLD) for found in pattern.finditer(goal))
        values = (value[:_LONGEST_VALUE] for value in (*told, *typed, *_variables()))
        known = (value for value in values if value.strip() and not _is_placeholder(value))
        self._known = KnownValues(SECRET, known, word_below=SHORTEST_DISTINCT)

    def hide(self, text: str) -> str:
        """Return the text with `<secret>` for each secret. Placeholders stay as they are."""
        pieces = re.split(f"({SECRET}|{ANY_PLACEHOLDER})", self._known.hide(text))
        pieces[::2] = (self._mask.hide_as(piece, SECRET) for piece in pieces[::2])
        text = _SHAPED.sub(SECRET, "".join(pieces))
        text = _CARD.sub(lambda found: SECRET if _is_card(found[0]) else found[0], text)
        return _STATED.sub(_without_value, text)


def names_secret(label: str) -> bool:
    """Whether a field's label asks for a secret, such as a password, PIN or card number."""
    return bool(_SENSITIVE_NAME.search(label))


def without_api_keys(error: str, keys: Iterable[str], longest: int) -> str:
    """Return a provider's error, cut to `longest`, with `[hidden]` for each key and account id."""
    # A word such as "test" or "EMPTY" serves as the key of many a local server.
    error = KnownValues("[hidden]", keys, exact=True, word_below=8).hide(error)
    return _SHAPED_IN_ERROR.sub("[hidden]", error[:longest])


def _value(found: re.Match[str]) -> str:
    return found[found.lastindex or 0]


def _without_value(found: re.Match[str]) -> str:
    """Return a match such as `PIN: 1234` with its label kept and its value masked."""
    if _is_placeholder(_value(found)):
        return found[0]
    start, end = found.span(found.lastindex or 0)
    return found.string[found.start() : start] + SECRET + found.string[end : found.end()]


def _is_placeholder(value: str) -> bool:
    return re.fullmatch(ANY_PLACEHOLDER, value) is not None


def _variables() -> Iterator[str]:
    """Yield the value of each environment variable that is named like a key or a password."""
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name.upper()) and len(value) >= _SHORTEST_VARIABLE:
            yield value


def _is_card(text: str) -> bool:
    """Whether a run of digits passes the Luhn check, as a card number does."""
    digits = [int(each) for each in reversed(text) if each.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0
