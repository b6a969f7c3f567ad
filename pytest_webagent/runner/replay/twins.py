"""Tell apart the elements that share a role, name and frame, by the texts of their rows.

A row is known by its words. Its prices and ages may change, and so may its dates and numbers, but
only if words tell it from the other rows and the goal speaks of no such value.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any
from urllib.parse import urlsplit

from pytest_webagent.browser.observe.outline import Item, Outline
from pytest_webagent.core.observation import WIDGET_ROLES
from pytest_webagent.core.text import without_ports
from pytest_webagent.core.truncation import CUT
from pytest_webagent.runner.replay import volatile

Context = dict[str, Any]
"""The fields `within`, `before`, `after`, `column` and `heading` of a fingerprint."""
Scope = dict[str, Any]
"""A row, by its `role` or by how many `levels` up it is, with its `texts` and those `without`."""

_CONTROLS = WIDGET_ROLES - {"link", "treeitem"}
_DIALOGS = ("dialog", "alertdialog")
_CELLS, _TABLES = ("cell", "gridcell"), ("table", "grid", "treegrid")
_ROWS = frozenset({"row", "listitem", "article", "treeitem", *_DIALOGS})
_PAGE_PARTS = frozenset({"html", "body", "main", "nav", "header", "footer"})
_LETTER, _WORD = re.compile(r"[^\W\d_]"), re.compile(r"\w+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_ORDER_NUMBER = re.compile(r"#?\d{3,}")
_KEY = re.compile(r"#?\d{3,}|<time>(?: ?[-\u2013] ?<time>)?|<token>")
_NO_TITLE = re.compile(r"^\d{1,6} [a-z]|(?:\S+ ){4}\S*[.!]$")
_BADGE = re.compile(
    r"(?i)\W*(?:new|(?:on )?sale|hot|popular|featured|best ?seller|(?:un)?available|in stock|free"
    r"|open|closed|(?:in)?active|pending|paid|shipped|done|draft|details|view|edit|delete)\W*"
)
_LARGEST_ROW, _LARGEST_CARD = 40, 20
"""The most texts that a row and a card have. Anything larger is a part of the page's layout."""
_MOST_TEXTS, _FEW_TEXTS = 10, 4


