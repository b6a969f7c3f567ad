"""The actions that an agent can take: their definitions, calls and named subsets.

Names and parameters are BrowserGym's. `x` and `y` are pixels of the screenshot.
"""

import inspect
import math
import re
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pytest_webagent.core.errors import ActionError, InputError, unknown
from pytest_webagent.core.model import Tool
from pytest_webagent.core.text import literal

_NAME = re.compile(r"[A-Za-z_]\w{0,39}", re.ASCII)
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
F = TypeVar("F", bound=Callable[..., object])

Button = Literal["left", "middle", "right"]
Modifiers = list[Literal["Alt", "Control", "ControlOrMeta", "Meta", "Shift"]]


@dataclass(frozen=True)
class Definition:
    """An action's name, summary and typed parameters, by which its calls are checked."""

    name: str
    summary: str
    signature: inspect.Signature

    @classmethod
    def of(cls, function: Any) -> Self:
        """Return the definition of a built-in action, from its signature and docstring."""
        return cls(
            function.__name__, _summary(function), inspect.signature(function, eval_str=True)
        )

    @classmethod
    def of_custom(cls, function: Any) -> Self:
        """Return the definition of a user's action, or raise InputError if it is unfit for one."""
        name, summary = function.__name__, _summary(function)
        if not summary or not _NAME.fullmatch(name):
            problem = "a name of up to 40 ASCII letters, digits and _" if summary else "a docstring"
            raise InputError(f"the action {name} needs {problem}, for the model to read")
        parameters = []
        for parameter in inspect.signature(function).parameters.values():
            if parameter.name == "page":  # Its annotation may not even be importable.
                continue
            try:
                holder = types.SimpleNamespace(__annotations__={"it": parameter.annotation})
                kind = typing.get_type_hints(holder, inspect.unwrap(function).__globals__)["it"]
                _schema(kind)
                if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                    raise TypeError
            except (LookupError, NameError, TypeError):
                raise InputError(
                    f"the action {name}: {parameter.name} must be a named parameter of type str, "
                    "int, float, bool, a Literal of strings, or a list or union of those"
                ) from None
            parameters.append(parameter.replace(annotation=kind))
        return cls(name, summary, inspect.Signature(parameters))

    @property
    def usage(self) -> str:
        """The action's call syntax, such as `noop(wait_ms=1000)`."""
        parameters = (
            p.name if p.default is p.empty else f"{p.name}={p.default!r}"
            for p in self.signature.parameters.values()
        )
        return f"{self.name}({', '.join(parameters)})"

    @property
    def tool(self) -> Tool:
        """The action as a tool with a JSON schema, for a model that calls tools."""
        parameters = self.signature.parameters.values()
        schema = {
            "type": "object",
            "properties": {p.name: _schema(p.annotation) for p in parameters},
            "required": [p.name for p in parameters if p.default is p.empty],
        }
        return Tool(self.name, self.summary, schema)

    def bind(self, args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, Any]:
        """Return a call's arguments by name, type-checked and with defaults filled in."""
        if mistake := self._mistake_in(len(args), kwargs):
            raise ActionError(f"{self.name}: {mistake}. Write {self.usage}")
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = {}
        for name, value in bound.arguments.items():
            parameter = self.signature.parameters[name]
            if value is None and parameter.default is not parameter.empty:
                arguments[name] = parameter.default
                continue
            try:
                arguments[name] = _checked(value, parameter.annotation)
            except (ValueError, OverflowError):
                expected = _describe(parameter.annotation)
                raise ActionError(f"{self.name}: {name} must be {expected}") from None
        return arguments

    def _mistake_in(self, positional: int, keywords: Mapping[str, object]) -> str | None:
        """Return why a call does not fit the signature, in the same words on every Python."""
        parameters = list(self.signature.parameters.values())
        for parameter in parameters[:positional]:
            if parameter.kind is not parameter.KEYWORD_ONLY and parameter.name in keywords:
                return f"multiple values for argument {parameter.name!r}"
        if positional > sum(each.kind is not each.KEYWORD_ONLY for each in parameters):
            return "too many positional arguments"
        for parameter in parameters[positional:]:
            if parameter.default is parameter.empty and parameter.name not in keywords:
                return f"missing a required argument: {parameter.name!r}"
        stray = next((name for name in keywords if name not in self.signature.parameters), None)
        return None if stray is None else f"got an unexpected keyword argument {stray!r}"


