"""Mind2Web-Live's key nodes, and the guards that record an episode's progress through them.

A key node is a page, element or value that any way of doing a task must pass through.
"""

import contextlib
from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal, NotRequired, Self, TypedDict
from urllib.parse import parse_qs, unquote, urlparse

from playwright.async_api import Error

from pytest_webagent.benchmarks.grading.judge import Judge
from pytest_webagent.benchmarks.openweb.rows import Row
from pytest_webagent.browser.probes import paths_at
from pytest_webagent.browser.session import session_of
from pytest_webagent.core.actions import Action
from pytest_webagent.core.checks.judging import Scale
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.errors import ActionError, EpisodeStop, unknown
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.observation import Element, Observation

_FUNCTIONS = {
    f"{subject}_{rule}_match": (subject, rule.removesuffix("ly"))
    for subject, rules in {
        "url": "exactly included semantic",
        "element_path": "exactly included",
        "element_value": "exactly included semantic",
        "final_answer": "exact included semantic",
    }.items()
    for rule in rules.split()
}
_SCORES = Scale(
    "score",
    label="(?:final )?score ?:",
    values=r"0(?:\.\d+)?|1(?:\.0+)?",
    worth=lambda number: round(float(number), 2),
)


class Event(TypedDict):
    """One entry in an episode's history: a page that the agent was on, and what it did there."""

    url: str
    paths: NotRequired[list[str]]
    """The key nodes' element paths that match the element which the agent acted on."""
    value: NotRequired[str]
    """What the agent typed or chose, or else the text of the element."""
    failed: NotRequired[Literal[True]]
    answer: NotRequired[str]


@dataclass(frozen=True)
class KeyNode:
    """One checkpoint of a task: a URL, element, value or answer, and the rule to match it by."""

    subject: str
    rule: str
    reference: str
    key: str = ""
    """The query parameter to compare in place of the whole URL, if any."""
    site: str = ""
    path: str | None = None
    """The element that the node is about, as a CSS selector or an XPath."""

    @classmethod
    def of(cls, row: Row) -> Self:
        """Parse a key node from the data set. Raise ValueError if it is malformed."""
        if (function := row.required("match_function_name").strip().lower()) not in _FUNCTIONS:
            raise ValueError(unknown("match function", function, _FUNCTIONS))
        (subject, rule), content = _FUNCTIONS[function], Row(row.get("content"))
        for column in ["reference_answer", *["netloc"] * subject.startswith("element")]:
            if content.get(column) is None:
                raise ValueError(f"{function} has no {column}")
        reference = content.text("reference_answer")
        path = None if content.get("path") is None else content.text("path")
        path = reference if subject == "element_path" else path
        return cls(subject, rule, reference, content.text("key"), content.text("netloc"), path)

    def __str__(self) -> str:
        subject = f"the URL's {self.key}" if self.key else self.subject.replace("_", " ")
        return f"{subject}, {self.rule}: {self.reference.strip()[:100]!r}"

    async def score(self, history: Sequence[Event], judge: Judge) -> float:
        """Return the node's best score at any point of an episode, from 0 to 1."""
        if self.rule != "semantic":
            return float(self.is_met(history))
        best, rules = 0.0, files(__package__) / "judge.txt"
        for value in filter(None, dict.fromkeys(self._values(history))):
            case = {"rule": self.reference, "value": value}
            if (best := max(best, await judge.ask(rules, case, _SCORES))) == 1:
                break
        return best

    def is_met(self, history: Sequence[Event]) -> bool:
        """Tell whether an episode has reached this node. A node that needs a judge never has."""
        wanted = self.reference.lower() if self.subject == "final_answer" else self.reference
        if self.rule == "exact":
            return wanted in self._values(history)
        return self.rule == "included" and any(wanted in value for value in self._values(history))

    def _values(self, history: Sequence[Event]) -> Iterator[str]:
        """Yield each value in an episode's history that this node's reference is compared with."""
        for event in history:
            if self.subject == "url":
                yield from map(unquote, self._part_of(event["url"]))
            elif self.subject == "final_answer":
                yield from [event["answer"].lower()] if event.get("answer") else ()
            elif self.subject == "element_value" and self._is_target(event):
                yield event["value"]
            # Upstream has no other rule for a path, and gives 0.
            elif self.rule == "exact" and self._is_target(event):
                yield self.reference

    def _is_target(self, event: Event) -> bool:
        here = "paths" in event and site_of(event["url"]) == self.site
        return here and self.path in (None, *event["paths"])

    def _part_of(self, url: str) -> list[str]:
        parts = urlparse(url)
        if self.key:
            return parse_qs(parts.query).get(self.key, [])[:1]
        if self.rule == "included":
            return [parts.netloc + parts.path + (f"#{parts.fragment}" if parts.fragment else "")]
        return [url]


