"""Tell whether the words right beside a value deny it, as in "has not yet been paid"."""

import re
from collections.abc import Sequence

from pytest_webagent.core.checks.tokens import Token, token_at

_REACH = 14
_DECORATION = frozenset("\"'`*_#~«»„")
_NOT = r"(?:not|never|cannot|\w+n't|(?:is|was|are|were|has|have|does|did|do|could|ca|wo)nt)"
# Words that can stand between a negation and its value without taking the negation on themselves.
_BETWEEN = """
    a an the any be been being become get got gotten have yet ever even still currently actually
    really exactly quite fully completely successfully properly correctly necessarily all at in on
    to as for of marked listed shown set priced cost costs equal equals say says show shows find
    found see contain contains include includes seem seems appear appears able number
    about around approximately roughly already considered
"""
_BEFORE = re.compile(
    rf"""(?:^|\ )
    (?: (?<!whether\ or\ ) {_NOT} (?:\ (?:think|believe)(?:\ that)?(?:\ \w+){{1,2}}\ (?:is|was|s))?
      | neither | nor | without | no\ longer | (?:rather|other)\ than | instead\ of
      | as\ opposed\ to | (?:anything|everything)\ (?:but|except) | far\ from | by\ no\ means
      | (?:yet|failed|fails|unable)\ to | ≠ | !\ = | nicht | pas | não | niet | [未不] )
    (?:\ (?:{"|".join(_BETWEEN.split())}|[(:]|,\ (?:in\ fact|however|actually)\ ,))*
    (?: (?:\ [^\ ,]+\ ,)* \ (?!(?:yet|sure|available)\ )[\w.]+\ or )?   # Not 10, 11 or 12.
    $""",
    re.VERBOSE,
)
# "No" denies a word, but "Order no 12" names a number.
_BEFORE_A_WORD = re.compile(
    r"""(?:^|\ ) (?:no|kein|keine|there\ (?:is|are|was|were)\ no\ [^\W\d]+)$
    | (?:^|[.,:;!?]\ ) no\ (?!(?:this|its|worries|thanks)$)[^\W\d]{3,}s$   # No changes saved.
    | (?:^|[.,:;!?]\ ) (?:nothing|none|nobody|no\ (?!(?:it|this|that|they|he|she)\ )[^\W\d]+)
      (?:\ (?:is|are|was|were|got|(?:has|have)\ been))(?:\ (?:yet|successfully))?$""",
    re.VERBOSE,
)
_CLAUSE_END = r"(?:$| [.,;!)])"
_AFTER_A_LABEL = re.compile(rf"[:?] (?:no|false|never|not yet)(?! \. [0-9]){_CLAUSE_END}")
_AFTER_A_SUBJECT = re.compile(
    r"(?:(?:is|was|would be) (?:wrong|incorrect|false)"
    r"|(?:(?:is|was) not|isn't|wasn't) (?:right|correct|it|the(?: \w+){1,2}))" + _CLAUSE_END
)


def is_negated(tokens: Sequence[Token], place: range, *, in_answer: bool) -> bool:
    """Whether the tokens at `place` are denied. A negation ends with its line or its table cell."""
    first, start = tokens[place.start], place.start
    hyphen = token_at(tokens, start - 1)
    if first.is_word and hyphen.text == "-" and not hyphen.gap and not first.gap:
        return token_at(tokens, start - 2).text in ("un", "non", "not", "no", "never")
    before, after = _line_before(tokens, start), _line_after(tokens, place.stop)
    before = before.removesuffix(" -") if (first.value or 0) < 0 else before
    if _BEFORE.search(before) or (first.is_word and _BEFORE_A_WORD.search(before)):
        return True
    if _AFTER_A_LABEL.match(after) and (tokens[place[-1]].is_word or after.startswith("?")):
        return True
    # On a page, "Password is incorrect" is a message about the password and does not deny it.
    is_subject = in_answer and not before[-1:].isalnum()
    return is_subject and bool(_AFTER_A_SUBJECT.match(after))


def _line_before(tokens: Sequence[Token], end: int) -> str:
    start = end
    while start > max(end - _REACH, 0) and tokens[start].gap != "\n":
        start -= 1
    return _words(tokens[start:end])


def _line_after(tokens: Sequence[Token], start: int) -> str:
    end = start
    while end < start + _REACH and token_at(tokens, end).gap != "\n":
        end += 1
    return _words(tokens[start:end])


def _words(tokens: Sequence[Token]) -> str:
    return " ".join(t.text for t in tokens if t.text not in _DECORATION and not t.is_currency)
