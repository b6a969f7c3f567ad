"""Follow an episode, and note what its key nodes ask about."""

import contextlib
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, Error

from pytest_webagent.benchmarks.mind2web_live.nodes import KeyNode, Moment
from pytest_webagent.browser.act.handle import Handle
from pytest_webagent.browser.lending import session_of
from pytest_webagent.core.action import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.errors import ActionError, EpisodeStop
from pytest_webagent.core.guard import Guard
from pytest_webagent.core.observation import Element, Observation

TRAILS: WeakKeyDictionary[BrowserContext, list[Moment]] = WeakKeyDictionary()
"""Of the latest episode in each context. The task itself is shared by many episodes."""

_ON_ELEMENT = ("click", "dblclick", "check", "uncheck", "fill", "select_option")
_AT_POINT = ("mouse_click", "mouse_dblclick")
_TYPING = ("keyboard_type", "keyboard_insert_text")
# These are mostly the text inside a control, so acting on what is just around them counts too.
_PLAIN_TAGS = ("span", "div", "p", "li", "ul", "h1", "h2", "h3", "h4", "h5", "h6")
_MOST_LEVELS = 3


def as_it_happened(trail: Sequence[Moment]) -> list[Moment]:
    """Upstream scores an action before it is tried, and so counts those that fail."""
    return [Moment(url=each["url"]) if each.get("failed") else each for each in trail]


class PageWatcher(Guard):
    """It needs to see no action, so a self-driving agent can have it too."""

    def __init__(self, nodes: Sequence[KeyNode]) -> None:
        self._nodes = nodes
        self._trail: list[Moment] = []

    async def start(self, environment: Environment) -> None:
        self._session = session_of(environment, "Mind2Web-Live")
        TRAILS[self._session.page.context] = self._trail

    async def before_observation(self, page: Any) -> None:
        if (url := self._session.page.url) != (self._trail and self._trail[-1]["url"]):
            self._trail.append(Moment(url=url))

    async def after_action(self, page: Any, action: Action, error: str | None) -> None:
        await self.before_observation(page)
        happened = as_it_happened(self._trail)
        if all(node.is_met(happened) for node in self._nodes):
            raise EpisodeStop(Ending.DONE, "every key node was reached")


class ElementWatcher(PageWatcher):
    _pending: Sequence[Moment] = ()

    async def before_action(self, page: Any, observation: Observation, action: Action) -> None:
        """Afterwards the element may be gone."""
        self._pending = ()
        if page is not None and (element := _target(observation, action)):
            with contextlib.suppress(ActionError, Error):
                moments = self._moments(page.url, element, action)
                self._pending = await self._session.unhindered(moments) or ()

    async def after_action(self, page: Any, action: Action, error: str | None) -> None:
        self._trail += ({**each, "failed": True} if error else each for each in self._pending)
        await super().after_action(page, action, error)

    async def _moments(self, url: str, element: Element, action: Action) -> list[Moment]:
        given, paths = action.arguments, sorted({node.path for node in self._nodes if node.path})
        options = given.get("options", [])
        targets = await Handle(self._session.tab, element.id).call(
            "above", paths=paths, options=[options] if isinstance(options, str) else options
        )
        return [
            Moment(
                url=url,
                paths=[
                    path
                    for path, (tag, levels) in target["above"].items()
                    if levels <= (_MOST_LEVELS if tag in _PLAIN_TAGS else 0)
                ],
                value=given.get("value", given.get("text", target.get("label", element.name))),
            )
            for target in targets
        ]


def _target(observation: Observation, action: Action) -> Element | None:
    given, elements = action.arguments, observation.elements
    if action.name in _ON_ELEMENT:
        bid = given["bid"].strip().removeprefix("[").removesuffix("]")
        # One that the observation left out may still be known by its id.
        return next((each for each in elements if each.id == bid), Element(bid, "", ""))
    if action.name in _TYPING:
        return next((each for each in reversed(elements) if "focused" in each.properties), None)
    if action.name not in _AT_POINT:
        return None
    under = [
        (not each.clickable, box.width * box.height, -number)
        for number, each in enumerate(elements)
        if (box := each.box)
        and box.x <= given["x"] <= box.right
        and box.y <= given["y"] <= box.bottom
    ]
    return elements[-min(under)[2]] if under else None
