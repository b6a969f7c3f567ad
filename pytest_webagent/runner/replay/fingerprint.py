"""Describe an element so that it can be found on a changed page, and never taken for another.

A fingerprint is plain data, as a cassette holds it. Elements that share a role, name and frame are
twins. Each further field narrows the twins down, and is there only if it applies:

- `within`: the texts that the element's row, card or dialog has, and `without`, those it has not.
- `before` and `after`: the texts beside it, on a page whose rows have no element of their own.
- `attributes`: stable attributes that no other element had.
- `among`: how many twins were left, with the `section` or `position` that tells it from them.
- `state`: whether it was checked, selected, expanded or pressed, and its active option.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, takewhile
from typing import Any
from urllib.parse import urlsplit

from pytest_webagent.browser.observe.outline import Item, Outline
from pytest_webagent.core.observation import WIDGET_ROLES
from pytest_webagent.core.text import literal, without_ports
from pytest_webagent.core.truncation import CUT, shorten
from pytest_webagent.runner.replay import volatile

Fingerprint = dict[str, Any]
Scope = dict[str, Any]

PAGE = "page"
"""The role in the fingerprint of an action that hit no element."""
_CONTROLS = WIDGET_ROLES - {"link", "treeitem"}
_DIALOGS = ("dialog", "alertdialog")
_ROWS = frozenset({"row", "listitem", "article", "treeitem", *_DIALOGS})
_PAGE_PARTS = frozenset({"html", "body", "main", "nav", "header", "footer"})
_STATES = ("checked", "selected", "expanded", "pressed")
_ATTRIBUTES = ("id", "name", "value", "data-testid", "data-action", "formaction", "onclick", "href")
_GENERATED = re.compile(r"\d|^[_:«]|:r\w*:")
_LETTER, _WORD, _NUMBER = (
    re.compile(r"[^\W\d_]"),
    re.compile(r"\w+"),
    re.compile(r"\d+(?:[.,]\d+)*"),
)
_LONGEST_ATTRIBUTE = 100
_LARGEST_ROW, _LARGEST_CARD = 40, 20
"""The most texts that a row and a card have. Anything larger is a part of the page's layout."""
_MOST_TEXTS, _FEW_TEXTS = 10, 3


class NotFound(Exception):
    """No element fits a fingerprint, or several do. `nearest` are those most like it."""

    def __init__(self, why: str, nearest: Sequence[Item] = ()) -> None:
        super().__init__(why)
        self.nearest = nearest


def fingerprint_of(
    target: Item, outline: Outline, goal: str = "", *, keys: bool = False
) -> Fingerprint:
    """The fingerprint of an element. With `keys`, the action presses keys in it."""
    if target.parent is None and target.role == "RootWebArea":
        return {"role": PAGE, "name": ""}
    mark: Fingerprint = {"role": target.role, "name": target.name}
    if frame := _frame_of(target):
        mark["frame"] = frame
    twins = _Twins(outline, mark)
    mark |= twins.context_of(target, goal)
    holders = _holders(outline)
    if own := {k: v for k, v in _attributes_of(target).items() if holders[k, v] == [target]}:
        mark["attributes"] = own
    if len(equals := twins.fitting(mark)) > 1:
        mark["among"] = len(equals)
        sections = [twins.section_of(each, equals) for each in equals]
        if sections.count(section := sections[equals.index(target)]) == 1 and section:
            mark["section"] = section
        else:
            mark["position"] = equals.index(target)
    if state := _state_of(target, outline, keys):
        mark["state"] = state
    return mark


def find(mark: Fingerprint, outline: Outline, *, keys: bool = False) -> Item:
    """The one element that fits a fingerprint. Raises NotFound, and never guesses."""
    if mark["role"] == PAGE:
        return outline.items[0]
    twins = _Twins(outline, mark)
    found, holders, told = twins.fitting(mark), _holders(outline), False
    for attribute in mark.get("attributes", {}).items():
        # An attribute that has gone says nothing. One that another element has now says a lot.
        if holders[attribute]:
            found, told = [each for each in found if each in holders[attribute]], True
    if found and "among" in mark and not told:
        if len(found) != mark["among"]:
            count = f"it was one of {mark['among']} equal elements, and there are {len(found)} now"
            raise NotFound(count, found)
        if "section" in mark:
            found = [each for each in found if twins.section_of(each, found) == mark["section"]]
        else:
            found = [found[mark["position"]]]
    if not found:
        raise NotFound("no element fits", _most_alike(mark, outline, twins))
    if len(found) > 1:
        raise NotFound(f"{len(found)} elements fit", found)
    if _state_of(found[0], outline, keys) != mark.get("state", {}):
        raise NotFound("its state is not the recorded one", found)
    return found[0]


