"""Every action, defined once: its signature and docstring give its syntax, checks, help and schema.

Names and parameters are BrowserGym's. `x` and `y` are pixels of the screenshot.
"""

import inspect
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

from pytest_webagent.core.definition import Definition
from pytest_webagent.core.errors import InputError

F = TypeVar("F", bound=Callable[..., object])

Button = Literal["left", "middle", "right"]
Modifiers = list[Literal["Alt", "Control", "ControlOrMeta", "Meta", "Shift"]]


class _BuiltIn:
    """The built-in actions. Each docstring is part of the prompt that an agent reads."""

    def click(self, bid: str, button: Button = "left", modifiers: Modifiers | None = None) -> None:
        """Click an element."""

    def dblclick(
        self, bid: str, button: Button = "left", modifiers: Modifiers | None = None
    ) -> None:
        """Double-click an element."""

    def hover(self, bid: str) -> None:
        """Rest the pointer on an element."""

    def fill(self, bid: str, value: str, enable_autocomplete_menu: bool = False) -> None:
        """Replace the value of a field."""

    def clear(self, bid: str) -> None:
        """Empty a field."""

    def select_option(self, bid: str, options: str | list[str]) -> None:
        """Choose options of a list, by label or value."""

    def check(self, bid: str) -> None:
        """Tick a checkbox or radio button."""

    def uncheck(self, bid: str) -> None:
        """Untick a checkbox."""

    def focus(self, bid: str) -> None:
        """Give an element the keyboard focus."""

    def press(self, bid: str, key_comb: str) -> None:
        """Press keys in an element, such as 'Enter' or 'Control+a'."""

    def drag_and_drop(self, from_bid: str, to_bid: str) -> None:
        """Drag one element onto another."""

    def upload_file(self, bid: str, file: str | list[str]) -> None:
        """Give files of the task to a file input, or to the button that opens one."""

    def scroll(self, delta_x: float, delta_y: float) -> None:
        """Turn the wheel where the pointer is. Positive is right and down."""

    def scroll_at(self, x: float, y: float, dx: float, dy: float) -> None:
        """Turn the wheel at a point."""

    def mouse_move(self, x: float, y: float) -> None:
        """Move the pointer to a point."""

    def mouse_click(self, x: float, y: float, button: Button = "left") -> None:
        """Click at a point."""

    def mouse_dblclick(self, x: float, y: float, button: Button = "left") -> None:
        """Double-click at a point."""

    def mouse_down(self, x: float, y: float, button: Button = "left") -> None:
        """Press and hold a button at a point."""

    def mouse_up(self, x: float, y: float, button: Button = "left") -> None:
        """Release a button at a point."""

    def mouse_drag_and_drop(self, from_x: float, from_y: float, to_x: float, to_y: float) -> None:
        """Drag from one point to another."""

    def mouse_upload_file(self, x: float, y: float, file: str | list[str]) -> None:
        """Click at a point and give files of the task to the chooser that opens."""

    def keyboard_press(self, key: str) -> None:
        """Press keys, such as 'Enter' or 'Control+a'."""

    def keyboard_down(self, key: str) -> None:
        """Press and hold a key."""

    def keyboard_up(self, key: str) -> None:
        """Release a key."""

    def keyboard_type(self, text: str) -> None:
        """Type text, key by key."""

    def keyboard_insert_text(self, text: str) -> None:
        """Insert text at once, as pasting does."""

    def goto(self, url: str) -> None:
        """Open an address."""

    def go_back(self) -> None:
        """Go back a page."""

    def go_forward(self) -> None:
        """Go forward a page."""

    def new_tab(self) -> None:
        """Open an empty tab."""

    def tab_focus(self, index: int) -> None:
        """Switch to a tab. The first is 0."""

    def tab_close(self) -> None:
        """Close this tab."""

    def noop(self, wait_ms: float = 1000) -> None:
        """Wait."""

    def send_msg_to_user(self, text: str) -> None:
        """Give your final answer. This ends the task."""

    def report_infeasible(self, reason: str) -> None:
        """Give up. This ends the task."""


class Custom(NamedTuple):
    """A user's own action: its definition, and the function that carries it out."""

    definition: Definition
    function: Callable[..., Any]
    takes_page: bool


DEFINITIONS = {
    name: Definition.of(getattr(_BuiltIn(), name)) for name in vars(_BuiltIn) if name[0] != "_"
}
"""The built-in actions by name, in the order in which an agent's help lists them."""
CUSTOM: dict[str, Custom] = {}
"""The users' own actions by name. An episode allows one only if its action subset names it."""


def definition_of(name: str) -> Definition | None:
    """Return the definition of a built-in or custom action, or None for an unknown name."""
    return CUSTOM[name].definition if name in CUSTOM else DEFINITIONS.get(name)


def action(function: F) -> F:
    """Make a typed function an action. Its docstring's first line is its help.

    A coroutine function may take the Playwright `page`. What it returns is shown to the agent.
    """
    definition = Definition.of_custom(function)
    name, takes_page = definition.name, "page" in inspect.signature(function).parameters
    if takes_page and not inspect.iscoroutinefunction(function):
        raise InputError(f"the action {name} takes the page, so it must be an `async def`")
    if name in DEFINITIONS or (
        name in CUSTOM and _source_of(CUSTOM[name].function) != _source_of(function)
    ):
        raise InputError(f"there is an action named {name} already")
    CUSTOM[name] = Custom(definition, function, takes_page)
    return function


def _source_of(function: Callable[..., object]) -> tuple[str, str]:
    """Return a function's file and name, which are the same if its module is imported twice."""
    return inspect.unwrap(function).__code__.co_filename, function.__qualname__