class Twins:
    """The elements of a page that have a fingerprint's role, name and frame."""

    def __init__(self, outline: Outline, mark: Mapping[str, Any]) -> None:
        self._items, role, name = outline.items, mark["role"], without_ports(mark["name"])
        alike = [e for e in self._items if e.role == role and without_ports(e.name) == name]
        self.members = [each for each in alike if frame_of(each) == mark.get("frame", [])]
        # An element's own words are in its name. Those of a nameless one tell it from others.
        own = {index for each in alike if name for index in range(each.index, each.end)}
        self._texts = [e for e in self._items if _text_of(e) and e.index not in own]
        self._places = [each.index for each in self._texts]
        self._member_places = [each.index for each in self.members]
        self._gaps = [bisect_left(self._places, place) for place in self._member_places]
        """For each twin, how many texts come before it."""
        self._forms: dict[Item, set[str]] = {}

    def fitting(self, context: Context) -> list[Item]:
        """The twins that have the texts of a context around them."""
        return [
            each
            for each in self.members
            if all(self._is_within(each, scope) for scope in context.get("within", ()))
            and _begins(self._beside(each, "before"), context.get("before", ()))
            and _begins(self._beside(each, "after"), context.get("after", ()))
            and ("column" not in context or self._column_of(each) == context["column"])
            and ("heading" not in context or self._is_under(each, context["heading"]))
        ]

    def context_of(self, target: Item, goal: str) -> Context:
        """The texts that say which row a twin is in."""
        row, levels, context = self._row_of(target), self._levels(target), Context()
        scopes = [self._scope(target, {"role": row.role}, goal)] if row else []
        if len(self.members) == 1:
            scopes = scopes or self._card_of_single(target, goal)
        elif levels:
            count, depth = self._count(levels[0]), 1
            while depth < len(levels) and self._is_card(levels[depth], count):
                depth += 1
            context = self._neighbours(target, levels[0], goal)
            if not context and (row is None or self._count(row) > count):
                scopes.insert(0, self._scope(target, {"levels": depth}, goal))
        if row and self._count(row) > 1 and (column := self._column_of(target)):
            context["column"] = column
        if not row and (heading := self._heading_in_goal(target, goal)):
            context["heading"] = {heading.tag: _form(heading)}
        within = [scope for scope in scopes if scope["texts"] or "without" in scope]
        return context | ({"within": within} if within else {})

    def section_of(self, member: Item, equals: Sequence[Item]) -> str:
        """The first text of the largest part of the page that holds only one of equal elements."""
        alone = takewhile(lambda part: sum(map(part.holds, equals)) == 1, member.lineage())
        part = [member, *alone][-1]
        return next((_form(each) for each in self._inside(part) if _has_words(each)), "")

    def around(self, member: Item) -> str:
        """The first texts of the smallest part of the page that holds a twin and any text."""
        part = self._row_of(member) or next(iter(self._levels(member)), member)
        return ", ".join(map(_text_of, self._inside(part)[:_MOST_TEXTS]))

    def _scope(self, target: Item, kind: Scope, goal: str) -> Scope:
        """What the target's row says, and what it does not say that a row like it does."""
        container = self._container(target, kind)
        assert container is not None
        rows = {row: each for each in self.members if (row := self._container(each, kind))}
        texts, most = self._inside(container), _MOST_TEXTS
        if container.role in _DIALOGS:
            texts, most = texts[:_FEW_TEXTS], _FEW_TEXTS
        is_first = not any(_is_naming(each) for each in texts if each.index < target.index)
        if target.role == "link" and is_first and len(rows) == 1 and _is_in_goal(target, goal):
            texts = [each for each in texts if _is_in_goal(each, goal)]  # It is the row's title.
        others = [self._inside(row) for row in rows if row is not container]
        names = _naming(texts, others, goal, most) + self._inner_words(target, kind)
        if container.role in _DIALOGS:  # "Pay $10?" is another question than "Pay $1000?".
            names += [_text_of(each) for each in texts if "<price>" in _form(each)]
        scope = {**kind, "texts": list(dict.fromkeys(names))}
        if len(named := [each for each in texts if _is_in_goal(each, goal)]) > 1:
            scope["order"] = [*map(_form, named)]  # From London to Paris is not the way back.
        for row, rival in rows.items():
            if row is container or not self._is_within(rival, scope):
                continue
            if text := _lacking(self._forms_in(row), self._inside(container)):
                scope["texts"].append(text)
            elif text := _lacking(self._forms_in(container), self._inside(row)):
                scope.setdefault("without", []).append(text)
            elif [*map(_form, self._inside(row))] != (order := [*map(_form, texts)]):
                scope["order"] = order
        return scope

    def _card_of_single(self, target: Item, goal: str) -> list[Scope]:
        """The texts that lead up to an element with no twin, if it is in something like a card."""
        cards = list(takewhile(lambda part: self._is_card(part, 1), self._levels(target)))
        titled = (n for n, card in enumerate(cards[:3]) if self._inside(card)[0].role == "heading")
        for depth, card in islice(enumerate(cards, start=1), next(titled, 0), None):
            inside = self._inside(card)
            leading = [each for each in inside if each.index < target.end and _may_name(each)]
            if any(each.role != "heading" for each in leading):
                # Texts before an earlier button are about that one.
                peers = self._items[card.index : leading[-1].index]
                start = max((e.end for e in peers if e.role == target.role), default=0)
                inside = [each for each in inside if start <= each.index < target.end]
            inside = [each for each in inside if _is_title(each) or _is_in_goal(each, goal)]
            # A field's label says what it is for, and the texts around it are mostly hints.
            is_labelled = target.name and target.role in _CONTROLS - {"button"}
            is_sure = any(each.role == "heading" or _is_in_goal(each, goal) for each in inside)
            if not inside or (is_labelled and not is_sure):
                continue
            said = set(_WORD.findall(target.name.casefold()))
            if any(_words_of(each) <= said for each in inside if _is_naming(each)):
                break  # "Add blue mug" needs no card to say what it adds.
            kind = {"levels": depth}
            names = _naming(inside, [], goal, _FEW_TEXTS) + self._inner_words(target, kind)
            return [{**kind, "texts": list(dict.fromkeys(names))}]
        return []

    def _neighbours(self, target: Item, part: Item, goal: str) -> Context:
        """The texts beside a twin, if `part` holds several rows that are no elements themselves."""
        peers = [each for each in self.members if part.holds(each)]

        def run(member: Item, side: str) -> list[Item]:
            texts = list(islice(takewhile(part.holds, self._beside(member, side)), _FEW_TEXTS))
            is_titled = len(texts) > 1 and texts[-1].role == "heading"  # That is the list's own.
            return texts[:-1] if is_titled and member in (peers[0], peers[-1]) else texts

        if len({bisect_left(self._places, each.index) for each in peers}) < 2:
            return {}
        # With text at both ends, nothing says whether a row's text comes before or after it.
        ends = {"before": peers[0], "after": peers[-1]}
        sides = [side for side, member in ends.items() if run(member, side)] or list(ends)
        context = {}
        for side in sides:
            others = [run(each, side) for each in peers if run(each, side) != run(target, side)]
            whole = not _is_told_by_words(texts := run(target, side), others)
            context[side] = [_as_named(each, goal, whole) for each in texts]
        return {side: texts for side, texts in context.items() if texts}

    def _heading_in_goal(self, target: Item, goal: str) -> Item | None:
        """The nearest heading over a twin that the goal speaks of, as it does of a product."""
        seen: set[str] = set()
        for each in reversed(self._texts[: bisect_left(self._places, target.index)]):
            if each.role == "heading" and not any(tag <= each.tag for tag in seen):
                seen.add(each.tag)
                if _is_in_goal(each, goal) and not each.holds(target):
                    return each
        return None

    def _is_under(self, member: Item, heading: Mapping[str, str]) -> bool:
        """Whether the nearest heading of a tag before a twin has the text given for that tag."""
        earlier = reversed(self._texts[: bisect_left(self._places, member.index)])
        found = next((e for e in earlier if e.role == "heading" and e.tag in heading), None)
        return found is not None and _is_same_title(_form(found), heading[found.tag])

    def _column_of(self, member: Item) -> str:
        """The header of the column that a twin is in, or an empty text."""
        cell = next((each for each in member.lineage() if each.role in _CELLS), None)
        table = next((each for each in member.lineage() if each.role in _TABLES), None)
        if cell is None or table is None or cell.parent is None:
            return ""
        inside = self._items[table.index : table.end]
        header = next((each.parent for each in inside if each.role == "columnheader"), None)
        row = self._items[cell.parent.index : cell.index]
        number = sum(each.parent is cell.parent for each in row)
        heads = (
            [e for e in self._items[header.index : header.end] if e.parent is header]
            if header
            else []
        )
        return " ".join(map(_form, self._inside(heads[number]))) if number < len(heads) else ""

    def _is_within(self, member: Item, scope: Scope) -> bool:
        if (container := self._container(member, scope)) is None:
            return False
        forms = self._forms_in(container)
        if not forms.issuperset(scope["texts"]) or not forms.isdisjoint(scope.get("without", ())):
            return False
        in_order = map(_form, self._inside(container)) if "order" in scope else iter(())
        if not all(text in in_order for text in scope.get("order", ())):
            return False
        # Counting levels can overshoot a row that has fewer, and reach the texts of its siblings.
        return set(self._inner_words(member, scope)) <= set(scope["texts"])

    def _inner_words(self, member: Item, scope: Scope) -> list[str]:
        """The texts that may name a row, in the levels below the one that a scope means."""
        inner = self._levels(member)[: scope.get("levels", 1)][-2:-1]
        return [_form(each) for part in inner for each in self._inside(part) if _may_name(each)]

    def _container(self, member: Item, scope: Scope) -> Item | None:
        """The row that a scope means for a twin."""
        if "role" in scope:
            return self._row_of(member)
        return next(reversed(self._levels(member)[: scope.get("levels", 1)]), None)

    def _row_of(self, member: Item) -> Item | None:
        """The nearest row, list item, article or dialog around a twin that has any text."""
        row = next((e for e in member.lineage() if e.role in _ROWS and self._size(e)), None)
        return row if row and (row.role in _DIALOGS or self._size(row) <= _LARGEST_ROW) else None

    def _levels(self, member: Item) -> list[Item]:
        """A twin's ancestors that each hold more text than the one below, as a wrapper does not."""
        levels, size = [], 0
        for part in member.lineage():
            if self._size(part) > size:
                levels.append(part)
                size = self._size(part)
        return levels

    def _is_card(self, part: Item, twins: int) -> bool:
        """Whether a part of the page is small, is not the page itself, and has this many twins."""
        if self._size(part) > _LARGEST_CARD or self._count(part) != twins:
            return False
        is_page = part.role == "RootWebArea" or part.tag in _PAGE_PARTS
        return not is_page and not any(e.tag == "h1" for e in self._items[part.index : part.end])

    def _beside(self, member: Item, side: str) -> Iterator[Item]:
        """Yield the texts on one side of a twin, the nearest first, up to the next twin's."""
        gaps, here = self._gaps, bisect_left(self._places, member.index)
        if side == "before":
            earlier = bisect_left(gaps, here)
            places = range(here - 1, (gaps[earlier - 1] if earlier else 0) - 1, -1)
        else:
            later = bisect_right(gaps, here)
            places = range(here, gaps[later] if later < len(gaps) else len(self._texts))
        return (self._texts[place] for place in places)

    def _inside(self, part: Item) -> list[Item]:
        start, end = (bisect_left(self._places, edge) for edge in (part.index, part.end))
        return self._texts[start:end]

    def _size(self, part: Item) -> int:
        return bisect_left(self._places, part.end) - bisect_left(self._places, part.index)

    def _count(self, part: Item) -> int:
        places = self._member_places
        return bisect_left(places, part.end) - bisect_left(places, part.index)

    def _forms_in(self, part: Item) -> set[str]:
        if part not in self._forms:
            texts = self._inside(part)
            self._forms[part] = {*map(_text_of, texts), *map(_form, texts)}
        return self._forms[part]


