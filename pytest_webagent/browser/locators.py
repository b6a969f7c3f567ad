"""Find a Playwright locator, such as a person would write, for an element of the live page.

Playwright works out roles and names by rules of its own. So each candidate is put to Playwright,
and counts only if it finds that very element and no other.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from functools import partial
from typing import cast

from playwright.async_api import Error, Page

from pytest_webagent.browser.pages.devtools import Address, Json, value_of
from pytest_webagent.browser.scripts import script
from pytest_webagent.core.locators import Part, locator_of
from pytest_webagent.redaction.mask import Mask

_ROLE_NAMES = {"image": "img"}
_PLAIN_ROLES = ("generic", "none", "presentation", "paragraph")
_ITEMS = ("row", "listitem", "article", "treeitem")
"""The roles that come in series. One that is alone today is still told by its text."""


async def describe(address: Address, **asked: object) -> Json:
    """Return what a locator could be made from, with Chromium's role and name.

    `asked` has the `action`, its `options`, and whether it aims `by_point`. The facts are those of
    the element that Playwright needs for that action, such as the button around an icon.
    """
    target, hit = address.frame.target, await address.resolve()
    source = f"function (name, asked) {{ return ({script('locators')})(name, this, asked) }}"
    ask_chromium = partial(target.send, "Accessibility.getPartialAXTree", fetchRelatives=False)
    reply, tree = await asyncio.gather(
        target.call(hit, source, "describe", asked), ask_chromium(objectId=hit)
    )
    if (facts := value_of(reply))["isOther"]:
        other = await target.call(hit, source, "actedOn", asked, by_value=False)
        value_of(other)  # It raises if the script did.
        tree = await ask_chromium(objectId=other["result"]["objectId"])
    node: Json = next(iter(tree["nodes"]), {})
    role, name = (node.get(key, {}).get("value", "") for key in ("role", "name"))
    is_aria = role.islower() and role not in _PLAIN_ROLES
    role = _ROLE_NAMES.get(role, role) if is_aria else None
    return {**facts, "role": role, "name": " ".join(name.split())}


async def find_locator(page: Page, address: Address, facts: Json, mask: Mask) -> list[Part] | None:
    """Return a locator for the element that `facts` describe, in the frame of `address`.

    It holds no secret. There is none for an element in a closed shadow root.
    """
    frames: list[Part] = []
    if owner := address.frame.owner:
        if not (outer := await find_locator(page, owner, await describe(owner), mask)):
            return None
        frames = [*outer[:-1], {**outer[-1], "frame": True}]

    async def place_in(parts: list[Part]) -> list[int] | None:
        """The element's index among the locator's matches and their number, if it is one."""
        texts = (text for part in parts for text in part.values() if isinstance(text, str))
        if not any(map(mask.shows_secret, texts)):
            source = f"(found) => ({script('locators')})('paths', found)"
            with contextlib.suppress(Error, ValueError):
                paths = await locator_of(page, [*frames, *parts]).evaluate_all(source)
                return [paths.index(facts["path"]), len(paths)]
        return None

    for own in _names(facts):
        if place := await place_in([own]):
            break
    else:
        return None
    if place[1] == 1:
        return [*frames, own]
    scoped = ([*scope, own] for scope in _scopes(facts["scopes"]))
    for parts in (*scoped, *([each] for each in _attributes(facts))):
        if await place_in(parts) == [0, 1]:
            return [*frames, *parts]
    return [*frames, {**own, "nth": place}]


def _names(facts: Json) -> Iterator[Part]:
    """Yield the ways to name an element by itself, those that a user of the page sees first."""
    role, name = facts["role"], facts["name"]
    if name and facts["isField"]:
        yield {"by": "label", "value": name}
    if name and role:
        yield {"by": "role", "value": role, "name": name}
    for by in ("placeholder", "alt_text", "title", "text"):
        if facts[by]:
            yield {"by": by, "value": facts[by]}
    if role and facts["text"]:  # An icon font's glyph can make Playwright's name another.
        yield {"by": "role", "value": role, "having": facts["text"]}
    yield from _attributes(facts)
    if role:
        yield {"by": "role", "value": role}
    yield {"by": "css", "value": facts["kind"]}


def _attributes(facts: Json) -> Iterator[Part]:
    """Yield the ways to name an element by its test id, its id or another attribute."""
    if facts["test_id"]:
        yield {"by": "test_id", "value": facts["test_id"]}
    for selector in facts["selectors"]:
        yield {"by": "css", "value": selector}


def _scopes(ancestors: list[Json]) -> Iterator[list[Part]]:
    """Yield the ways to name what an element is in: by role, then by attribute, then by a text."""
    for each in ancestors:
        if role := each.get("role"):
            part: Part = {"by": "role", "value": role}
            if each["name"]:
                yield [{**part, "name": each["name"]}]
            if role not in _ITEMS:
                yield [part]
            yield from _told_by_text(part, each)
    for each in ancestors:
        if each["test_id"]:
            yield from _told_by_text({"by": "test_id", "value": each["test_id"]}, each)
        if "." in each["kind"]:
            yield from _told_by_text({"by": "css", "value": each["kind"]}, each)
        yield from ([part] for part in _attributes(each))
    for text in (text for each in ancestors for text in each["texts"]):
        upwards = "/".join([".."] * text["depth"])
        yield [{"by": "text", "value": text["text"]}, {"by": "css", "value": upwards}]


def _told_by_text(part: Part, ancestor: Json) -> Iterator[list[Part]]:
    return ([cast(Part, {**part, "having": text["text"]})] for text in ancestor["texts"])
