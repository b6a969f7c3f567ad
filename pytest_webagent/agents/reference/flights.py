"""Scripted solutions for FlightWoB, which fill each airline's form from the goal alone."""

import json

from pytest_webagent.agents.reference.view import Solution, Steps, View, click, fill, first, press
from pytest_webagent.core.actions import Action
from pytest_webagent.core.observation import Element

_CITIES = {"From": "Departure City", "To": "Destination City"}
_DAYS = {"Depart": "Departure Day", "Return": "Returning Day"}
_CODES = {
    "Austin": "AUS", "Boston": "BOS", "Dallas": "DFW", "Denver": "DEN", "Las Vegas": "LAS",
    "Los Angeles": "LAX", "New York": "NYC", "Portland": "PDX", "San Diego": "SAN",
    "San Francisco": "SFO", "Washington DC": "WAS",
}  # fmt: skip
_WITH_STATE = {"Portland": "Portland, OR", "Washington DC": "Washington, DC"}


def _american(view: View) -> Steps:
    goal = json.loads(view.goal)
    for label, key in _CITIES.items():
        yield fill(_field(view, label), code := _CODES[goal[key]])
        yield click(_suggestion(view, f"{code} - "))
    for label, key in _DAYS.items():
        yield click(_field(view, label))
        yield click(view.one("link", str(goal[key])))  # March comes first.
    yield press(view, "Search")


def _alaska(view: View) -> Steps:
    goal = json.loads(view.goal)
    if goal.get("Ticket Type") == "One-way":
        yield press(view, "One-way")
    for label, key in _CITIES.items():
        city = _WITH_STATE.get(goal[key], f"{goal[key]},")
        # The suggestions need a key press, which the last argument asks for.
        yield Action("fill", _field(view, label).id, city.partition(",")[0], True)
        yield click(_suggestion(view, city))
    for label, key in _DAYS.items():
        if key in goal:
            yield click(_field(view, label))
            yield [click(view.one("link", str(goal[key]))), press(view, "DONE")]
    yield [press(view, "+")] * (goal.get("Passengers", 1) - 1)
    if goal.get("Seat type") == "First":
        yield press(view, "More search options")
        yield press(view, "First")
    yield click(view.one("button"))


def _field(view: View, label: str) -> Element:
    return first(view.matching(rf"^{label}\b", "textbox combobox"), f"field {label}")


def _suggestion(view: View, start: str) -> Element:
    found = (node for node in view.clickable() if node.name.startswith(start))
    return first(found, f"suggestion {start!r}")


SOLUTIONS: dict[str, Solution] = {
    "AA": _american,
    **dict.fromkeys(("Alaska", "Alaska-auto", "Alaska-auto-medium"), _alaska),
}