def _summary(function: Any) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


def _alternatives(kind: Any) -> list[Any]:
    """Return the members of a union type other than None, or else the type itself."""
    is_union = typing.get_origin(kind) in (types.UnionType, typing.Union)
    return [k for k in typing.get_args(kind) if k is not type(None)] if is_union else [kind]


def _checked(value: object, annotation: Any) -> object:
    """Convert a value to an annotation's type. Models write 12 for '12' and the reverse."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    for kind in sorted(_alternatives(annotation), key=lambda kind: kind is not type(value)):
        origin, members = typing.get_origin(kind), typing.get_args(kind)
        if origin is Literal and isinstance(value, str) and value in members:
            return value
        if origin is list and isinstance(value, list | tuple):
            return [_checked(item, members[0]) for item in value]
        if kind is bool and isinstance(value, bool):
            return value
        if kind is str and (is_number or isinstance(value, str)):
            if isinstance(value, float) and value.is_integer():
                value = int(value)
            # '\ud83d\ude00' in a Python literal is two halves; the browser needs the whole.
            return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if kind in (int, float) and (is_number or isinstance(value, str)):
            if isinstance(value, int):
                float(value)  # It overflows for one that no page could take.
                return value
            try:
                number = float(typing.cast(str, value))
            except ValueError:
                continue
            if number.is_integer():
                return int(number)
            if kind is float and math.isfinite(number):
                return number
    raise ValueError


def _schema(annotation: Any) -> dict[str, Any]:
    """Return the JSON schema of an annotation, or raise LookupError for an unsupported type."""
    kinds = _alternatives(annotation)
    if len(kinds) > 1:
        return {"anyOf": [_schema(kind) for kind in kinds]}
    origin, members = typing.get_origin(kinds[0]), typing.get_args(kinds[0])
    if origin is Literal and all(isinstance(member, str) for member in members):
        return {"type": "string", "enum": list(members)}
    if origin is list:
        return {"type": "array", "items": _schema(members[0])}
    return {"type": _JSON_TYPES[kinds[0]]}


def _describe(annotation: Any) -> str:
    """Return an annotation's type in words, for an error that the agent reads."""

    def words(schema: Mapping[str, Any]) -> str:
        if "anyOf" in schema:
            return " or ".join(map(words, schema["anyOf"]))
        if "enum" in schema:
            return f"one of {', '.join(map(repr, schema['enum']))}"
        if "items" in schema:
            return f"a list, each {words(schema['items'])}"
        return "an integer" if schema["type"] == "integer" else f"a {schema['type']}"

    return words(_schema(annotation))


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


@dataclass(frozen=True, init=False, repr=False)
class Action:
    """One call of an action: `Action("fill", "12", value="Ada")` prints as `fill('12', 'Ada')`."""

    name: str
    arguments: Mapping[str, Any]

    def __init__(self, name: str, /, *args: object, **kwargs: object) -> None:
        if (definition := definition_of(name)) is None:
            raise ActionError(unknown("action", name, DEFINITIONS))
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "arguments", definition.bind(args, kwargs))

    def __repr__(self) -> str:
        """Return the call's one spelling: optional arguments by name, and defaults left out."""
        definition = definition_of(self.name)
        assert definition is not None
        parts = []
        for name, value in self.arguments.items():
            parameter = definition.signature.parameters[name]
            if parameter.default is parameter.empty and parameter.kind != parameter.KEYWORD_ONLY:
                parts.append(literal(value))
            elif value != parameter.default:
                parts.append(f"{name}={literal(value)}")
        return f"{self.name}({', '.join(parts)})"

    def __hash__(self) -> int:
        return hash(repr(self))


