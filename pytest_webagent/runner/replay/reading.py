"""Check that what the agent read on a recorded page is still on today's."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from difflib import SequenceMatcher
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from pytest_webagent.browser.observe.outline import VOLATILE, Item, Outline
from pytest_webagent.core.observation import GONE, WIDGET_ROLES, Element
from pytest_webagent.core.text import literal, without_ports
from pytest_webagent.core.truncation import CUT, shorten
from pytest_webagent.runner.replay import volatile

_NOT_CONTENT = ("focused", "scrollable", "cursor", "selection")
_STYLE = ("color", "text_color", "border")
_WORD = re.compile(r"\w+(?:[-.,/:@+']\w+)*")
_DIGIT = re.compile(r"\d")
_DIGIT_GROUPS = re.compile(r"(?<![\w.:/-])\d{1,4}(?:[ ,\xa0\u202f-]\d{3}\d?)+(?![\w:/-])")
_NEIGHBOURS = 2
_MOST_SHOWN = 6
_MOST_ALIGNED = 2000  # difflib takes quadratic time.


class Lines(NamedTuple):
    """The lines of a tree, with the stable rest of each that a `volatile` selector matches."""

    elements: Sequence[Element]
    volatile: Mapping[int, str]


class ContentChange(NamedTuple):
    """How two pages differ in what they say."""

    diff: str
    """The lines that differ, or an empty text if the pages say the same."""
    excused: set[str]
    """The texts that differ, and that a selector or a message's short life makes volatile."""


class _Said(NamedTuple):
    """One line of content: its text with volatile parts masked, and the line that it is of."""

    text: str
    element: Element
    marked: bool


def content_change(
    recorded: Lines, today: Lines, kept: Set[str], passing: Collection[str]
) -> ContentChange:
    """Compare what two pages say. Volatile parts of the kinds in `kept` count like the rest.

    `passing` are the texts of earlier messages, which may have gone away or not.
    """
    caught = [[e.name for e in each.elements if GONE in e.properties] for each in (recorded, today)]
    if not all(caught):  # On the other page, such a message may still be showing.
        passing = [*passing, *caught[0], *caught[1]]
    gone, excused = {volatile.masked(text) for text in passing}, set()
    sides = []
    for lines in (recorded, today):
        said = list(_content(lines, kept))
        expired = [volatile.masked(each.element.name) in gone for each in said]
        excused |= {s.element.name for s, e in zip(said, expired, strict=True) if e or s.marked}
        sides.append([each for each, skip in zip(said, expired, strict=True) if not skip])
    old, new = sides
    shown: list[str] = []
    for was, now in _changed_runs(old, new):
        # A selector that was added after the recording has marked only today's side.
        was, now = [each for each in was if not _is_blank(each)], list(now)
        while (
            was and (place := next((n for n, e in enumerate(now) if _covers(e, was[0])), -1)) >= 0
        ):
            excused.add(was.pop(0).element.name)
            del now[place]
        shown += [f"- {_plain(each)}" for each in was]
        shown += [f"+ {_plain(each)}" for each in now if not _is_blank(each)]
    more = [f"and {len(shown) - _MOST_SHOWN} more lines"] if len(shown) > _MOST_SHOWN else []
    return ContentChange("\n".join([*shown[:_MOST_SHOWN], *more]), excused - {""})


def _changed_runs(old: list[_Said], new: list[_Said]) -> Iterator[tuple[list[_Said], list[_Said]]]:
    """Yield each run of lines that differs, as it was and as it is."""
    a, b = [each.text for each in old], [each.text for each in new]
    if a != b:
        matcher = SequenceMatcher(None, a, b, autojunk=len(a) > _MOST_ALIGNED)
        for kind, start, end, new_start, new_end in matcher.get_opcodes():
            if kind != "equal":
                yield old[start:end], new[new_start:new_end]


