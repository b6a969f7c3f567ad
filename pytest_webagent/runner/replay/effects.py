"""What a step did to the page, and whether the same step does it today.

An effect is plain data. `added` has the lines that appeared, each with how often the page then had
it, or else `removed` has those that went. `fields` has the new values and states of the fields
that stayed. `messages` are those that the step raised.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Self

from pytest_webagent.browser.observe.outline import VOLATILE, Item, Outline
from pytest_webagent.core.observation import GONE, WIDGET_ROLES
from pytest_webagent.core.text import literal, without_ports
from pytest_webagent.core.truncation import CUT, shorten
from pytest_webagent.runner.replay import volatile

Effect = dict[str, Any]
_STATES = ("checked", "selected", "expanded", "pressed", "disabled", "invalid", "sort")
_FIELDS = WIDGET_ROLES - {"link", "option"}
_ID = re.compile(r"(?i)(#|\b(?:order|ticket|invoice|booking|reference|id|no\.|number):? )\d+\b")
_MOST_LINES = 12
_LONGEST_LINE = 200


@dataclass(frozen=True)
class PageContent:
    """What a page says, whatever its order, layout and focus."""

    lines: Counter[str]
    fields: Counter[tuple[str, str]]
    """Each field with its value and state, which change even if the site does nothing."""
    messages: dict[str, bool]
    """Each text of an alert or a status, and whether it is an alert's."""
    passing: frozenset[str] = frozenset()
    """The messages that the page does not hold: those that have gone, and the browser's own."""

    def raised_since(self, before: Self) -> list[str]:
        """The messages that are new. One that had passed `before` has been raised again."""
        return [t for t in self.messages if t not in before.messages or t in before.passing]

    @classmethod
    def of(cls, outline: Outline, before: Self | None) -> Self:
        """The content of a page. Behind a JavaScript dialog it is still what it was `before`."""
        lines: Counter[str] = Counter()
        fields: Counter[tuple[str, str]] = Counter()
        messages: dict[str, bool] = {}
        passing: set[str] = set()
        region: Item | None = None
        for item in outline.items:
            if item.line is None or item.role == CUT or item.stable_name == VOLATILE:
                continue
            if item.role == "dialog" and item.node is None and "type" in item.line.properties:
                lines, fields = (before.lines, before.fields) if before else (lines, fields)
                old, passed = (before.messages, before.passing) if before else ({}, frozenset())
                standing = {text: urgent for text, urgent in old.items() if text not in passed}
                return cls(lines, fields, {**standing, _said(item): True})
            if not (region and region.holds(item)):
                region = item if item.role in ("alert", "status") else None
            if region is None:
                _note(item, lines, fields)
            elif item.name:
                messages[_said(item)] = region.role == "alert"
                if GONE in item.line.properties or "field" in item.line.properties:
                    passing.add(_said(item))
        return cls(lines, fields, messages, frozenset(passing))


class Difference(NamedTuple):
    """How today's effect differs from the recorded one."""

    text: str
    lost: bool = False
    """Whether the step did nothing at all, which no new recording could mend."""


def effect_between(before: PageContent, after: PageContent, typed: Collection[str]) -> Effect:
    """The effect of a step that began on one page and ended on another.

    `typed` has all that the agent has typed so far.
    """
    effect: Effect = {}
    old, new = before.lines, after.lines
    if old != new:
        kind, changed = ("added", new - old) if new - old else ("removed", old - new)
        telling = sorted(changed, key=lambda line: not any(_repeats(line, v) for v in typed))
        effect[kind] = {line: new[line] for line in telling[:_MOST_LINES]}
    old, new = _fields_of(before, after), _fields_of(after, before)
    if changed := new - old:
        effect["fields"] = {line: new[line] for line in islice(changed, _MOST_LINES)}
    # A status that has gone may have been caught by chance, so it counts only if nothing else does.
    is_all = before.lines == after.lines
    raised = after.raised_since(before)
    if raised := [t for t in raised if is_all or after.messages[t] or t not in after.passing]:
        effect["messages"] = raised
    return effect


def meanwhile(before: PageContent, after: PageContent, seconds: float) -> dict[str, Any]:
    """The texts that `expired` and `appeared` in some seconds when nothing acted on the page."""
    old, new = (each.lines + Counter(each.messages.keys()) for each in (before, after))
    found: dict[str, Any] = {}
    if expired := list(islice(before.lines - after.lines, _MOST_LINES)):
        found["expired"] = expired
    known = set(map(volatile.without_numbers, old))  # A counter that ticks is nothing new.
    if appeared := [line for line in new if volatile.without_numbers(line) not in known]:
        found |= {"appeared": appeared[:3], "seconds": math.ceil(seconds)}
    return found


