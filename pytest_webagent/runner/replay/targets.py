"""The elements that an action is aimed at: fingerprint them, and aim the action at them again.

An action's targets are keyed by how it names them: `bid`, `point`, `focus`, `url` or `tab`, with
`from_` and `to_` in front for a drag.
"""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urljoin

from playwright.async_api import Error

from pytest_webagent.browser.act.elements import Handle, element_at
from pytest_webagent.browser.act.execute import as_list
from pytest_webagent.browser.observe.capture import capture
from pytest_webagent.browser.observe.excerpt import Extent
from pytest_webagent.browser.observe.masking import masked
from pytest_webagent.browser.observe.outline import Item, Outline
from pytest_webagent.browser.observe.snapshot import PageSnapshot, snapshot_of
from pytest_webagent.browser.pages.devtools import ElementIds
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core import truncation
from pytest_webagent.core.actions import DEFINITIONS, Action
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.observation import WIDGET_ROLES, Tab
from pytest_webagent.core.task import Task
from pytest_webagent.runner.replay import volatile
from pytest_webagent.runner.replay.fingerprint import (
    PAGE,
    Fingerprint,
    NotFound,
    described,
    find,
    fingerprint_of,
)
from pytest_webagent.runner.replay.reading import holds_address

Targets = dict[str, Fingerprint]
_PREFIXES = ("", "from_", "to_")
_PICTURES = ("canvas", "svg", "Video")


class Lost(Exception):
    """An action's target is not on today's page. `nearest` has the ids of those most like it."""

    def __init__(self, why: str, nearest: tuple[str, ...] = ()) -> None:
        super().__init__(why)
        self.nearest = nearest


def uses_position(action: Action) -> bool:
    """Whether an action is aimed by coordinates or by the focus, and not by an element's id."""
    return any(key.endswith(("point", "focus")) for key in _ways(action))


def knows_positions(action: Action, targets: Targets) -> bool:
    """Whether an action is aimed by position, and its recording could tell what it hit."""
    return uses_position(action) and all(key in targets for key in _ways(action))


def needs_picture(targets: Targets) -> bool:
    """Whether an action hit something that only a picture tells from what else could be there."""
    hit = (mark for key, mark in targets.items() if key.endswith(("point", "focus")))
    return any(
        mark["role"] in _PICTURES or not (mark["name"] or mark["role"] in WIDGET_ROLES)
        for mark in hit
    )


