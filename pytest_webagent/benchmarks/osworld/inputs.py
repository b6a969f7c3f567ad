"""Translate an action into pyautogui calls, which a fixed program runs on the desktop machine."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import ActionError, unknown
from pytest_webagent.core.observation import Box

Call = tuple[str, list[Any], dict[str, Any]]

LONGEST_TEXT = 10_000
_PROGRAM = (
    "import json; [getattr(pyautogui, name)(*args, **options) "
    "for name, args, options in json.loads(bytes.fromhex('{}'))]"
)
_NOTCH_PIXELS = 100
_MOST_NOTCHES = 100
_DRAG_SECONDS = 1.0
_SAME = "alt backspace capslock ctrl delete down end enter esc escape home insert left pagedown"
_SAME += " pageup printscreen right shift tab up win"
KEYS = {
    **{name: name for name in (*_SAME.split(), *(f"f{n}" for n in range(1, 13)))},
    **{f"arrow{way}": way for way in ("up", "down", "left", "right")},
    **dict.fromkeys(("control", "controlormeta"), "ctrl"),
    **dict.fromkeys(("meta", "super"), "win"),
    "contextmenu": "apps",
    "return": "enter",
    "space": " ",
}
"""pyautogui's name for each key, by Playwright's name or its own."""
_LESS_THAN = ["shift", ","]  # On this machine, pyautogui types '<' as '>'.


def command_for(action: Action, boxes: Mapping[str, Box], screen: Box) -> str:
    """Return the Python source that performs an action on the desktop."""
    return _PROGRAM.format(json.dumps(_calls(action, boxes, screen)).encode().hex())


def _calls(action: Action, boxes: Mapping[str, Box], screen: Box) -> list[Call]:
    """Translate an action into pyautogui calls, or raise an ActionError if it has none."""
    given = action.arguments

    def place(prefix: str = "") -> list[int]:
        if (bid := given.get(f"{prefix}bid")) is None:
            x, y = given[f"{prefix}x"], given[f"{prefix}y"]
        elif bid in boxes:
            x, y = boxes[bid].center
        else:
            raise ActionError(f"there is no element {bid[:40]!r} on the screen")
        if not (0 <= x < screen.width and 0 <= y < screen.height):
            size = f"{screen.width:g} by {screen.height:g} pixels"
            raise ActionError(f"({x:g}, {y:g}) is outside the screen, which is {size}")
        return [int(x), int(y)]

    button = {"button": given.get("button", "left")}
    match action.name:
        case "click" | "mouse_click" | "dblclick" | "mouse_dblclick":
            held = [_key(name) for name in given.get("modifiers") or ()]
            clicks = {"clicks": 2 if "dbl" in action.name else 1}
            return _holding(held, ("click", place(), button | clicks))
        case "hover" | "mouse_move":
            return [("moveTo", place(), {})]
        case "mouse_down" | "mouse_up":
            return [("mouseDown" if action.name == "mouse_down" else "mouseUp", place(), button)]
        case "drag_and_drop" | "mouse_drag_and_drop":
            drag = button | {"duration": _DRAG_SECONDS}
            return [("moveTo", place("from_"), {}), ("dragTo", place("to_"), drag)]
        case "scroll":
            return _wheel(given["delta_x"], given["delta_y"])
        case "scroll_at":
            return [("moveTo", place(), {}), *_wheel(given["dx"], given["dy"])]
        case "keyboard_press":
            return [("hotkey", _combination(given["key"]), {})]
        case "keyboard_down" | "keyboard_up":
            name = "keyDown" if action.name == "keyboard_down" else "keyUp"
            return [(name, [key], {}) for key in _combination(given["key"])]
        case "keyboard_type":
            return _typing(given["text"])
    raise ActionError(f"{action.name} cannot be done on a desktop. Use the mouse and keyboard")


def _holding(keys: list[str], call: Call) -> list[Call]:
    down: list[Call] = [("keyDown", [key], {}) for key in keys]
    up: list[Call] = [("keyUp", [key], {}) for key in reversed(keys)]
    return [*down, call, *up]


def _wheel(across: float, down: float) -> list[Call]:
    def notches(pixels: float) -> int:
        count = min(max(round(abs(pixels) / _NOTCH_PIXELS), 1), _MOST_NOTCHES)
        return int(math.copysign(count, pixels))

    turns = {"hscroll": across, "vscroll": -down}
    return [(name, [notches(pixels)], {}) for name, pixels in turns.items() if pixels]


def _key(name: str) -> str:
    if len(name) == 1 and " " <= name <= "~":
        return name
    if found := re.fullmatch(r"Key([A-Z])|Digit([0-9])", name):
        return (found[1] or found[2]).lower()
    if name.lower() not in KEYS:
        raise ActionError(unknown("key", name[:40], KEYS))
    return KEYS[name.lower()]


def _combination(text: str) -> list[str]:
    """Translate a key combination such as `Control+A` into pyautogui's key names."""
    keys = [_key(name) for name in re.split(r"(?<=[^+])\+", text, maxsplit=8)]
    if len(keys) > 1:  # To pyautogui, the A of Control+A would mean Shift too.
        keys = [key.lower() for key in keys]
    return [part for key in keys for part in (_LESS_THAN if key == "<" else [key])]


def _typing(text: str) -> list[Call]:
    if len(text) > LONGEST_TEXT:
        raise ActionError(f"at most {LONGEST_TEXT} characters can be typed at once")
    if other := re.search(r"[^ -~\t\n]", text):  # pyautogui would leave it out in silence.
        raise ActionError(f"{other[0]!r} is not on this keyboard, so nothing was typed")
    return [
        ("hotkey", _LESS_THAN, {}) if part == "<" else ("write", [part], {})
        for part in re.split("(<)", text)
        if part
    ]