def _content(lines: Lines, kept: Set[str]) -> Iterator[_Said]:
    """Yield what each line says, without its id, depth and focus. A bare container says nothing."""
    for number, line in enumerate(lines.elements):
        name = lines.volatile.get(number, line.name)
        is_styled = line.name and not line.drawn and "colour" not in kept
        left_out = (*_NOT_CONTENT, *(_STYLE if is_styled else ()))
        properties = {k: v for k, v in line.properties.items() if k not in left_out}
        if properties.get("current") in {"date", "time"} - kept:  # A calendar's mark for today.
            del properties["current"]
        is_control = line.role in WIDGET_ROLES
        if name == VOLATILE:
            yield _Said(VOLATILE, line, True)
        elif line.role != CUT and (name or line.value or properties or is_control or line.drawn):
            role = line.role if is_control or line.drawn else ""
            place = [f"{n:.0f}" for n in line.box[2:]] if line.drawn and line.box else []
            details = [f"{key}={literal(value)}" for key, value in properties.items()]
            text = " | ".join([role, name, line.value or "", *details, *place])
            yield _Said(volatile.masked(without_ports(text), kept), line, number in lines.volatile)


def _is_blank(said: _Said) -> bool:
    return said.text == VOLATILE


def _covers(today: _Said, recorded: _Said) -> bool:
    """Whether a line that is marked as volatile today could have been this recorded one."""
    pattern = ".*".join(map(re.escape, today.text.split(VOLATILE, 2)))
    return today.marked and bool(re.fullmatch(pattern, recorded.text, re.DOTALL))


def _plain(said: _Said) -> str:
    line = said.element
    return shorten(str(line).removeprefix(f"[{line.id}] "), 160)


class Value(NamedTuple):
    """A text that the agent typed, chose, went to or answered."""

    text: str
    use: str
    """What the agent did with the text, such as "typed", "went to" or "answered"."""


def missing_value(
    values: Sequence[Value], goal: str, recorded: Sequence[Element], today: Sequence[Element]
) -> str | None:
    """Say which value that the agent took from a recorded page is not in its place today."""
    if not values:
        return None
    before, given = Outline.of_lines(recorded), set(_tokens(goal))
    old, new = _Places(before, before), _Places(Outline.of_lines(today), before)
    for value in values:
        if value.use == "went to" and (link := _lost_link(value.text, goal, recorded, today)):
            return f"the agent went to the address of {link}, which no longer leads there"
        for wanted in _sought(value, goal, given, old):
            if value.use == "answered" and not _DIGIT.search("".join(wanted)) and new.of(wanted):
                continue  # Such as "Saved". A graded answer is held against the whole page.
            if lost := [i for place, i in old.of(wanted).items() if place not in new.of(wanted)]:
                line = shorten(lost[0].name or (lost[0].line and lost[0].line.value) or "", 120)
                return (
                    f"the agent {value.use} {literal(shorten(value.text, 120))} after it read "
                    f"{literal(line)}, which today's page does not have in that place"
                )
    return None


def _sought(value: Value, goal: str, given: Set[str], page: "_Places") -> Iterator[tuple[str, ...]]:
    """Yield the parts of a value that the agent may have taken from a page, as runs of tokens."""
    text = value.text
    if value.use == "went to":
        parts = urlsplit(text)
        text = re.sub(r"[/?&=#]", " ", unquote(f"{parts.path} {parts.query} {parts.fragment}"))
    tokens = _tokens(text)
    if tokens and not set(tokens) <= given:
        yield tuple(tokens)
    for token in dict.fromkeys(each for each in tokens if each not in given):
        # A plain word is likely to be the agent's own, unless just one line of the page has it.
        is_rare = value.use != "answered" and len(token) > 3 and len(page.of((token,))) == 1
        if is_rare or (len(token) > 1 and _DIGIT.search(token)):
            yield (token,)
    # A date may have been written in another form, or worked out from one on the page.
    kinds = (volatile.kinds_in(text) - volatile.kinds_in(goal)) & {"date", "time"}
    if kinds and not any(page.of((part[0].casefold(),)) for part in volatile.parts_in(text)):
        yield from ((token,) for token, kind in page.volatile.items() if kind in kinds)


