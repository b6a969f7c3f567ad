"""What the reference agent's solutions are built from: queries on the page, and common actions."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from PIL.ImageColor import getrgb

from pytest_webagent.core.actions import Action
from pytest_webagent.core.observation import Box, Element, Observation

TEXT = "StaticText"
_T = TypeVar("_T")


class UnexpectedPage(Exception):
    """The page does not show what a scripted solution expects."""


def first(found: Iterable[_T], wanted: str) -> _T:
    """Return the first item found, or raise UnexpectedPage naming what was wanted."""
    for item in found:
        return item
    raise UnexpectedPage(f"found no {wanted}")


def box(element: Element) -> Box:
    if element.box is None:
        raise UnexpectedPage(f"{element} has no place on the page")
    return element.box


def read(pattern: str, text: str) -> tuple[str, ...]:
    """Return the groups of a pattern's first match in a text, or raise UnexpectedPage."""
    if found := re.search(pattern, text):
        return found.groups("")
    raise UnexpectedPage(f"cannot read {text!r}")


def numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"-?\d+", text)]


def ordinals(text: str) -> list[int]:
    """Return the ordinals in a text as indices: '1st' and '3rd' give 0 and 2."""
    return [int(number) - 1 for number in re.findall(r"\b(\d+)(?:st|nd|rd|th)\b", text)]


class View:
    """The goal and latest observation, as a scripted solution queries them.

    The agent puts in each new observation, so after a `yield` the view shows that step's result.
    """

    def __init__(self, observation: Observation) -> None:
        self.observation = observation
        self.goal = observation.goal
        self.wants_pixels = False

    @property
    def nodes(self) -> tuple[Element, ...]:
        return self.observation.nodes

    @property
    def quoted(self) -> list[str]:
        """The phrases that the goal has in quotation marks."""
        return re.findall(r'"([^"]*)"', self.goal)

    def asks(self, pattern: str) -> tuple[str, ...]:
        """Return the groups of a pattern's first match in the goal."""
        return read(pattern, self.goal)

    def all(self, roles: str = "", name: str | None = None) -> list[Element]:
        """Return the nodes with any of these roles, and with this name if one is given."""
        return [
            node
            for node in self.nodes[1:]
            if (not roles or node.role in roles.split()) and name in (None, node.name)
        ]

    def one(self, roles: str = "", name: str | None = None) -> Element:
        return first(self.all(roles, name), f"{roles or 'element'} {name or ''}".strip())

    def clickable(self, name: str | None = None) -> list[Element]:
        return [node for node in self.all(name=name) if node.clickable]

    def matching(self, pattern: str, roles: str = "") -> list[Element]:
        return [node for node in self.all(roles) if re.search(pattern, node.name)]

    def nth(self, roles: str) -> Element:
        """Return the element that the goal calls 1st, 2nd and so on, or else the first."""
        return self.all(roles)[(ordinals(self.goal) or [0])[0]]

    def after(self, element: Element) -> tuple[Element, ...]:
        """Return the nodes that follow an element in the tree."""
        index = first((i for i, node in enumerate(self.nodes) if node is element), str(element))
        return self.nodes[index + 1 :]

    def inside(self, element: Element) -> list[Element]:
        """Return an element's descendants."""
        rest = self.after(element)
        end = next((i for i, node in enumerate(rest) if node.depth <= element.depth), None)
        return list(rest[:end])

    def again(self, element: Element) -> Element:
        """Find an element of an earlier step in the latest observation."""
        return first((node for node in self.nodes if node.id == element.id), str(element))


Point = tuple[float, float]
Steps = Iterator[Action | Sequence[Action]]
"""The steps of a solution. Each item is one step's actions, and an empty item is skipped."""
Solution = Callable[[View], Steps]


def click(element: Element) -> Action:
    return Action("click", element.id)


def fill(element: Element, value: object) -> Action:
    return Action("fill", element.id, str(value))


def choose(element: Element, options: str | list[str]) -> Action:
    return Action("select_option", element.id, options)


def press(view: View, name: str) -> Action:
    """Return a click on the first clickable element with this name."""
    return click(first(view.clickable(name), f"{name!r} to click"))


def submit(view: View) -> Action:
    """Return a click on the page's last button, whatever its name."""
    return click(first(reversed(view.all("button")), "button"))


def answer(view: View, value: object) -> list[Action]:
    """Return the actions that fill the page's last field and submit it."""
    return [fill(first(reversed(view.all("textbox spinbutton")), "field"), value), submit(view)]


def hover(element: Element) -> Action:
    return Action("hover", element.id)


def repeat(key: str, times: int) -> list[Action]:
    """Return an action that presses a key this many times, or no action for zero."""
    return [Action("keyboard_press", "+".join([key] * times))] if times else []


def mouse(verb: str, *points: Point) -> Action:
    return Action(f"mouse_{verb}", *(round(number, 2) for point in points for number in point))


def drag(start: Point, end: Point) -> Action:
    return mouse("drag_and_drop", start, end)


def centre(element: Element) -> Point:
    return box(element).center


def wait(milliseconds: float) -> Action:
    return Action("noop", milliseconds)


def has_colour(element: Element, colour: str) -> bool:
    """Tell whether an element has a colour, comparing by value since aqua is also cyan."""
    return "color" in element.properties and getrgb(element.properties["color"]) == getrgb(colour)


def nearest(colour: str, elements: Iterable[Element]) -> Element:
    """Return the element whose colour is closest to the one named."""
    coloured = (element for element in elements if "color" in element.properties)
    return min(coloured, key=lambda e: math.dist(getrgb(e.properties["color"]), getrgb(colour)))
