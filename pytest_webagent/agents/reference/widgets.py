"""Sliders, calendars, suggestion lists and editors."""

import re

from pytest_webagent.agents.reference.colours import nearest
from pytest_webagent.agents.reference.moves import (
    Family,
    Steps,
    centre,
    click,
    fill,
    press,
    repeat,
    submit,
)
from pytest_webagent.agents.reference.reading import book_best_flight
from pytest_webagent.agents.reference.view import TEXT, View, box, first, numbers, read
from pytest_webagent.core.action import Action
from pytest_webagent.core.colours import rgb_of
from pytest_webagent.core.observation import Element

solves = Family()
_MONTHS = (
    "JanFebMarAprMayJunJulAugSepOctNovDec"  # Not the calendar module's, which follow the locale.
)


@solves("use-slider", "use-slider-2", "form-sequence")
def sliders(view: View) -> Steps:
    handles = [node for node in view.clickable() if "color" in node.properties]
    for handle, shown, wanted in zip(handles, view.all(TEXT), numbers(view.goal), strict=False):
        gap = wanted - int(shown.name)
        yield [Action("focus", handle.id), *repeat("ArrowUp" if gap > 0 else "ArrowDown", abs(gap))]
    if view.all("checkbox"):
        yield click(view.nth("checkbox"))
    yield submit(view)


@solves("use-spinner")
def spinner(view: View) -> Steps:
    (wanted,), (up, down) = numbers(view.goal), view.all("image")
    yield [*[click(up if wanted > 0 else down)] * abs(wanted), submit(view)]


@solves("use-colorwheel", "use-colorwheel-2")
def colour_field(view: View) -> Steps:
    code = bytes(rgb_of(*view.asks(r"(\S+) with the"))).hex()
    yield [fill(view.one("textbox"), code), submit(view)]


@solves("use-autocomplete", "use-autocomplete-nodelay")
def complete(view: View) -> Steps:
    start, end = (*view.quoted, "")[:2]
    yield _type(view.one("textbox"), start)
    fitting = view.matching(f"^(?={re.escape(start)}).*{re.escape(end)}$")
    yield [click(first((n for n in fitting if n.role != "textbox"), "suggestion")), submit(view)]


def _type(field: Element, text: str) -> Action:
    return Action("fill", field.id, text, enable_autocomplete_menu=True)


@solves("choose-date", "choose-date-easy", "choose-date-medium", "choose-date-nodelay")
def choose_date(view: View) -> Steps:
    yield from _pick_date(view, view.one("textbox"))
    yield submit(view)


def _pick_date(view: View, field: Element) -> Steps:
    month, day, year = map(int, view.asks(r"(\d+)/(\d+)/(\d+)"))
    yield click(field)
    title = first(view.matching(r"^[A-Z][a-z]+\s\d{4}$"), "calendar").name
    shown_month, shown_year = read(r"(\w{3})\w*\s(\d+)", title)
    gap = 12 * (year - int(shown_year)) + month - 1 - _MONTHS.index(shown_month) // 3
    for _ in range(abs(gap)):
        yield press(view, "Next" if gap > 0 else "Prev")
    yield click(view.one("link", str(day)))


@solves("book-flight", "book-flight-nodelay")
def book_flight(view: View) -> Steps:
    *airports, date = view.all("textbox")
    for field, place in zip(airports, view.asks("from: (.*) to: (.*) on "), strict=True):
        text = f"({place})" if place.isupper() else place
        yield _type(field, text)
        yield click(first(view.matching(re.escape(text)), f"suggestion for {place}"))
    yield from _pick_date(view, date)
    yield press(view, "Search")
    yield book_best_flight(view)


@solves("daily-calendar")
def add_event(view: View) -> Steps:
    amount, unit, start, end = view.asks(r"a ([\d.]+) (min|hour).*between (\w+) and (\w+)")
    length = round(float(amount) / (30 if unit == "min" else 0.5))
    top, bottom = (box(view.one(TEXT, hour.lower())).y for hour in (start, end))
    events = [box(node) for node in view.all() if node.drawn and node.name]
    slots = [slot for slot in view.clickable("") if top < centre(slot)[1] < bottom]
    free = [not any(e.y < centre(slot)[1] < e.bottom for e in events) for slot in slots]
    gaps = (i for i in range(len(slots)) if free[i : i + length] == [True] * length)
    index = first(gaps, "free time")
    yield Action("drag_and_drop", slots[index].id, slots[index + length - 1].id)
    yield [fill(view.one("textbox"), view.quoted[0]), press(view, "Create")]


@solves("text-editor")
def style_text(view: View) -> Steps:
    word, kind, style = view.asks(r"(?:the text (\S+)|everything) the (style|color) (\w+)")
    editor = view.one("textbox")
    yield Action("press", editor.id, "ControlOrMeta+a")
    if word:
        offset = f" {editor.value} ".index(f" {word} ")
        yield [
            *repeat("ArrowLeft", 1),
            *repeat("ArrowRight", offset),
            Action("keyboard_press", "Shift" + "+ArrowRight" * len(word)),
        ]
    if kind == "color":
        yield click(first(view.matching("picker"), "colour picker"))
        yield click(nearest(style, view.clickable()))
    else:
        yield click(first(view.matching(style[:4], "button"), f"button for {style}"))
    yield press(view, "Submit")
