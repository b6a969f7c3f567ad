"""Compare the colours that the tree gives with those that a goal names."""

import math
from collections.abc import Iterable

from pytest_webagent.core.colours import rgb_of
from pytest_webagent.core.observation import Element


def has_colour(element: Element, colour: str) -> bool:
    """Some colours have two names, such as aqua and cyan."""
    return "color" in element.properties and rgb_of(element.properties["color"]) == rgb_of(colour)


def nearest(colour: str, elements: Iterable[Element]) -> Element:
    coloured = (element for element in elements if "color" in element.properties)
    return min(coloured, key=lambda e: math.dist(rgb_of(e.properties["color"]), rgb_of(colour)))