def frame_of(item: Item) -> list[str]:
    """The names of the frames around an item, outermost first. A nameless one gives its path."""
    names = []
    for inner in item.lineage():
        if inner.role == "RootWebArea" and inner.line and (frame := inner.parent):
            path = urlsplit(str(inner.line.properties.get("url", ""))).path
            names.append(frame.name or volatile.masked_address(path))
    return names[::-1]


def _naming(
    texts: Sequence[Item], others: Sequence[Sequence[Item]], goal: str, most: int
) -> list[str]:
    """The texts by which a row is known among `others`, as a fingerprint holds them."""
    whole = not _is_told_by_words(texts, others)
    words = [each for each in texts if _has_words(each)][:most]
    if not whole and _is_in_goal(next(filter(_is_naming, texts)), goal):
        # The goal says which row it means, so the rest of the row may change.
        words = [each for each in words if _stems(_form(each)) <= _stems(goal)]
    values = [e for e in texts if _goal_speaks_of(e, goal) or (whole and _may_name(e))][:most]
    return [_as_named(each, goal, whole) for each in (*words, *values)]


def _is_told_by_words(texts: Sequence[Item], others: Sequence[Sequence[Item]]) -> bool:
    """Whether a row has words that no other has, as most of the rows do, and no key before them."""
    if texts and _KEY.fullmatch(_form(texts[0])):
        return False
    if not others:  # "Visit on 3 May" could be one of many visits, and 1001 one of many orders.
        is_numbered = any(_ORDER_NUMBER.fullmatch(_text_of(each)) for each in texts)
        words = (each for each in texts if _is_naming(each))
        return not is_numbered and any(not volatile.kinds_in(_text_of(each)) for each in words)
    rows = [{_form(each) for each in row if _is_naming(each)} for row in (texts, *others)]
    counts = Counter(form for row in rows for form in row)
    told = [any(counts[form] == 1 for form in row) for row in rows]
    return told[0] and 2 * sum(told) > len(told)


