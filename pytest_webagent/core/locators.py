"""A Playwright locator as data, so that one that was tried on a page can be written as code."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

_BY_TEXT = ("label", "placeholder", "text", "alt_text", "title")


class Part(TypedDict):
    """One link in a locator's chain. It looks inside what the link before it found."""

    by: str
    """`role`, `label`, `placeholder`, `text`, `alt_text`, `title`, `test_id` or `css`."""
    value: str
    name: NotRequired[str]
    """The accessible name that goes with a role."""
    having: NotRequired[str]
    """The whole text of an element inside, which tells this row or card from the others."""
    nth: NotRequired[list[int]]
    """The element's index and the number of matches, where only position tells them apart."""
    frame: NotRequired[bool]
    """Whether this is an iframe, in whose document the chain goes on."""


def matches(page: Any, scope: Any, part: Part) -> Any:
    """Return the locator of all that a part matches inside `scope`. Every text must match whole."""
    by, value = part["by"], part["value"]
    if by == "role":
        named = {"name": part["name"], "exact": True} if "name" in part else {}
        found = scope.get_by_role(value, **named)
    elif by in _BY_TEXT:
        found = getattr(scope, f"get_by_{by}")(value, exact=True)
    else:
        found = {"test_id": scope.get_by_test_id, "css": scope.locator}[by](value)
    if "having" in part:
        found = found.filter(has=page.get_by_text(part["having"], exact=True))
    return found


def narrowed(found: Any, part: Part) -> Any:
    """Return the one of a part's matches that it means, or that element's document."""
    found = found.nth(part["nth"][0]) if "nth" in part else found
    return found.content_frame if part.get("frame") else found


def locator_of(page: Any, parts: Sequence[Part]) -> Any:
    """Return the locator that a chain of parts stands for on a page."""
    scope = page
    for part in parts:
        scope = narrowed(matches(page, scope, part), part)
    return scope
