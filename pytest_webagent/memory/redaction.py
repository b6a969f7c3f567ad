"""Make a text fit to be remembered: one short line, with no secret in it."""

import os
import re
from collections.abc import Iterable, Iterator

from pytest_webagent.core.episode import Episode
from pytest_webagent.core.observation import Element
from pytest_webagent.core.portable import without_ports
from pytest_webagent.core.printable import printable
from pytest_webagent.redaction.mask import Mask, replaced
from pytest_webagent.redaction.search import spellings

HIDDEN = "<secret>"
_LONGEST_READ = 20_000
_SHORTEST_INSIDE_A_WORD = 6
_PASSWORD = r"(?<![a-z])(?:pass(?:word|code|phrase|wd)|pwd)(?![a-z])|密码|口令"
_LABEL = (
    rf"{_PASSWORD}|验证码|卡号|(?<![a-z])(?:pin|cv[vc]|otp|ssn|iban|token|secret|api[ _-]?key"
    r"|(?:security|verification|one-time|2fa|recovery) code|(?:card|account) number)(?![a-z])"
)
_SENSITIVE_NAME = re.compile(_LABEL, re.IGNORECASE)
_QUOTED = r"""["“]([^"”\n]{1,200})["”]|['\u2018`]([^'\u2019`\n]{1,200})['\u2019`]"""
_WORD = r"([!-~]{0,200}[^\s.,;:)\x80-\U0010ffff])"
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


class Redaction:
    def __init__(self, episode: Episode, secrets: Iterable[str] = ()) -> None:
        goal = _flat(episode.goal)
        told = (_value(found) for pattern in (_STATED, _TOLD) for found in pattern.finditer(goal))
        self._mask = Mask({f"secret.{n}": value for n, value in enumerate(secrets)}, {})
        known = {*told, *_typed_secrets(episode), *_variables()}
        values = sorted((v for v in known if v.strip() and not _is_placeholder(v)), key=len)
        patterns = [re.escape(HIDDEN), *map(_pattern, reversed(values))]
        self._known = re.compile("|".join(patterns), re.IGNORECASE)

    def line(self, text: str, longest: int) -> str:
        text = self._known.sub(HIDDEN, _flat(text))
        text = _SHAPED.sub(HIDDEN, _without_secrets(text, self._mask))
        text = _CARD.sub(lambda found: HIDDEN if _is_card(found[0]) else found[0], text)
        text = printable(without_ports(_STATED.sub(_without_value, text)), keep="")
        return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _without_secrets(text: str, mask: Mask) -> str:
    """Text that is hidden already stays as it is, even if a secret is a part of its stand-in."""
    pieces = re.split(rf"({HIDDEN}|\{{\{{[\w.-]+\}}\}})", text)
    pieces[::2] = (replaced(each, mask.findings(each), lambda _: HIDDEN) for each in pieces[::2])
    return "".join(pieces)


def _flat(text: str) -> str:
    return " ".join(text[:_LONGEST_READ].split())


def _value(found: re.Match[str]) -> str:
    return found[found.lastindex or 0]


def _without_value(found: re.Match[str]) -> str:
    if _is_placeholder(_value(found)):
        return found[0]
    start, end = found.span(found.lastindex or 0)
    return found.string[found.start() : start] + HIDDEN + found.string[end : found.end()]


def _is_placeholder(value: str) -> bool:
    return re.fullmatch(r"\{\{[\w.-]+\}\}", value) is not None


def _pattern(value: str) -> str:
    pattern = spellings(value[:_LONGEST_READ])
    short = len(value) < _SHORTEST_INSIDE_A_WORD
    return rf"(?<![a-z0-9]){pattern}(?![a-z0-9])" if short else pattern


def _typed_secrets(episode: Episode) -> Iterator[str]:
    for step in episode.steps:
        fields = {each.id for each in step.observation.elements if _is_sensitive(each)}
        for action in step.actions if fields else ():
            if action.name == "fill" and action.arguments["bid"] in fields:
                yield action.arguments["value"]
            elif action.name.startswith("keyboard_") and "text" in action.arguments:
                yield action.arguments["text"]  # The focus may have been on any field.


def _is_sensitive(element: Element) -> bool:
    label = f"{element.name} {element.properties.get('placeholder', '')}"
    named = element.role in ("textbox", "spinbutton") and _SENSITIVE_NAME.search(label)
    return bool(named) or element.properties.get("type") == "password"


def _variables() -> Iterator[str]:
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name.upper()) and len(value) >= _SHORTEST_VARIABLE:
            yield value


def _is_card(text: str) -> bool:
    """By Luhn's check digit."""
    digits = [int(each) for each in reversed(text) if each.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0