def _as_named(item: Item, goal: str, whole: bool) -> str:
    """An item's text with placeholders for what may change, unless that is needed `whole`."""
    text = _text_of(item)
    is_needed = whole and _may_name(item) and bool(volatile.kinds_in(text) - {"age"})
    return text if is_needed or _goal_speaks_of(item, goal) else _form(item)


def _is_in_goal(item: Item, goal: str) -> bool:
    """Whether a text can name a row, and the goal has each of its words."""
    return _is_naming(item) and _stems(_form(item)) <= _stems(goal)


def _is_title(item: Item) -> bool:
    """Whether a text could be the title of a card, as a count or a sentence could not."""
    return _may_name(item) and not _NO_TITLE.search(item.name) and not _BADGE.fullmatch(item.name)


def _goal_speaks_of(item: Item, goal: str) -> bool:
    """Whether the goal has a date, time or number that an item's text may be the answer to."""
    if kinds := volatile.kinds_in(text := _text_of(item)):
        return not kinds.isdisjoint(volatile.kinds_in(goal))
    return not set(_NUMBER.findall(goal)).isdisjoint(_NUMBER.findall(text))


def _lacking(forms: set[str], texts: Sequence[Item]) -> str:
    """The first of some texts that is not among `forms`, with placeholders if that will do."""
    each_way = (pick(text) for pick in (_form, _text_of) for text in texts)
    return next((form for form in each_way if form not in forms), "")


