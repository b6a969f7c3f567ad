"""Describe an element so that it can be found on a changed page, and never taken for another.

A fingerprint is plain data, as a cassette holds it. Elements that share a role, name and frame are
twins. Each further field narrows the twins down, and is there only if it applies:

- `within`: the texts that the element's row, card or dialog has, and `without`, those it has not.
- `before` and `after`: the texts beside it, on a page whose rows have no element of their own.
- `column` and `heading`: its column among twins in one row, and a heading that the goal names.
- `attributes`: stable attributes that no other element had.
- `among`: how many twins were left, with the `section` or `position` that tells it from them.
- `state`: whether it was checked, selected, expanded or pressed, and what keys would act on.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from pytest_webagent.browser.observe.outline import Item, Outline
from pytest_webagent.core.text import literal
from pytest_webagent.core.truncation import shorten
from pytest_webagent.runner.replay import volatile
from pytest_webagent.runner.replay.twins import Twins, frame_of

Fingerprint = dict[str, Any]

PAGE = "page"
"""The role in the fingerprint of an action that hit no element."""
_STATES = ("checked", "selected", "expanded", "pressed")
_ATTRIBUTES = ("id", "name", "value", "data-testid", "data-action", "formaction", "onclick", "href")
_GENERATED = re.compile(r"\d|[:«_]r_?[a-z]*[:»_]$")
_LONGEST_ATTRIBUTE = 100
_MOST_NEAREST = 3


class NotFound(Exception):
    """No element fits a fingerprint, or several do. `nearest` are those most like it."""

    def __init__(self, why: str, nearest: Sequence[Item] = ()) -> None:
        super().__init__(why)
        self.nearest = nearest


def fingerprint_of(
    target: Item, outline: Outline, goal: str = "", *, keys: str = ""
) -> Fingerprint:
    """The fingerprint of an element. `keys` are those that the action presses in it."""
    if target.parent is None and target.role == "RootWebArea":
        return {"role": PAGE, "name": ""}
    mark: Fingerprint = {"role": target.role, "name": target.name}
    if frame := frame_of(target):
        mark["frame"] = frame
    twins = Twins(outline, mark)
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


def find(mark: Fingerprint, outline: Outline, *, keys: str = "") -> Item:
    """The one element that fits a fingerprint. Raises NotFound, and never guesses."""
    if mark["role"] == PAGE:
        return outline.items[0]
    twins = Twins(outline, mark)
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
    if shown := [literal(shorten(text, 60)) for text in dict.fromkeys(texts)]:
        words += f" beside {', '.join(shown[:4])}"
    for heading in (*mark.get("heading", {}).values(), *filter(None, [mark.get("column")])):
        words += f" under {literal(shorten(heading, 60))}"
    if "frame" in mark:
        words += f" in the frame {literal(mark['frame'][-1])}"
    details = {**mark.get("attributes", {}), **mark.get("state", {})}
    return words + "".join(f", {name}={literal(value)}" for name, value in details.items())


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


def _state_of(item: Item, outline: Outline, keys: str) -> dict[str, Any]:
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
    if item.tag == "input" and ("Enter" in keys or "\n" in keys):
        form = next((each for each in item.lineage() if each.tag == "form"), item)
        inside = outline.items[form.index : form.end]
        state |= next(({"submits": each.name} for each in inside if _submits(each)), {})
    return state


def _submits(item: Item) -> bool:
    """Whether an element is a submit button. Enter in a field presses the first of its form."""
    kind = item.attributes.get("type", "submit" if item.tag == "button" else "").lower()
    return item.tag in ("button", "input") and kind == "submit"


def _most_alike(mark: Fingerprint, outline: Outline, twins: Twins) -> list[Item]:
    """The elements that a person would look at first for a target that was not found."""
    if twins.members:
        wanted = ", ".join(text for scope in mark.get("within", ()) for text in scope["texts"])
        return sorted(twins.members, key=lambda e: -_likeness(wanted, twins.around(e)))[
            :_MOST_NEAREST
        ]
    alike = [each for each in outline.items if each.role == mark["role"]]
    alike = alike or [each for each in outline.items if each.line and each.line.clickable]
    return sorted(alike, key=lambda each: -_likeness(mark["name"], each.name))[:1]


def _likeness(a: str, b: str) -> float:
    return SequenceMatcher(None, a[:200], b[:200]).ratio()