@dataclass(frozen=True)
class Aim:
    """Fingerprints and finds targets in one episode's environment."""

    environment: Environment
    task: Task
    limits: Limits
    goal: str

    async def fingerprints(self, action: Action, seen: PageSnapshot, *, first: bool) -> Targets:
        """The fingerprints of the targets of an action that is about to run.

        `seen` is the step's page, which is still the live one only for its `first` action.
        """
        outline, arguments = seen.outline, action.arguments
        targets: Targets = {}
        if uses_position(action) and not first:
            outline = await self.look() or outline
        for key in _ways(action):
            if key == "tab":
                tabs = seen.observation.tabs[arguments["index"] :][:1]
                targets |= {key: _tab_mark(tabs[0])} if tabs else {}
            elif item := await self._target(action, key, outline):
                targets[key] = fingerprint_of(item, outline, self.goal, keys=_pressed(action))
                if key.endswith("point") and item.line and (box := item.line.box):
                    x, y = _point(action, key)
                    at = (x - box.x) / (box.width or 1), (y - box.y) / (box.height or 1)
                    targets[key]["at"] = [round(each, 4) for each in at]
        if action.name == "select_option" and "bid" in targets:
            targets["bid"]["options"] = await self._labels(action)
        return targets

    def locate(self, action: Action, targets: Targets, seen: PageSnapshot) -> dict[str, Item]:
        """Today's element for each of an action's recorded targets. Raises Lost."""
        if "tab" in targets:
            _tab_index(action, targets["tab"], seen.observation.tabs)
        return self._elements(action, targets, seen.outline)

    def _elements(self, action: Action, targets: Targets, outline: Outline) -> dict[str, Item]:
        found = {}
        for key in (key for key in _ways(action) if key != "tab"):
            if key not in targets:
                if key == "url":
                    continue
                raise Lost(f"the recording does not say which element {action} acted on")
            try:
                found[key] = find(targets[key], outline, keys=_pressed(action))
                _require_options(targets[key], found[key], outline)
            except NotFound as why:
                shown = [described(fingerprint_of(each, outline)) for each in why.nearest[:3]]
                lines = [f"{why} for {action}", f"recorded: {described(targets[key])}"]
                lines += [f"nearest:  {each}" for each in shown]
                raise Lost("\n".join(lines), tuple(each.id for each in why.nearest[:3])) from None
        return found

    async def retargeted(
        self, action: Action, targets: Targets, seen: PageSnapshot, *, first: bool
    ) -> Action:
        """An action with today's ids, coordinates or address for its targets. Raises Lost."""
        outline = seen.outline
        if uses_position(action):
            outline = outline if first else await self.look() or outline
            return await self._repositioned(action, targets, outline)
        arguments = dict(action.arguments)
        for key, item in self._elements(action, targets, outline).items():
            if key == "url" and item.line and outline.items[0].line:
                page = str(outline.items[0].line.properties["url"])
                if not holds_address(item.line, outline.items[0].line, arguments["url"]):
                    arguments["url"] = urljoin(page, item.line.properties.get("url", ""))
            elif not item.id:
                raise Lost(f"the element for {action} can no longer be acted on")
            else:
                arguments[key] = item.id
        if options := targets.get("bid", {}).get("options"):
            is_one = isinstance(arguments["options"], str)
            arguments["options"] = options[0] if is_one else options
        if "tab" in targets:
            arguments["index"] = _tab_index(action, targets["tab"], seen.observation.tabs)
        return Action(action.name, **arguments)

    async def look(self) -> Outline | None:
        """Outline the live page as it is now, without giving any element an id.

        Returns None if it is no browser's page, or a dialog is open.
        """
        session = self.environment
        if not isinstance(session, BrowserSession) or session.frozen:
            return None
        tab, ids = session.tab, session.tab.ids
        extent = Extent(truncation.characters_in(self.limits.observation_tokens))
        tab.ids = ElementIds(ids.document)
        try:
            reading = capture(tab, extent, screenshot=False, may_emulate=False)
            taken = await session.run_with_hang_limit(reading)
        except Error:  # The tab has closed, which the action or the next observation will say.
            return None
        finally:
            tab.ids = ids
        if taken is None:
            return None
        return await self.marked(
            snapshot_of(masked(taken, session.mask), (), (), None, False).outline
        )

    async def marked(self, outline: Outline) -> Outline:
        """An outline in which what the task's `volatile` selectors match is marked."""
        if self.task.volatile and isinstance(session := self.environment, BrowserSession):
            with contextlib.suppress(Error):  # The page has moved on since it was captured.
                await session.run_with_hang_limit(outline.mark_volatile(self.task.volatile))
        return outline

    async def _target(self, action: Action, key: str, outline: Outline) -> Item | None:
        """The item that one key of an action means on the live page, if that can be told."""
        if key.endswith("bid"):
            return outline.with_id(action.arguments[key])
        if key == "url":
            root, url = outline.items[0].line, action.arguments["url"]
            links = (
                e for e in outline.items if e.line and root and holds_address(e.line, root, url)
            )
            return None if url in self.goal else next(links, None)
        return await self._hit(outline, None if key == "focus" else _point(action, key))

    async def _hit(self, outline: Outline, point: tuple[float, float] | None) -> Item | None:
        """The item of the tree that is at a point or, with None, that has the focus."""
        session = self.environment
        if not isinstance(session, BrowserSession):
            return None
        if session.frozen:
            return outline.with_id("dialog")
        try:
            finding = element_at(session.tab, point and session.executor.css(*point))
            address = await session.run_with_hang_limit(finding)
        except Error:
            return None
        if address is None:
            return outline.items[0]
        if (item := outline.at(address)) is None:
            return None
        lined = [each for each in item.lineage() if each.line]
        # A click on a button's icon or text is a click on the button.
        told = (e for e in lined[:3] if e.line and (e.line.clickable or e.line.drawn))
        return next(told, lined[0])

    async def _repositioned(self, action: Action, targets: Targets, outline: Outline) -> Action:
        """An action by coordinates or keys, once it is sure to reach its recorded targets."""
        for last_try in (False, True):
            arguments, astray = dict(action.arguments), []
            for key, item in self._elements(action, targets, outline).items():
                point = None if key == "focus" else _moved(_point(action, key), targets[key], item)
                if point is not None:
                    prefix = key.removesuffix("point")
                    arguments[f"{prefix}x"], arguments[f"{prefix}y"] = point
                if await self._hit(outline, point) is not item:
                    astray.append((key, item))
            if not astray:
                return Action(action.name, **arguments)
            key, item = astray[0]
            if last_try or item.node is None or targets[key]["role"] == PAGE:
                break
            command = "DOM.focus" if key == "focus" else "DOM.scrollIntoViewIfNeeded"
            with contextlib.suppress(Error):
                await item.address.frame.target.send(command, backendNodeId=item.node.backend_id)
            assert isinstance(self.environment, BrowserSession)
            await self.environment.settle()
            outline = await self.look() or outline
        raise Lost(f"{action} would reach another element than {described(targets[key])}")

    async def _labels(self, action: Action) -> list[str]:
        """The labels of the options that `select_option` chooses. It may name them by value."""
        session, options = self.environment, as_list(action.arguments["options"])
        if isinstance(session, BrowserSession) and not session.frozen:
            with contextlib.suppress(ActionError, Error):
                handle = Handle(session.tab, action.arguments["bid"])
                asking = handle.call("above", paths=[], options=options)
                chosen = await session.run_with_hang_limit(asking) or ()
                return [session.mask.hide(each["label"]) for each in chosen if "label" in each]
        return []