def described(mark: Fingerprint) -> str:
    """A fingerprint in one line, for an error."""
    texts = [text for scope in mark.get("within", ()) for text in scope["texts"]]
    texts += [*mark.get("before", ()), *mark.get("after", ())]
    words = f"{mark['role']} {literal(shorten(mark['name'], 80))}"
    if texts:
        words += f" beside {', '.join(literal(shorten(text, 60)) for text in texts[:4])}"
    if "frame" in mark:
        words += f" in the frame {literal(mark['frame'][-1])}"
    details = {**mark.get("attributes", {}), **mark.get("state", {})}
    return words + "".join(f", {name}={literal(value)}" for name, value in details.items())


class _Twins:
    """The elements of a page that share a role, name and frame, and the texts around them."""

    def __init__(self, outline: Outline, mark: Fingerprint) -> None:
        self._outline, name = outline, without_ports(mark["name"])
        alike = [
            e for e in outline.items if e.role == mark["role"] and without_ports(e.name) == name
        ]
        self.members = [each for each in alike if _frame_of(each) == mark.get("frame", [])]
        # An element's own words are in its name. Those of a nameless one tell it from others.
        own = {index for each in alike if name for index in range(each.index, each.end)}
        self._texts = [e for e in outline.items if _text_of(e) and e.index not in own]
        self._places = [each.index for each in self._texts]
        self._member_places = [each.index for each in self.members]
        self._forms: dict[Item, set[str]] = {}

    def fitting(self, mark: Fingerprint) -> list[Item]:
        """The twins that have the texts of a fingerprint around them."""
        return [
            each
            for each in self.members
            if all(self._is_within(each, scope) for scope in mark.get("within", ()))
            and _begins(self._beside(each, "before"), mark.get("before", ()))
            and _begins(self._beside(each, "after"), mark.get("after", ()))
        ]

    def context_of(self, target: Item, goal: str) -> Fingerprint:
        """The texts that say which row an element is in, as fields of its fingerprint."""
        row, levels = self._row_of(target), self._levels(target)
        scopes: list[Scope] = []
        outer = [self._scope(target, {"role": row.role}, goal)] if row else []
        if len(self.members) == 1:
            scopes += [] if row else self._card_of_single(target, goal)
        elif levels:
            count, depth = self._count(levels[0]), 1
            while depth < len(levels) and self._is_card(levels[depth], count):
                depth += 1
            if row is None or self._count(row) > count:
                if count == len(self.members) and (beside := self._neighbours(target, goal, {})):
                    return beside | self._within(*outer)
                scopes.append(self._scope(target, {"levels": depth}, goal))
        context = self._within(*scopes, *outer)
        if len(self.fitting(context)) > 1:
            context |= self._neighbours(target, goal, context)
        return context

    def section_of(self, member: Item, equals: Sequence[Item]) -> str:
        """The first text of the largest part of the page that holds only one of equal elements."""
        alone = takewhile(lambda part: sum(map(part.holds, equals)) == 1, member.lineage())
        part = [member, *alone][-1]
        return next((_form(each) for each in self._inside(part) if _is_stable(each)), "")

    def around(self, member: Item) -> str:
        """The first texts of the smallest part of the page that holds an element and any text."""
        part = self._row_of(member) or next(iter(self._levels(member)), member)
        return ", ".join(map(_text_of, self._inside(part)[:_MOST_TEXTS]))

    @staticmethod
    def _within(*scopes: Scope) -> Fingerprint:
        kept = [scope for scope in scopes if scope["texts"] or "without" in scope]
        return {"within": kept} if kept else {}

    def _scope(self, target: Item, kind: Scope, goal: str) -> Scope:
        """What the target's row says, with as many of its dates and numbers as tell it apart."""
        container = self._container(target, kind)
        assert container is not None
        texts = self._inside(container)
        most = _FEW_TEXTS if container.role in _DIALOGS else _MOST_TEXTS
        scope = {**kind, "texts": _naming(texts, goal, most)}
        if kind.get("levels", 1) > 1:
            inner = self._inside(self._levels(target)[kind["levels"] - 2])
            scope["texts"] = list(dict.fromkeys([*scope["texts"], *_naming(inner, goal, 10**6)]))
        for rival in self.members:
            theirs = self._container(rival, kind)
            if theirs is None or theirs is container or not self._is_within(rival, scope):
                continue
            forms = [form for pick in (_form, _text_of) for form in map(pick, texts)]
            if text := next((each for each in forms if each not in self._forms_in(theirs)), ""):
                scope["texts"].append(text)
                continue
            forms = [form for pick in (_form, _text_of) for form in map(pick, self._inside(theirs))]
            if text := next((each for each in forms if each not in self._forms_in(container)), ""):
                scope.setdefault("without", []).append(text)
        return scope

    def _card_of_single(self, target: Item, goal: str) -> list[Scope]:
        """The texts that lead up to an element with no twin, if it is in something like a card."""
        levels = list(takewhile(lambda part: self._is_card(part, 1), self._levels(target)))
        stable = (n for n, part in enumerate(levels) if any(map(_is_stable, self._inside(part))))
        if not levels:
            return []
        card = levels[depth := next(stable, 0)]
        peers = [e for e in self._outline.items[card.index : card.end] if e.role == target.role]
        start = max((e.end for e in peers if e.end <= target.index), default=card.index)
        texts = [each for each in self._inside(card) if start <= each.index < target.end]
        if not any(map(_is_stable, texts)) and len(peers) == 1:
            texts = self._inside(card)
        said = set(_WORD.findall(target.name.casefold()))
        for each in filter(_is_stable, texts):  # "Add blue mug" needs no card to say what it adds.
            if set(_WORD.findall(volatile.without_placeholders(_form(each)).casefold())) <= said:
                return []
        return [{"levels": depth + 1, "texts": _naming(texts, goal, _FEW_TEXTS)}]

    def _neighbours(self, target: Item, goal: str, context: Fingerprint) -> Fingerprint:
        """The texts beside an element that is in no row of its own, if they tell it apart."""
        part = next(iter(self._levels(target)), target)
        peers = [each for each in self.members if part.holds(each)]
        if len(peers) < 2:
            return {}

        def run(member: Item, side: str) -> list[Item]:
            return list(islice(takewhile(part.holds, self._beside(member, side)), _FEW_TEXTS + 1))

        # With text at both ends, nothing says whether a row's text comes before or after it.
        ends = {"before": peers[0], "after": peers[-1]}
        runs = {side: run(target, side) for side, member in ends.items() if run(member, side)}
        for side in (side for side in runs if ends[side] is target):  # A heading is of no row.
            runs[side] = runs[side][: min(len(run(e, side)) for e in peers if e is not target)]
        for pick in (lambda text: _as_named(text, goal), _text_of):
            beside = {side: [*map(pick, texts)] for side, texts in runs.items() if texts}
            if self.fitting(context | beside) == [target]:
                return beside
        return {}

    def _is_within(self, member: Item, scope: Scope) -> bool:
        if (container := self._container(member, scope)) is None:
            return False
        forms = self._forms_in(container)
        if not forms.issuperset(scope["texts"]) or not forms.isdisjoint(scope.get("without", ())):
            return False
        # Counting levels can overshoot a row that has fewer, and reach the texts of its siblings.
        inner = self._levels(member)[: scope.get("levels", 1)][-2:-1]
        nearer = (each for part in inner for each in self._inside(part) if _is_stable(each))
        return all(
            _form(each) in scope["texts"] or _text_of(each) in scope["texts"] for each in nearer
        )

    def _container(self, member: Item, scope: Scope) -> Item | None:
        """The row that a scope means for an element: by its role, or by how far up it is."""
        if "role" in scope:
            return self._row_of(member)
        return next(reversed(self._levels(member)[: scope["levels"]]), None)

    def _row_of(self, member: Item) -> Item | None:
        """The nearest row, list item, article or dialog around an element that has any text."""
        row = next((e for e in member.lineage() if e.role in _ROWS and self._size(e)), None)
        return row if row and (row.role in _DIALOGS or self._size(row) <= _LARGEST_ROW) else None

    def _levels(self, member: Item) -> list[Item]:
        """An element's ancestors that each hold more text than the one below. Wrappers do not."""
        levels, size = [], 0
        for part in member.lineage():
            if self._size(part) > size:
                levels.append(part)
                size = self._size(part)
        return levels

    def _is_card(self, part: Item, twins: int) -> bool:
        """Whether a part of the page is small, is not its frame, and holds this many twins."""
        if self._size(part) > _LARGEST_CARD or self._count(part) != twins:
            return False
        inside = self._outline.items[part.index : part.end]
        is_page = part.role == "RootWebArea" or part.tag in _PAGE_PARTS
        return not is_page and not any(each.tag == "h1" for each in inside)

    def _beside(self, member: Item, side: str) -> Iterator[Item]:
        """Yield the texts on one side of an element, the nearest first, up to its next twin."""
        place = bisect_left(self._member_places, member.index)
        here = bisect_left(self._places, member.index)
        if side == "before":
            edge = self._member_places[place - 1] if place else -1
            return (
                self._texts[n] for n in range(here - 1, bisect_left(self._places, edge) - 1, -1)
            )
        edge = [*self._member_places[place + 1 : place + 2], len(self._outline.items)][0]
        return (self._texts[n] for n in range(here, bisect_left(self._places, edge)))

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