def site_of(url: str) -> str:
    """Return a URL's site name: `shop` for www.shop.com and shop.com, `jobs` for jobs.shop.com."""
    labels = urlparse(url).netloc.split(".")[:-1]
    return next(iter(labels[1:] if labels and labels[0].startswith("www") else labels), "")


_ON_ELEMENT = ("click", "dblclick", "check", "uncheck", "fill", "select_option")
_AT_POINT = ("mouse_click", "mouse_dblclick")
_TYPING = ("keyboard_type", "keyboard_insert_text")
# These are mostly the text inside a control, so acting on what is just around them counts too.
_PLAIN_TAGS = ("span", "div", "p", "li", "ul", "h1", "h2", "h3", "h4", "h5", "h6")
_MOST_LEVELS = 3


def without_failures(history: Sequence[Event]) -> list[Event]:
    """Return a history in which a failed action counts only as a visit to its page."""
    # Upstream scores an action before it is tried, and so counts those that fail.
    return [Event(url=each["url"]) if each.get("failed") else each for each in history]


class PageWatcher(Guard):
    """A guard that records each page reached, and ends the episode once all key nodes are met.

    It needs to see no action, so it also works with a self-driving agent.
    """

    def __init__(
        self, nodes: Sequence[KeyNode], histories: MutableMapping[Any, list[Event]]
    ) -> None:
        self._nodes, self._histories = nodes, histories
        self._history: list[Event] = []

    async def start(self, environment: Environment) -> None:
        self._session = session_of(environment, "Mind2Web-Live")
        self._histories[self._session.page.context] = self._history

    async def before_observation(self, page: Any) -> None:
        if (url := self._session.page.url) != (self._history and self._history[-1]["url"]):
            self._history.append(Event(url=url))

    async def after_action(self, page: Any, action: Action, error: str | None) -> None:
        await self.before_observation(page)
        happened = without_failures(self._history)
        if all(node.is_met(happened) for node in self._nodes):
            raise EpisodeStop(Ending.DONE, "every key node was reached")


class ElementWatcher(PageWatcher):
    """A PageWatcher that also records which elements the agent acts on, and with what values."""

    _pending: Sequence[Event] = ()

    async def before_action(self, page: Any, observation: Observation, action: Action) -> None:
        """Look up the action's element now, since it may be gone afterwards."""
        self._pending = ()
        if page is not None and (element := _target(observation, action)):
            with contextlib.suppress(ActionError, Error):
                self._pending = await self._events(page.url, element, action)

    async def after_action(self, page: Any, action: Action, error: str | None) -> None:
        self._history += ({**each, "failed": True} if error else each for each in self._pending)
        await super().after_action(page, action, error)

    async def _events(self, url: str, element: Element, action: Action) -> list[Event]:
        """Return an action's events, asking the page which key nodes its element matches."""
        given, paths = action.arguments, sorted({node.path for node in self._nodes if node.path})
        options = given.get("options", [])
        options = [options] if isinstance(options, str) else options
        targets = await paths_at(self._session, element.id, paths, options)
        return [
            Event(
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
    """Return the element that an action clicks, fills or types into, if there is one."""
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