def has_all(content: PageContent, texts: Iterable[str]) -> bool:
    """Whether a page has some texts, with whatever numbers in them."""
    shown = set(map(volatile.without_numbers, [*content.lines, *content.messages]))
    return shown.issuperset(map(volatile.without_numbers, texts))


def difference(
    recorded: Effect,
    before: PageContent,
    after: PageContent,
    known: Collection[str],
    typed: Collection[str],
) -> Difference | None:
    """How today's step falls short of a recorded effect. `known` are the recording's messages."""
    raised = after.raised_since(before)
    expected = set(map(_gist, known))
    new = [text for text in raised if _gist(text) not in expected]
    # Plain text that goes by itself is a line of the page or a passing status, as time has it.
    shown = set(map(_gist, [*after.messages, *(after.lines - before.lines)]))
    missing = [text for text in recorded.get("messages", ()) if _gist(text) not in shown]
    if missing and new:
        return Difference(f"raised the message {_list(new)}, and not {_list(missing)}")
    if alerts := [text for text in new if after.messages[text]]:
        return Difference(f"raised the new alert {_list(alerts)}")
    for part, verb in (("added", "brought up"), ("removed", "removed"), ("fields", "left")):
        old, now = before.lines, after.lines + Counter(after.passing if part == "added" else ())
        if part == "fields":
            old, now = _fields_of(before, after), _fields_of(after, before)
        if unmet := _unmet(recorded.get(part, {}), old, now, gone=part == "removed"):
            lost = old == now and before.lines == after.lines
            what = "no longer changes the page" if lost else "changes the page in another way"
            return Difference(f"{what}. In the recording it {verb} {_list(unmet)}", lost)
    for value in typed:
        echoes = [line for line in recorded.get("added", ()) if _repeats(line, value)]
        today = [*(after.lines - before.lines), *(after.lines.keys() & echoes), *after.passing]
        if echoes and not any(_repeats(line, value) for line in today):
            return Difference(f"no longer shows {_list([value])}, as it did in {_list(echoes)}")
    if missing:
        lost = before.lines == after.lines and recorded.keys().isdisjoint(("added", "removed"))
        return Difference(f"no longer raises the message {_list(missing)}", lost)
    return None


def _repeats(line: str, value: str) -> bool:
    """Whether a line of a page shows a value that was entered."""
    return len(value) > 2 and value.casefold() in line.casefold()


def _gist(message: str) -> str:
    """A message without its volatile parts, and without an id such as an order's number."""
    return _ID.sub(r"\1#", volatile.masked(message))


def _fields_of(content: PageContent, other: PageContent) -> Counter[str]:
    """The values and states of those fields of a page that the other page has too."""
    shared = {field for field, _ in other.fields}
    return Counter({f"{f}: {state}": n for (f, state), n in content.fields.items() if f in shared})


def _unmet(
    wanted: dict[str, int], old: Counter[str], now: Counter[str], *, gone: bool
) -> list[str]:
    """The recorded lines that did not come or go today, unless most of them did.

    A line may have other numbers, and more words at its end.
    """
    changed = {volatile.without_numbers(line) for line in (old - now if gone else now - old)}
    unmet = [
        line
        for line, count in wanted.items()
        # A field that already holds the value, or a row that is not there, needs no change.
        if not (now[line] <= count if gone else now[line] >= count)
        and not any(f"{each} ".startswith(f"{volatile.without_numbers(line)} ") for each in changed)
    ]
    return unmet if 2 * len(unmet) >= len(wanted) else []


def _note(item: Item, lines: Counter[str], fields: Counter[tuple[str, str]]) -> None:
    """Count what one item adds to a page's content."""
    assert item.line is not None
    line, text = item.line, _said(item)
    if item.role == "RootWebArea":
        lines[volatile.masked_address(str(line.properties.get("url", "")))] += 1
    states = [f"{name}={line.properties[name]}" for name in _STATES if name in line.properties]
    if line.value is not None or states or item.role in _FIELDS:
        value = [literal(shorten(without_ports(line.value), _LONGEST_LINE))] if line.value else []
        fields[f"{item.role} {literal(text)}", ", ".join([*value, *states]) or "empty"] += 1
    if text or item.role in WIDGET_ROLES:
        lines[text or item.role] += 1


def _said(item: Item) -> str:
    """An item's text without what changes from one second to the next. A date is still in it."""
    name = item.name if item.stable_name is None else item.stable_name
    return shorten(volatile.masked(without_ports(name), {"date"}), _LONGEST_LINE)


def _list(texts: Iterable[str]) -> str:
    return ", ".join(literal(shorten(text, 80)) for text in islice(texts, 3))