def _text_of(item: Item) -> str:
    """What an item says of its row: its name or, for a field, its value. A button says nothing."""
    if item.line is None or item.role == CUT or item.parent is None:
        return ""
    return without_ports((item.line.value or "") if item.role in _CONTROLS else item.name)


def _form(item: Item) -> str:
    """An item's text with placeholders for what may change while its row stays the same."""
    name = item.stable_name
    return volatile.without_prices(_text_of(item) if name is None else without_ports(name))


def _is_stable(item: Item) -> bool:
    """Whether an item's text can name a row: it has words, and is neither typed nor a message."""
    if item.role in _CONTROLS or any(each.role in ("alert", "status") for each in item.lineage()):
        return False
    return bool(_LETTER.search(volatile.without_placeholders(_form(item))))


def _as_named(item: Item, goal: str) -> str:
    """An item's text as a fingerprint holds it: whole, if the goal speaks of such a value."""
    return _text_of(item) if _goal_speaks_of(item, goal) else _form(item)


def _goal_speaks_of(item: Item, goal: str) -> bool:
    """Whether the goal has a date, time or number that an item's text may be the answer to."""
    text = _text_of(item)
    if volatile.kinds_in(text) & volatile.kinds_in(goal):
        return True
    return not set(_NUMBER.findall(goal)).isdisjoint(_NUMBER.findall(text)) and not (
        volatile.kinds_in(text)
    )