def bare_id(bid: str) -> str:
    """Return an element's id without the brackets that a model may have copied from the tree."""
    return bid.strip().removeprefix("[").removesuffix("]")


ENDING_ACTIONS = ("send_msg_to_user", "report_infeasible")

# A member is an action or an earlier subset.
SUBSETS = {
    "all": " ".join(DEFINITIONS),
    "chat": "send_msg_to_user",
    "infeas": "report_infeasible",
    "bid": "scroll fill select_option click dblclick hover press focus clear drag_and_drop "
    "upload_file",
    "coord": "scroll_at mouse_move mouse_up mouse_down mouse_click mouse_dblclick "
    "mouse_drag_and_drop mouse_upload_file keyboard_down keyboard_up keyboard_press "
    "keyboard_type keyboard_insert_text",
    "nav": "go_back go_forward goto",
    "tab": "tab_close tab_focus new_tab",
    "miniwob_liu18": "click fill",
    "miniwob_shi17": "mouse_click mouse_dblclick mouse_down mouse_up scroll keyboard_press",
    "miniwob_humphreys22": "miniwob_shi17 mouse_move keyboard_type",
    "miniwob_all": "miniwob_humphreys22 miniwob_liu18",
    "webarena": "scroll keyboard_press click fill hover select_option nav tab",
    "visualwebarena": "webarena upload_file",
    "workarena": "scroll fill select_option click dblclick hover press focus clear drag_and_drop",
    "workarena++": "workarena nav tab",
    "assistantbench": "scroll fill select_option click press go_back goto",
    "weblinx": "click hover fill goto scroll tab",
    "timewarp": "scroll fill click press go_back goto tab",
    "osworld": "click dblclick hover drag_and_drop scroll scroll_at mouse_move mouse_up mouse_down "
    "mouse_click mouse_dblclick mouse_drag_and_drop keyboard_down keyboard_up keyboard_press "
    "keyboard_type",
}


def _members(name: str) -> set[str]:
    """Return the names of the actions that a subset, or a single action's name, stands for."""
    if name in CUSTOM:
        return {name}
    if name.lower() in SUBSETS:
        return set().union(*map(_members, SUBSETS[name.lower()].split()))
    if name.lower() in DEFINITIONS:
        return {name.lower()}
    raise InputError(unknown("action or subset", name, [*SUBSETS, *DEFINITIONS, *CUSTOM]))


@dataclass(frozen=True)
class ActionSet:
    """The actions that an episode allows, with the help text and tools that describe them."""

    subset: str = "all"
    """The names of the allowed subsets and single actions, separated by commas."""
    several: bool = True
    """Whether one step may hold more than one action."""

    def __post_init__(self) -> None:
        _ = self.names  # An unknown name is refused here, not at the first step.

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the allowed actions. `noop` and the two that end a task are always in."""
        parts = [part for part in re.split(r"[,\s]+", self.subset) if part]
        chosen = {"noop", *ENDING_ACTIONS}.union(*map(_members, parts))
        return tuple(name for name in (*DEFINITIONS, *sorted(CUSTOM)) if name in chosen)

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        return tuple(filter(None, map(definition_of, self.names)))

    @cached_property
    def help(self) -> str:
        """The prompt text that lists the allowed actions, one on each line."""
        count = "one or more actions, one per line" if self.several else "exactly one action"
        lines = (f"{each.usage}: {each.summary}" for each in self.definitions)
        rule = f"Reply with {count}. A bid is an element's id from the page, in quotes."
        return "\n".join([rule, *lines])

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(each.tool for each in self.definitions)

    def admit(self, actions: Sequence[Action]) -> None:
        """Raise ActionError if a step has an action that is not allowed, or too many actions."""
        if len(actions) > 1 and not self.several:
            raise ActionError(f"one action per step is allowed, and the reply has {len(actions)}")
        for action in actions:
            if action.name not in self.names:
                raise ActionError(f"{action.name} is not allowed here. Use {', '.join(self.names)}")