def _begins(texts: Iterable[Item], wanted: Sequence[str]) -> bool:
    found = list(islice(texts, len(wanted)))
    pairs = zip(found, wanted, strict=False)
    return len(found) == len(wanted) and all(w in (_text_of(t), _form(t)) for t, w in pairs)


def _text_of(item: Item) -> str:
    """What an item says of its row: its name or, for a field, its value. A button says nothing."""
    if item.line is None or item.role == CUT or item.parent is None:
        return ""
    return without_ports((item.line.value or "") if item.role in _CONTROLS else item.name)


def _form(item: Item) -> str:
    """An item's text with placeholders for what may change while its row stays the same."""
    name = item.stable_name
    return volatile.without_prices(_text_of(item) if name is None else without_ports(name))


def _stems(text: str) -> set[str]:
    """The beginnings of a text's words, by which "Shipping" is found in "Ship it"."""
    return {word[:4] for word in _WORD.findall(volatile.without_placeholders(text).casefold())}


def _is_same_title(today: str, recorded: str) -> bool:
    """Whether a heading is the recorded one, perhaps with a remark after a dash or a bracket."""
    return bool(re.fullmatch(rf"{re.escape(recorded)}(?: ?[^\w\s].*)?", today))


def _words_of(item: Item) -> set[str]:
    return set(_WORD.findall(volatile.without_placeholders(_form(item)).casefold()))


def _may_name(item: Item) -> bool:
    """Whether a text is the site's own, and more than a price, an age or a volatile element."""
    if item.role in _CONTROLS or any(each.role in ("alert", "status") for each in item.lineage()):
        return False
    return bool(_words_of(item)) or any(
        kind in _form(item) for kind in ("<date>", "<time>", "<token>")
    )


def _has_words(item: Item) -> bool:
    return _may_name(item) and any(map(_LETTER.search, _words_of(item)))


def _is_naming(item: Item) -> bool:
    """Whether a text has words, and is no badge or command that any row could have."""
    return _has_words(item) and not _BADGE.fullmatch(item.name)