def _naming(texts: Sequence[Item], goal: str, most: int) -> list[str]:
    """The texts by which a row is known: its words or, if it has none, its dates and numbers."""
    stable = [each for each in texts if _is_stable(each)][:most]
    asked = [each for each in texts if _goal_speaks_of(each, goal)][:most]
    unmarked = [e for e in texts if e.stable_name is None and e.role not in _CONTROLS]
    named = [_as_named(each, goal) for each in (*stable, *asked)]
    return list(dict.fromkeys(named or map(_text_of, unmarked[:most])))


def _begins(texts: Iterator[Item], wanted: Sequence[str]) -> bool:
    found = list(islice(texts, len(wanted)))
    pairs = zip(found, wanted, strict=False)
    return len(found) == len(wanted) and all(w in (_text_of(t), _form(t)) for t, w in pairs)


def _frame_of(item: Item) -> list[str]:
    """The names of the frames around an item, outermost first. A nameless one gives its path."""
    names = []
    for inner in item.lineage():
        if inner.role == "RootWebArea" and inner.line and (frame := inner.parent):
            path = urlsplit(str(inner.line.properties.get("url", ""))).path
            names.append(frame.name or volatile.masked_address(path))
    return names[::-1]


def _attributes_of(item: Item) -> dict[str, str]:
    """An element's attributes that say what it is for, and that do not look generated."""
    given = {name: item.attributes.get(name, "") for name in _ATTRIBUTES}
    given["href"] = volatile.masked_address(given["href"])
    if item.line and item.line.value is not None:
        del given["value"]  # It is what the field holds.
    return {
        name: value
        for name, value in given.items()
        if value and len(value) <= _LONGEST_ATTRIBUTE and not _GENERATED.search(value)
    }


def _holders(outline: Outline) -> defaultdict[tuple[str, str], list[Item]]:
    """The elements that have each stable attribute, by its name and value."""
    holders = defaultdict(list)
    for item in outline.items:
        if not item.attributes.keys().isdisjoint(_ATTRIBUTES):
            for attribute in _attributes_of(item).items():
                holders[attribute].append(item)
    return holders


def _state_of(item: Item, outline: Outline, keys: bool) -> dict[str, Any]:
    """The state that decides what an action on an element does."""
    if item.line is None:
        return {}
    names = (*_STATES, "color", "corners") if item.line.drawn else _STATES
    state = {name: item.line.properties[name] for name in names if name in item.line.properties}
    if keys and (active := item.attributes.get("aria-activedescendant")):
        options = (each for each in outline.items if each.attributes.get("id") == active)
        state["active"] = next((each.name for each in options), "")
    elif keys and item.tag == "select":
        state["active"] = item.line.value or ""
    return state


def _most_alike(mark: Fingerprint, outline: Outline, twins: _Twins) -> list[Item]:
    """The elements that a person would look at first for a target that was not found."""
    if twins.members:
        wanted = ", ".join(text for scope in mark.get("within", ()) for text in scope["texts"])
        return sorted(twins.members, key=lambda e: -_likeness(wanted, twins.around(e)))[:_FEW_TEXTS]
    alike = [each for each in outline.items if each.role == mark["role"]]
    alike = alike or [each for each in outline.items if each.line and each.line.clickable]
    return sorted(alike, key=lambda each: -_likeness(mark["name"], each.name))[:1]


def _likeness(a: str, b: str) -> float:
    return SequenceMatcher(None, a[:200], b[:200]).ratio()
