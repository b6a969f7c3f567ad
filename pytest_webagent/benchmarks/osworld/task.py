"""One OSWorld task: what the agent sees of the desktop, how it acts, and upstream's score."""

import asyncio
import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.osworld.inputs import command_for
from pytest_webagent.benchmarks.osworld.machine import Machine
from pytest_webagent.benchmarks.screenshots import as_jpeg, view_of
from pytest_webagent.browser.observe.placement import intersection
from pytest_webagent.browser.observe.semantics import tidy
from pytest_webagent.browser.observe.snapshot import PageSnapshot
from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.errors import ActionError, EpisodeStop
from pytest_webagent.core.model import Model
from pytest_webagent.core.observation import WIDGET_ROLES, Box, Element, Observation
from pytest_webagent.core.task import Task
from pytest_webagent.core.truncation import fit

_NOTE = "\nThis is an Ubuntu desktop. Click a field before you type into it."
_LONGEST_WAIT_MS = 60_000
# AT-SPI's names, where the web has another.
_ROLES = {
    "push-button": "button",
    "toggle-button": "button",
    "check-box": "checkbox",
    "radio-button": "radio",
    "combo-box": "combobox",
    "entry": "textbox",
    "password-text": "textbox",
    "spin-button": "spinbutton",
    "menu-item": "menuitem",
    "check-menu-item": "menuitemcheckbox",
    "radio-menu-item": "menuitemradio",
    "page-tab": "tab",
    "tree-item": "treeitem",
    "list-item": "listitem",
    "table-cell": "cell",
    "frame": "window",
}
_ALSO_CLICKABLE = ("menu", "cell", "listitem", "icon", "terminal")
_STATES = ("checked", "pressed", "expanded", "selected", "focused")
# The namespaces' addresses differ between versions of the server, but for these words.
_QUALIFIED = re.compile(r"\{.*(state|component|value)[^}]*\}(.+)")
_PAIR = re.compile(r"\((-?\d+), (-?\d+)\)")


@dataclass(frozen=True)
class DesktopTask(Task):
    """An OSWorld task, which runs on a virtual machine's desktop and needs no browser."""

    config: Config = field(kw_only=True, repr=False, hash=False)
    machine: Machine = field(kw_only=True, repr=False)

    default_limits: ClassVar[Limits] = Limits(max_steps=15, actions="osworld")

    def environment(self) -> contextlib.nullcontext[Environment]:
        return contextlib.nullcontext(_Desktop(self))

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        score = await self.machine.score(gave_up=episode.ending is Ending.INFEASIBLE)
        if not 0 <= round(score, 6) <= 1:
            raise EpisodeStop(Ending.GRADER, f"the evaluator gave {score}, which is no score")
        passed = round(score, 6) == 1
        reason = "" if passed else f"{self.config['evaluator']['func']} gave {score:g}"
        return Verdict(passed, reason, score, passed, partial_credit=True)


class _Desktop(Environment):
    """The environment of an OSWorld episode: it observes and acts on the virtual machine."""

    def __init__(self, task: DesktopTask) -> None:
        self._task, self._machine = task, task.machine
        self._screen = Box(0, 0, 0, 0)
        self._boxes: dict[str, Box] = {}

    async def open(self) -> str:
        await self._machine.begin(self._task.config)
        return self._task.goal

    async def observe(
        self, *, screenshot: bool, max_tokens: int | None, viewport_only: bool
    ) -> PageSnapshot:
        picture, xml = await self._machine.capture()
        try:
            jpeg = await asyncio.to_thread(as_jpeg, picture) if screenshot else None
            self._screen = view_of(picture)
            lines = lines_of(xml, self._screen)
        except (OSError, ParseError) as error:
            message = f"the virtual machine's screenshot or tree cannot be read: {error}"
            raise EpisodeStop(Ending.SITE, message) from None
        self._boxes = {line.id: line.box for line in lines if line.id and line.box}
        observation = Observation(
            goal="",
            url="",
            title=lines[0].name,
            nodes=fit(lines, max_tokens),
            screenshot=jpeg,
            action_notes=_NOTE,
        )
        text = "\n".join(filter(None, (line.value or line.name for line in lines[1:])))
        return PageSnapshot(observation, hash((picture, xml)), text)

    async def perform(self, action: Action) -> None:
        if action.name != "noop":
            await self._machine.run(command_for(action, self._boxes, self._screen))
        elif 0 <= (wait_ms := action.arguments["wait_ms"]) <= _LONGEST_WAIT_MS:
            await asyncio.sleep(wait_ms / 1000)
        else:
            raise ActionError(f"noop: wait_ms must be from 0 to {_LONGEST_WAIT_MS}")

    async def finish(self, downloads: object) -> None:
        await self._machine.wait_before_grading()


def lines_of(xml: str, screen: Box) -> tuple[Element, ...]:
    """Convert the desktop's XML accessibility tree into elements, under the window's title."""
    lines: list[Element] = []
    title = ""
    stack = [(ElementTree.fromstring(xml), 1)] if xml else []
    while stack:
        node, depth = stack.pop()
        stated = dict(_stated(node))
        if line := _line(node, stated, screen, str(len(lines) + 1), depth):
            lines.append(line)
            title = line.name if "state.active" in stated and line.role == "window" else title
        stack.extend((child, depth + bool(line)) for child in reversed(node))
    return Element("", "Desktop", title, box=screen, visible=True), *lines


def _stated(node: ElementTree.Element) -> Iterator[tuple[str, str]]:
    """Yield an XML node's states, geometry and value, as pairs like `state.focused`, `true`."""
    for key, value in node.attrib.items():
        if (found := _QUALIFIED.fullmatch(key)) and value != "false":
            yield f"{found[1]}.{found[2]}", value


def _line(
    node: ElementTree.Element, stated: dict[str, str], screen: Box, bid: str, depth: int
) -> Element | None:
    """Convert an XML node into an element, or None if it is hidden or has no name, text or use."""
    corner, size = (_PAIR.match(stated.get(f"component.{k}", "")) for k in ("screencoord", "size"))
    if not (corner and size and "state.showing" in stated and "state.visible" in stated):
        return None
    box = intersection(Box(*map(int, (*corner.groups(), *size.groups()))), screen)
    editable = "state.editable" in stated
    role = "textbox" if editable and node.tag == "text" else _ROLES.get(node.tag, node.tag)
    name, text = tidy(node.get("name", "")), (node.text or "").strip()
    clickable = editable or role in WIDGET_ROLES or role in _ALSO_CLICKABLE
    if not (box.width and box.height and (name or text or clickable)):
        return None
    if not name and not clickable:
        name = text
    value = text if text and text != name else stated.get("value.value")
    properties = {state: True for state in _STATES if f"state.{state}" in stated}
    if clickable and not {"state.enabled", "state.sensitive"} & set(stated):
        properties["disabled"] = True
    return Element(bid, role, name, value, box, clickable, True, properties, depth)