def _tab_index(action: Action, mark: Fingerprint, tabs: tuple[Tab, ...]) -> int:
    """Today's index of the tab that a recorded action switched to. Raises Lost."""
    fitting = [index for index, tab in enumerate(tabs) if _tab_mark(tab) == mark]
    if action.arguments["index"] in fitting or len(fitting) == 1:
        return int(fitting[0] if len(fitting) == 1 else action.arguments["index"])
    raise Lost(f"no one tab fits for {action}\nrecorded: {mark['name']!r} at {mark['url']}")


def _tab_mark(tab: Tab) -> Fingerprint:
    name, url = volatile.masked(tab.title), volatile.masked_address(tab.url)
    return {"role": "tab", "name": name, "url": url}


def _ways(action: Action) -> Iterator[str]:
    """Yield the ways in which an action names its targets."""
    arguments = action.arguments
    for prefix in _PREFIXES:
        if isinstance(arguments.get(f"{prefix}bid"), str):
            yield f"{prefix}bid"
        # Scrolling at another place does no harm, and a custom action's x may be anything.
        elif f"{prefix}x" in arguments and action.name in DEFINITIONS.keys() - {"scroll_at"}:
            yield f"{prefix}point"
    if action.name.startswith("keyboard_") and action.name in DEFINITIONS.keys() - {"keyboard_up"}:
        yield "focus"
    if key := {"goto": "url", "tab_focus": "tab"}.get(action.name):
        yield key


def _pressed(action: Action) -> str:
    """The keys that an action presses or types, or an empty text."""
    given = action.arguments
    is_typing = action.name == "press" or action.name.startswith("keyboard_")
    return str(given.get("key_comb") or given.get("key") or given.get("text")) if is_typing else ""


def _point(action: Action, key: str) -> tuple[float, float]:
    prefix = key.removesuffix("point")
    return action.arguments[f"{prefix}x"], action.arguments[f"{prefix}y"]


def _moved(point: tuple[float, float], mark: Fingerprint, item: Item) -> tuple[float, float]:
    """The point that lies in today's element where the recorded point lay in the recorded one."""
    if "at" not in mark or item.line is None or (box := item.line.box) is None:
        return point
    x, y = box.x + mark["at"][0] * box.width, box.y + mark["at"][1] * box.height
    return point if max(abs(x - point[0]), abs(y - point[1])) < 1 else (round(x, 1), round(y, 1))


def _require_options(mark: Mapping[str, object], item: Item, outline: Outline) -> None:
    """Raise NotFound unless a list has each option that was chosen in it, and only once."""
    names = [e.name for e in outline.items[item.index : item.end] if e.role == "option"]
    labels = mark.get("options")
    for label in labels if names and isinstance(labels, list) else ():
        if names.count(label) != 1:
            raise NotFound(f"the list has {names.count(label)} options named {label!r}", [item])
