"""Find the values that a text names without asserting them: negated ones, and lists of guesses.

"Has not yet been paid" denies "paid", and "10, 11 or 12" commits to none of its items.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_lowercase

from pytest_webagent.core.checks.tokens import JOINERS, Token, token_at


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SEPARATORS = _words(", ; | / ? ! . • · \u2014 、 。 or and & vs")
_SENTENCE_ENDS = frozenset(".!?。\n")
_DECORATION = _words("\" ' ` * _ # + > ( ) [ ] { } ~")
_HEDGES = _words(
    "maybe perhaps possibly probably either could might may possible guess guesses candidates "
    "possibilities"
)
_NEUTRAL = _HEDGES | _words(
    "it is s be the answer answers are one of these following my i think options here else :"
)
_LEAD_ENDS = _words(": is are was were be")
# An item with one of these words is a clause or a remark, and is no candidate for the answer.
_PROSE = _words(
    "i you we it they this that there has have had not no yes ok okay sure done thanks please so "
    "then but which in on at to for with from by as more less later earlier similar "
    "holds contains includes shows lists sells offers says found see saw"
)
_MOST_WORDS = 4
_MANY = 5


@dataclass
class _Item:
    """The part of an answer between two separators."""

    separators: set[str]
    """The separators that come before the item."""
    places: list[int] = field(default_factory=list)
    """The indices of the item's tokens. Parsing takes out those of its lead."""
    lead: list[str] = field(default_factory=list)
    """The words that introduce the item, such as "it is"."""
    shape: str = ""
    """The kind of item: "words", a pattern of numbers such as "#:#", or empty for prose."""
    unit: list[str] = field(default_factory=list)
    currency: frozenset[str] = frozenset()


def guessed(tokens: Sequence[Token], asked: set[int]) -> set[int]:
    """Return the indices of an answer's tokens that are only guesses.

    `asked` has the tokens that the check wants. A list is guesses if at least half of it was not
    asked for, or any of it where it says "or".
    """
    found: set[int] = set()
    for run, ends_sentence in _runs(_items(tokens, asked)):
        extra = sum(asked.isdisjoint(item.places) for item in run)
        offers_choice = any("or" in item.separators for item in run[1:])
        padded = extra > 0 and (offers_choice or 2 * extra >= len(run))
        if padded and _is_bare(run, offers_choice, ends_sentence):
            found.update(place for item in run for place in item.places)
    return found


def list_numbers(tokens: Sequence[Token]) -> set[int]:
    """Return the indices of the tokens 1, 2, 3 or a, b, c that number the lines of a list."""
    places: list[int] = []
    for index, token in enumerate(tokens):
        mark, rest = token_at(tokens, index + 1), token_at(tokens, index + 2)
        starts_line = index == 0 or token.gap == "\n"
        is_next = token.text in (str(len(places) + 1), ascii_lowercase[len(places) % 26])
        if starts_line and is_next and mark.text in (".", ")") and rest.gap == " ":
            places.append(index)
    return set(places) if len(places) > 1 else set()


def _items(tokens: Sequence[Token], asked: set[int]) -> list[_Item]:
    """Split an answer's tokens at their separators into parsed items."""
    items, numbering = [_Item({"\n"})], list_numbers(tokens)
    for index, token in enumerate(tokens):
        numbers_line = index in numbering or index - 1 in numbering
        separators = {"\n"} if numbers_line else _separators_at(tokens, index)
        if separators and items[-1].places:
            items.append(_Item(set()))
        items[-1].separators |= separators
        if not numbers_line and token.text not in separators | _DECORATION:
            items[-1].places.append(index)
    items = [item for item in items if item.places]
    for item, following in zip(items, [*items[1:], _Item(set())], strict=False):
        _parse(item, tokens)
        # Beside an "or", "yes" and "in stock" are candidates too.
        said = [tokens[place].text for place in item.places]
        is_candidate = said in (["yes"], ["no"]) or (said and asked.issuperset(item.places))
        if is_candidate and "or" in item.separators | following.separators:
            item.shape = item.shape or "words"
    for heading, item in pairwise(items):
        if not heading.places:  # As in "It is one of:" on a line of its own.
            item.lead = heading.lead + item.lead
    return [item for item in items if item.places]


def _separators_at(tokens: Sequence[Token], index: int) -> set[str]:
    """Return what divides two items at a token: the token itself, or the gap before it."""
    before, token, after = (token_at(tokens, index + step) for step in (-1, 0, 1))
    found = {"\n"} if token.gap == "\n" else set()
    if token.figure and index != token.figure.start:
        return found
    is_inside_word = token.text in "./" and not after.gap  # As in a host name or a path.
    is_dash = token.text == "-" and (token.gap or not index) and (after.gap or after.is_word)
    follows_amount = before.is_number and not before.figure
    is_range = token.text == "to" and follows_amount and (after.is_number or after.is_currency)
    if (token.text in _SEPARATORS and not is_inside_word) or is_dash or is_range:
        found.add(token.text)
    elif token.is_number or (token.is_currency and after.is_number and not after.gap):
        ends_amount = before.is_currency and token.gap and token_at(tokens, index - 2).is_number
        found |= {" "} if before.is_number or ends_amount else set()
    return found


