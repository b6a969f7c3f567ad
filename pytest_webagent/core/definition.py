"""What follows from an action's signature: argument checks, a help line and a tool schema."""

import inspect
import math
import re
import types
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from pytest_webagent.core.errors import ActionError, InputError
from pytest_webagent.core.model import Tool

_NAME = re.compile(r"[A-Za-z_]\w{0,39}", re.ASCII)
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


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