def _lost_link(
    url: str, goal: str, recorded: Sequence[Element], today: Sequence[Element]
) -> str | None:
    """The recorded link that held an address, if no link of that name holds it today."""

    def holders(lines: Sequence[Element]) -> set[str]:
        return {line.name for line in lines if holds_address(line, lines[0], url)}

    lost = holders(recorded) - holders(today)
    return f"the link {literal(min(lost))}" if lost and url not in goal else None


def holds_address(line: Element, root: Element, url: str) -> bool:
    """Whether a line is a link to `url`, on the page whose tree has this root."""
    if line.role != "link" or "url" not in line.properties:
        return False
    page = str(root.properties.get("url", ""))
    try:
        both = (urljoin(page, each) for each in (line.properties["url"], url.strip()))
        return len({without_ports(each) for each in both}) == 1
    except ValueError:
        return False


def _tokens(text: str) -> list[str]:
    """The words of a text in lower case. A date, a time or a spaced number is one token."""
    text = _DIGIT_GROUPS.sub(lambda number: re.sub(r"\D", "", number[0]), without_ports(text))
    tokens, start = [], 0
    for part in volatile.parts_in(text):
        tokens += [*_WORD.findall(text[start : part.start()]), part[0]]
        start = part.end()
    return [token.casefold() for token in (*tokens, *_WORD.findall(text[start:]))]


class _Places:
    """Where on a page each run of tokens stands. A place is known by the words around it."""

    def __init__(self, outline: Outline, recorded: Outline) -> None:
        self._outline = outline
        self._known = {volatile.without_prices(item.name) for item in recorded.items}
        self._texts: dict[str, list[tuple[Item, list[str]]]] = {}
        self.volatile: dict[str, str] = {}
        """The kind of each date, time and the like on the page."""
        for item in outline.items:
            for text in filter(None, (item.name, item.line.value if item.line else None)):
                self.volatile |= {
                    p[0].casefold(): str(p.lastgroup) for p in volatile.parts_in(text)
                }
                for token in set(tokens := _tokens(text)):
                    self._texts.setdefault(token, []).append((item, tokens))

    def of(self, run: tuple[str, ...]) -> dict[tuple[str, ...], Item]:
        """Each place that has a run of tokens, with the item that holds it there."""
        places = {}
        for item, tokens in self._texts.get(run[0], ()):
            for start in (n for n in range(len(tokens)) if tuple(tokens[n : n + len(run)]) == run):
                before = tokens[max(start - _NEIGHBOURS, 0) : start]
                words = before or tokens[start + len(run) :][:_NEIGHBOURS]
                label = self._label_of(item, stands_alone=not words)
                places[label, *map(volatile.without_numbers, words)] = item
        return places

    def _label_of(self, item: Item, *, stands_alone: bool) -> str:
        """The first words of an item's row, or for a bare value the last known text before it."""
        items = self._outline.items
        if item.role in WIDGET_ROLES:
            owner = next(
                (each for each in item.lineage() if each.role != "option" and each.line), item
            )
            return volatile.without_prices(owner.name)
        if row := next((each for each in item.lineage() if each.role in ("row", "listitem")), None):
            others = items[row.index : row.end]
            names = (volatile.without_prices(each.name) for each in others)
            return next((n for n in names if n in self._known and re.search(r"[^\W\d]{2}", n)), "")
        if not stands_alone or item.role in ("heading", "RootWebArea"):
            return ""
        texts = (each for each in reversed(items[: item.index]) if each.role not in WIDGET_ROLES)
        earlier = (volatile.without_prices(each.name) for each in texts)
        return next((name for name in earlier if name and name in self._known), "")