def _parse(item: _Item, tokens: Sequence[Token]) -> None:
    """Divide an item into its lead and its value, and give it its shape."""
    own = [tokens[place] for place in item.places]
    texts = [token.text for token in own]
    start = next((index for index, token in enumerate(own) if token.is_number), None)
    if start is not None:
        end = start
        while end < len(own) and (own[end].is_number or texts[end] in JOINERS):
            end += 1
        item.shape = "".join("#" if token.is_number else token.text for token in own[start:end])
        item.unit = [t.text for t in own[end:] if not t.is_currency and t.text not in _HEDGES]
        item.currency = own[start].currency
        while start and (own[start - 1].is_currency or texts[start - 1] == "-"):
            start -= 1
    else:
        start = max((i + 1 for i, text in enumerate(texts) if text in _LEAD_ENDS), default=0)
        while start < len(own) - 1 and texts[start] in _NEUTRAL:
            start += 1
        words = [token.text for token in own[start:] if token.is_word]
        has_verb = len(words) > 1 and any(len(w) > 4 and w.endswith("ed") for w in words)
        is_clause = (
            has_verb or not _PROSE.isdisjoint(words) or not {"a", "an"}.isdisjoint(words[1:])
        )
        if 0 < len(words) <= _MOST_WORDS and not is_clause:
            item.shape = "words"
    item.lead, item.places = texts[:start], item.places[start:]


def _runs(items: list[_Item]) -> Iterator[tuple[list[_Item], bool]]:
    """Yield each series of items of one kind, and whether a sentence ends with it."""
    run: list[_Item] = []
    for item in items:
        if run and not _continues(run, item):
            yield run, not _SENTENCE_ENDS.isdisjoint(item.separators)
            run = []
        run.append(item)
    if run:
        yield run, True


def _continues(run: list[_Item], item: _Item) -> bool:
    """Whether an item is of the same kind as a series, and so extends it."""
    first, last = run[0], run[-1]
    if not item.shape or item.shape != last.shape:
        return False
    repeats_label = item.lead == first.lead[-len(item.lead) :]  # As in "Room 1, room 2".
    if item.lead[:1] in (["is"], ["are"]) or not (_NEUTRAL.issuperset(item.lead) or repeats_label):
        return False
    if item.shape == "words":
        return item.separators.isdisjoint(".!。") or "or" in item.separators
    # The last number can carry the unit of them all, as in "3 or 4 days".
    shares_unit = len(run) > 1 or (item.separators == {"or"} and len(item.unit) == 1)
    converts = item.currency and last.currency and not item.currency & last.currency
    return not converts and (item.unit == last.unit or (not last.unit and shares_unit))


def _is_bare(run: list[_Item], offers_choice: bool, ends_sentence: bool) -> bool:
    """Whether a series stands as the answer by itself, and not as a detail of a statement."""
    first = run[0]
    starts_sentence = not _SENTENCE_ENDS.isdisjoint(first.separators)
    hedged = any(not _HEDGES.isdisjoint(item.lead) for item in run)
    says_nothing = _NEUTRAL.issuperset(first.lead) or first.lead == run[-1].lead
    alone = starts_sentence and ends_sentence and (hedged or says_nothing)
    stated = ends_sentence and not _LEAD_ENDS.isdisjoint(first.lead[-3:])
    if first.shape == "words":
        bulleted = all(not item.separators.isdisjoint("-•") for item in run)
        return (alone and (len(run) > 2 or bulleted)) or (offers_choice and (alone or stated))
    if len(run) == 2:
        return offers_choice or (alone and (hedged or not run[1].lead))
    return len(run) >= _MANY or (len(run) > 2 and (offers_choice or alone or stated))


_REACH = 14
_EMPHASIS = frozenset("\"'`*_#~«»„")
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
    """Whether the words beside the tokens at `place` deny them, within their line or table cell."""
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
    """Return the last few words before a token on its line."""
    start = end
    while start > max(end - _REACH, 0) and tokens[start].gap != "\n":
        start -= 1
    return _joined(tokens[start:end])


def _line_after(tokens: Sequence[Token], start: int) -> str:
    """Return the next few words from a token to the end of its line."""
    end = start
    while end < start + _REACH and token_at(tokens, end).gap != "\n":
        end += 1
    return _joined(tokens[start:end])


def _joined(tokens: Sequence[Token]) -> str:
    return " ".join(t.text for t in tokens if t.text not in _EMPHASIS and not t.is_currency)
