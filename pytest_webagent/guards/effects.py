"""Predict which approval rules an action comes under, from the controls that it would use."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import Error

from pytest_webagent.browser.act.elements import Handle, Point, element_at
from pytest_webagent.browser.act.execute import as_list
from pytest_webagent.browser.pages.devtools import Address
from pytest_webagent.browser.pages.dialog import OpenDialog
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import ActionError
from pytest_webagent.guards import fields, rules, wording
from pytest_webagent.guards.control import Control, Field, Use

_ENTER = {"Enter", "NumpadEnter", "\n", "\r"}
_SPACE = {"Space", " "}
_CHARACTER = re.compile(r".|Space|Key[A-Z]|(?:Digit|Numpad)\d")
_COUNTDOWN = re.compile(r"\d+:\d\d|\d+ ?(?:s\b|sec|秒)|\(\d+\)")
_MODIFIER = re.compile("(Control|Meta|Alt|Shift)(?:Left|Right|OrMeta)?")


@dataclass(frozen=True)
class Effect:
    """One approval rule that an action comes under, with the label and place of the control."""

    rule: str
    label: str
    place: Hashable = None

    @property
    def identity(self) -> Hashable:
        """What two effects share if they are the same, even when a label has a countdown."""
        return self.rule, _COUNTDOWN.sub("", self.label), self.place


async def effects_of(
    session: BrowserSession, action: Action, used: list[Control] | None = None
) -> list[Effect]:
    """Find the rules that an action comes under, and add the controls that it uses to `used`.

    It may scroll and move the pointer, as the action itself would. It presses nothing.
    """
    if not session.dialog:
        effects = await session.run_with_hang_limit(_EffectFinder(session, used).of(action))
        if effects is not None:
            return effects
    assert session.dialog is not None
    return _on_dialog(session.dialog, action)


def _on_dialog(opened: OpenDialog, action: Action) -> list[Effect]:
    """Return the effects of an action on an open JavaScript dialog."""
    dialog, names = opened.dialog, set()
    if opened.accepts(action) and dialog.type in ("confirm", "prompt"):
        names = wording.asked(dialog.message)
    types = action.name in ("fill", "keyboard_type", "keyboard_insert_text")
    if types and dialog.type == "prompt" and fields.is_sensitive(Field([dialog.message])):
        names = {"sensitive-field"}
    return _effects(names, dialog.message, opened)


def _effects(names: Iterable[str], label: str, place: Hashable = None) -> list[Effect]:
    return [Effect(name, label, place) for name in rules.RULES if name in names]


class _EffectFinder:
    """Finds the controls that one action would use on the live page, and their effects."""

    def __init__(self, session: BrowserSession, used: list[Control] | None) -> None:
        self._tab, self._executor = session.tab, session.executor
        self._used = [] if used is None else used

    async def of(self, action: Action) -> list[Effect]:
        try:
            return await self._of(action)
        except Error:
            raise ActionError("it was not run, because the page changed. Try again") from None

    async def _of(self, action: Action) -> list[Effect]:
        given, css = action.arguments, self._executor.css
        if given.get("button") == "right":  # It opens a menu.
            return []
        match action.name:
            case "click" | "dblclick":
                return await self._click(given["bid"])
            case "check" | "uncheck":
                wanted = action.name == "check"
                flips = await self._element(given["bid"]).call("needsClick", checked=wanted)
                return await self._click(given["bid"]) if flips else []
            case "mouse_click" | "mouse_dblclick" | "mouse_down":
                return await self._press(css(given["x"], given["y"]))
            case "mouse_up":
                point = css(given["x"], given["y"])
                return await self._press(point) or await self._use(await self._at(point), "drop")
            case "drag_and_drop":
                source, end = self._element(given["from_bid"]), self._element(given["to_bid"])
                return await self._drag(source.address, end.address)
            case "mouse_drag_and_drop":
                start = await self._at(css(given["from_x"], given["from_y"]))
                return await self._drag(start, await self._at(css(given["to_x"], given["to_y"])))
            case "select_option":
                menu = self._element(given["bid"]).address
                return await self._use(menu, "choose", as_list(given["options"]))
            case "fill" | "clear" if not given.get("value"):
                await self._type(self._element(given["bid"]).address)
            case "fill":
                element = self._element(given["bid"]).address
                value, keyed = given["value"], given["enable_autocomplete_menu"]
                return await self._paste(element, {value[:-1], value[-1]} if keyed else {value})
            case "press":
                return await self._chord(self._element(given["bid"]).address, given["key_comb"])
            case "keyboard_press" | "keyboard_down":
                return await self._chord(await self._at(None), given["key"])
            case "keyboard_type":
                return await self._keys(await self._at(None), set(given["text"]))
            case "keyboard_insert_text":
                return await self._paste(await self._at(None), {given["text"]})
            case "upload_file":
                element_to_click = self._element(given["bid"]).address
                return self._upload(given["file"]) + await self._use(element_to_click, "press")
            case "mouse_upload_file":
                return self._upload(given["file"]) + await self._press(css(given["x"], given["y"]))
            case "goto":
                return _effects(rules.of_address(given["url"].strip()), given["url"])
        return []

    def _element(self, bid: str) -> Handle:
        return Handle(self._tab, bid)

    async def _at(self, point: Point | None) -> Address | None:
        return await element_at(self._tab, point)

    async def _use(
        self, element: Address | None, use: Use, options: list[str] | None = None
    ) -> list[Effect]:
        """Return the effects of using an element in one way, and note its control as used."""
        control = await Control.at(element, use, options) if element else None
        self._used.append(control or Control())
        return _effects(rules.of_control(control), control.label, element) if control else []

    async def _click(self, bid: str) -> list[Effect]:
        """Return the effects of a click, which may land on a button inside the element."""
        element = self._element(bid)
        if await Control.at(element.address, "choose"):
            return await self._use(element.address, "choose")
        return await self._press(await element.point(enabled=True))

    async def _press(self, point: Point) -> list[Effect]:
        await self._executor.approach(point)  # A row may show its buttons only under the pointer.
        return await self._use(await self._at(point), "press")

    async def _drag(self, start: Address | None, end: Address | None) -> list[Effect]:
        """Return the effects of a drag. One within a control is a click, or a "slide to pay"."""
        pressed, released = await self._use(start, "press"), await self._use(end, "press")
        labels = {effect.label for effect in released}
        slid = [e for e in pressed if e.label in labels or re.match("(?i)slide|swipe", e.label)]
        return slid or await self._use(end, "drop")

    async def _type(self, element: Address | None) -> list[Effect]:
        control = await Control.at(element, "type") if element else None
        self._used.append(control or Control())
        if control and control.field and fields.is_sensitive(control.field):
            return [Effect("sensitive-field", control.label, element)]
        return []

    async def _paste(self, element: Address | None, texts: set[str]) -> list[Effect]:
        """Return the effects of inserting texts. Chromium takes a lone new line as Enter."""
        return await self._type(element) + await self._keys(element, texts & {"\n"})

    async def _chord(self, element: Address | None, chord: str) -> list[Effect]:
        keys = set(re.split(r"(?<=.)\+", chord))
        if "Tab" in keys and keys & (_ENTER | _SPACE):
            raise ActionError("press Tab in an action of its own")
        return await self._keys(element, keys)

    async def _keys(self, element: Address | None, keys: set[str]) -> list[Effect]:
        """Return the effects of pressing these keys in an element, with those held down."""
        if element is None:
            return []
        down = {m[1] for key in keys | self._executor.held if (m := _MODIFIER.fullmatch(key))}
        commands = down - {"Shift"}
        pastes = (commands and keys & {"v", "V", "KeyV"}) or (down and "Insert" in keys)
        types = not commands and any(_CHARACTER.fullmatch(key) for key in keys - _ENTER)
        effects = await self._type(element) if types or pastes else []
        if keys & _ENTER:
            return effects + await self._enter(element, down)
        if keys & (_SPACE | {"Delete"}) and not await Control.at(element, "type"):
            control = await Control.at(element, "press")
            self._used[:] = [control or Control()]
            if "Delete" in keys:
                return [Effect("delete", control.label if control else "the page", element)]
            if control and control.kind != "link":
                return _effects(rules.of_control(control), control.label, element)
        return effects

    async def _enter(self, element: Address, down: set[str]) -> list[Effect]:
        """Return the effects of pressing Enter in an element, with the modifiers in `down`."""
        if not (control := await Control.at(element, "enter")):
            return []
        self._used.append(control)
        lines = control.field is not None and control.field.type == "lines"
        if lines and down == {"Shift"}:
            return []
        if control.breaks_line and not down and not await _hears_keys(element):
            return []
        return _effects(rules.of_control(control), control.label, element)

    def _upload(self, file: str | list[str]) -> list[Effect]:
        paths = map(Path, self._executor.task_files(file))
        return [Effect("sensitive-file", p.name, p) for p in paths if rules.is_sensitive_file(p)]


async def _hears_keys(element: Address) -> bool:
    """Whether an element has a listener for keys, which may send its text on Enter."""
    reply = await element.frame.target.send(
        "DOMDebugger.getEventListeners", objectId=await element.resolve(), pierce=True
    )
    return any(listener["type"].startswith("key") for listener in reply["listeners"])
